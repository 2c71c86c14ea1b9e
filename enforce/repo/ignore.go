package repo

import (
	"hash/crc64"
	"path"
	"slices"
	"strings"
	"sync"
)

// Ignore is a stack of ignore files, as gitignore(5) describes them. It does
// not change, and nil ignores nothing.
type Ignore struct {
	outer *Ignore
	// base is the file's folder, relative to the work tree and with its slash.
	base     string
	patterns func() []ignorePattern
	digest   uint64
}

type ignorePattern struct {
	parts                          []string
	anchored, negated, onlyFolders bool
}

var digestTable = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(crc64.ECMA) })

// With returns the stack with the file of a folder on top. The work tree's own folder is "".
func (i *Ignore) With(folder, text string) *Ignore {
	if folder != "" {
		folder += "/"
	}
	return &Ignore{
		outer: i, base: folder, digest: crc64.Update(i.Digest(), digestTable(), []byte(folder+"\x00"+text)),
		patterns: sync.OnceValue(func() []ignorePattern { return parseIgnore(text) }),
	}
}

// Digest differs between stacks that differ.
func (i *Ignore) Digest() uint64 {
	if i == nil {
		return 0
	}
	return i.digest
}

func parseIgnore(text string) (patterns []ignorePattern) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		trimmed := strings.TrimRight(line, " ")
		if escapes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); escapes%2 == 1 && trimmed != line {
			trimmed += " "
		}
		if trimmed == "" || trimmed[0] == '#' {
			continue
		}
		var p ignorePattern
		line, p.negated = strings.CutPrefix(trimmed, "!")
		line, p.onlyFolders = strings.CutSuffix(line, "/")
		p.anchored, p.parts = strings.Contains(line, "/"), splitGlob(strings.TrimPrefix(line, "/"))
		patterns = append(patterns, p)
	}
	return patterns
}

// splitGlob splits at each slash that is not in a set.
func splitGlob(glob string) (parts []string) {
	for at, sets := 0, true; at < len(glob); at++ {
		switch glob[at] {
		case '\\':
			if at++; at < len(glob) && glob[at] == '/' {
				parts, glob, at = append(parts, glob[:at-1]), glob[at+1:], -1
			}
		case '/':
			parts, glob, at = append(parts, glob[:at]), glob[at+1:], -1
		case '[':
			if sets {
				width, _ := readSet(glob[at:], 0)
				at, sets = at+max(0, width-1), width > 0
			}
		}
	}
	return append(parts, glob)
}

// Matches reports whether an entry of a folder is ignored. It does not look at whether the folder is.
func (i *Ignore) Matches(folder, name string, isFolder bool) bool {
	for ; i != nil; i = i.outer {
		var parts []string
		for _, p := range slices.Backward(i.patterns()) {
			if p.anchored && parts == nil {
				parts = strings.Split(strings.TrimPrefix(path.Join(folder, name), i.base), "/")
			}
			if (isFolder || !p.onlyFolders) && (p.anchored && matchParts(p.parts, parts) || !p.anchored && matchGlob(p.parts[0], name)) {
				return !p.negated
			}
		}
	}
	return false
}

// matchParts and matchGlob return only to their last wildcard, so no pattern takes more than quadratic time.
func matchParts(globs, names []string) bool {
	g, n, backG, backN := 0, 0, -1, 0
	for n < len(names) {
		switch {
		case g < len(globs) && len(globs[g]) > 1 && strings.Trim(globs[g], "*") == "":
			if g++; g == len(globs) {
				return true
			}
			backG, backN = g, n
		case g < len(globs) && matchGlob(globs[g], names[n]):
			g, n = g+1, n+1
		case backG < 0:
			return false
		default:
			backN++
			g, n = backG, backN
		}
	}
	return g == len(globs)
}

// matchGlob works on bytes, as git does.
func matchGlob(glob, name string) bool {
	g, n, backG, backN := 0, 0, -1, 0
	for n < len(name) {
		if g < len(glob) && glob[g] == '*' {
			g++
			backG, backN = g, n
		} else if width := matchByte(glob[g:], name[n]); width > 0 {
			g, n = g+width, n+1
		} else if backG < 0 {
			return false
		} else {
			backN++
			g, n = backG, backN
		}
	}
	return strings.Trim(glob[g:], "*") == ""
}

// matchByte returns the length of the glob's first element if that matches c, and else 0.
func matchByte(glob string, c byte) int {
	switch {
	case glob == "":
	case glob[0] == '[':
		if width, member := readSet(glob, c); member {
			return width
		}
	case glob[0] == '\\':
		if len(glob) > 1 && glob[1] == c {
			return 2
		}
	case glob[0] == '?' || glob[0] == c:
		return 1
	}
	return 0
}

var classes = map[string]string{
	"alnum": "[a-zA-Z0-9]", "alpha": "[a-zA-Z]", "blank": "[ \t]", "cntrl": "[\x00-\x1f\x7f]", "digit": "[0-9]", "graph": `[\!-~]`,
	"lower": "[a-z]", "print": "[ -~]", "punct": "[\\!-/:-@\\[-`{-~]", "space": "[ \t\n\r]", "upper": "[A-Z]", "xdigit": "[0-9a-fA-F]",
}

// readSet returns the length of the set that a glob starts with, or 0 if it is not closed.
func readSet(glob string, c byte) (width int, member bool) {
	at := 1
	negated := at < len(glob) && (glob[at] == '!' || glob[at] == '^')
	if negated {
		at++
	}
	next := func() byte {
		if glob[at] == '\\' && at+1 < len(glob) {
			at++
		}
		at++
		return glob[at-1]
	}
	for first := at; at < len(glob); {
		if glob[at] == ']' && at > first {
			return at + 1, member != negated
		}
		if rest, opens := strings.CutPrefix(glob[at:], "[:"); opens {
			if name, _, closes := strings.Cut(rest[:min(len(rest), len("xdigit:]"))], ":]"); closes && classes[name] != "" {
				_, inClass := readSet(classes[name], c)
				member, at = member || inClass, at+len("[::]")+len(name)
				continue
			}
		}
		low := next()
		if member = member || c == low; at+1 < len(glob) && glob[at] == '-' && glob[at+1] != ']' {
			at++
			high := next()
			member = member || low <= c && c <= high
		}
	}
	return 0, false
}
