package shell

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// Bash is what agents' tools run; on macOS it is zsh.
var parsers = [...]sync.Pool{
	{New: func() any { return syntax.NewParser(syntax.Variant(syntax.LangBash)) }},
	{New: func() any { return syntax.NewParser(syntax.Variant(syntax.LangZsh)) }},
}

// parsed is a list of statements, with the text that their positions refer to.
type parsed struct {
	statements []*syntax.Stmt
	source     string
}

// parse reads a script, or gives bash's reason for rejecting it.
func parse(text string) (parsed, error) {
	var first error
	for i := range parsers {
		parser, _ := parsers[i].Get().(*syntax.Parser)
		script, err := parseRepairing(parser, text)
		parsers[i].Put(parser)
		if err == nil {
			return script, nil
		}
		if errors.Is(err, ErrTooDeep) {
			return parsed{}, ErrTooDeep
		}
		if first == nil {
			first = err
		}
	}
	return parsed{}, fmt.Errorf("the command is not valid shell (%w); correct it", first)
}

const maxRepairs = 4

// parseRepairing also accepts the forms that bash does and the parser does not.
func parseRepairing(parser *syntax.Parser, text string) (parsed, error) {
	var first error
	for range maxRepairs + 1 {
		file, err := parser.Parse(shallowReader{strings.NewReader(text)}, "")
		failure, isSyntax := errors.AsType[syntax.ParseError](err)
		if err == nil {
			return parsed{file.Stmts, text}, nil
		} else if !isSyntax {
			return parsed{}, cmp.Or(first, err)
		}
		first = cmp.Or(first, err)
		repaired := repair(text, failure)
		if repaired == text {
			break
		}
		text = repaired
	}
	return parsed{}, first
}

func repair(text string, failure syntax.ParseError) string {
	quoted, unclosed := strings.CutPrefix(failure.Text, "unclosed here-document ")
	if delimiter, err := strconv.Unquote(quoted); unclosed && err == nil {
		// The end of a substitution closes a here-document, and so does the end of the text.
		if strings.Contains(text, "\n"+delimiter+")") {
			return strings.ReplaceAll(text, "\n"+delimiter+")", "\n"+delimiter+"\n)")
		}
		return text + "\n" + delimiter + "\n"
	}
	if portable := respelt(text); portable != text {
		return portable
	}
	// What is not arithmetic after "((" is two subshells.
	if at := strings.LastIndex(text[:min(len(text), int(failure.Pos.Offset())+len("$(("))], "(("); at >= 0 {
		return text[:at+1] + " " + text[at+1:]
	}
	return text
}

// parseStart returns the statements before the first error that cannot be
// repaired, which bash would run, and the text that is left.
func parseStart(text string) (start parsed, rest string) {
	rest = text
	for range maxRepairs + 1 {
		var list []*syntax.Stmt
		var failure syntax.ParseError
		for statement, err := range syntax.NewParser().StmtsSeq(shallowReader{strings.NewReader(text)}) {
			if err == nil {
				list = append(list, statement)
			} else {
				failure, _ = errors.AsType[syntax.ParseError](err)
			}
		}
		if len(list) > len(start.statements) {
			start, rest = parsed{list, text}, text[min(len(text), int(list[len(list)-1].End().Offset())):]
		}
		text = repair(text, failure)
	}
	return start, rest
}

// shallowReader stops a parser that has recursed too far. The parser has no
// limit of its own, and a stack overflow cannot be recovered from.
type shallowReader struct{ text *strings.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	const maxFrames, harmless = 4000, 1 << 10
	var frame [1]uintptr
	if r.text.Size() > harmless && runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, ErrTooDeep
	}
	return r.text.Read(p)
}
