package shell

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// programOf guesses the program of a package: "@scope/netlify-cli@2" has netlify.
func programOf(pkg string) string {
	if strings.HasPrefix(pkg, ".") || strings.HasPrefix(pkg, "/") {
		return pkg
	}
	name, _, _ := strings.Cut(path.Base(pkg), "@")
	if name == "cli" {
		name = strings.TrimPrefix(path.Dir(pkg), "@")
	}
	return strings.TrimPrefix(strings.TrimSuffix(strings.TrimSuffix(name, "-cli"), "-tools"), "aws-")
}

func (s *shell) runInner(args []string, stdin string) string {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	return s.nested(func() string { return s.run(args, stdin) })
}

// packageManager follows what npm and its kin run: a script of package.json, or a package's program.
func packageManager(s *shell, c call) string {
	u := usage{valued: "C F w p prefix dir cwd filter workspace package", inOrder: true}
	in := u.parse(c.args)
	s = s.subshell()
	if dir, given := in.value("C", "prefix", "dir", "cwd"); given {
		s.enter(dir)
	}
	verb, rest := in.operand(0), u.parse(in.from(1))
	switch {
	case c.name == "bun" && (verb == "" || path.Ext(verb) != "" || in.has("e", "eval")):
		return runInterpreter(s, c)
	case verb == "workspace":
		return s.runInner(append([]string{c.name}, rest.from(1)...), c.stdin)
	case verb == "exec" || verb == "dlx" || verb == "x":
		return s.runInner(append([]string{programOf(rest.operand(0))}, rest.from(1)...), c.stdin)
	case verb == "run" || verb == "run-script":
		verb, in = rest.operand(0), rest
	case among("install i ci", verb) && len(rest.operands) == 0 && !rest.has("ignore-scripts"):
		s.subshell().packageScript("install", nil)
		s.packageScript("prepare", nil)
		return unknown
	case c.name == "npm" && !slices.Contains([]string{"test", "start", "stop", "restart"}, verb):
		return unknown
	}
	if !s.packageScript(verb, in.from(1)) && c.name != "npm" && verb != "" {
		// The others fall back to a program in node_modules/.bin. Their own verbs match no rule.
		if _, modelled := models[verb]; !modelled {
			return s.runInner(in.operands, c.stdin)
		}
	}
	return unknown
}

// packageScript reports whether the nearest package.json has the script.
func (s *shell) packageScript(name string, args []string) bool {
	var manifest struct{ Scripts map[string]string }
	for ; known(s.dir); s.dir = path.Dir(s.dir) {
		if text, _ := s.load("package.json", ""); text != unknown || s.dir == "/" {
			_ = json.Unmarshal([]byte(text), &manifest) // npm runs nothing from a broken one
			break
		}
	}
	key := s.dir + "#" + name
	if _, defined := manifest.Scripts[name]; !defined && name != "install" || slices.Contains(s.calling, key) {
		return defined
	}
	s.calling, s.place.onDisk = append(slices.Clip(s.calling), key), true
	s.child(call{}, manifest.Scripts["pre"+name])
	code := manifest.Scripts[name]
	if args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--" }); len(args) > 0 {
		code += ` "$@"`
	}
	s.child(call{args: args}, code)
	s.child(call{}, manifest.Scripts["post"+name])
	return true
}

func runScripts(s *shell, c call) string {
	for _, name := range (usage{}).parse(c.args).operands {
		s.subshell().packageScript(name, nil)
	}
	return unknown
}

// multiplexer is tmux or screen, which start a command or type one.
func multiplexer(s *shell, c call) string {
	in := usage{valued: "c e L n s S t x y", inOrder: true}.parse(c.args)
	if c.name == "tmux" {
		if !among("new new-session new-window neww split-window splitw send send-keys run-shell", in.operand(0)) {
			return unknown
		}
		in = usage{valued: "c e F n s t x y", inOrder: true}.parse(in.from(1))
	}
	sub := s.subshell()
	sub.place.onDisk = true // the keys may be meant for another program
	if strings.Contains(in.operand(0), " ") {
		return sub.child(call{name: c.name}, in.operand(0))
	}
	return sub.runInner(in.operands, "")
}

func ansible(s *shell, c call) string {
	in := usage{valued: "a e f i l m u args module-name inventory limit user"}.parse(c.args)
	module, _ := in.value("m", "module-name")
	code, _ := in.value("a", "args")
	if module = strings.TrimPrefix(module, "ansible.builtin."); in.has("C", "check") || module != "" && !among("shell command raw", module) {
		return unknown
	}
	return s.away(false).child(call{name: c.name}, code)
}

// environmentRunner is a tool whose "run" or "exec" starts a command in an environment of its own.
func environmentRunner(s *shell, c call) string {
	u := usage{valued: "n p e name with python project directory package extra group env-file config environment service", inOrder: true}
	in := u.parse(c.args)
	if in.operand(0) == "tool" {
		in = u.parse(in.from(1))
	}
	if in.operand(0) != "run" && in.operand(0) != "exec" {
		return unknown
	}
	args := u.parse(in.from(1)).operands
	if at := slices.Index(c.args, "--"); at >= 0 && among("mise op aws-vault infisical chamber", c.name) {
		args = c.args[at+1:]
	} else if len(args) > 0 && among("direnv aws-vault", c.name) {
		args = args[1:] // a folder, or a profile
	}
	if len(args) > 0 && (strings.HasSuffix(args[0], ".py") || args[0] == "-") {
		args = append([]string{"python"}, args...)
	}
	return s.subshell().runInner(args, c.stdin)
}

// away returns a shell on another machine, or in a container.
func (s *shell) away(disposable bool) *shell {
	sub := s.subshell()
	sub.place.elsewhere, sub.place.disposable = true, disposable
	sub.dir, sub.functions, sub.variables = s.Home, nil, map[string]expand.Variable{}
	return sub
}

func ssh(s *shell, c call) string {
	u := usage{valued: "b c D E e F I i J L l m O o p Q R S W w", inOrder: true}
	in := u.parse(c.args)
	command := u.parse(in.from(1)).operands
	s.connect(c.name, in.operand(0), action.Uploading.If(c.stdin != ""), c.stdin)
	if len(command) == 0 {
		return s.away(false).child(call{name: c.name}, c.stdin)
	}
	return s.away(false).child(call{name: c.name, stdin: c.stdin}, strings.Join(command, " "))
}

const dockerValued = "f p H c e u w v m l file project-name host context profile env env-file user workdir volume name network " +
	"entrypoint platform publish mount memory cpus label add-host cap-add restart project-directory"

func docker(s *shell, c call) string {
	u := usage{valued: dockerValued, inOrder: true}
	in := u.parse(c.args)
	if in.operand(0) == "compose" || in.operand(0) == "container" {
		in = u.parse(in.from(1))
	}
	inner := u.parse(in.from(1))
	switch in.operand(0) {
	case "exec":
		inside := s.away(false)
		inside.dir = "/app"
		return inside.runInner(inner.from(1), c.stdin)
	case "run":
		// What is mounted from the host is not disposable.
		return s.away(!inner.has("v", "volume", "mount")).runInner(inner.from(1), c.stdin)
	}
	return unknown
}

func kubectl(s *shell, c call) string {
	at := slices.Index(c.args, "--")
	if at < 0 {
		return unknown
	}
	inside := s.away(!slices.Contains(c.args[:at], "exec"))
	inside.dir = "/app"
	return inside.runInner(c.args[at:], c.stdin)
}
