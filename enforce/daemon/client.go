package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/state"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// lockFD is where a daemon gets its lock.
const lockFD = 3

// files are those of one daemon.
type files struct{ policy.Dirs }

func (f files) path(extension string) string {
	return hookbridge.DaemonFile(f.Home, f.Config, f.State, extension)
}

func (f files) isLock(file *os.File) bool {
	open, err := file.Stat()
	named, namedErr := os.Stat(f.path("lock"))
	return err == nil && namedErr == nil && os.SameFile(open, named)
}

// Spawn starts the daemon, unless one runs or is starting, and does not wait for it.
func Spawn(dirs policy.Dirs) error {
	f := files{dirs}
	self, err := os.Executable()
	if err = errors.Join(err, dirs.OpenState()); err == nil {
		err = os.MkdirAll(filepath.Dir(f.path("lock")), 0o700)
	}
	if err != nil {
		return err
	}
	lock, err := os.OpenFile(f.path("lock"), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil
	} else if err != nil {
		return &fs.PathError{Op: "lock", Path: lock.Name(), Err: err}
	}
	const maxLog = 1 << 20
	if info, err := os.Stat(f.path("log")); err == nil && info.Size() > maxLog {
		_ = os.Rename(f.path("log"), f.path("log.old")) // or it grows on
	}
	log, err := os.OpenFile(f.path("log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(self, Command)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.ExtraFiles, cmd.SysProcAttr = "/", environment(dirs), log, []*os.File{lock}, &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}

// environment keeps one agent's keys, and one project's programs, out of a process that serves all.
func environment(dirs policy.Dirs) []string {
	kept := append([]string{
		"XDG_CONFIG_HOME", "XDG_STATE_HOME", "TMPDIR", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy",
	}, approval.DesktopVariables...)
	if rules, err := (&policy.Loader{Dirs: dirs}).Load(""); err == nil && rules.Judge != nil { // for calls over HTTP, which bring no variables
		kept = append(kept, rules.Judge.KeyName())
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(kept, name)
	})
	var untrusted []string
	if dir, err := os.Getwd(); err == nil && state.CanBeProject(enforce.ProjectOf(dir, dirs.Home), dirs.Home) {
		untrusted = []string{enforce.ProjectOf(dir, dirs.Home)}
	}
	return append(env, "PATH="+strings.Join(policy.TrustedPath(os.Getenv("PATH"), untrusted), string(filepath.ListSeparator)))
}

// HasDashboard reports whether a new daemon would open it, since the last one was not stopped on purpose.
func HasDashboard(dirs policy.Dirs) bool {
	_, err := os.Stat(files{dirs}.path("port"))
	return err == nil
}

// Ports lists those where a browser may look for the dashboard.
func Ports(dirs policy.Dirs) []int {
	content, _ := os.ReadFile(files{dirs}.path("port"))
	port, _ := strconv.Atoi(string(content)) // it is closed
	return []int{DefaultPort, port}
}

const patience = 10 * time.Second

func (f files) tell(verb string, fields ...string) (status Status, err error) {
	self, err := os.Executable()
	if err != nil {
		return status, err
	}
	var conn net.Conn
	if err := hookbridge.ShortPath(f.path("sock"), func(name string) (err error) {
		conn, err = net.DialTimeout("unix", name, patience)
		return err
	}); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return status, nil
	} else if err != nil {
		return status, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	if _, err = conn.Write(hookbridge.Preamble(verb, self, fields...)); err == nil {
		err = json.NewDecoder(conn).Decode(&status)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return status, errors.New("the daemon does not answer; end the process `nemesis daemon`, and the next call starts a new one")
	}
	return status, nil // without an answer, it is leaving
}

// Ask returns the status, without starting anything.
func Ask(dirs policy.Dirs) (Status, error) { return files{dirs}.tell(statusVerb) }

// Stop returns the status of the daemon that it has ended.
func Stop(dirs policy.Dirs) (Status, error) {
	f := files{dirs}
	if err := os.Remove(f.path("port")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Status{}, err
	}
	status, err := f.tell(stopVerb)
	// It still scans what has changed, and writes the record.
	for end := time.Now().Add(2 * time.Second); status.Running && time.Now().Before(end) && syscall.Kill(status.PID, 0) == nil; {
		time.Sleep(5 * time.Millisecond)
	}
	return status, err
}

// Start makes sure of a daemon of this build with its dashboard open. Port 0 is the present one, or the default.
func Start(ctx context.Context, dirs policy.Dirs, port int) (Status, error) {
	f := files{dirs}
	for end, pause := time.Now().Add(patience), time.Millisecond; time.Now().Before(end) && ctx.Err() == nil; pause = min(2*pause, time.Second) {
		if status, err := f.tell(listenVerb, strconv.Itoa(port)); err != nil || status.Running {
			return status, err
		}
		if err := Spawn(dirs); err != nil {
			return Status{}, fmt.Errorf("start the daemon: %w", err)
		}
		time.Sleep(pause)
	}
	return Status{}, fmt.Errorf("the daemon does not start; see %s", f.path("log"))
}
