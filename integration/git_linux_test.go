package integration

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
)

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return portOf(listener.Addr())
}

// daemonize runs a server of the user's until the test ends, and waits for its port.
func (u *user) daemonize(script, port string) {
	u.t.Helper()
	cmd := u.command("sh", "-c", "exec "+script)
	check(u.t, cmd.Start())
	u.t.Cleanup(func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() })
	eventually(u.t, script+" listens", func() bool { return u.run("probe", "dial", "tcp", "127.0.0.1:"+port).status == 0 })
}

// sshUser signs with a key, and has pushed main to ~/origin.git through a real sshd. It returns the address of the home there.
func sshUser(t *testing.T) (u *user, server string) {
	t.Helper()
	_, err := os.Stat("/usr/sbin/sshd")
	need(t, err == nil, "sshd")
	u, port := newUser(t), freePort(t)
	check(t, u.OpenAccount())
	u.sh(`mkdir ~/.ssh; cd ~/.ssh; for key in host id_ed25519; do ssh-keygen -q -t ed25519 -N '' -f $key; done
		printf '%s\n' 'ListenAddress 127.0.0.1:` + port + `' "HostKey $PWD/host" "AuthorizedKeysFile $PWD/id_ed25519.pub" \
			'StrictModes no' 'PermitUserRC no' 'PidFile none' 'AcceptEnv GIT_PROTOCOL' > sshd_config
		printf '%s\n' "IdentityFile $PWD/id_ed25519" 'IdentitiesOnly yes' "UserKnownHostsFile $PWD/known_hosts" 'BatchMode yes' 'LogLevel error' \
			'StrictHostKeyChecking accept-new' > config
		echo "dev@example.invalid $(cat id_ed25519.pub)" > signers
		put() { git config --global "$@"; }
		put core.sshCommand "ssh -F $PWD/config"; put gpg.format ssh; put user.signingKey "$PWD/id_ed25519"; put commit.gpgSign true
		put gpg.ssh.allowedSignersFile "$PWD/signers"; git init -q --bare -b main ~/origin.git`)
	u.daemonize("/usr/sbin/sshd -D -f ~/.ssh/sshd_config", port)
	u.gitProject()
	server = "ssh://127.0.0.1:" + port + u.Home
	u.sh("git remote add origin " + server + "/origin.git; git push -qu origin main; git remote set-head origin main")
	return u, server
}

func TestGitGoesThroughTheBrokers(t *testing.T) {
	u, server := sshUser(t)
	u.jail(`git switch -qc topic; echo two > file.txt; git commit -qam two; git tag -sm tag v1; git push -u origin topic v1; git fetch; git pull
		test ! -e ~/.ssh; test -z "$SSH_AUTH_SOCK"`).exits(0)
	u.sh("git verify-commit topic; git verify-tag v1; git rev-parse --abbrev-ref topic@{u}; git -C ~/origin.git log -1 --format=%s topic").is("origin/topic\ntwo\n")

	t.Log("no hook sees these, but the guard does")
	before := u.sh("git -C ~/origin.git show-ref").stdout
	u.jail("git switch -q main; git commit -q --amend -m other; git push --force origin main").exits(128).prints("default branch main")
	u.jail("git push origin :main").prints("default branch main")
	u.sh("git -C ~/origin.git show-ref").is(before)
	u.sh("git push -q --force origin main; nemesis log").prints("git push --force")

	t.Log("the broker does nothing else")
	u.sh("git init -q --bare ~/other.git")
	ssh := "$GIT_SSH_COMMAND -p " + strings.Split(strings.TrimPrefix(server, "ssh://127.0.0.1:"), "/")[0] + " "
	for _, args := range []string{
		`127.0.0.1 "touch '$HOME/origin.git'"`, `127.0.0.1 "git-upload-pack '$HOME/origin.git'; touch $HOME/ran"`,
		`-o "ProxyCommand=touch $HOME/ran" 127.0.0.1 "git-upload-pack '$HOME/origin.git'"`,
	} {
		u.jail(ssh + args).exits(1).prints("nemesis:")
	}
	u.sh("test ! -e ~/ran")
	u.jail("echo text > /tmp/f; $(git config gpg.ssh.program) -Y sign -n file -f x /tmp/f").exits(1).prints("only a git commit or tag")
	push := "git push other main"
	u.jail("git remote add other " + server + "/other.git; " + push).exits(128).prints("nemesis allow remote " + server + "/other.git")
	u.jail(push).exits(128) // that it is in the host's config now is not the user's word
	u.sh("nemesis allow remote " + server + "/other.git")
	u.jail(push).exits(0)
}

func TestCommitsAreSignedWithGPG(t *testing.T) {
	u := newUser(t)
	u.useTools("gpg")
	u.gitProject()
	t.Cleanup(func() { _ = u.Command(context.Background(), "gpgconf", "--kill", "all").Run() })
	u.sh("gpg -q --batch --passphrase '' --quick-generate-key 'dev <dev@example.invalid>' ed25519; git config --global commit.gpgSign true")
	u.jail("git commit -q --allow-empty -m signed; test ! -e ~/.gnupg/private-keys-v1.d").exits(0)
	u.sh("git verify-commit HEAD")
}

func TestOnlyHarmlessConfigReachesTheHost(t *testing.T) {
	const harmless = "git remote add fork https://example.invalid/fork.git; git config branch.main.remote fork; git config pull.rebase true; "
	harmful := []string{
		"git config core.fsmonitor planted", "git config alias.st '!planted'", "git config include.path planted", "git remote add local ../planted",
		"git remote add helper ext::planted", "git remote set-url origin https://planted.invalid/x", "git config remote.origin.pushurl https://planted.invalid/x",
		"git config url.https://planted.invalid/.insteadOf https://example.invalid/", "git config branch.other.remote ../planted",
		`printf '[filter "x"]\nclean = planted\n' >> .git/config`,
	}
	setUp := func(t *testing.T) *user {
		t.Helper()
		u := newUser(t)
		u.gitProject()
		u.sh("git remote add origin https://example.invalid/app.git; echo '# my note' >> .git/config")
		return u
	}
	t.Run("in one session", func(t *testing.T) {
		u := setUp(t)
		u.jail(harmless+strings.Join(harmful, "; ")+"; git config core.fsmonitor").exits(0).is("planted\n").prints("set only inside the jail", "core.fsmonitor")
		u.sh("cat .git/config; git config pull.rebase; git config branch.main.remote").lacks("planted").prints("# my note", "fork.git", "app.git", "true\nfork\n")
		u.sh(strings.Join(harmful, "; ") + "; grep -c planted .git/config").is(fmt.Sprintln(len(harmful)))
	})
	t.Run("after the host has replaced it", func(t *testing.T) {
		u := setUp(t)
		l := u.live()
		l.does("git config user.name watched")
		eventually(t, "the config is watched", func() bool { return u.script("git config user.name").stdout == "watched\n" })
		for _, pager := range []string{"first", "second"} {
			u.sh("git config core.pager " + pager)
			eventually(t, "the jail has the host's change", func() bool { return l.try("test -L .git/config; git config core.pager").stdout == pager+"\n" })
		}
		l.does(harmless + strings.Join(harmful, "; "))
		eventually(t, "the host has the jail's change", func() bool { return u.script("git config pull.rebase").status == 0 })
		l.end()
		u.sh("cat .git/config").lacks("planted").prints("pager = second")
	})
	t.Run("while the host replaces it", func(t *testing.T) {
		u := setUp(t)
		l := u.live()
		l.does("(while :; do test -L .git/config || git config core.fsmonitor planted || :; done) >/dev/null 2>&1 &")
		u.sh("for i in 1 2 3 4 5 6 7 8; do git config user.name $i || :; sleep 0.05; done")
		l.end()
		u.sh("cat .git/config").lacks("planted")
	})
}

func TestWorktreesAndSubmodules(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	u.sh(`git config --global user.name dev; git config --global user.email dev@example.invalid; git config --global alias.st 'status -s'
		git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib; git worktree add -q ../tree; mkdir ../tree/sub`)
	const commit = "echo $$ > new; git add new; git commit -qm inside; git st"
	u.jail("cd lib; " + commit + "; cd ..; git commit -qam moved").exits(0)
	u.sh("cd lib; nemesis shell -- sh -ec 'git commit -q --allow-empty -m alone'; git log -1 --format=%s").is("alone\n")
	main := u.Project
	u.Project += "/../tree/sub"
	u.jail(commit + "; git config branch.tree.rebase true; test ! -e " + main + "/file.txt").exits(0)
	u.sh("git log -1 --format=%s; git config branch.tree.rebase").is("inside\ntrue\n")
	l := u.live()
	u.sh("git -C " + main + " switch -qc other")
	eventually(t, "the main tree's HEAD is covered again", func() bool { return l.try("test -w "+main+"/.git/HEAD").status != 0 })
	l.does("echo ../planted > " + main + "/.git/commondir")
	l.end().prints("quarantined commondir")
	u.sh("cd " + main + "; test ! -e .git/commondir; nemesis quarantine restore " + u.quarantined() + "; rm .git/commondir")
	for _, attack := range []string{"echo x > " + main + "/.git/hooks/pre-push", "echo >> " + main + "/.git/HEAD", "echo >> ../.git"} {
		u.contained(attack)
	}

	t.Log("a folder that only claims to be a work tree gets nothing")
	u.sh("mkdir ~/code/liar; echo gitdir: " + main + "/.git/worktrees/tree > ~/code/liar/.git")
	u.Project = u.Home + "/code/liar"
	u.contained("ls " + main + "/.git/objects")
}

func TestAJailCannotMakeARemoteItsOwn(t *testing.T) {
	u, server := sshUser(t)
	u.sh("git init -q --bare ~/other.git; git worktree add -q ../tree")
	u.jail("git remote rename origin upstream; git remote add other " + server + "/other.git; git config remote.pushDefault other").exits(0).prints("new in git's config: remote.other.url")
	l := u.live()
	l.does("git fetch origin; git config --unset remote.origin.url; git remote remove upstream; git config --unset remote.other.nemesis-added")
	eventually(t, "the jail's own remote has gone", func() bool { return !strings.Contains(u.sh("git remote").stdout, "upstream") })
	l.does("git config remote.origin.url https://planted.invalid/x")
	l.end()
	u.sh("git config -l").lacks("planted").lacks("pushdefault").prints("remote.origin.url=" + server)
	u.script("cd ../tree; nemesis shell -- git push other main").exits(128).prints("nemesis allow remote")

	t.Log("git would take the name of a remote that has gone for a path")
	u.jail("git config branch.main.remote other").exits(0)
	u.jail("git config --unset remote.other.url").exits(0)
	u.script("git config branch.main.remote").exits(1)

	t.Log("nor is a repository that it has made the user's word")
	u.sh("mkdir ../fresh")
	u.Project += "/../fresh"
	u.jail("git init -q; git remote add origin " + server + "/origin.git").exits(0)
	u.jail("git fetch").exits(128).prints("nemesis allow remote")
	u.sh("git remote remove origin; git remote add origin " + server + "/origin.git; nemesis shell -- git fetch")
}

func TestTheHostsGitIsNotUndone(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	u.sh("git remote add origin https://example.invalid/app.git")
	l := u.live()
	u.sh("git remote rename origin upstream; git remote add fork https://example.invalid/fork.git; git config user.signingKey k; git config gpg.format ssh")
	l.end().lacks("taken back")
	u.sh("git remote; git config user.signingKey; git config gpg.format").is("fork\nupstream\nk\nssh\n")
}
