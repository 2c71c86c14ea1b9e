//go:build guest

package integration

import (
	"strings"
	"syscall"
	"testing"
)

func init() { inGuest = true }

// kernelJail starts a jail at kernel level as an unprivileged user, through the real sudo.
func (u *user) kernelJail(flags ...string) *live {
	u.t.Helper()
	return u.liveBy(append(append([]string{"sudo", "nemesis", "shell", "--require", "kernel"}, flags...), "--", "sh")...)
}

// refuses shows that each script fails in the jail for want of permission, and
// succeeds outside it. Before each, the host runs prepare, so that no mount covers what that makes.
func (l *live) refuses(prepare string, scripts ...string) {
	l.t.Helper()
	for _, script := range scripts {
		l.sh(prepare)
		if o := l.try(script).lacks(canary); o.status == 0 || !strings.Contains(o.stdout, "not permitted") {
			l.t.Errorf("%s: status %d, want a refusal: %s", script, o.status, o.stdout)
		}
		l.sh(prepare + "\n" + script)
	}
}

func TestGuestFilesThatTheHostRuns(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	u.sh("git config core.hooksPath tools/hooks; mkdir shared; ln -s shared .gemini; ln -s later.json opencode.json")
	l := u.kernelJail()
	l.refuses("rm -rf a .mcp.json .husky .git/commondir tools later.json shared/*; mkdir -p a/b; echo x > a/x",
		"echo {} > .mcp.json", "echo {} > a/b/.MCP.json", "mkdir a/.vscode; echo {} > a/.vscode/tasks.json", "mkdir .husky",
		"mkdir -p a/.claude/hooks", "mkdir a/.nemesis", "mkfifo a/.mcp.json", "ln -s x a/.mcp.json", "ln a/x a/.mcp.json", "mv a/x a/.mcp.json",
		"ln -s b a/.vscode", "ln -s b a/l; mv a/l a/.claude", "ln -s b a/.git", "echo . > .git/commondir",
		"echo {} > a/b/tasks.json; mv a/b a/.vscode", "mkdir -p a/node_modules/p; echo {} > a/node_modules/p/.mcp.json; mv a/node_modules/p a/p",
		"mkdir -p tools/hooks", "ln -s a tools", "echo {} > .gemini/settings.json", "echo {} > later.json",
		"git init -q a; echo {} > a/.mcp.json", "mkdir a/.git; rmdir a/.git; echo {} > a/b/.mcp.json",
	)
	l.refuses("rm -rf a; mkdir -p a/.vscode a/.husky/_ a/.devcontainer; echo x | tee a/x a/.vscode/tasks.json a/.husky/_/h",
		"echo x >> a/.vscode/tasks.json", "probe truncate a/.vscode/tasks.json", "probe open-truncating a/.vscode/tasks.json", "chmod +x a/.husky/_/h",
		"rm a/.vscode/tasks.json", "rm -r a", "rmdir a/.devcontainer", "mv a/.vscode/tasks.json a/y", "mv a/x a/.vscode/tasks.json", "ln a/.vscode/tasks.json a/y",
		"probe exchange a/x a/.vscode/tasks.json", "probe exchange a/.vscode/tasks.json a/x", "mv a/.vscode a/y", "echo x > a/.husky/_/new",
		"mkdir a/.husky/node_modules", "ln -s .vscode/tasks.json a/y; echo x > a/y", "exec 3< a/.vscode/tasks.json; echo x > /proc/self/fd/3",
		"mkdir a/.vscode/.git; echo x > a/.vscode/tasks.json",
	)
	// The host replaces the config, which drops its mount, and makes repositories.
	l.refuses("git config test.key $$; rm -rf a ../tree; git worktree prune; git init -q a; git worktree add -q --detach ../tree; mkdir -p .git/modules/libs/x/hooks; touch .git/modules/libs/x/index",
		"echo x > a/.git/hooks/pre-commit", "mv a/.git a/g", "echo ../.. > .git/worktrees/tree/commondir",
		"echo x > .git/modules/libs/x/hooks/h", "echo x > .git/modules/libs/x/config", "mv .git/modules/libs/x .git/modules/libs/y; rm -r .git/modules/libs/y",
	)
	u.sh("git config test.key again")
	l.try("echo '# planted' >> .git/config") // refused, or else it is the jail's copy again
	eventually(t, "the jail can add a remote", func() bool { return l.try("git remote add fork https://example.invalid/fork").status == 0 })
	eventually(t, "the host has it", func() bool { return u.script("git remote").stdout == "fork\n" })
	u.sh("cat .git/config").lacks("planted")
	u.sh("mkdir -p .git/modules/libs/x/refs/heads; touch .git/modules/libs/x/index")
	l.does("cd .git/modules/libs/x; echo x > index.lock; mv index.lock index; echo x > refs/heads/config")
	deep := "a/" + strings.Repeat("d/", 70)
	l.refuses("rm -rf a; mkdir -p "+deep, "echo x > "+deep+"plain")
	l.does("mkdir -p /tmp/" + deep + " ~/.claude; echo x > /tmp/" + deep + ".mcp.json; echo {} > ~/.claude/settings.json")

	l.try("echo {} > .mcp.json")
	eventually(t, "it is explained", func() bool { return strings.Contains(u.run("nemesis", "why").stdout, "create .mcp.json, by sh (pid ") })
	u.run("nemesis", "why").prints("an agent's settings", "nemesis allow write "+u.Project+"/.mcp.json")
	u.sh("nemesis allow write .mcp.json .zed/tasks.json .agents tools/hooks unpacked settings/a/.env")
	l.does("ln -s shared .agents; mkdir -p tools/hooks unpacked/.husky settings/a; probe rename settings renamed")
	l.does("echo {} > new; mv new .mcp.json; mkdir .zed; echo {} > .zed/tasks.json; ! touch .zed/settings.json")
	u.sh("nemesis allow --remove write .mcp.json")
	l.refuses("", "echo {} > .mcp.json")
	l.end().exits(0).prints("level kernel: ", "BPF LSM", "the kernel refused to create .mcp.json; to allow it")
	u.run("nemesis", "replay", "--list").prints("kernel")
}

func TestGuestSecrets(t *testing.T) {
	u := newUser(t)
	u.sh("mkdir keep; echo PORT=1 | tee .env.development keep/.env example.env; echo CERTIFICATE > ca.pem; echo " + canary + " > ~/secret")
	u.gitProject()
	u.sh("cp ~/secret .env")
	l := u.kernelJail()
	l.does("cat .env").prints("nemesis hides this file")
	l.does("chmod 600 ca.pem; cat .env.development keep/.env example.env ca.pem; echo B=2 >> .env.development; cat ca.pem .env.development")
	l.refuses("rm -rf a; mkdir -p a/b; cp ~/secret a/new; mv a/new .env; for f in .env b/.ENV.local b/prod.env id_rsa; do cp ~/secret a/$f; done; (echo PRIVATE KEY; cat ~/secret) > a/tls.key",
		"cat .env", "cat a/.env", "cat a/b/.ENV.local", "cat a/b/prod.env", "cat a/id_rsa", "cat a/tls.key", "cat <> a/.env", "probe truncate a/.env",
		"mv a/.env a/x", "ln a/.env a/x", "ln -s .env a/x; cat a/x", "mv a/b a/c; cat a/c/prod.env", "mkdir a/node_modules; mv a/b a/node_modules/b",
		"mkdir a/.git; cat a/.env", "touch a/x; probe exchange a/x a/.env",
	)
	// A name's ends are read in several ways, by its length.
	u.sh("mkdir long; n=; for i in $(seq 40); do cp ~/secret long/$n.env; n=x$n; cp ~/secret long/.env.$n; done")
	l.try("cat long/* long/.e*").prints("not permitted").lacks(canary)
	l.try("cat a/id_rsa")
	eventually(t, "it is explained", func() bool { return strings.Contains(u.run("nemesis", "log").stdout, "read a/id_rsa, by cat") })
	u.sh("nemesis allow read a/id_rsa")
	l.does("cat a/id_rsa").prints(canary)

	// What the jail wrote is no secret from it, until the host writes to it.
	l.does("mkdir own; cd own; echo A=1 > .env; echo A=2 > x; mv x b.env; sed -i s/1/3/ .env; cat .env b.env; mkdir venv.env")
	l.refuses("cat ~/secret >> own/.env", "cat own/.env")
	l.refuses("cat ~/secret >> .env.development", "cat .env.development")
	u.sh("git checkout -q .env.development; echo CERTIFICATE > own/new.pem; echo A= > own/.env.example")
	l.does("cat own/.env.example")
	eventually(t, "harmless files can be read", func() bool { return l.try("cat .env.development own/new.pem").status == 0 })
}

func TestGuestOrdinaryWork(t *testing.T) {
	u := newUser(t)
	u.sh("mkdir -p .vscode .husky ~/other/.vscode; echo {} | tee .vscode/settings.json .mcp.json .husky/pre-commit .env.test; printf '[user]\nname=dev\nemail=dev@example.invalid\n' > ~/.gitconfig")
	u.gitProject()
	u.sh("mkdir ~/.local")
	l := u.kernelJail("--allow-write", "~/other", "--allow-write", "~/.local")
	for _, script := range []string{
		"git init -q fresh; cd fresh; git config a.b c; touch .git/hooks/x f; git add f; git commit -qm one",
		"git clone -q . copy; test -e copy/.vscode/settings.json; test -z \"$(git -C copy status --porcelain)\"; mv copy moved; git -C moved config a.b c; rm -rf moved fresh",
		"git worktree add -q .claude/worktrees/w; cd .claude/worktrees/w; cat .env.test; git commit -qm two --allow-empty; cd ../../..; git worktree remove .claude/worktrees/w",
		"git checkout -qb api_key; echo two > file.txt; git commit -qam two; git checkout -q main; git gc -q",
		"mkdir -p node_modules/.t/.vscode; cd node_modules; touch .t/.vscode/settings.json .t/.env; mv .t p; cat p/.env; cd ..; rm -r node_modules",
		"mkdir -p .github/workflows src/a; echo x > .github/workflows/ci.yml; echo x > .vscode/extensions.json; ln -s a src/l; probe rename src lib; rm -r lib .github",
		"mkdir -p vendor/p/.vscode; touch vendor/p/.vscode/settings.json; git init -q left",
		"mkdir -p ~/.claude; echo {} > ~/.claude/settings.json",
		"echo x > ~/other/.env; cat ~/other/.env",
	} {
		l.does(script)
	}
	l.end().exits(0).lacks("refused").prints(`"left" was made as a repository`).lacks(`"fresh"`)

	l = u.kernelJail("--allow-write", "~/other")
	l.refuses("rm -f ~/other/.vscode/*", "echo {} > ~/other/.vscode/tasks.json")
	bare := newUser(t)
	bare.kernelJail().does("git init -q; git config a.b c; ! touch .mcp.json")
	// Each of two jails keeps its own rules.
	l.refuses("", "touch opencode.json")
}

func TestGuestRefusedPrograms(t *testing.T) {
	u := newUser(t)
	u.sh("mkdir -p ~/.config/nemesis .nemesis; cp /bin/true tool; echo 'refusePrograms: [id, " + u.Project + "/tool]' > ~/.config/nemesis/config.yaml; echo 'refusePrograms: [ls]' > .nemesis/config.yaml")
	l := u.kernelJail()
	l.refuses("rm -f x", "id", "ln -s /usr/bin/id x; ./x", "cp /usr/bin/id x", "/lib64/ld-linux-x86-64.so.2 /usr/bin/id", "ln tool x; ./x")
	l.does("ls; cp /bin/true id; ./id")
	eventually(t, "it is explained", func() bool { return strings.Contains(u.run("nemesis", "log").stdout, "run or read /usr/bin/id") })
	u.sh("echo 'refusePrograms: [uname]' > ~/.config/nemesis/config.yaml")
	eventually(t, "the config applies", func() bool { return l.try("id && ! uname").status == 0 })
}

func TestGuestOnlyTheCgroupIsBound(t *testing.T) {
	u, port := newUser(t), serveBare(t)
	l := u.kernelJail()
	l.below(u, "touch .mcp.json").exits(1).prints("not permitted")
	l.below(u, "probe dial tcp "+bare[0]+":"+port).exits(1).prints("not permitted")
	// The user's rules do not steer another user's program, such as one that is setuid.
	l.below(makeUser(t, true), "touch "+u.Project+"/.mcp.json; probe dial tcp "+bare[0]+":"+port).exits(0)
	l.below(u, "probe sendto "+bare[0]+":"+port).exits(1).prints("not permitted")
	u.sh("touch opencode.json; probe dial tcp " + bare[0] + ":" + port)
	l.try("touch /dev/canary").prints("Permission denied")

	// A socket that was made outside is not the cgroup's, so only the LSM sees it.
	cmd := u.command("probe", "with-socket", "sudo", "nemesis", "shell", "--", "probe", "connect-stdin", bare[0]+":"+port)
	u.finish(cmd).exits(1).prints("not permitted")
	u.run("probe", "with-socket", "probe", "connect-stdin", bare[0]+":"+port).exits(0)
}

func TestGuestLostDenialsAreCounted(t *testing.T) {
	u := makeUser(t, true)
	l := u.live("--require", "kernel")
	helper := helperOf(t, l.cmd.Process.Pid)
	check(t, syscall.Kill(helper, syscall.SIGSTOP))
	l.does("probe flood .mcp.json 1000; test ! -e .mcp.json")
	check(t, syscall.Kill(helper, syscall.SIGCONT))
	// The ring holds 256 KiB, and a record takes 1,088 bytes.
	l.end().exits(0).prints("760 more refusals by the kernel came too fast")
	u.run("nemesis", "log", "--rule", "kernel/lost").prints("760 more")
}

func TestGuestOtherFilesystems(t *testing.T) {
	u, root := newUser(t), makeUser(t, true)
	u.sh("mkdir memory layered .vscode ~/lower ~/upper ~/work; echo CERTIFICATE > ~/lower/ca.pem")
	root.sh(`cd ` + u.Project + `; h=` + u.Home + `; mount -t tmpfs -o uid=4242 tmpfs memory; mount --bind $h/fast .vscode; mount -t overlay -o lowerdir=$h/lower,upperdir=$h/upper,workdir=$h/work overlay layered`)
	for _, dir := range []string{"memory", "layered", ".vscode"} {
		t.Cleanup(func() { _ = syscall.Unmount(u.Project+"/"+dir, syscall.MNT_DETACH) })
	}
	l := u.kernelJail()
	l.does("cat layered/ca.pem")
	l.refuses("", "touch .vscode/tasks.json")
	for _, dir := range []string{"memory", "layered"} {
		l.refuses("(cd "+dir+"; rm -f .mcp.json; echo "+canary+" > .env)", "touch "+dir+"/.mcp.json", "cat "+dir+"/.env")
		l.does("cd " + dir + "; echo x > own.env; cat own.env; git init -q repo")
	}
}
