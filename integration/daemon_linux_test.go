package integration

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

type daemonStatus struct {
	Running   bool
	PID, Port int
	Watching  []string
}

func (u *user) daemon() (status daemonStatus) {
	u.t.Helper()
	check(u.t, json.Unmarshal([]byte(u.script("nemesis status --json").stdout), &status))
	return status
}

// nextDaemon waits for one other than old.
func (u *user) nextDaemon(old int) (status daemonStatus) {
	u.t.Helper()
	eventually(u.t, "a daemon runs", func() bool {
		status = u.daemon()
		return status.Running && status.PID != old
	})
	return status
}

func (u *user) daemons() (n int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		line, _ := os.ReadFile(path)
		env, _ := os.ReadFile(filepath.Dir(path) + "/environ")
		if strings.HasSuffix(string(line), "nemesis\x00daemon\x00") && strings.Contains(string(env), "HOME="+u.Home+"\x00") {
			n++
		}
	}
	return n
}

func TestFiftyHooksStartOneDaemon(t *testing.T) {
	u := newUser(t)
	u.setenv("XDG_STATE_HOME="+u.Home+"/"+strings.Repeat("long", 40), "API_TOKEN=hush-canary")
	u.run("nemesis", "status").exits(1).prints("not running")
	o := u.sh("for i in $(seq 25); do (" + hookCall("ls") + " && echo passed) & (" + hookCall("rm -rf ~") + " >/dev/null 2>&1 || echo denied $?) & done; wait")
	if strings.Count(o.stdout, "passed\n") != 25 || strings.Count(o.stdout, "denied 2\n") != 25 {
		o.fail("want 25 of each")
	}
	status := u.nextDaemon(0)
	eventually(t, "all are recorded", func() bool { return strings.Count(u.sh("nemesis log --json --kind action").stdout, "\n") == 50 })
	if n, env := u.daemons(), u.sh(fmt.Sprintf("cat /proc/%d/environ", status.PID)).stdout; n != 1 || status.Port != 0 || strings.Contains(env, "hush") {
		t.Errorf("%d daemons run, with %+v and %q", n, status, env)
	}
	u.sh("XDG_CONFIG_HOME=~/other nemesis status || nemesis stop").prints("not running", "has stopped")
	eventually(t, "it has gone", func() bool { return u.daemons() == 0 })
}

func TestTheDaemonJudgesAsTheCallerWould(t *testing.T) {
	u := unsavedUser(t)
	u.sh("nemesis start")
	u.script("export WHERE=~; " + hookCall(`rm -rf "$WHERE"`)).exits(2).prints("fs/rm-home")
	u.script("export WHERE=/tmp/none; " + hookCall(`rm -rf "$WHERE"`)).exits(0).is("")
	u.script("mkdir ../clean; cd ../clean; git init -q; " + hookCall(discard)).exits(0).is("")
	u.script(hookCall(discard)).exits(0).prints("unsaved changes")
}

func TestTheDaemonIsReplacedAndNeverNeeded(t *testing.T) {
	u := unsavedUser(t)
	u.sh(`mkdir ~/bin; cp "$(command -v nemesis)"* ~/bin`)
	u.onPath(u.Home + "/bin")
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer busy.Close()
	u.sh("nemesis start -p "+portOf(busy.Addr())).prints("cannot be used", "The dashboard is at")
	first := u.daemon()

	u.sh("cp ~/bin/nemesis ~/bin/new; mv ~/bin/new ~/bin/nemesis; nemesis status").prints("another build")
	u.script(hookCall("rm -rf ~")).exits(2).prints("fs/rm-home")
	second := u.nextDaemon(first.PID)
	check(t, syscall.Kill(second.PID, syscall.SIGKILL))
	u.script(hookCall("rm -rf ~")).exits(2).prints("fs/rm-home")
	if third := u.nextDaemon(second.PID); second.Port != first.Port || third.Port != first.Port {
		t.Errorf("the dashboard moved from %d to %d and %d", first.Port, second.Port, third.Port)
	}
	u.sh("nemesis stop; nemesis shell -- true; ! nemesis status")
}

func TestTheDaemonWatchesWhereAnAgentWorks(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	// The file lands before the daemon has started.
	u.sh(dropSample + hookCall("./build") + "; drop lib/a.js")
	eventually(t, "it is held", func() bool { return strings.Contains(u.sh("nemesis quarantine list").stdout, "lib/a.js") })
	u.script(hookCall("ls")).exits(2).prints("in quarantine")
	u.sh("cd; " + hookCall("ls"))
	if watching := u.daemon().Watching; !slices.Equal(watching, []string{u.Project}) {
		t.Errorf("it watches %v", watching)
	}
}

// background runs a script, and gives its outcome when that is asked for.
func (u *user) background(script string) func() outcome {
	done := make(chan outcome, 1)
	go func() { done <- u.script(script) }()
	return func() outcome { return <-done }
}

func TestAWaitingCallSurvivesTheDaemon(t *testing.T) {
	u := unsavedUser(t)
	for _, end := range []func(){func() { u.sh("nemesis stop") }, func() { check(t, syscall.Kill(u.daemon().PID, syscall.SIGKILL)) }} {
		u.dashboard().attend()
		call := u.background(hookCall(discard))
		id := u.nextRequest()
		end()
		eventually(t, "another process holds the call", func() bool { return u.script(`grep -l 'hook-direc[t]' /proc/[0-9]*/cmdline`).stdout != "" })
		u.sh("nemesis approve " + id)
		call().exits(0).is("")
	}

	// A call that is given up takes its request with it.
	u.dashboard().attend()
	call := u.background(strings.Replace(hookCall(discard), "| nemesis-hook", "| timeout 1 nemesis-hook", 1))
	u.nextRequest()
	call().exits(124)
	eventually(t, "it is withdrawn", func() bool { return u.waiting() == nil })
}

func TestACallThatWaitsOverHTTPIsDeniedWhenTheDaemonEnds(t *testing.T) {
	u := unsavedUser(t)
	site, done := u.dashboard(), make(chan outcome, 1)
	site.attend()
	go func() {
		defer close(done)
		done <- site.post("hooks/pre-tool-use", fields{"tool_name": "Bash", "cwd": u.Project, "tool_input": fields{"command": discard}})
	}()
	u.nextRequest()
	u.sh("nemesis stop")
	if answer, came := <-done; came {
		answer.exits(200).prints(`"deny"`)
	}
}

func TestTheDaemonRedactsSecretsThatAppearLater(t *testing.T) {
	u := unsavedUser(t)
	u.dashboard()
	u.script(codexCall(discard)).exits(2)
	u.sh("echo DB_PASSWORD=Canary-in-file > .env")
	u.script("export A_TOKEN=Canary-in-env; " + codexCall("echo Canary-in-file Canary-in-env; npm publish")).exits(2)
	u.sh("nemesis approve; nemesis log").prints("npm publish").lacks("Canary-in")
}
