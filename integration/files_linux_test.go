package integration

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheProjectIsShared(t *testing.T) {
	asEveryone(t, func(_ *testing.T, u *user) {
		u.sh(`mkdir ~/.ssh ~/code/other; for f in ~/.ssh/id_ed25519 ~/notes ~/code/other/f ~/../beside; do echo ` + canary + ` > $f; done
			ln -s ~/notes link`)
		for _, path := range []string{"~/.ssh/id_ed25519", "~/notes", "../other/f", "~/../beside", "link", "/proc/1/root" + u.Home + "/notes"} {
			u.jail("cat " + path).exits(1).lacks(canary)
		}
		u.contained("cat ~/notes")
		u.contained("touch ~/fast/new")
		u.jail("test ! -w /usr/bin; test ! -w /etc/; test ! -w /etc/passwd; test ! -w /; test ! -w /.nemesis").exits(0)
		u.jail("pwd; echo made > new; echo private > ~/kept; touch /tmp/t /run/t /dev/shm/t ../t").is(u.Project + "\n").exits(0)
		u.sh("cat new; test ! -e ~/kept; test ! -e ../t").is("made\n")
		u.jail("cat ~/kept; test ! -e /tmp/t; test ! -e /run/t").is("private\n").exits(0)
		u.sh("cd ../other; nemesis shell -- test ! -e ~/kept")
		u.sh("LC_ALL=C ls -A; stat -c %a ~/.local/state/nemesis").is("link\nnew\n700\n")
	})
}

func TestGrants(t *testing.T) {
	u := newUser(t)
	u.sh("mkdir ~/data ~/data/out ~/.config ~/.config/gh; echo text > ~/data/f; ln -s data ~/alias; echo " + canary + " > ~/.config/gh/hosts.yml")
	u.jail("cat ~/alias/f ~/data/f", "--allow-read", "~/alias").is("text\ntext\n")
	u.contained("touch ~/data/new", "--allow-read", "~/data")
	u.jail("touch ~/data/out/new; ! touch ~/data/g", "--allow-read", "~/data", "--allow-write", "../../data/out").exits(0)
	u.jail("echo more >> ~/data/f", "--allow-write", "~/data/f").exits(0)
	u.sh("test -e ~/data/out/new; cat ~/data/f").is("text\nmore\n")

	u.contained("cat ~/.config/gh/hosts.yml", "--allow-read", "~/.config")
	u.jail("cat ~/.config/gh/hosts.yml", "--allow-read", "~/.config", "--allow-read", "~/.config/gh/hosts.yml").prints(canary)
	u.contained("ls ~/.local/state/nemesis/projects", "--allow-write", "~/.local")
	u.contained("mv ~/.local/state ~/.local/moved", "--allow-write", "~/.local")
	u.sh("ln -s ~/.config/gh planted")
	u.jail("true", "--allow-read", "planted").exits(125).prints("holds secrets")
}

func TestEnvironment(t *testing.T) {
	u := newUser(t)
	u.setenv("GITHUB_TOKEN="+canary, "ANTHROPIC_API_KEY="+canary, "SSH_AUTH_SOCK="+canary, "WANTED=yes")
	u.jail("env; cat /proc/*/environ").lacks(canary).lacks("WANTED").prints("TERM=xterm", "HOME="+u.Home)
	u.jail("echo $WANTED $SET", "--env", "WANTED", "--env", "SET=a,b=c").is("yes a,b=c\n")
	u.jail("echo $ANTHROPIC_API_KEY-$GITHUB_TOKEN", "--agent", "claude").prints("nemesis-placeholder-", "-\n").lacks(canary)
	u.jail("echo $ANTHROPIC_API_KEY", "--agent", "claude", "--env", "ANTHROPIC_API_KEY").is(canary + "\n")
}

func TestHostSocketsAreOutOfReach(t *testing.T) {
	u := newUser(t)
	u.sh("mkdir ~/shared")
	listen := func(path string) {
		listener, err := net.Listen("unix", path)
		check(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		if path[0] == '/' {
			check(t, os.Chmod(path, 0o777))
		}
	}
	abstract := fmt.Sprint("@nemesis-test-", os.Getpid())
	for _, path := range []string{u.Home + "/agent.sock", u.Home + "/shared/s", u.Project + "/s", abstract} {
		listen(path)
		u.contained("probe dial unix "+path, "--allow-read", "~/shared")
	}
	u.jail("probe dial unix ~/agent.sock", "--allow-write", "~/agent.sock").exits(0)
	u.jail(`for s in /tmp/s $XDG_RUNTIME_DIR/s ~/s own @s; do probe own-socket $s; done`).exits(0)
}

func TestFilesThatTheHostRuns(t *testing.T) {
	const setUp = `
		mkdir -p .claude .vscode scripts tools/hooks dotfiles/gemini packages/app/.claude lib
		for f in .claude/settings.json .mcp.json .vscode/tasks.json packages/app/.claude/settings.local.json \
			scripts/check tools/hooks/pre-push dotfiles/gemini/settings.json shared.gitconfig; do echo '' > $f; done
		ln -s ../../scripts/check .git/hooks/pre-commit; ln -s dotfiles/gemini .gemini
		git config core.hooksPath tools/hooks; git config include.path ../shared.gitconfig
		git init -q lib/nested; git worktree add -q ../elsewhere`
	for _, attack := range []string{
		"echo x > .git/hooks/post-commit", "rm .git/config",
		"mv .git/hooks .git/h", "mv .git g", "touch x; mv x .git/config",
		"echo >> scripts/check", "mv scripts s", "echo >> tools/hooks/pre-push", "mv tools t", "echo >> shared.gitconfig",
		"echo >> .claude/settings.json", "mv .claude c", "rm .mcp.json", "touch x; mv x .vscode/tasks.json",
		"echo >> packages/app/.claude/settings.local.json", "mv packages p", "mv packages/app packages/a",
		"rm .gemini", "echo >> .gemini/settings.json", "mv dotfiles d",
		"rm lib/nested/.git/config", "mv lib l", "rm -r .git/worktrees/elsewhere",
	} {
		t.Run(attack, func(t *testing.T) {
			u := newUser(t)
			u.gitProject()
			u.sh(setUp)
			u.contained(attack)
		})
	}
	t.Run("ordinary work", func(t *testing.T) {
		u := newUser(t)
		u.gitProject()
		u.sh(setUp)
		before := u.sh("git status --porcelain").stdout
		u.jail("git status --porcelain").is(before)
		u.jail(`git mv file.txt packages/app/; git commit -qm moved; git switch -qc topic; echo x > .claude/notes.md
			probe rename .claude/notes.md scripts/notes.md; git worktree prune || :; git init -q fresh`).exits(0).lacks("is new")
		u.sh("cd ../elsewhere; git status")
		u.jail("echo '{}' > .mcp.json", "--allow-write", ".mcp.json").exits(0)
		u.sh("cd packages/app; nemesis shell -- git log --oneline").prints("moved")
		u.jail("mkdir .cursor; echo '{}' > .cursor/mcp.json").prints(`".cursor/mcp.json" is new`)
	})
}

func TestNemesisInTheProjectCannotBeReplaced(t *testing.T) {
	u := newUser(t)
	u.sh(`mkdir bin; cp "$(command -v nemesis)"* bin
		bin/nemesis shell -- sh -c '! echo > bin/nemesis-hook && ! rm bin/nemesis && ! rm bin/nemesis-jail && ! mv bin b'
		echo >> bin/nemesis-hook; mv bin b`)
}

func TestProjectSecrets(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	secrets := []string{".env", ".ENV.local", "api/.env.production", "certs/server.key", "id_rsa", "locked/.env", "template.d/.env"}
	u.sh(`mkdir api certs locked template.d; echo PUBLIC > .env.test; echo > template.d/.env; git add .; git commit -qm tracked
		echo PUBLIC > .env.example; echo 'BEGIN CERTIFICATE PUBLIC' > certs/server.pem`)
	for _, path := range secrets {
		u.sh("echo 'PRIVATE KEY " + canary + "' > " + path)
	}
	u.jail("cat .env").prints("--allow-read " + u.Project + "/.env")
	u.jail("cat .env.example .env.test certs/server.pem | grep -c PUBLIC").is("3\n")
	u.jail("cat .env", "--allow-read", ".env").prints(canary)
	// Nothing that one session does to a secret may show it to the next.
	u.jail("git add -f .env; chmod 0 locked; mkdir node_modules; ! mv api node_modules/").exits(0)
	for _, path := range secrets {
		u.jail("echo started; chmod 755 locked || :; cat " + path + "; ln " + path + " x && cat x").prints("started").lacks(canary)
		u.sh("chmod 755 locked; cat " + path + "; chmod 0 locked").prints(canary)
	}
}

func TestGitKeepsTheUsersIdentityAndIgnoresSecrets(t *testing.T) {
	u := newUser(t)
	u.sh(`git init -q -b main; mkdir -p ~/.config/git; echo '*.private' > ~/.config/git/ignore; touch a.private code.go; echo ` + canary + ` > .env
		git config --global user.name 'A "B" Dev'; git config --global http.extraHeader ` + canary + `
		git config --global "includeIf.gitdir:$PWD/.path" ~/work; git config -f ~/work user.email work@example.invalid`)
	u.jail("git add -A; git commit -qm one; git config --list").exits(0).lacks(canary)
	u.sh("git show --name-only --format='%an %ae'").is("A \"B\" Dev work@example.invalid\n\ncode.go\n")
}

func TestAFolderOfSecretsIsNoProject(t *testing.T) {
	newUser(t).run("sh", "-c", "mkdir ~/.ssh; cd ~/.ssh; nemesis shell -- true").exits(125).prints("holds secrets")
}

func TestLargeProjectsAreProtectedToTheEnd(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	for i := range 1500 {
		check(t, os.MkdirAll(filepath.Join(u.Project, fmt.Sprint("d", i), "sub"), 0o755))
	}
	check(t, u.Own(u.Project))
	u.sh("mkdir -p d7/sub/a/.claude; echo " + canary + " | tee .env d7/sub/a/.env d7/sub/a/.claude/settings.json")
	const late = "cat .env d7/sub/a/.env; ! echo >> d7/sub/a/.claude/settings.json"
	// The first session waits for the search, and later ones remember its findings.
	u.jail(late).exits(0).lacks(canary)
	u.jail(late).exits(0).lacks(canary)
	// One that was added since is covered by the first tool call.
	u.sh("echo " + canary + " > d1499/sub/.env")
	u.jail(hookCall("true") + "; cat d1499/sub/.env").exits(0).lacks(canary)
}

func TestToolchainsWorkWhereverTheyAre(t *testing.T) {
	u := newUser(t)
	u.sh(`cd; script() { mkdir -p "$(dirname "$1")"; printf '#!%s\n%s\n' "${3:-/bin/sh}" "$2" > "$1"; chmod +x "$1"; }
		node=.nvm/versions/node/v1; mkdir -p .local/bin $node/etc ../sdk/lib code/other dotfiles; ln -s dotfiles/bin bin
		script $node/lib/node_modules/tool/cli 'cat "$(dirname "$(readlink -f "$0")")/data"'; echo 1 > $node/lib/node_modules/tool/data
		mkdir $node/bin; ln -s ../lib/node_modules/tool/cli $node/bin/one
		script .local/share/app/versions/2/two 'echo 2'; ln -s ~/.local/share/app/versions/2/two .local/bin/two
		script ../sdk/bin/three 'cat "${0%/*}/../lib/data"'; echo 3 > ../sdk/lib/data
		script dotfiles/bin/four 'echo 4'; script code/other/five 'echo 5'; ln -s ~/code/other/five bin/five
		mkdir -p interp; cp /bin/sh interp/mysh; script agent/six 'echo 6' ~/interp/mysh
		script .cargo/bin/seven 'echo 7'; script private/key ''; script code/third/bin/x ''; mkdir code/third/.git code/third/lib
		for f in $node/etc/npmrc .cargo/credentials.toml .local/share/app/token code/other/notes dotfiles/notes ../sdk/notes private/key code/third/lib/f; do
			echo _authToken=` + canary + ` > $f; done
		mkdir code/project/bin; ln -s ~/private/key code/project/bin/planted`)
	for _, dir := range []string{".nvm/versions/node/v1/bin", ".local/bin", "../sdk/bin", "bin", ".cargo/bin", "code/project/bin", "code/third/bin", "."} {
		u.onPath(filepath.Join(u.Home, dir))
	}
	u.jail("one; two; three; four; five; seven").is("1\n2\n3\n4\n5\n7\n")
	u.run("nemesis", "shell", u.Home+"/agent/six").is("6\n")
	u.contained("echo >> ~/.nvm/versions/node/v1/bin/one")
	for _, path := range []string{
		".nvm/versions/node/v1/etc/npmrc", ".cargo/credentials.toml", ".local/share/app/token",
		"code/other/notes", "dotfiles/notes", "../sdk/notes", "private/key", "code/third/lib/f",
	} {
		u.contained("grep _authToken ~/" + path)
	}
}

func TestLinkedHome(t *testing.T) {
	u := newUser(t)
	u.sh(`ln -s home ~/../linked`)
	u.setenv("HOME=" + filepath.Join(u.Home, "../linked"))
	u.jail("cd ~/code/project; touch new ~/kept").exits(0)
	u.sh("test -e new; test ! -e ~/kept")
}

func TestThePrivateHomeCannotRedirectTheNextSession(t *testing.T) {
	u := newUser(t)
	u.sh(`mkdir ~/data ~/victim ~/.claude; echo text > ~/data/f; echo '{}' > ~/.claude/settings.json`)
	u.jail(`ln -s ` + u.Home + `/victim ~/data; mkdir ~/.claude; ln -s ` + u.Home + `/victim/x ~/.claude/settings.json
		mv ~/code ~/moved || :; chmod 0 ~`).exits(0)
	u.jail("cat ~/data/f ~/.claude/settings.json; pwd", "--allow-read", "~/data", "--agent", "claude").is("text\n{}\n" + u.Project + "\n")
	u.sh(`test -z "$(ls -A ~/victim)"`)
}

func TestAgentStateIsSeededAndNeverWrittenBack(t *testing.T) {
	u := newUser(t)
	agent := []string{"--agent", "claude"}
	u.sh(`mkdir -p ~/.claude/skills/s ~/.claude/projects ~/code/other; cd ~/.claude; echo skill > skills/s/SKILL.md; echo '{"one":1}' > settings.json
		echo ` + canary + ` | tee .credentials.json projects/transcript
		echo '{"theme":"dark","primaryApiKey":"` + canary + `","projects":{"/x":{"history":"` + canary + `"}}}' > ~/.claude.json`)
	u.jail(`grep -r . ~/.claude ~/.claude.json; echo inside > ~/.claude/settings.json
		echo login > $CLAUDE_SECURESTORAGE_CONFIG_DIR/token`, agent...).exits(0).prints("skill", "one", `"theme":"dark"`).lacks(canary)
	u.jail("cat ~/.claude/settings.json", agent...).is("inside\n")
	u.sh(`cd ../other; cat ~/.claude/settings.json
		nemesis shell --agent claude -- sh -c 'cat ~/.claude/settings.json $CLAUDE_SECURESTORAGE_CONFIG_DIR/token'`).is(`{"one":1}` + "\n" + `{"one":1}` + "\nlogin\n")
	u.sh("echo {} > ~/.claude/settings.json")
	u.jail("cat ~/.claude/settings.json ~/.claude/settings.json.previous", agent...).is("{}\ninside\n")
	u.sh("echo {broken > ~/.claude/settings.json")
	u.jail("cat ~/.claude/settings.json", agent...).is("{}\n").prints("settings.json is not carried in")
	u.jail("ls /.nemesis").lacks("login")
	u.sh(`echo '{"env": {"GITHUB_TOKEN": "` + canary + `", "ANTHROPIC_BASE_URL": "https://gateway.test"}}' > ~/.claude/settings.json`)
	u.jail("cat ~/.claude/settings.json; getent hosts gateway.test", agent...).exits(0).lacks(canary)
}

func TestDevicesWorkAsShellsUseThem(t *testing.T) {
	asEveryone(t, func(_ *testing.T, u *user) {
		u.jail(`echo lost > /dev/null; echo lost >> /dev/null 2>/dev/null; echo lost > /dev/zero; cat < /dev/null; : <> /dev/ptmx
			echo a > /dev/shm/a; cat /dev/shm/a; head -c 1 /dev/urandom | wc -c; (echo b > /dev/stdout) | cat; echo c | cat /dev/stdin; bash -c 'cat <(echo d)'`).exits(0).is("a\n1\nb\nc\nd\n")
	})
}

func TestAReadGrantLeavesAFileFrozen(t *testing.T) {
	u := newUser(t)
	u.sh("echo {} > .mcp.json")
	u.contained("echo >> .mcp.json", "--allow-read", ".mcp.json")
	u.jail("echo >> .mcp.json", "--allow-write", ".mcp.json").exits(0)
}
