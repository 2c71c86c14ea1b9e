package shell

import (
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// wrapper is a program that runs the command in its arguments.
type wrapper struct {
	valued string
	// skip is the number of operands before the command.
	skip int
	// The options that change folder, that give the command as one text, that
	// start a shell if there is no command, and that make it run nothing.
	dir, script, shell, inert []string
	// builtin wrappers run the command in the shell itself.
	builtin bool
	// packaged wrappers take a package's name for its program.
	packaged bool
	elevates bool
}

var wrappers = map[string]wrapper{
	"sudo": {
		elevates: true,
		valued:   "u g h p C D R T U r t user group host prompt chdir chroot role type",
		dir:      []string{"D", "chdir"}, shell: []string{"s", "i", "shell", "login"}, inert: []string{"l", "v", "e", "V", "list"},
	},
	"doas": {elevates: true, valued: "u C", shell: []string{"s"}},
	"npx":  {packaged: true, valued: "p c package call", script: []string{"c", "call"}},
	"bunx": {packaged: true}, "pnpx": {packaged: true}, "uvx": {packaged: true, valued: "from with python p"},
	"dotenv": {valued: "e c v"}, "cross-env": {}, "sshpass": {valued: "p f"}, "chroot": {skip: 1}, "xcrun": {valued: "sdk toolchain"}, "arch": {},
	"pkexec":       {elevates: true, valued: "user"},
	"env":          {valued: "u C S unset chdir split-string", dir: []string{"C", "chdir"}, script: []string{"S", "split-string"}},
	"command":      {inert: []string{"V"}, builtin: true},
	"builtin":      {builtin: true},
	"noglob":       {builtin: true},
	"nocorrect":    {builtin: true},
	"script":       {valued: "c command t F", skip: 1, script: []string{"c", "command"}},
	"sandbox-exec": {valued: "f n p D"},
	"exec":         {valued: "a"},
	"time":         {valued: "f o format output"},
	"timeout":      {valued: "k s kill-after signal", skip: 1},
	"nice":         {valued: "n adjustment"},
	"ionice":       {valued: "c n class classdata"},
	"stdbuf":       {valued: "i o e input output error"},
	"flock":        {valued: "w E c timeout command", skip: 1, script: []string{"c", "command"}},
	"taskset":      {skip: 1},
	"chrt":         {skip: 1},
	"watch":        {valued: "n interval"},
	"strace":       {valued: "e o p s u E"},
	"caffeinate":   {valued: "t w"},
	"xvfb-run":     {valued: "e f n p s w server-args server-num"},
	"systemd-run":  {valued: "p u E M H property unit setenv uid gid slice description working-directory"},
	"unshare":      {valued: "S G R w"}, "proxychains": {valued: "f"}, "torsocks": {}, "fakeroot": {}, "valgrind": {},
	"nohup": {}, "setsid": {}, "busybox": {}, "toybox": {}, "unbuffer": {}, "chronic": {},
}

func (w wrapper) run(s *shell, c call) string {
	u := usage{valued: w.valued, inOrder: true}
	in := u.parse(c.args)
	if w.skip > 0 {
		rest := u.parse(in.from(w.skip))
		in.options, in.operands = append(in.options, rest.options...), rest.operands
	}
	if c.name == "command" && in.has("v") {
		return which(s, c)
	}
	if in.has(w.inert...) || in.has("help", "version") {
		return unknown
	}
	if !w.builtin {
		s = s.subshell()
	}
	if dir, given := in.value(w.dir...); given {
		s.enter(dir)
	}
	args := in.operands
	for len(args) > 0 && (args[0] == "-" || strings.Contains(args[0], "=")) {
		name, value, _ := strings.Cut(args[0], "=")
		s.variables[name], args = scalar(value), args[1:]
	}
	if code, given := in.value(w.script...); given {
		return s.child(call{name: c.name, args: args, stdin: c.stdin}, code+` "$@"`)
	}
	if w.elevates {
		s.emit(action.Effect{Kind: action.Elevates, Program: c.name})
	}
	if w.packaged && len(args) > 0 {
		args = append([]string{programOf(args[0])}, args[1:]...)
	}
	switch {
	case len(args) == 0 && c.name == "env" && !in.has("i"):
		return s.environment()
	case len(args) == 0 && in.has(w.shell...):
		args = []string{"sh"}
	case c.name == "watch":
		args = []string{"sh", "-c", strings.Join(args, " ")}
	}
	return s.nested(func() string { return s.run(args, c.stdin) })
}

func xargs(s *shell, c call) string {
	in := usage{valued: "a d E I J L n P R S s arg-file delimiter max-args max-procs", inOrder: true}.parse(c.args)
	input := c.stdin
	if file, given := in.value("a", "arg-file"); given {
		input = s.read(file, input)
	}
	items := strings.FieldsFunc(input, func(r rune) bool { return r == 0 || r == '\n' })
	placeholder, replaces := in.value("I", "i", "J", "replace")
	switch {
	case len(in.operands) == 0:
		return input
	case replaces && placeholder == "":
		placeholder = "{}"
	case !replaces && !in.has("0", "null", "d", "delimiter") && !strings.ContainsAny(input, processes+found):
		items = strings.Fields(input)
	}
	if input == unknown && in.operand(0) == "rm" {
		items = []string{unknown + "/*"} // any number of files, anywhere
	}
	if !replaces {
		return s.nested(func() string { return s.subshell().run(slices.Concat(in.operands, items), "") })
	}
	var out strings.Builder
	for _, item := range items {
		out.WriteString(s.runReplacing(in.operands, placeholder, item))
	}
	return out.String()
}

// parallel is GNU's, which takes its items after ::: or from its input.
func parallel(s *shell, c call) string {
	in := usage{valued: "j P n N a S jobs max-args", inOrder: true}.parse(c.args)
	command, items := in.operands, strings.FieldsFunc(c.stdin, func(r rune) bool { return r == 0 || r == '\n' })
	if at := slices.Index(command, ":::"); at >= 0 {
		command, items = command[:at], command[at+1:]
	}
	code := strings.Join(command, " ")
	if !strings.Contains(code, "{}") {
		code += " {}"
	}
	for _, item := range items {
		s.child(call{name: c.name, args: []string{item}}, strings.ReplaceAll(code, "{}", `"$1"`))
	}
	return unknown
}

func (s *shell) runReplacing(template []string, placeholder, item string) string {
	args := make([]string, len(template))
	for i, arg := range template {
		if !s.spend(len(arg) + strings.Count(arg, placeholder)*len(item)) {
			return ""
		}
		args[i] = strings.ReplaceAll(arg, placeholder, item)
	}
	return s.nested(func() string { return s.subshell().run(args, "") })
}
