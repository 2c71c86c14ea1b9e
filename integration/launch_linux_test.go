package integration

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestIdentityAndNamespaces(t *testing.T) {
	asEveryone(t, func(t *testing.T, u *user) {
		u.jail("id -u; id -g").is(u.sh("id -u; id -g").stdout).prints("nemesis: level ", ": namespaces, ")
		for _, pid := range []string{"1", "self"} {
			u.jail("cat /proc/"+pid+"/status").prints("CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")
		}
		for _, kind := range []string{"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"} {
			script := "readlink /proc/self/ns/" + kind
			if u.jail(script).exits(0).stdout == u.sh(script).stdout {
				t.Errorf("the %s namespace is the host's", kind)
			}
		}
		u.contained("probe userns")
		u.contained("probe keyring")
		u.jail("whoami").exits(0)
		u.jail("cat /proc/1/environ || cat /proc/1/mem || ls /proc/1/fd/3/").prints("Permission denied").lacks("NEMESIS_INIT")
		u.jail("for s in TERM INT HUP QUIT SEGV ABRT KILL STOP; do kill -s $s 1; done; sleep 0.1; echo alive").is("alive\n")
	})
}

func TestRootCannotUseItsUID(t *testing.T) {
	need(t, os.Getuid() == 0, "root")
	u := makeUser(t, true)
	u.contained("grep -q root: /etc/shadow")
	u.contained("test -w /proc/sys/kernel/core_pattern")
	u.contained("chmod --reference=/dev/null /dev/null")
	u.contained("chmod --reference=/dev/null /proc/self/fd/0")
}

func TestOrphansAreReapedAndEnded(t *testing.T) {
	u := newUser(t)
	u.jail(`(sleep 0.01 &); sleep 0.2; ! grep -l '^State:.Z' /proc/[0-9]*/status`).exits(0)
	marker := uniqueSleep()
	u.jail("setsid " + marker + " & sleep 0.05").exits(0)
	if pids := processesRunning(marker); len(pids) > 0 {
		t.Errorf("left %v running", pids)
	}
}

func uniqueSleep() string { return fmt.Sprintf("sleep 100.%d", rand.Uint32()) }

func processesRunning(command string) []string {
	var pids []string
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); string(line) == strings.ReplaceAll(command, " ", "\x00")+"\x00" {
			pids = append(pids, filepath.Base(filepath.Dir(path)))
		}
	}
	return pids
}

// started starts a script in the jail, and waits for its first line of output.
func (u *user) started(script string, flags ...string) (*exec.Cmd, *bufio.Reader) {
	u.t.Helper()
	cmd := u.command(jailed(script, flags...)...)
	pipe, err := cmd.StdoutPipe()
	check(u.t, err)
	check(u.t, cmd.Start())
	u.t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	out := bufio.NewReader(pipe)
	_, err = out.ReadString('\n')
	check(u.t, err)
	return cmd, out
}

func procField(t *testing.T, pid, file, prefix string) string {
	t.Helper()
	content, err := os.ReadFile("/proc/" + pid + "/" + file)
	check(t, err)
	for line := range strings.Lines(string(content)) {
		if value, found := strings.CutPrefix(line, prefix); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func TestKillingTheSupervisorEndsEverything(t *testing.T) {
	asEveryone(t, func(t *testing.T, u *user) {
		marker := uniqueSleep()
		cmd, _ := u.started("trap '' TERM HUP; setsid " + marker + " & echo ready; wait")
		eventually(t, "it runs", func() bool { return len(processesRunning(marker)) == 1 })
		pid := processesRunning(marker)[0]
		cgroup := procField(t, pid, "cgroup", "0::")
		left := func() []string {
			unified, _ := filepath.Glob("/sys/fs/cgroup" + cgroup)
			hybrid, _ := filepath.Glob("/sys/fs/cgroup/unified" + cgroup)
			return append(unified, hybrid...)
		}
		// After the kill, the helper may remove it at any time.
		if u.UID == 0 && (!strings.Contains(cgroup, "/nemesis-") || len(left()) != 1) {
			t.Fatalf("the jail had no cgroup of its own: %q", cgroup)
		}

		check(t, cmd.Process.Kill())
		eventually(t, "it has gone", func() bool { return len(processesRunning(marker)) == 0 })
		u.sh(`test -z "$(ls -A)"`)
		if u.UID != 0 {
			return
		}
		eventually(t, "a later run has cleared the cgroup", func() bool { return u.jail("true").status == 0 && len(left()) == 0 })
	})
}

// Were it copied, start-up would grow with the program.
func TestTheProgramIsSealedWithoutACopy(t *testing.T) {
	u := newUser(t)
	marker := uniqueSleep()
	u.started("echo ready; exec " + marker)
	eventually(t, "it runs", func() bool { return len(processesRunning(marker)) == 1 })
	exe, err := os.Readlink("/proc/" + procField(t, processesRunning(marker)[0], "status", "PPid:") + "/exe")
	if err != nil || exe != "/nemesis-jail" {
		t.Errorf("PID 1 runs %q (%v), not the program through an overlay", exe, err)
	}
}

func TestSessionsRunSideBySide(t *testing.T) {
	u := newUser(t)
	var sessions sync.WaitGroup
	for i := range 12 {
		cmd := u.command(jailed("echo "+strconv.Itoa(i), "--quiet")...)
		sessions.Go(func() {
			if out, err := cmd.CombinedOutput(); err != nil || string(out) != fmt.Sprintln(i) {
				t.Errorf("session %d: %v: %s", i, err, out)
			}
		})
	}
	sessions.Wait()
}

func TestStreamsAreSeparateAndExact(t *testing.T) {
	u := newUser(t)
	input := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(input)
	cmd := u.command(jailed(`cat; printf 'e\r\n\377' >&2`, "--quiet")...)
	cmd.Stdin = bytes.NewReader(input)
	if o := u.finish(cmd); o.stdout != string(input) || o.stderr != "e\r\n\xff" {
		t.Errorf("stdout has %d bytes, stderr is %q", len(o.stdout), o.stderr)
	}
	odd := "a\xff b\n" + strings.Repeat("x", 100_000)
	u.run("nemesis", "shell", "--env", "V="+odd, "--", "sh", "-c", `printf %s "$V$1$2$3"`, "", odd, odd, odd).is(strings.Repeat(odd, 4))
	u.sh(`echo in > ~/in; nemesis shell -q -- sh -c 'cat /dev/stdin > /dev/stdout' < ~/in > ~/out; cat ~/out`).is("in\n")
	u.sh(`echo in > ~/in; ! nemesis shell -q -- sh -c 'echo changed > /dev/stdin' < ~/in; cat ~/in`).is("in\n")
	u.sh(`umask 027; nemesis shell -- sh -c umask`).is("0027\n")
	u.sh(`exec 7< ~/in; nemesis shell -- sh -c 'ls /proc/$$/fd'`).is("0\n1\n2\n")
}

func TestExitStatuses(t *testing.T) {
	u := newUser(t)
	u.sh(`echo 'exit 9' > bare; chmod +x bare; touch plain; printf '#!/bin/sh\r\n' > crlf; chmod +x crlf`)
	u.jail("exit 42").exits(42)
	u.jail("kill -KILL $$").exits(137)
	u.run("nemesis", "shell", "./bare").exits(9)
	u.run("nemesis", "shell", "./crlf").exits(126).prints("CRLF")
	u.jail("sleep 100", "--timeout", "100ms").exits(124).prints("--timeout")
	u.jail("trap '' TERM; sleep 100", "--timeout", "100ms").exits(124)

	for signal, status := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGHUP: 129, syscall.SIGUSR1: 7} {
		cmd, _ := u.started("trap 'exit 7' USR1; echo ready; while :; do sleep 0.01 || :; done")
		check(t, cmd.Process.Signal(signal))
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != status {
			t.Errorf("after %v: %v, want status %d", signal, cmd.ProcessState, status)
		}
	}
}

func TestMistakesGetOneLineAndRunNothing(t *testing.T) {
	u := newUser(t)
	u.sh("touch plain")
	const act = ` -- touch "$HOME/code/project/ran"`
	for _, c := range []struct {
		script string
		status int
		says   string
	}{
		{"nemesis shell -- no-such-command", 127, "command not found; install it"},
		{"nemesis shell -- ./plain", 126, "chmod +x"},
		{"nemesis shell --nonsense" + act, 125, "nemesis shell --help"},
		{"nemesis nonsense", 125, "nemesis --help"},
		{"nemesis shell --allow-read ~/missing" + act, 125, "does not exist; create it"},
		{"nemesis shell --allow-write ~" + act, 125, "whole home"},
		{"nemesis shell --allow-read ~/.local/state/nemesis" + act, 125, "belongs to nemesis"},
		{"nemesis shell --allow-host https://example.invalid/" + act, 125, "no scheme"},
		{"nemesis shell --allow-port 70000" + act, 125, "1 to 65535"},
		{"nemesis shell --level max" + act, 125, "hooks, confined, jail, kernel"},
		{"nemesis shell --require kernel" + act, 125, "--require jail"},
		{"nemesis shell --level kernel" + act, 125, "nemesis setup --system"},
		{"nemesis shell --memory lots" + act, 125, "512M or 4G"},
		{"nemesis shell --memory 512" + act, 125, "with its unit"},
		{"nemesis shell --cpus NaN" + act, 125, "0.01 or more"},
		{"nemesis shell --pids 0" + act, 125, "or max"},
		{"nemesis shell --pids 9 --level hooks" + act, 125, "need a jail"},
		{"nemesis setup --system", 125, "needs root"},
		{"nemesis shell --require jail --level hooks" + act, 125, "drop one"},
		{"cd; nemesis shell" + act, 125, "whole home"},
		{"cd /; nemesis shell" + act, 125, "whole machine"},
		{"mkdir gone; cd gone; rmdir ../gone; nemesis shell" + act, 125, "current folder is gone"},
		{"env -u HOME nemesis shell" + act, 125, "HOME"},
		{"nemesis shell" + act + " < ~", 125, "is a folder"},
		{"unshare -Ur sh -c 'echo 0 > /proc/sys/user/max_user_namespaces; nemesis shell" + act + "'", 125, "sysctl user.max_user_namespaces"},
		{"mkdir -p ~/s/nemesis; echo 2 > ~/s/nemesis/version; XDG_STATE_HOME=~/s nemesis shell" + act, 125, "newer nemesis"},
	} {
		o := u.run("sh", "-c", c.script).exits(c.status).prints(c.says).is("")
		if strings.Count(o.stderr, "\n") != 1 {
			o.fail("want one line")
		}
		u.sh("test ! -e ran")
	}
	u.sh("nemesis shell --require confined" + act + "; test -e ran")
}

func TestHooksLevelContainsNothingAndSaysSo(t *testing.T) {
	u := newUser(t)
	u.jail("touch ~/outside; exit 3", "--level", "hooks").exits(3).prints("level hooks: nothing is contained")
	u.sh("test -e ~/outside")
}
