package shell

import (
	"path"
	"strings"
)

// call is one run of a program.
type call struct {
	name  string
	args  []string
	stdin string
}

// A model emits the effects of a call, and returns its standard output.
type model func(*shell, call) string

// models holds every program and builtin that is understood. Any other has no
// effect, and passes the taint of its input on.
var models = map[string]model{}

func init() {
	for names, m := range map[string]model{
		// builtins.go
		"cd pushd": changeDir, "popd": forgetDir, "pwd": printDir, "echo": echo, "printf": printf,
		"read mapfile readarray": readInput, "unset": unset, "set": setParams, "shift": shift, ": true false": silent,
		// interpreters.go
		"sh bash zsh dash ksh ash mksh fish": runShell, "eval": eval, "source .": source, "trap": trap, "su runuser": su,
		"python pypy node nodejs ruby perl php bun deno lua pwsh": runInterpreter,
		// files.go
		"rm": remove, "find": find, "cat": cat, "tee": tee, "mkdir": makeDir, "mktemp": makeTemp, "cp mv": copyFile,
		"dirname": dirname, "realpath": realpath, "base64": base64Filter,
		// network.go
		"curl": curl, "wget": wget, "http https xh fetch nc ncat": download,
		"git": git, "xargs": xargs,
	} {
		for name := range strings.FieldsSeq(names) {
			models[name] = m
		}
	}
	for name, w := range wrappers {
		models[name] = w.run
	}
}

// run interprets a command that is not a function.
func (s *shell) run(args []string, stdin string) string {
	if len(args) == 0 || !s.spend(entryCost*len(args)) {
		return ""
	}
	c := call{name: path.Base(args[0]), args: args[1:], stdin: stdin}
	if strings.Contains(args[0], "/") {
		if script := s.read(args[0], ""); script != unknown {
			return s.runScript(c, script)
		}
	}
	if strings.HasPrefix(args[0], downloaded) {
		return s.interpret(call{name: "the shell"}, args[0])
	}
	m, understood := models[c.name]
	if !understood { // python3.12 is python
		m, understood = models[strings.TrimRight(c.name, "0123456789.")]
	}
	if understood {
		return m(s, c)
	}
	inputs := []string{stdin}
	for _, arg := range c.args {
		if len(s.files) > 0 {
			inputs = append(inputs, s.read(arg, ""))
		}
	}
	return derived(inputs...)
}

func silent(*shell, call) string { return "" }
