package integration

import (
	"encoding/json"
	"strings"
	"testing"
)

// hookCall is a script that submits a command to the guard, and does not run it.
func hookCall(command string) string {
	payload, _ := json.Marshal(map[string]any{"tool_name": "Bash", "tool_input": map[string]string{"command": command}})
	return "printf %s '" + strings.ReplaceAll(string(payload), "'", `'\''`) + "' | nemesis-hook claude"
}

func TestTheBridgeAnswersTheSameInAndOutOfAJail(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	u.sh("echo unsaved >> file.txt")
	for _, run := range []func(string) outcome{
		func(script string) outcome { return u.jail(script, "--quiet") },
		func(script string) outcome { return u.run("sh", "-c", script) },
	} {
		if o := run(hookCall("ls -la")).exits(0).is(""); o.stderr != "" {
			o.fail("want silence")
		}
		run(hookCall("git reset --hard")).exits(0).prints(`"permissionDecision":"ask"`, "1 file with unsaved changes (file.txt)")
		run(hookCall("rm -rf ~")).exits(2).prints(`"permissionDecision":"deny"`, "fs/rm-home")
		run(hookCall("git push -f")).exits(2).prints("default branch main")
		run("echo '{not json' | nemesis-hook claude").exits(2).prints("could not be judged")
		run("nemesis-hook claude < /dev/null").exits(2)
		run("echo '{}' | nemesis-hook nobody").exits(2).prints("unknown agent")
		run("head -c 34000000 /dev/zero | nemesis-hook claude").exits(2).prints("32 MiB")
	}
}

func TestTheGuardSeesTheJailsFiles(t *testing.T) {
	u := newUser(t)
	u.jail("ln -s ~ /tmp/inside; " + hookCall("rm -r /tmp/inside/")).exits(2).prints("fs/rm-home")
	u.sh(hookCall("rm -r /tmp/inside/"))
}

func TestTheBridgeFailsClosed(t *testing.T) {
	u := newUser(t)
	u.sh(`mkdir ~/alone; cp "$(command -v nemesis-hook)" ~/alone`)
	u.run("sh", "-c", "PATH=~/alone:$PATH; "+hookCall("ls")).exits(2).prints("install nemesis beside")
	for _, broken := range []string{"exit 0", "kill -9 $$", "cat >/dev/null; printf '\\0\\0\\0'"} {
		u.sh(`printf '#!/bin/sh\n%s\n' '` + strings.ReplaceAll(broken, "'", `"`) + `' > ~/alone/nemesis; chmod +x ~/alone/nemesis`)
		u.run("sh", "-c", "PATH=~/alone:$PATH; "+hookCall("ls")).exits(2).prints("nemesis blocked this call")
	}
	u.run("sh", "-c", "cd; nemesis-hook").exits(2)
}

func TestTheHookCannotBeUndoneFromInside(t *testing.T) {
	u := newUser(t)
	const dropIn = "/etc/claude-code/managed-settings.d/zzz-nemesis.json"
	u.jail("cat "+dropIn).prints(`"onFailure": "block"`, "/.nemesis/bin/nemesis-hook")
	u.sh("test ! -e " + dropIn)
	for _, attempt := range []string{
		"rm /.nemesis/guard.sock", "chmod 0 /.nemesis/guard.sock", "echo > /.nemesis/bin/nemesis-hook", "mv /.nemesis /x",
		"rm " + dropIn, "touch " + dropIn + "z.json", "chmod 700 /.nemesis/vault", "ls /.nemesis/vault/pins",
	} {
		u.jail("! " + attempt).exits(0)
	}
}
