package shell

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// interpret runs code in this shell.
func (s *shell) interpret(c call, code string) string {
	if s.isHidden(code) && (known(code) || strings.HasPrefix(code, decoded)) {
		s.emit(action.Effect{Kind: action.Executes, Program: c.name, Traits: action.Hidden})
	}
	// Among other text a download is a value, unless it comes to stand as a command.
	if strings.Trim(code, marks+" \n") == "" || strings.HasPrefix(code, downloaded) {
		if strings.Contains(code, downloaded) {
			s.emit(action.Effect{Kind: action.Executes, Program: c.name, Traits: action.Downloaded})
		} else if !known(code) {
			s.opaque(c.name, 0)
		}
		return derived(c.stdin)
	}
	s.spend(len(code))
	return s.nested(func() string { return s.script(code, c.stdin) })
}

// child runs code in a new shell, with the call's arguments as its parameters.
func (s *shell) child(c call, code string) string {
	sub := s.subshell()
	if sub.params = c.args; s.place.onDisk && len(s.calling) <= 1 {
		sub.params = make([]string, len(c.args))
		for i, arg := range c.args {
			sub.params[i] = strings.ReplaceAll(arg, unknown, passed)
		}
	}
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
	s.execute(in.operand(0), 0)
	code, onDisk := s.load(in.operand(0), c.stdin)
	if c.args = in.from(1); standardInput[in.operand(0)] {
		c.stdin = ""
	}
	return s.inFile(in.operand(0), onDisk).child(c, code)
}

// inFile returns the shell in which a script runs.
func (s *shell) inFile(name string, onDisk bool) *shell {
	sub := s.subshell()
	sub.place.onDisk = sub.place.onDisk || onDisk
	sub.variables["0"] = scalar(s.path(name))
	if slices.Contains(s.calling, s.path(name)) { // it calls itself
		sub.files[filepath.Clean(s.path(name))] = unknown
	}
	sub.calling = append(slices.Clip(s.calling), s.path(name))
	return sub
}

// runScript runs a file by its "#!" line.
func (s *shell) runScript(c call, name, content string, onDisk bool) string {
	line, _, _ := strings.Cut(content, "\n")
	interpreter, named := strings.CutPrefix(line, "#!")
	for word := range strings.FieldsSeq(interpreter) {
		if language := languageOf(path.Base(word)); named && language != "" {
			return s.inFile(name, onDisk).code(c, language, content)
		}
		named = named && !strings.HasSuffix(word, "sh")
	}
	if named {
		s.opaque(c.name, 0)
		return unknown
	}
	return s.inFile(name, onDisk).child(c, content)
}

func eval(s *shell, c call) string { return s.interpret(c, strings.Join(c.args, " ")) }

func source(s *shell, c call) string {
	if len(c.args) == 0 {
		return ""
	}
	s.execute(c.args[0], 0)
	code, onDisk := s.load(c.args[0], c.stdin)
	before := s.place
	defer func() { s.place = before }()
	s.place.onDisk = s.place.onDisk || onDisk
	s.inFile(c.args[0], onDisk) // cuts a file that sources itself short
	calling := s.calling
	defer func() { s.calling = calling }()
	s.calling = append(slices.Clip(calling), s.path(c.args[0]))
	return s.interpret(call{name: "source"}, code)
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
	case "python", "pypy":
		inline = []string{"c", "m"}
	case "php":
		inline = []string{"r", "R"}
	case "node", "nodejs", "bun":
		inline = append(inline, "p", "print")
	}
	in := usage{valued: "W X I require import " + strings.Join(inline, " "), inOrder: true}.parse(c.args)
	if in.operand(0) == "run" {
		in = usage{inOrder: true}.parse(in.from(1))
	}
	if at := slices.Index(c.args, "--run"); at >= 0 && c.name == "node" {
		return runScripts(s, call{args: c.args[at+1 : min(at+2, len(c.args))]})
	}
	if at := slices.Index(c.args, "-m"); at >= 0 && in.has("m") {
		return s.nested(func() string { return s.run(c.args[at+1:], c.stdin) })
	}
	code, given := in.value(inline...)
	switch {
	case given && in.has("i"):
		s.touch(action.Writes, c.name, 0, in.operands...)
	case given && in.has("p", "print"):
		code = "console.log(" + code + ")"
	case given, in.has("version", "V", "help", "check"):
	case len(in.operands) == 0 || in.operand(0) == "-":
		code = c.stdin
	case strings.HasPrefix(in.operand(0), "https://") || strings.HasPrefix(in.operand(0), "http://"):
		code = downloaded
	default:
		// Its subcommands count as they do for a program: `php artisan migrate:fresh`.
		s.announce(path.Base(in.operand(0)), in.from(1))
		console(s, call{name: s.binary, args: in.from(1), stdin: c.stdin})
		s.execute(in.operand(0), 0)
		var onDisk bool
		code, onDisk = s.load(in.operand(0), c.stdin)
		s = s.inFile(in.operand(0), onDisk)
	}
	if s.isHidden(code) {
		s.emit(action.Effect{Kind: action.Executes, Program: c.name, Traits: action.Hidden})
	}
	if strings.HasPrefix(strings.TrimSpace(code), downloaded) {
		s.emit(action.Effect{Kind: action.Executes, Program: c.name, Traits: action.Downloaded})
	}
	return s.code(c, languageOf(c.name), code) + derived(c.stdin)
}
