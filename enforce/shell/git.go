package shell

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
)

// repoChanges is what earlier parts of the command did to a repository, which
// its state on disk does not show yet.
type repoChanges struct {
	branch, previous string
	allStaged        bool
	allSaved         bool
	untrackedStaged  bool
	untrackedSaved   bool
	aliases          map[string]string
}

// gitCommands are common built-in subcommands, which no alias can replace.
var gitCommands = strings.Fields(`add apply blame branch cat-file checkout cherry-pick clean clone commit config describe diff fetch grep init log
	ls-files ls-remote ls-tree merge merge-base mv pull push rebase reflog remote reset restore rev-list rev-parse revert rm show stash status switch tag worktree`)

func git(s *shell, c call) string {
	global := usage{valued: "C c git-dir work-tree namespace config-env", inOrder: true}.parse(c.args)
	s = s.subshell()
	for _, o := range global.options {
		if o.name == "C" || o.name == "work-tree" {
			s.enter(o.value)
		}
	}
	subcommand, args, changes := global.operand(0), global.from(1), s.repos[s.dir]
	s.announce(c.name, global.operands)
	if global.has("help", "version") || slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		return unknown
	}
	if alias := s.gitAlias(subcommand, global); alias != "" {
		code, isShell := strings.CutPrefix(alias, "!")
		if !isShell {
			code = "git " + alias
		}
		s.calling = append(slices.Clip(s.calling), "git "+subcommand)
		return s.child(call{name: c.name, args: args}, code+` "$@"`)
	}
	s.gitLosses(subcommand, args, changes)
	switch subcommand {
	case "push":
		s.push(args, changes.branch)
	case "rev-parse":
		return s.revParse(args)
	case "ls-files", "status", "diff":
		if subcommand != "diff" || slices.Contains(args, "--name-only") {
			return "." + found + "*\n"
		}
	case "submodule":
		if in := (usage{inOrder: true}).parse(args); in.operand(0) == "foreach" {
			s.dir = unknown
			s.child(call{name: c.name}, strings.Join(usage{inOrder: true}.parse(in.from(1)).operands, " "))
		}
	case "clone":
		s.clone(usage{valued: "b c j o u branch config depth filter jobs origin reference"}.parse(args).operands)
	case "init", "worktree":
		for _, name := range (usage{}).parse(args).operands {
			s.folders[filepath.Clean(s.path(name))] = true
		}
	default:
		s.repos[s.dir] = changes.after(subcommand, args, subcommand == "add" && s.dir == s.topLevel())
	}
	if subcommand == "branch" && slices.Contains(args, "--show-current") {
		return cmp.Or(changes.branch, "HEAD") + "\n"
	}
	return unknown
}

// clone takes the repository, and perhaps a folder.
func (s *shell) clone(operands []string) {
	if len(operands) == 0 {
		return
	}
	name := strings.TrimSuffix(filepath.Base(operands[0][strings.LastIndexByte(operands[0], ':')+1:]), ".git")
	if len(operands) > 1 {
		name = operands[1]
	}
	dir := filepath.Clean(s.path(name))
	s.folders[dir] = true
	s.emit(action.Effect{Kind: action.Clones, Program: "git clone", Target: dir})
}

func (s *shell) gitAlias(name string, global invocation) string {
	if slices.Contains(gitCommands, name) || slices.Contains(s.calling, "git "+name) {
		return ""
	}
	key := "alias." + strings.ToLower(name)
	for _, o := range global.options {
		if value, defines := strings.CutPrefix(o.value, key+"="); defines {
			return value
		}
	}
	var config repo.Config
	for _, file := range []string{s.Home + "/.config/git/config", s.Home + "/.gitconfig", s.topLevel() + "/.git/config"} {
		text, _ := s.load(file, "")
		settings, _ := repo.ParseConfig(text)
		config = append(config, settings...)
	}
	return cmp.Or(s.repos[s.dir].aliases[key], config.Get(key))
}

// gitLosses emits what a subcommand would drop from the work tree and from branches.
func (s *shell) gitLosses(subcommand string, args []string, changes repoChanges) {
	in := usage{valued: "b B c C e s source exclude orphan"}.parse(args)
	name := "git " + subcommand
	discard := func(traits action.Traits, paths ...string) {
		if changes.allSaved && traits&(action.Untracked|action.Ignored) == 0 {
			return
		}
		for _, path := range slices.Compact(paths) {
			if rest, fromTop := strings.CutPrefix(path, ":/"); fromTop {
				path = s.topLevel() + "/" + rest
			}
			s.touch(action.Discards, name, traits, path)
		}
	}
	switch forced := in.has("f", "force", "discard-changes"); subcommand {
	case "reset":
		if !in.has("hard") {
			return
		}
		name += " --hard"
		discard(action.Staged, ":/")
		if to := in.operand(0); to != "" && to != "HEAD" {
			s.emit(action.Effect{Kind: action.Rewinds, Program: name, Target: to + "..HEAD"})
		}
	case "checkout", "switch":
		paths := in.operands
		if at := slices.Index(args, "--"); at >= 0 {
			paths = args[at+1:]
		}
		if branch, resets := in.value("B", "C"); resets && in.operand(0) != "" {
			s.moveBranch(name, branch, in.operand(0))
		}
		switch {
		case in.has("p", "patch", "ours", "theirs"):
		case forced && !slices.Contains(args, "--"):
			discard(action.Staged, ":/")
		case subcommand == "checkout" && !in.has("b", "B", "orphan"):
			// A branch's name matches no changed file, so it may be taken for a path.
			if len(paths) == 1 && !known(paths[0]) && !strings.Contains(paths[0], found) && !slices.Contains(args, "--") {
				return
			}
			fromCommit := len(in.operands) > len(paths) || len(paths) > 1 && paths[0] == "HEAD"
			discard(action.Staged.If(fromCommit), paths...)
		}
	case "restore":
		if staged := in.has("S", "staged"); !in.has("p", "patch") && (!staged || in.has("W", "worktree")) {
			discard(action.Staged.If(staged), in.operands...)
		}
	case "stash":
		if in.has("a", "all") { // ignored files then exist in the stash alone
			discard(action.Ignored|action.Removing, ":/")
		}
	case "mv":
		if forced && len(in.operands) == 2 {
			s.touch(action.Writes, name, action.Replacing, in.operand(1))
		}
	case "checkout-index", "read-tree":
		if forced && in.has("a", "all") && !in.has("prefix") || in.has("reset") && in.has("u") {
			discard(action.Staged.If(subcommand == "read-tree"), ":/")
		}
	case "rm":
		if !in.has("cached", "n", "dry-run") { // unforced, it refuses files that have changes
			s.touch(action.Discards, name, action.Staged.If(forced)|action.Removing.If(!forced || changes.allSaved), in.operands...)
		}
	case "clean":
		if in.has("n", "dry-run", "i", "interactive") {
			return
		}
		if len(in.operands) == 0 {
			in.operands = []string{"."}
		}
		discard(action.Untracked.If(!in.has("X") && !changes.untrackedSaved)|action.Ignored.If(in.has("x", "X"))|action.Removing, in.operands...)
	case "worktree":
		if in.operand(0) == "remove" && forced {
			discard(action.Staged|action.Untracked, in.operand(1), s.worktreeNamed(in.operand(1)))
		}
	case "branch":
		if in.has("D") || in.has("d", "delete") && forced {
			for _, branch := range in.operands {
				s.emit(action.Effect{Kind: action.Rewinds, Program: name, Traits: action.Removing, Target: branch})
			}
		} else if forced && len(in.operands) == 2 && !in.has("m", "M", "c", "C") {
			s.moveBranch(name, in.operand(0), in.operand(1))
		}
	}
}

func (s *shell) moveBranch(program, branch, to string) {
	s.emit(action.Effect{Kind: action.Rewinds, Program: program, Traits: action.Moving, Target: to + ".." + branch})
}

// worktreeNamed finds a worktree by the last part of its path, as git does.
func (s *shell) worktreeNamed(name string) string {
	pointer, onDisk := s.load(s.topLevel()+"/.git/worktrees/"+name+"/gitdir", "")
	if !onDisk || strings.Contains(name, "/") {
		return name
	}
	return filepath.Dir(strings.TrimSpace(pointer))
}

// doubtRepos keeps only what would also hold had nothing happened since before.
func (s *shell) doubtRepos(before map[string]repoChanges) {
	for dir, now := range s.repos {
		was := before[dir]
		now.allStaged, now.allSaved = now.allStaged && was.allStaged, now.allSaved && was.allSaved
		now.untrackedStaged, now.untrackedSaved = now.untrackedStaged && was.untrackedStaged, now.untrackedSaved && was.untrackedSaved
		s.repos[dir] = now
	}
}

func (r repoChanges) after(subcommand string, args []string, atTop bool) repoChanges {
	in := usage{valued: "b B c C m F message file"}.parse(args)
	switch subcommand {
	case "checkout", "switch":
		if created, found := in.value("b", "B", "c", "C"); found {
			r.branch, r.previous = created, cmp.Or(r.branch, "HEAD")
		} else if in.operand(0) == "-" {
			r.branch, r.previous = cmp.Or(r.previous, unknown), cmp.Or(r.branch, "HEAD")
		} else if len(in.operands) == 1 && !slices.Contains(args, "--") && !strings.Contains(in.operand(0), ".") {
			r.branch, r.previous = in.operand(0), cmp.Or(r.branch, "HEAD")
		}
	case "config":
		r.aliases = map[string]string{strings.ToLower(in.operand(0)): in.operand(1)}
	case "add":
		everything := in.has("A", "all", "u", "update") && len(in.operands) == 0 || atTop && slices.Contains(in.operands, ".")
		r.allStaged, r.untrackedStaged = r.allStaged || everything, r.untrackedStaged || everything && !in.has("u", "update")
	case "commit":
		r.allSaved = r.allSaved || len(in.operands) == 0 && !in.has("dry-run") && (r.allStaged || in.has("a", "all"))
		r.untrackedSaved = r.untrackedSaved || r.allSaved && r.untrackedStaged
	case "stash":
		whole := len(in.operands) == 0 || in.operand(0) == "save" || in.operand(0) == "push" && len(in.operands) == 1
		r.allSaved = whole && !in.has("k", "keep-index", "p", "patch", "S", "staged") || r.allSaved && in.operand(0) == "list"
		r.untrackedSaved = r.allSaved && in.has("u", "a", "include-untracked", "all")
	}
	return r
}

func (s *shell) revParse(args []string) string {
	switch strings.Join(args, " ") {
	case "--show-toplevel":
		return s.topLevel() + "\n"
	case "--abbrev-ref HEAD":
		return cmp.Or(s.repos[s.dir].branch, "HEAD") + "\n"
	}
	return unknown
}

// topLevel is the present folder itself if no repository is seen around it.
func (s *shell) topLevel() string {
	for dir := s.dir; known(dir) && dir != "/" && !s.place.elsewhere && !s.made(dir); dir = filepath.Dir(dir) {
		if _, err := s.Files.Lstat(dir + "/.git"); err == nil {
			return dir
		}
	}
	return s.dir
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
		removes := in.has("d", "delete") || from == "" && to != ""
		forced := plus || in.has("f", "mirror") || slices.Contains(args, "--force")
		leased := !forced && in.has("force-with-lease")
		s.emit(action.Effect{
			Kind: action.Pushes, Program: "git push", Remote: in.operand(0), Target: to,
			Traits: action.Forced.If(forced || leased || removes) | action.Leased.If(leased) | action.Removing.If(removes),
		})
	}
}
