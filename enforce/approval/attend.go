package approval

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

func (d Desk) attendance() string { return filepath.Join(d.dirs.State, "attended.lock") }

// Attend says that someone is looking, until leave is called or this process ends.
func (d Desk) Attend(ctx context.Context) (leave func(), err error) {
	return policy.Lock(ctx, d.attendance())
}

// Attended reports whether a question would be seen now.
func (d Desk) Attended() bool {
	file, err := os.Open(d.attendance())
	if err != nil {
		return false
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == syscall.EWOULDBLOCK
}

// Notice is one safe line about a request.
func (r Request) Notice() string {
	return action.Printable(r.Agent, 20) + " in " + action.Printable(filepath.Base(r.Project), 40) + " waits for `nemesis approve " + r.ID + "`: " + action.Printable(r.Subject, 100)
}

// NotifyDesktop reports whether there is a desktop to tell. untrusted are the folders that an agent can change.
func NotifyDesktop(r Request, env, untrusted []string) bool {
	const title = "nemesis: an approval waits"
	// A notification's body may be markup.
	name, args := "notify-send", []string{"--app-name=nemesis", "--", title, strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`).Replace(r.Notice())}
	if runtime.GOOS == "darwin" {
		name, args = "osascript", []string{"-e", "on run argv", "-e", "display notification (item 1 of argv) with title (item 2 of argv)", "-e", "end run", "--", r.Notice(), title}
	}
	program, found := policy.TrustedProgram(name, append([]string{r.Project}, untrusted...))
	if !found {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = "/", []string{}
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); slices.Contains(DesktopVariables, name) {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	return cmd.Run() == nil
}

// DesktopVariables lead to the user's desktop.
var DesktopVariables = []string{"HOME", "LANG", "DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"}
