package shell

import (
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// interpret runs code in this shell.
func (s *shell) interpret(c call, code string) string {
	if strings.Contains(code, downloaded) {
		s.emit(action.Effect{Kind: action.Execute, Program: c.name, Downloaded: true})
		code = strings.ReplaceAll(code, downloaded, unknown)
	}
	if strings.TrimSpace(code) == unknown {
		return derived(c.stdin)
	}
	s.spend(len(code))
	return s.nested(func() string { return s.script(code, c.stdin) })
}

// child runs code in a new shell, with the call's arguments as its parameters.
func (s *shell) child(c call, code string) string {
	sub := s.subshell()
	sub.params = c.args
	return sub.interpret(c, code)
}

func runShell(s *shell, c call) string {
	in := usage{valued: "o O rcfile init-file", inOrder: true}.parse(c.args)
	switch {
	case in.has("n", "version", "help"):
		return unknown
	case in.has("c"):
		c.args = in.from(2)
		return s.child(c, in.operand(0))
	case in.has("s") || len(in.operands) == 0:
		return s.child(call{name: c.name, args: in.operands}, c.stdin)
	}
	code := s.read(in.operand(0), c.stdin)
	if c.args = in.from(1); standardInput[in.operand(0)] {
		c.stdin = ""
	}
	return s.child(c, code)
}

// runScript runs a file that the command has written.
func (s *shell) runScript(c call, content string) string {
	line, _, _ := strings.Cut(content, "\n")
	if strings.HasPrefix(line, "#!") && !strings.HasSuffix(strings.TrimRight(line, " -eux"), "sh") {
		return unknown
	}
	return s.child(c, content)
}

func eval(s *shell, c call) string { return s.interpret(c, strings.Join(c.args, " ")) }

func source(s *shell, c call) string {
	if len(c.args) == 0 {
		return ""
	}
	return s.interpret(call{name: "source"}, s.read(c.args[0], c.stdin))
}

func trap(s *shell, c call) string {
	if in := (usage{inOrder: true}).parse(c.args); len(in.operands) > 1 {
		s.subshell().interpret(c, in.operand(0))
	}
	return ""
}

func su(s *shell, c call) string {
	in := usage{valued: "c command s shell u user g group"}.parse(c.args)
	if code, given := in.value("c", "command"); given {
		return s.child(c, code)
	}
	if in.has("u", "user") {
		return s.nested(func() string { return s.subshell().run(in.operands, c.stdin) })
	}
	return s.child(call{name: c.name}, c.stdin)
}

// runInterpreter finds the program that another language would run. A download
// that is only its input, as in `curl | python -m json.tool`, is data.
func runInterpreter(s *shell, c call) string {
	inline := []string{"e", "E", "eval"}
	switch strings.TrimRight(c.name, "0123456789.") {
	case "python", "pypy", "pwsh":
		inline = []string{"c", "m"}
	case "php":
		inline = []string{"r", "R"}
	case "node", "nodejs", "bun":
		inline = append(inline, "p", "print")
	}
	in := usage{valued: "W X I " + strings.Join(inline, " "), inOrder: true}.parse(c.args)
	if in.operand(0) == "run" {
		in = usage{inOrder: true}.parse(in.from(1))
	}
	code, given := in.value(inline...)
	switch {
	case given, in.has("version", "V", "help", "check"):
	case len(in.operands) == 0:
		code = c.stdin
	default:
		code = s.read(in.operand(0), c.stdin)
	}
	if strings.HasPrefix(strings.TrimSpace(code), downloaded) {
		s.emit(action.Effect{Kind: action.Execute, Program: c.name, Downloaded: true})
	}
	return derived(c.stdin)
}
