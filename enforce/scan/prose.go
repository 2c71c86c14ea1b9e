package scan

import (
	"bytes"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

// joiningWords are those that can stand beside a name in JavaScript, Python or Ruby.
var joiningWords = strings.Fields(`and as assert async await begin case class const def default defined del delete do elif else elsif end ensure except export extends
	for from function get global if import in instanceof is lambda let match module new nonlocal not of or raise rescue return set static then throw typeof unless
	until using var void when while with yield`)

// isProse reports whether a text has sentences where its code would be. That makes it
// invalid, which a parser is slow to find out, since it tries to mend every error.
func isProse(language syntax.Language, source string) bool {
	const wordsInSentence, fewest, bytesPerSentence = 4, 3, 800
	sentences := 0
	lexer := skeleton{language: language.Family(), onCode: func(code []byte, _ int64) {
		run := 0
		for word := range bytes.SplitSeq(code, []byte(" ")) {
			if len(word) == 0 || slices.ContainsFunc(word, func(c byte) bool { return !isLetter(c) }) || slices.Contains(joiningWords, string(word)) {
				run = 0
			} else if run++; run == wordsInSentence {
				sentences++
			}
		}
	}}
	lexer.feed([]byte(source), 0, len(source), 0)
	return sentences >= max(fewest, len(source)/bytesPerSentence)
}
