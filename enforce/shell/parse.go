package shell

import (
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

// parse returns the statements of a script, or bash's reason for rejecting it.
func parse(text string) ([]*syntax.Stmt, error) {
	var first error
	for i := range parsers {
		parser, _ := parsers[i].Get().(*syntax.Parser)
		file, err := parseClosingHeredocs(parser, text)
		parsers[i].Put(parser)
		if err == nil {
			return file.Stmts, nil
		}
		if errors.Is(err, ErrTooDeep) {
			return nil, ErrTooDeep
		}
		if first == nil {
			first = err
		}
	}
	return nil, fmt.Errorf("the command is not valid shell (%w); correct it", first)
}

// parseClosingHeredocs lets the end of the text close a here-document, as bash does.
func parseClosingHeredocs(parser *syntax.Parser, text string) (*syntax.File, error) {
	const maxUnclosed = 4
	for closed := 0; ; closed++ {
		file, err := parser.Parse(shallowReader{strings.NewReader(text)}, "")
		failure, _ := errors.AsType[syntax.ParseError](err)
		quoted, unclosed := strings.CutPrefix(failure.Text, "unclosed here-document ")
		delimiter, quoteErr := strconv.Unquote(quoted)
		if !unclosed || quoteErr != nil || closed == maxUnclosed {
			return file, err
		}
		text += "\n" + delimiter + "\n"
	}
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
