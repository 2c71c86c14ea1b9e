package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

// shellProcess is the value of a shell that reads its commands from a stream.
const shellProcess = unknown + "\x03"

// runningCall evaluates the functions that run code: other programs, or more of the same language.
func (r *codeRun) runningCall(c syntax.Call, first string) (value string, understood bool) {
	processes := strings.Contains(c.Object, "child_process") || among("cp os subprocess pty Open3 IO Process Bun Deno execa shelljs", c.Object)
	switch {
	case among("execSync spawnSync execFile execFileSync getoutput check_call check_output Popen `", c.Name),
		among("system popen spawn", c.Name) && (processes || c.Object == ""), among("run call", c.Name) && (processes || c.Listed),
		among("exec execl execlp execv execvp popen3 capture2 capture3 startfile fork", c.Name) && (processes || c.Object == "" && r.language != syntax.Python):
		return r.spawn(c, first), true
	case c.Object == "" && (c.Name == "eval" || c.Name == "exec"), among("instance_eval class_eval module_eval _compile", c.Name),
		c.Object == "vm" && (strings.HasPrefix(c.Name, "run") || among("Script compileFunction SourceTextModule", c.Name)), among("runInThisContext runInNewContext", c.Name):
		r.evaluate(first)
	case c.Name == "Function" && c.Object == "", c.Name == "constructor" && (strings.HasSuffix(c.Object, "constructor") || strings.HasSuffix(c.Object, ")")):
		r.evaluate(strings.Join(c.Args, "\n"))
	case c.Name == "import" && strings.HasPrefix(first, "data:") && r.isHidden(first), c.Name == "Worker" && slices.Contains(c.Args, "eval="+unknown):
		r.evaluate(first)
	case c.Name == "require" && r.files[path.Clean(r.path(first))] == downloaded:
		r.execute(first, action.Downloaded)
	default:
		return "", false
	}
	return unknown, true
}

// evaluate is eval and its kin.
func (r *codeRun) evaluate(code string) {
	traits := r.traits | action.Downloaded.If(strings.Contains(code, downloaded)) | action.Hidden.If(r.isHidden(code)) | action.Unresolved.If(!known(code))
	r.emit(action.Effect{Kind: action.Executes, Program: r.program, Traits: traits})
	if strings.Contains(code, "(") && !strings.Contains(code, downloaded) {
		r.nested(func() string { return r.code(call{name: r.program}, r.language, code) })
	}
}

func (r *codeRun) spawn(c syntax.Call, first string) string {
	sub, fed := r.subshell(), r.plumbed
	args := slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool {
		name, value, keyword := strings.Cut(arg, "=")
		if keyword && name == "cwd" {
			sub.enter(value)
		}
		fed = fed || among("stdin stdio in", name) && strings.Contains(value, downloaded)
		return keyword && among("shell check capture_output text stdin stdout stderr stdio in out err cwd env timeout encoding detached windowsHide maxBuffer", name)
	})
	if r.traits != 0 {
		r.emit(action.Effect{Kind: action.Executes, Program: r.program, Traits: r.traits})
	}
	words := strings.Fields(strings.Join(args, " "))
	if len(words) > 0 && among("sh bash zsh dash cmd cmd.exe powershell powershell.exe", path.Base(words[0])) && !slices.Contains(words, "-c") {
		if fed || r.fetched != "" && strings.Contains(first, "<&") {
			r.connect(r.program, r.fetched, action.Shell)
		}
		if len(words) == 1 || words[len(words)-1] == "-i" {
			return shellProcess
		}
	}
	if c.Listed || len(args) > 1 && !strings.Contains(first, " ") {
		return sub.runInner(args, "")
	}
	return sub.child(call{name: r.program}, first)
}
