package policy

import (
	"bytes"
	"iter"
	"path"
	"slices"
	"strings"
)

// Rows yields the table's rows that have the given base.
func Rows(base Base) iter.Seq[*Sensitive] {
	return func(yield func(*Sensitive) bool) {
		for i := range table {
			if table[i].Base == base && !yield(&table[i]) {
				return
			}
		}
	}
}

// MatchInProject returns the row that names the entry called name in the folder
// dir, or nil. It does not look at what lies above dir. Letter case is ignored,
// as it is on macOS and in shared Windows folders.
func MatchInProject(dir, name string) *Sensitive {
	name = strings.ToLower(name)
	for row := range Rows(InProject) {
		for _, pattern := range row.Patterns {
			// Most names differ from a pattern in their last byte.
			if last := pattern[len(pattern)-1]; last != '*' && (name == "" || last != name[len(name)-1]) {
				continue
			}
			parent, base := path.Split(pattern)
			if !matchName(base, name) || parent != "" && !strings.EqualFold(path.Base(dir), parent[:len(parent)-1]) {
				continue
			}
			if row.Class == Secret && isExample(name) {
				return nil
			}
			return row
		}
	}
	return nil
}

// Patterns lists those of one class and base.
func Patterns(class Class, base Base) (patterns []string) {
	for row := range Rows(base) {
		if row.Class == class {
			patterns = append(patterns, row.Patterns...)
		}
	}
	return patterns
}

// ExamplePatterns match the usual names of examples, though not all.
func ExamplePatterns() (patterns []string) {
	for _, word := range exampleWords {
		patterns = append(patterns, "*."+word)
	}
	return patterns
}

var projectSecrets = Patterns(Secret, InProject)

// HasSecretName reports whether a pattern for a project's secrets matches, even if the file is an example.
func HasSecretName(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(projectSecrets, func(pattern string) bool { return matchName(pattern, name) })
}

// matchName matches a pattern that has at most one *.
func matchName(pattern, name string) bool {
	prefix, suffix, open := strings.Cut(pattern, "*")
	if !open {
		return pattern == name
	}
	return len(name) >= len(prefix)+len(suffix) && strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix)
}

func isExample(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(exampleWords, word) })
}

// contentLimit covers a long certificate chain followed by its key.
const contentLimit = 1 << 20

// Confirms reports whether a file that the row names has the content that the
// row asks for. A file that cannot be read counts as having it.
func (s *Sensitive) Confirms(head func(n int64) ([]byte, error)) bool {
	if len(s.Holding) == 0 {
		return true
	}
	content, err := head(contentLimit)
	return err != nil || slices.ContainsFunc(s.Holding, func(text string) bool { return bytes.Contains(content, []byte(text)) })
}

// Match returns the row that covers an absolute path, or nil. On macOS, /etc and /var lead into /private.
func Match(file, home string) *Sensitive {
	if strings.HasPrefix(file, "/.etc/") { // where a jail's /etc leads
		file = "/" + file[2:]
	}
	for i := range table {
		row := &table[i]
		rest, applies := strings.TrimPrefix(strings.TrimPrefix(file, "/"), "private/"), row.Base == InRoot
		switch row.Base {
		case InHome:
			rest, applies = strings.CutPrefix(file, home+"/")
		case InGitDir:
			_, rest, applies = strings.Cut(file, "/.git/")
		}
		if applies && covers(row.Patterns, rest) && !slices.ContainsFunc(row.Except, func(name string) bool { return matchName(name, path.Base(file)) }) {
			return row
		}
	}
	for dir := file; dir != "/" && dir != "."; dir = path.Dir(dir) {
		// A folder called .env is a virtual environment.
		if row := MatchInProject(path.Dir(dir), path.Base(dir)); row != nil && (dir == file || row.Class == HostRun) {
			return row
		}
	}
	return nil
}

// MatchBelow is [Match] for a path that is relative to a project, wherever that lies.
func MatchBelow(name string) *Sensitive { return Match("/project/"+name, "/home") }

// HoldsLogin reports whether dir is the folder of one cloud tool, with its login in it.
func HoldsLogin(dir, home string) bool {
	name, inHome := strings.CutPrefix(dir, home+"/")
	return inHome && slices.Contains([]string{".aws", ".kube", ".docker"}, name)
}

// covers reports whether a relative path is, or lies in, what a pattern names.
func covers(patterns []string, rest string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if strings.Contains(pattern, "*") {
			matches, _ := path.Match(pattern, rest)
			return matches
		}
		return len(rest) >= len(pattern) && (len(rest) == len(pattern) || rest[len(pattern)] == '/') && strings.EqualFold(rest[:len(pattern)], pattern)
	})
}

var secretWords = []string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASS", "KEY", "APIKEY", "CREDENTIALS", "PAT", "DSN"}

// IsSecretVariable judges NAME=VALUE by the last words of its name, or a password in its value.
func IsSecretVariable(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	if _, authority, isURL := strings.Cut(value, "://"); isURL {
		user, _, hasUser := strings.Cut(authority, "@")
		return hasUser && strings.Contains(user, ":")
	}
	last := strings.ToUpper(name[strings.LastIndexByte(name, '_')+1:])
	return value != "" && !strings.HasPrefix(value, "/") && (slices.Contains(secretWords, last) || strings.Contains(name, "SECRET"))
}
