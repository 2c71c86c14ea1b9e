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
