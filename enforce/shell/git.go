package shell

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// repoChanges is what earlier parts of the command did to a repository, which
// its state on disk does not show yet.
type repoChanges struct {
	branch    string
	allStaged bool
	allSaved  bool
}

func git(s *shell, c call) string {
	global := usage{valued: "C c git-dir work-tree namespace config-env", inOrder: true}.parse(c.args)
	s = s.subshell()
	for _, o := range global.options {
		if o.name == "C" || o.name == "work-tree" {
			s.enter(o.value)
		}
	}
	args, changes := global.from(1), s.repos[s.dir]
	if global.has("help", "version") || slices.Contains(args, "--help") {
		return unknown
	}
	switch global.operand(0) {
	case "push":
		s.push(args, changes.branch)
	case "reset":
		if (usage{}).parse(args).has("hard") && !changes.allSaved {
			s.emit(action.Effect{Kind: action.Discard, Program: "git reset --hard"})
		}
	case "rev-parse":
		return s.revParse(args)
	case "clone", "init", "worktree":
		for _, name := range (usage{}).parse(args).operands {
			s.folders[filepath.Clean(s.path(name))] = true
			s.folders[filepath.Clean(s.path(strings.TrimSuffix(filepath.Base(name), ".git")))] = true
		}
	default:
		s.repos[s.dir] = changes.after(global.operand(0), args)
	}
	return unknown
}

func (r repoChanges) after(subcommand string, args []string) repoChanges {
	in := usage{valued: "b B c C m F message file"}.parse(args)
	switch subcommand {
	case "checkout", "switch":
		if created, found := in.value("b", "B", "c", "C"); found {
			r.branch = created
		} else if len(in.operands) == 1 && !slices.Contains(args, "--") && !strings.Contains(in.operand(0), ".") {
			r.branch = in.operand(0)
		}
	case "add":
		r.allStaged = r.allStaged || in.has("A", "all", "u", "update") && len(in.operands) == 0
	case "commit":
		r.allSaved = r.allSaved || len(in.operands) == 0 && !in.has("dry-run") && (r.allStaged || in.has("a", "all"))
	case "stash":
		whole := len(in.operands) == 0 || in.operand(0) == "save" || in.operand(0) == "push" && len(in.operands) == 1
		r.allSaved = whole && !in.has("k", "keep-index", "p", "patch", "S", "staged") || r.allSaved && in.operand(0) == "list"
	}
	return r
}

func (s *shell) revParse(args []string) string {
	for dir := s.dir; slices.Equal(args, []string{"--show-toplevel"}) && known(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := s.Files.Lstat(dir + "/.git"); err == nil {
			return dir + "\n"
		}
	}
	return unknown
}

// push emits one effect for each ref. branch is the one checked out by then, if
// the command changes it.
func (s *shell) push(args []string, branch string) {
	in := usage{valued: "o push-option repo receive-pack exec"}.parse(args)
	if in.has("n", "dry-run") {
		return
	}
	refspecs := in.from(1)
	switch {
	case in.has("all", "branches", "mirror"):
		refspecs = []string{"*"}
	case len(refspecs) == 0 && in.has("tags"):
		return
	case len(refspecs) == 0:
		refspecs = []string{branch}
	}
	for _, refspec := range refspecs {
		refspec, plus := strings.CutPrefix(refspec, "+")
		from, to, _ := strings.Cut(refspec, ":")
		if to = cmp.Or(to, from); to == "HEAD" || to == "@" {
			to = cmp.Or(branch, "HEAD")
		}
		s.emit(action.Effect{
			Kind: action.Push, Program: "git push", Remote: in.operand(0), Target: to,
			Forced: plus || in.has("f", "force", "force-with-lease", "mirror", "d", "delete") || from == "" && to != "",
		})
	}
}
