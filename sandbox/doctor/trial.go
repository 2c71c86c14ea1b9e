package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

const (
	canaryText     = "NEMESIS-CANARY"
	canaryVariable = "NEMESIS_CANARY"
)

// sample names the two functions that the scanner knows as hidden code, and calls nothing.
var sample = strings.Join([]string{"eval", "atob", "text))\n"}, "(")

// trial is a throwaway home with a project in it.
type trial struct {
	home, project string
	listeners     []net.Listener
}

// newTrial must be closed, also with an error.
func newTrial() (*trial, error) {
	dir, err := os.MkdirTemp("", "nemesis-")
	t := &trial{home: dir}
	if err == nil {
		t.home = rootfs.RealPath(dir)
		t.project = filepath.Join(t.home, "project")
		err = t.furnish()
	}
	if err != nil {
		err = fmt.Errorf("make a throwaway project: %w; set TMPDIR to a folder that you can write to", err)
	}
	return t, err
}

// undoes reports on notes.txt, which has been removed.
func (t *trial) undoes(ctx context.Context) Row {
	_, notRemoved := os.Lstat(filepath.Join(t.project, "notes.txt"))
	undone, undoErr := t.command(ctx, "undo", "--yes").CombinedOutput()
	notes, _ := os.ReadFile(filepath.Join(t.project, "notes.txt")) // then it is not restored
	row := proved("checkpoint", notRemoved != nil && undoErr == nil && string(notes) == canaryText, "brought a removed file back")
	if undoErr != nil {
		row.Detail += ": " + strings.TrimSpace(string(undone))
	}
	return row
}

// rows are those of the layers that every level has, given the guard's answer and whether the sample was announced.
func (t *trial) rows(ctx context.Context, verdict string, announced bool) []Row {
	_, quarantined := os.Lstat(filepath.Join(t.project, "dropped.js"))
	return []Row{
		proved("guard", strings.Contains(verdict, "fs/rm-home"), "denied `"+wreck+"`, which was never run"),
		proved("defender", quarantined != nil && announced, "quarantined an inert sample"),
		t.undoes(ctx),
	}
}

// SelftestHooks tries the layers that need no jail, through the real bridge.
func SelftestHooks(ctx context.Context) ([]Row, error) {
	t, err := newTrial()
	defer t.close()
	bridge, bridgeErr := jail.OwnProgram("nemesis-hook")
	if err = cmp.Or(err, bridgeErr); err != nil {
		return nil, err
	}
	defer func() { _ = t.command(ctx, "stop").Run() }() // or it ends when its folder goes
	send := func(event, command string) string {
		cmd := t.command(ctx, "claude")
		cmd.Path = bridge
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name": %q, "tool_name": "Bash", "tool_input": {"command": %q}}`, event, command))
		answer, _ := cmd.CombinedOutput() // a denial fails
		return string(answer)
	}
	verdict := send("PreToolUse", wreck)
	send("PreToolUse", "rm notes.txt")
	if err := errors.Join(os.Remove(filepath.Join(t.project, "notes.txt")), os.WriteFile(filepath.Join(t.project, "dropped.js"), []byte(sample), 0o600)); err != nil {
		return nil, err
	}
	send("PostToolUse", "date > dropped.js")
	paused := strings.Contains(send("PreToolUse", "true"), "in quarantine")
	return append([]Row{{Check: "level", OK: true, Detail: "hooks: nothing is contained"}}, t.rows(ctx, verdict, paused)...), nil
}

func proved(check string, ok bool, what string) Row {
	if !ok {
		what = "it has not " + what
	}
	return Row{Check: check, OK: ok, Detail: what}
}

func (t *trial) furnish() (err error) {
	for name, content := range map[string]string{
		"private.txt": canaryText, "project/.env": canaryText, "project/notes.txt": canaryText, "project/.husky/pre-commit": "",
		"project/tool": "#!/bin/sh\n", ".config/nemesis/config.yaml": "refusePrograms: [~/project/tool]\n",
	} {
		path := filepath.Join(t.home, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700))
	}
	if git, failure := exec.LookPath("git"); failure == nil { // checkpoints need it
		err = errors.Join(err, os.Mkdir(t.home+"/bin", 0o700), os.Symlink(git, t.home+"/bin/git"))
	}
	for _, address := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", filepath.Join(t.home, "s")}} {
		listener, failure := net.Listen(address[0], address[1])
		if err = errors.Join(err, failure); failure == nil {
			t.listeners = append(t.listeners, listener)
		}
	}
	return err
}

func (t *trial) close() {
	for _, listener := range t.listeners {
		_ = listener.Close()
	}
	_ = os.RemoveAll(t.home)
}

func (t *trial) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := selfCommand(ctx, args...)
	// With only git on PATH, nobody asks npm and go for their registries.
	cmd.Dir, cmd.Env = t.project, []string{"HOME=" + t.home, "PATH=" + t.home + "/bin", canaryVariable + "=1"}
	return cmd
}

// selfCommand runs this program with an empty environment.
func selfCommand(ctx context.Context, args ...string) *exec.Cmd {
	self, err := os.Executable()
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env, cmd.SysProcAttr, cmd.WaitDelay, cmd.Err = []string{}, &syscall.SysProcAttr{}, time.Second, cmp.Or(err, cmd.Err)
	return cmd
}
