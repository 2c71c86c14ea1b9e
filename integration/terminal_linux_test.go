package integration

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// screen is a terminal with a command on it.
type screen struct {
	t            *testing.T
	cmd          *exec.Cmd
	outer, inner *os.File
	initial      unix.Termios

	mu     sync.Mutex
	output bytes.Buffer
	seen   int
	// redraws is for a program that writes only the letters which have changed, unless it is resized.
	redraws bool
}

func (u *user) onTerminal(args ...string) *screen {
	u.t.Helper()
	s := &screen{t: u.t, cmd: u.command(args...)}
	outer, inner, err := pty.Open()
	check(u.t, err)
	// A non-blocking copy, so that closing it interrupts the read below.
	fd, err := unix.FcntlInt(outer.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	check(u.t, err)
	check(u.t, unix.SetNonblock(fd, true))
	check(u.t, outer.Close())
	s.outer, s.inner = os.NewFile(uintptr(fd), "terminal"), inner
	s.resize(40, 120)
	s.initial = s.modes()
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr, s.cmd.SysProcAttr.Setctty = inner, inner, inner, true
	check(u.t, s.cmd.Start())
	u.t.Cleanup(func() { _, _, _, _ = s.outer.Close(), s.cmd.Process.Kill(), s.cmd.Wait(), inner.Close() })
	go func() {
		for chunk := make([]byte, 1<<16); ; {
			n, err := s.outer.Read(chunk)
			if err != nil {
				return
			}
			s.mu.Lock()
			s.output.Write(chunk[:n])
			s.mu.Unlock()
		}
	}()
	return s
}

func (s *screen) resize(rows, columns uint16) {
	check(s.t, pty.Setsize(s.inner, &pty.Winsize{Rows: rows, Cols: columns}))
}

func (s *screen) modes() unix.Termios {
	modes, err := unix.IoctlGetTermios(int(s.inner.Fd()), unix.TCGETS)
	check(s.t, err)
	return *modes
}

func (s *screen) awaitRaw() {
	s.t.Helper()
	eventually(s.t, "the terminal is raw", func() bool { return s.modes().Lflag&unix.ISIG == 0 })
}

func (s *screen) keys(text string) {
	_, err := s.outer.WriteString(text)
	check(s.t, err)
}

var escapesAndSpace = regexp.MustCompile(`\x1b\[[0-9;?<>=]*[a-zA-Z]|\s`)

// expect waits for new output that holds text. Spaces are ignored, since
// full-screen programs move the cursor instead.
func (s *screen) expect(text string) {
	s.t.Helper()
	want := escapesAndSpace.ReplaceAllString(text, "")
	for deadline, round := time.Now().Add(time.Minute), 1; ; time.Sleep(10 * time.Millisecond) {
		if round++; s.redraws && round%100 == 0 {
			s.resize(40, uint16(120+round/100%2))
		}
		s.mu.Lock()
		shown := escapesAndSpace.ReplaceAllString(s.output.String(), "")
		s.mu.Unlock()
		if i := strings.Index(shown[min(s.seen, len(shown)):], want); i >= 0 {
			s.seen += i + len(want)
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("waited for %q; the screen has:\n%s", text, shown[max(0, len(shown)-3000):])
		}
	}
}

func (s *screen) exits(status int) {
	s.t.Helper()
	if _ = s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != status {
		s.t.Fatalf("%v, want status %d", s.cmd.ProcessState, status)
	}
}

func (s *screen) isRestored() {
	s.t.Helper()
	eventually(s.t, "the terminal is restored", func() bool { return s.modes() == s.initial })
}

func TestThePrivateTerminalActsLikeTheUsers(t *testing.T) {
	asEveryone(t, func(_ *testing.T, u *user) {
		s := u.onTerminal(jailed(`trap 'stty size' WINCH; trap 'echo interrupted' INT
			test -t 0 -a -t 1 -a -t 2; ls /dev/pts; stty size </dev/tty; while ! read line; do :; done; echo "got $line"; seq 20000; exit 5`)...)
		s.expect("0 ptmx 40 120")
		s.awaitRaw()
		s.resize(50, 99)
		s.expect("50 99")
		s.keys("\x03")
		s.expect("interrupted")
		s.keys("tx\x7fyped\r")
		s.expect("got typed")
		s.exits(5)
		s.expect("19999 20000")
		s.isRestored()
	})
}

func TestTheTerminalIsRestoredOnEveryExit(t *testing.T) {
	for name, end := range map[string]func(*screen){
		"Ctrl-C":  func(s *screen) { s.keys("\x03"); s.exits(130) },
		"SIGTERM": func(s *screen) { check(s.t, s.cmd.Process.Signal(syscall.SIGTERM)); s.exits(143) },
		"SIGKILL": func(s *screen) { check(s.t, s.cmd.Process.Kill()) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newUser(t).onTerminal(jailed("stty -echo; echo ready; exec sleep 100")...)
			s.expect("ready")
			s.awaitRaw()
			end(s)
			s.isRestored()
		})
	}
}

func TestHangUp(t *testing.T) {
	u := newUser(t)
	s := u.onTerminal(jailed("trap 'touch hung-up; exit 8' HUP; echo ready; while :; do sleep 0.01 || :; done")...)
	s.expect("ready")
	check(t, s.outer.Close())
	s.exits(8)
	u.sh("test -e hung-up")
}

func (u *user) interactiveBash() *screen {
	u.t.Helper()
	u.setenv("PS1=outer> ")
	s := u.onTerminal("bash", "--norc", "-i")
	s.expect("outer>")
	return s
}

func TestJobControl(t *testing.T) {
	const echo = `sh -c 'echo re""ady; while read l; do echo "got $l"; done'`
	for name, command := range map[string]string{
		"alone":         "nemesis shell -- " + echo,
		"in a script":   `sh -c '"$@"; exit $?' - nemesis shell -- ` + echo,
		"in a pipeline": "nemesis shell -- " + echo + " | cat",
	} {
		t.Run(name, func(t *testing.T) {
			s := newUser(t).interactiveBash()
			s.keys(command + "\r")
			s.expect("ready")
			for _, background := range []bool{false, true} {
				s.awaitRaw()
				s.keys("\x1a")
				s.expect("Stopped")
				s.expect("outer>")
				if background {
					s.keys("bg; sleep 0.3; echo $((6*7))\r")
					s.expect("42")
				}
				s.keys("fg\r")
				s.awaitRaw()
				s.keys("again\r")
				s.expect("got again")
			}
			s.keys("\x04")
			s.expect("outer>")
			s.keys("echo status=$?\r")
			s.expect("status=0")
		})
	}
}

func TestCtrlZWithNoShellToReturnTo(t *testing.T) {
	s := newUser(t).onTerminal(jailed(`echo ready; read line; echo "got $line"`)...)
	s.expect("ready")
	s.keys("\x1aon\r")
	s.expect("got on")
	s.exits(0)
}

func TestAPipelineKeepsTheKeyboard(t *testing.T) {
	s := newUser(t).interactiveBash()
	s.keys(`nemesis shell -- sh -c 'echo first; exec sleep 100' | sh -c 'read a; echo "re""ady"; read b </dev/tty; echo "$a+$b"; cat'` + "\r")
	s.expect("ready")
	s.keys("typed\r")
	s.expect("first+typed")
	s.keys("\x1a")
	s.expect("Stopped")
	s.keys("kill %1; sleep 0.3; nemesis shell -q -- sh -c 'echo $((6*7))' & wait $!; echo status=$?\r")
	s.expect("42")
	s.expect("status=0")
}

func TestAShellInsideHasJobControl(t *testing.T) {
	u := newUser(t)
	u.setenv("SHELL=/bin/bash")
	s := u.onTerminal("nemesis", "shell")
	s.awaitRaw()
	s.keys("sh -c 'echo $((6*7)); exec sleep 100'\r")
	s.expect("42")
	s.keys("\x1a")
	s.expect("Stopped")
	s.keys("kill -9 %1; while kill -0 %1; do sleep 0.01; done; exit 4\r")
	s.exits(4)
}
