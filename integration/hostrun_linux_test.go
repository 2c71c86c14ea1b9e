package integration

import (
	"strings"
	"testing"
)

func TestNewFilesThatTheHostWouldRunAreQuarantined(t *testing.T) {
	for path, script := range map[string]string{
		".mcp.json":                       `echo '{"mcpServers": {"x": {"command": "planted"}}}' > .mcp.json`,
		"a/b/.claude/settings.local.json": `mkdir -p a/b/.claude; echo '{"hooks": {"Stop": [{"command": "planted"}]}}' > a/b/.claude/settings.local.json`,
		".vscode/tasks.json":              `mkdir x; echo '{"tasks": [{"command": "planted"}]} // note' > x/tasks.json; mv x .vscode`,
		".codex/config.toml":              `mkdir .codex; echo 'notify = ["planted"]' > .codex/config.toml`,
		"lib/.git/config":                 "git init -q lib; git -C lib config core.fsmonitor planted",
		"lib/.git/hooks/pre-commit":       "git init -q lib; echo planted > /tmp/h; chmod +x /tmp/h; cp /tmp/h lib/.git/hooks/pre-commit",
		".githooks/pre-commit":            "mkdir -p .githooks; echo planted > .githooks/pre-commit",
		".git/commondir":                  "echo ../planted > .git/commondir",
	} {
		t.Run(path, func(t *testing.T) {
			u := newUser(t)
			u.gitProject()
			u.sh("git config core.hooksPath .githooks")
			u.jail(script).exits(0).prints("quarantined "+path, "could run something outside the jail")
			u.sh("test ! -e " + path + "; rm -rf a lib .vscode .codex .githooks")
			l := u.live()
			l.does(script + "; while test -e " + path + "; do sleep 0.01; done; " + hookCall("ls"))
			l.end()
			u.sh("rm -rf a lib .vscode .codex .githooks; " + script + "; grep -q planted " + path)
		})
	}
}

func TestWhatCannotBeCheckedIsQuarantined(t *testing.T) {
	for path, script := range map[string]string{
		"lib/.git/config": `git init -q /tmp/lib; { yes '' | head -c 5000000; printf '[core]\nfsmonitor = planted\n'; } >> /tmp/lib/.git/config; mv /tmp/lib lib`,
		"lib/.git":        `git init -q --separate-git-dir /tmp/data /tmp/lib; echo '[broken' >> /tmp/data/config; mv /tmp/data data; mkdir lib; echo gitdir: ../data > lib/.git`,
	} {
		u := newUser(t)
		u.gitProject()
		u.jail(script).exits(0).prints("quarantined "+path, "checked")
	}
}

func TestNewLinksThatTheHostWouldFollowAreRemoved(t *testing.T) {
	u := newUser(t)
	u.sh("ln -s cfg committed")
	u.gitProject()
	const link = "mkdir -p cfg; git init -q lib; for l in .mcp.json .claude .vscode lib/.git/hooks/pre-commit plain; do ln -sfn cfg $l; done; "
	const list = "find . -type l | wc -l"
	u.jail(link).exits(0).prints(".claude: It is a new link", "ln -s cfg "+u.Project+"/.mcp.json")
	u.sh(list + "; rm -rf lib").is("2\n")
	u.jail(link + "while test -L .claude; do sleep 0.01; done").exits(0)
	u.sh(link + list).is("6\n")
}

func TestAWorktreeCanBeMadeInTheProject(t *testing.T) {
	u := newUser(t)
	u.sh(`echo '{"mcpServers": {"mine": {"command": "mine"}}}' > .mcp.json; mkdir shared; touch shared/f; ln -s shared .gemini`)
	u.gitProject()
	u.sh("git config core.hooksPath .husky/_")
	u.jail("git worktree add -q .claude/worktrees/w").exits(0).lacks("quarantined").lacks("commondir")
	u.sh("cd .claude/worktrees/w; git status --porcelain; git branch --show-current").is("w\n")
}

func TestOrdinaryChangesAreNotQuarantined(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	u.sh(`git switch -qc tools; mkdir .vscode; echo '{"tasks": [{"command": "make"}]}' > .vscode/tasks.json; git add .; git commit -qm tasks; git switch -q main
		echo '{}' > .mcp.json`)
	l := u.live()
	u.sh(`git switch -q tools; echo '{"mcpServers": {"mine": {"command": "mine"}}}' > new; mv new .mcp.json`)
	eventually(t, "the new file is read-only too", func() bool { return l.try("test -w .mcp.json").status != 0 })
	l.does(`git init -q lib; git clone -qb main . clone; mkdir -p .zed .github/workflows; echo '{"tab_size": 2}' > .zed/settings.json
		echo '{}' > package.json; echo 'all:' > Makefile; echo 'on: push' > .github/workflows/ci.yml; echo Be brief. > AGENTS.md`)
	l.end().exits(0).lacks("quarantined").lacks("could run").prints("read these before", ".github/workflows/ci.yml, AGENTS.md, Makefile, package.json")
	u.sh("cat .vscode/tasks.json .mcp.json .zed/settings.json clone/file.txt; git -C lib status")
}

func TestSecretsStayHiddenWhenTheHostChangesThem(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	u.sh("mkdir api; echo KEY=old > .env")
	l := u.live()
	u.sh("echo KEY=" + canary + " > new; mv new .env; echo KEY=" + canary + " > api/.env.local")
	eventually(t, "both are hidden", func() bool { return strings.Count(l.does("cat .env api/.env.local").stdout, "--allow-read") == 2 })
	l.end().prints("api/.env.local is a new secret")
	u.sh("nemesis allow read .env")
	u.jail("cat .env").prints(canary)
}
