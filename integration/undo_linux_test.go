package integration

import (
	"bufio"
	"os"
	"regexp"
	"strings"
	"testing"
)

// Everything that these tests destroy is a canary in their own throwaway project.

func TestUndoAfterAJailWithoutAHook(t *testing.T) {
	asEveryone(t, func(_ *testing.T, u *user) {
		u.sh("mkdir src; echo one > src/a; echo two > b")
		u.run("nemesis", "undo").exits(0).prints("Nothing to restore")
		u.jail("rm -r src; echo changed > b; echo new > c").exits(0).prints("3 files changed (1 modified, 1 added, 1 deleted)")
		u.jail("true").lacks("changed")
		u.run("nemesis", "undo").exits(1).prints("restore  src/a", "revert   b", "remove   c", "--yes")
		u.sh("nemesis checkpoint diff --patch").prints("-two\n+changed\n")
		u.sh("nemesis checkpoint diff --json").prints(`{"change":"remove","kind":"file","path":"c"}`)
		u.sh("echo y | nemesis undo >/dev/null; ls; cat src/a b").is("b\nsrc\none\ntwo\n")
		u.sh("cd src; nemesis undo -y ../c >/dev/null; cat a ../b ../c").is("one\ntwo\nnew\n")
		u.sh("nemesis undo -y >/dev/null; ls").is("b\nsrc\n")
		u.run("nemesis", "undo", "../elsewhere").exits(125).prints("not in the project")
		u.run("nemesis", "checkpoint", "restore", "nothing").exits(125).prints("no checkpoint nothing")
		u.jail("ls ~/.local/state/nemesis/projects/*/checkpoints.git || nemesis undo").exits(125).prints("outside the jail")
		u.sh("ls ~/.local/state/nemesis/projects/*/checkpoints.git")
	})
}

func TestTheSummarySaysWhatUndoDoesNotCover(t *testing.T) {
	u := newUser(t)
	u.sh("echo data > .gitignore; mkdir data; touch data/rows")
	u.jail("rm -r data").prints("not in the first checkpoint, since git ignores them: data")
	u.sh("mkdir many; seq -f many/%g 40000 | xargs touch; nemesis checkpoint create")
	u.jail("touch many/1; sleep 2", "--quiet").prints("does not cover the command's first moments")
	u.jail("sleep 2").lacks("does not cover")
}

func TestUndoOfModesThatLockTheOwnerOut(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	u.sh("mkdir -p a/b frozen; echo x > a/b/c; echo y > frozen/y; chmod 555 frozen; nemesis checkpoint create")
	const view = "stat -c '%n %a' a a/b a/b/c frozen frozen/* file.txt; git status --porcelain"
	before := u.sh(view).stdout
	u.sh("chmod u+w frozen; echo z > frozen/z; chmod u-w frozen; chmod 0 a/b/c a/b a file.txt .git/objects .git/HEAD; nemesis undo --yes")
	u.sh(view).is(before)
}

func TestTheRecoveryCommandWorksFromAnywhere(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	asked := u.sh("echo unsaved >> file.txt; " + hookCall("git reset --hard")).stdout
	u.sh("git reset -q --hard; cd; " + regexp.MustCompile(`nemesis checkpoint restore \w+`).FindString(asked) + " --yes")
	u.sh("cat file.txt").is("one\nunsaved\n")
	u.run("sh", "-c", "cd; nemesis checkpoint create").exits(125).prints("not a project")
	u.sh("nemesis checkpoint list").prints("before git reset --hard", "before restoring")
}

func TestPruningSparesARunningSessionsFirst(t *testing.T) {
	u := newUser(t)
	cmd, _ := u.started("echo ready; exec " + uniqueSleep())
	u.sh("for n in 1 2; do echo $n > file; nemesis checkpoint create -m number$n; done; nemesis checkpoint prune --older-than 0s").prints("removed", "number1")
	u.sh("nemesis checkpoint list").prints("when the session started", "number2").lacks("number1")
	check(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	u.sh("nemesis checkpoint prune --older-than 0s").prints("when the session started").lacks("number2")
}

func TestOnAFullDiskItAsks(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	script := `mkdir -p ~/.local/state; mount -t tmpfs -o size=1m none ~/.local/state
		id=$(nemesis checkpoint create); head -c 2000000 /dev/urandom > large; ` + hookCall("rm large") + `
		rm large file.txt; nemesis checkpoint restore $id --yes; cat file.txt`
	u.run("unshare", "--map-root-user", "--mount", "sh", "-ec", script).exits(0).prints(`"ask"`, "No checkpoint could be taken", "no space left", "Restored.", "one\n")
}

func TestTheRecord(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	u.run("nemesis", "why").exits(0).prints("Nothing has been refused")
	u.jail(hookCall("ls \x1b[2J --token=hush") + "; " + hookCall("git push -f") + " || probe get http://unlisted.test").exits(1).prints("stopped `git push -f` (deny, git/force-push/main)")
	u.run("nemesis", "why").exits(0).prints("connection to unlisted.test", "To allow it: nemesis allow host unlisted.test")
	u.run("nemesis", "log").exits(0).prints("allow Bash: ls ?[2J --token=[redacted]", "deny  Bash: git push -f")
	u.run("nemesis", "log", "--json", "--search", "push").exits(0).prints(`"verdict":"deny"`, `"kind":"action"`).lacks("unlisted")
	u.run("nemesis", "log", "--verdict", "allow").exits(0).lacks("push")
	u.run("nemesis", "log", "--verdict", "alow").exits(125).prints("use allow, warn")
	u.run("nemesis", "replay", "--list").exits(0).prints("jail", "status 1").lacks("hush")
	u.sh("nemesis check 'echo only-checked'; ! grep -rq -e hush -e only-checked ~/.local/state/nemesis")

	follower := u.command("nemesis", "log", "--follow", "--search", "afterwards")
	out, err := follower.StdoutPipe()
	check(t, err)
	check(t, follower.Start())
	t.Cleanup(func() { _ = follower.Process.Kill(); _ = follower.Wait() })
	u.sh(hookCall("echo afterwards"))
	if line, _ := bufio.NewReader(out).ReadString('\n'); !strings.Contains(line, "allow Bash: echo afterwards") {
		t.Errorf("it shows %q", line)
	}
	u.sh("mkdir ../other; cd ../other; nemesis shell -- true; nemesis log").lacks("push")
	u.sh("cd ../other; nemesis log --all").prints("push")
}

func TestAStopSurvivesAKilledSupervisor(t *testing.T) {
	u := newUser(t)
	cmd, _ := u.started(hookCall("terraform destroy") + "; exec " + uniqueSleep())
	check(t, cmd.Process.Kill())
	u.run("nemesis", "why").exits(0).prints("ask   Bash: terraform destroy", `rules: {"infra/destroy": warn}`)
}
