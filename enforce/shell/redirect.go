package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// redirect returns a statement's input, and a function that sends its output
// where it belongs and returns what is left for the pipe.
func (s *shell) redirect(redirects []*syntax.Redirect, stdin string) (string, func(string) string) {
	deliver := func(out string) string { return out }
	socket := ""
	for _, r := range redirects {
		s.piece.Redirected = true
		standard := r.N == nil || r.N.Value == "0" || r.N.Value == "1"
		if sink, ok := outputProcess(r.Word); ok && standard {
			deliver = func(out string) string { return s.subshell().block(sink.Stmts, out) }
			continue
		}
		word := s.text(r.Word)
		isSocket := strings.HasPrefix(word, "/dev/tcp/") || strings.HasPrefix(word, "/dev/udp/")
		if isSocket {
			socket, s.fetched = word, word
			s.remember(openSocket, word)
		}
		switch duplicates := strings.Trim(word, "0123456789-") == ""; {
		case r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc:
			stdin = s.document(r)
		case r.Op == syntax.WordHdoc:
			stdin = word + "\n"
		case r.Op == syntax.RdrIn || r.Op == syntax.RdrInOut:
			stdin = s.input(word, stdin)
		case (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && duplicates:
			// The socket of this statement, or one that exec opened, becomes the input.
			takesInput := r.Op == syntax.DplIn && r.N == nil || r.N != nil && r.N.Value == "0"
			if takesInput && (socket != "" || s.files[openSocket] != "") {
				stdin = downloaded
			}
		case !standard:
			s.write("", word, unknown, true)
		case word != "/dev/stdout":
			deliver = func(out string) string {
				s.write("", word, out, r.Op == syntax.AppOut || r.Op == syntax.AppAll)
				return ""
			}
		}
	}
	return stdin, deliver
}

// openSocket is the entry in files that says that the shell has opened a connection.
const openSocket = "/dev/tcp"

// input reads a file for a program that uses its content. Code and SQL are
// loaded from disk, since the program may run them.
func (s *shell) input(name, stdin string) string {
	if !standardInput[name] {
		s.touch(action.Reads, "", 0, name)
	}
	if strings.HasSuffix(name, ".sql") || strings.HasSuffix(name, ".sh") {
		content, _ := s.load(name, stdin)
		return content
	}
	return s.read(name, stdin)
}

// outputProcess recognises >(command).
func outputProcess(word *syntax.Word) (*syntax.ProcSubst, bool) {
	if word == nil || len(word.Parts) != 1 {
		return nil, false
	}
	process, ok := word.Parts[0].(*syntax.ProcSubst)
	return process, ok && process.Op == syntax.CmdOut
}
