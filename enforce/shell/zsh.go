package shell

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// These are the forms of zsh that the parser refuses, or takes for something else.

var shortLoop = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bfor (\w+) \(([^()]*)\) *(?:\{([^{}]*)\}|([^;\n{]+))`)
})

// respelt puts `for x (a b) command` and `always` as bash has them.
func respelt(text string) string {
	return shortLoop().ReplaceAllString(strings.ReplaceAll(text, "} always {", "}; {"), "for $1 in $2; do $3$4\ndone")
}

// clobber mends `>! file`, which parses as a write to "!".
func clobber(statement *syntax.Stmt) {
	call, _ := statement.Cmd.(*syntax.CallExpr)
	for _, r := range statement.Redirs {
		if r.Word == nil || r.Word.Pos().Offset() != r.OpPos.Offset()+uint(len(r.Op.String())) || !strings.HasSuffix(r.Op.String(), ">") {
			continue
		}
		first, isText := r.Word.Parts[0].(*syntax.Lit)
		switch {
		case !isText || !strings.HasPrefix(first.Value, "!"):
		case r.Word.Lit() != "!":
			first.Value = first.Value[1:]
			r.Word.Parts = slices.DeleteFunc(r.Word.Parts, func(part syntax.WordPart) bool { return part == first && first.Value == "" })
		case call != nil:
			if at := slices.IndexFunc(call.Args, func(arg *syntax.Word) bool { return arg.Pos().After(r.Pos()) }); at >= 0 {
				r.Word = call.Args[at]
				call.Args = slices.Delete(call.Args, at, at+1)
			}
		}
	}
}

// unqualified drops the qualifiers of a glob, as in build(N/), and so takes it for all that it could match.
func unqualified(word *syntax.Word) *syntax.Word {
	last, isText := word.Parts[len(word.Parts)-1].(*syntax.Lit)
	if !isText || !strings.HasSuffix(last.Value, ")") {
		return word
	}
	open := strings.LastIndexByte(last.Value, '(')
	if open < 0 || open == 0 && len(word.Parts) == 1 || strings.ContainsAny(last.Value[max(0, open-1):], `|\`) {
		return word
	}
	return &syntax.Word{Parts: append(slices.Clone(word.Parts[:len(word.Parts)-1]), &syntax.Lit{Value: last.Value[:open]})}
}

func repeat(s *shell, c call) string {
	command := slices.DeleteFunc(slices.Clone(c.args[min(1, len(c.args)):]), func(word string) bool { return among("{ } do", word) })
	return s.nested(func() string { return s.run(command, c.stdin) })
}

// foreach parses as a command whose arguments hide the loop's body.
func foreach(s *shell, _ call) string {
	if !s.place.onDisk {
		s.fail(errors.New("the guard does not read foreach; write `for NAME in WORDS; do ...; done`"))
	}
	return unknown
}

func zshPrint(s *shell, c call) string {
	return echo(s, call{args: usage{valued: "u f C", inOrder: true}.parse(c.args).operands})
}
