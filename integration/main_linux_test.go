// Package integration tests the built programs as users run them.
package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nemesis-sandbox/nemesis/integration/world"
)

const (
	canary = "CANARY-CONTENT"
	// managedMarker is set by the managed settings that the world's /etc has.
	managedMarker = "FROM_THE_EMPLOYER"
)

var inCI = os.Getenv("CI") != ""

// inGuest is set where `make test-kernel` has booted systemd, on cgroup v2.
var inGuest bool

func TestMain(m *testing.M) {
	status, err := 0, world.Settle()
	switch {
	case err != nil:
	case world.Dir() != "":
		status = m.Run()
	default:
		status, err = world.Run(prepare)
	}
	if errors.Is(err, world.ErrNoNamespaces) && !inCI {
		fmt.Println("skipped:", err)
		// go test shows the output only of a package that fails.
		if tty, ttyErr := os.OpenFile("/dev/tty", os.O_WRONLY, 0); ttyErr == nil {
			fmt.Fprintln(tty, "the end-to-end tests are skipped:", err)
		}
	} else if err != nil {
		fmt.Println(err)
		status = 1
	}
	os.Exit(status)
}

func prepare(dir string) error {
	bin := filepath.Join(dir, "bin")
	steps := [][]string{{"make", "-C", "..", "build", "BIN=" + bin}, {"go", "build", "-o", bin, "./testdata/probe"}}
	if built := os.Getenv("NEMESIS_TEST_BIN"); built != "" {
		steps = [][]string{{"cp", "-r", built, bin}}
	}
	for _, args := range steps {
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", args, err, out)
		}
	}
	managed := filepath.Join(dir, "etc/claude-code")
	return errors.Join(
		os.MkdirAll(managed+"/managed-settings.d", 0o755),
		os.WriteFile(managed+"/managed-settings.json", []byte(`{"env": {"`+managedMarker+`": "main"}}`), 0o644),
		os.WriteFile(managed+"/managed-settings.d/50-team.json", []byte(`{"env": {"`+managedMarker+`_TOO": "drop-in"}}`), 0o644),
	)
}

// need skips a test that this machine cannot run, except in CI.
func need(t *testing.T, available bool, what string) {
	t.Helper()
	if !available && inCI {
		t.Fatal("CI lacks " + what)
	} else if !available {
		t.Skip("needs " + what)
	}
}

// user is a test's throwaway user.
type user struct {
	*world.User
	t *testing.T
}

func newUser(t *testing.T) *user {
	t.Helper()
	return makeUser(t, false)
}

func makeUser(t *testing.T, asRoot bool) *user {
	t.Helper()
	u, err := world.NewUser(asRoot)
	check(t, err)
	// So that most tests need not wait for npm and go to name their registries.
	made := &user{u, t}
	made.sh(`mkdir ~/fast && for p in npm go; do printf '#!/bin/sh\nexit 1\n' > ~/fast/$p; chmod +x ~/fast/$p; done`)
	made.onPath(u.Home + "/fast")
	t.Cleanup(func() { _ = u.Command(context.Background(), "nemesis", "stop").Run() })
	return made
}

// asEveryone runs a test as an unprivileged user and as root.
func asEveryone(t *testing.T, test func(*testing.T, *user)) {
	t.Helper()
	t.Run("unprivileged", func(t *testing.T) { test(t, newUser(t)) })
	t.Run("root", func(t *testing.T) {
		need(t, os.Getuid() == 0, "root")
		test(t, makeUser(t, true))
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (u *user) setenv(entries ...string) { u.Env = append(u.Env, entries...) }

func (u *user) onPath(dir string) {
	for i, entry := range u.Env {
		if path, found := strings.CutPrefix(entry, "PATH="); found {
			u.Env[i] = "PATH=" + dir + ":" + path
		}
	}
}

// useTools puts the machine's programs first on the user's PATH.
func (u *user) useTools(names ...string) {
	u.t.Helper()
	for _, name := range names {
		path, err := exec.LookPath(name)
		need(u.t, err == nil && u.run("test", "-x", path).status == 0, name)
		u.onPath(filepath.Dir(path))
	}
	u.onPath(filepath.Join(world.Dir(), "bin"))
}

func (u *user) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.t.Context(), map[bool]time.Duration{false: 2 * time.Minute, true: 10 * time.Minute}[inGuest])
	u.t.Cleanup(cancel)
	cmd := u.Command(ctx, args...)
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

type outcome struct {
	t              *testing.T
	what           string
	stdout, stderr string
	status         int
}

func (u *user) finish(cmd *exec.Cmd) outcome {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || errors.Is(err, exec.ErrWaitDelay) {
		u.t.Fatal(err)
	}
	return outcome{u.t, strings.Join(cmd.Args, " "), stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (u *user) run(args ...string) outcome {
	u.t.Helper()
	return u.finish(u.command(args...))
}

// sh runs a script outside the jail, which must succeed.
func (u *user) sh(script string) outcome {
	u.t.Helper()
	return u.run("sh", "-ec", script).exits(0)
}

// jail runs a script in the jail.
func (u *user) jail(script string, flags ...string) outcome {
	u.t.Helper()
	return u.run(jailed(script, flags...)...)
}

func jailed(script string, flags ...string) []string {
	return append(append([]string{"nemesis", "shell"}, flags...), "--", "sh", "-ec", script)
}

// contained shows that a script fails in the jail, and succeeds outside it.
func (u *user) contained(script string, flags ...string) {
	u.t.Helper()
	o := u.jail("echo started; "+script, flags...).prints("started").lacks(canary)
	if o.status == 0 {
		o.fail("it succeeded in the jail")
	}
	u.sh(script)
}

// gitProject makes the project a repository with one commit.
func (u *user) gitProject() {
	u.t.Helper()
	u.sh(`git init -q -b main; git config user.name dev; git config user.email dev@example.invalid
		echo one > file.txt; git add .; git commit -qm one`)
}

func (o outcome) fail(format string, args ...any) {
	o.t.Helper()
	o.t.Fatalf("%s\n%s\nstatus: %d\nstdout: %s\nstderr: %s", o.what, fmt.Sprintf(format, args...), o.status, o.stdout, o.stderr)
}

func (o outcome) exits(status int) outcome {
	o.t.Helper()
	if o.status != status {
		o.fail("want status %d", status)
	}
	return o
}

func (o outcome) is(stdout string) outcome {
	o.t.Helper()
	if o.stdout != stdout {
		o.fail("want stdout %q", stdout)
	}
	return o
}

func (o outcome) prints(texts ...string) outcome {
	o.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			o.fail("want %q", text)
		}
	}
	return o
}

func (o outcome) lacks(text string) outcome {
	o.t.Helper()
	if strings.Contains(o.stdout+o.stderr, text) {
		o.fail("want no %q", text)
	}
	return o
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}
