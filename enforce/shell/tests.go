package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// isTest goes by the last two parts of a path, since a whole project may lie in a folder called test.
func isTest(name string) bool {
	dir, base := path.Split(strings.TrimRight(name, "/*"))
	for _, part := range []string{path.Base(dir), base} {
		lower := strings.ToLower(part)
		if (strings.Contains(lower, "test") || strings.Contains(lower, "spec")) &&
			slices.ContainsFunc(splitWords(part), func(word string) bool { return among("test tests spec specs", word) }) {
			return true
		}
	}
	return false
}

var (
	skips = strings.Fields(`.skip( .skip. .skipif( mark.skip unittest.skip mark.xfail expectedfailure skiptest( .skipnow( .skipf( .only( .todo( .fixme(
		xit( xtest( xdescribe( #[ignore @ignore @disabled marktestskipped asserttrue(true) assert(true) expect(true).`)
	assertions = strings.Fields("assert expect( .should require. t.error t.fatal")
)

// strength counts what switches tests off, and their assertions.
func strength(code string) (skipped, asserted int) {
	for line := range strings.Lines(strings.ToLower(code)) {
		line = strings.TrimSpace(line)
		has := func(text string) bool { return strings.Contains(line, text) }
		switch {
		case strings.HasPrefix(line, "//") || strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "#["):
		case line == "assert true" || slices.ContainsFunc(skips, func(skip string) bool { return has(skip) && (skip[0] != 'x' || strings.HasPrefix(line, skip)) }):
			skipped++
		case slices.ContainsFunc(assertions, has):
			asserted++
		}
	}
	return skipped, asserted
}

// weakening compares a test's code before and after a change.
func weakening(name, before, after string) action.Traits {
	if !isTest(name) || !known(before) || !known(after) {
		return 0
	}
	skippedBefore, assertedBefore := strength(before)
	skipped, asserted := strength(after)
	return action.Weakening.If(skipped > skippedBefore || assertedBefore > 0 && 2*asserted <= assertedBefore)
}

// rewritten is weakening for a file that is replaced whole.
func (s *shell) rewritten(name, content string) action.Traits {
	if !isTest(name) || !known(content) || s.place.elsewhere {
		return 0
	}
	before, err := s.Files.Head(path.Clean(s.path(name)), maxCommand)
	return weakening(name, string(before), content).If(err == nil && s.spend(len(before)))
}

// substituted is weakening for a script of sed's.
func substituted(name, script string) action.Traits {
	parts := append(strings.Split(strings.ReplaceAll(script, `\`, ""), "/"), "", "")
	if strings.HasSuffix(script, "/d") {
		return weakening(name, parts[1], "")
	}
	return weakening(name, parts[1], strings.ReplaceAll(parts[2], "&", parts[1]))
}
