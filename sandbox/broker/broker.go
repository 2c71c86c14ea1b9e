// Package broker does three narrow things outside a jail on its behalf: it opens
// an address in the user's browser, carries git's traffic to the project's ssh
// remotes, and signs git objects. No key, and no agent's socket, goes in.
//
// Every request is hostile input.
package broker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Broker serves one jail.
type Broker struct {
	// Home is the user's real one, and Untrusted the folders that the jail can change.
	Home      string
	Untrusted []string
	// User is the user's git config, and Own the project's at launch.
	User, Own repo.Config
	// Remotes lists those that git may reach now.
	Remotes func() []Remote
	// Direct reports whether the jail may connect to a server by itself.
	Direct func(host, port string) bool
	// Permit puts an address to the user, and Judge a push to the guard. An error is the refusal.
	Permit func(ctx context.Context, url string, tell io.Writer) error
	Judge  func(ctx context.Context, push Push) error
	// Did records an act, or with an error its refusal.
	Did func(tool, subject string, refusal error)
}

// call is one run of a stand-in.
type call struct {
	dir      string
	args     []string
	in       *bufio.Reader
	out, err io.Writer
	send     func(kind byte, data []byte) error
}

type frames struct {
	kind byte
	send func(kind byte, data []byte) error
}

func (f frames) Write(data []byte) (int, error) { return len(data), f.send(f.kind, data) }

// errInstead says that the real program in the jail has been asked to run.
var errInstead = errors.New("it runs in the jail")

func (c call) instead(program string) error {
	return errors.Join(errInstead, c.send(hookbridge.FrameInstead, []byte(program)))
}

func readRequest(r *bufio.Reader) (fields []string, err error) {
	const maxFields = 64
	count := 1
	for len(fields) < count {
		field, err := r.ReadSlice(0) // the buffer bounds it
		if err != nil {
			return nil, err
		}
		if fields = append(fields, string(field[:len(field)-1])); len(fields) == 1 {
			if count, _ = strconv.Atoi(fields[0]); count < 2 || count > maxFields {
				return nil, hookbridge.ErrProtocol
			}
			count++
		}
	}
	return fields[1:], nil
}

// Serve answers one connection.
func (b *Broker) Serve(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	c := call{in: bufio.NewReaderSize(conn, 64<<10)}
	fields, err := readRequest(c.in)
	if err != nil {
		return
	}
	_ = conn.SetDeadline(time.Time{})
	var sending sync.Mutex
	c.send = func(kind byte, data []byte) error {
		sending.Lock()
		defer sending.Unlock()
		_, err := conn.Write(hookbridge.Frame(kind, data))
		return err
	}
	c.dir, c.args, c.out, c.err = fields[1], fields[2:], frames{hookbridge.FrameOut, c.send}, frames{hookbridge.FrameErr, c.send}
	switch fields[0] {
	case hookbridge.OpenURL:
		err = b.open(ctx, c)
	case hookbridge.GitSSH:
		err = b.ssh(ctx, c)
	case hookbridge.GitSign:
		err = b.sign(ctx, c)
	default:
		err = hookbridge.ErrProtocol
	}
	status := 0
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		status = max(1, exit.ExitCode())
	} else if errors.Is(err, errInstead) {
		return
	} else if err != nil {
		status = 1
		fmt.Fprintln(c.err, "nemesis:", action.Printable(err.Error(), 2000))
	}
	_ = c.send(hookbridge.FrameExit, []byte{byte(status)}) // it has gone
}

// command prepares one of the user's programs, with no terminal and outside the project.
func (b *Broker) command(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	program, found := name, filepath.IsAbs(name) && !rootfs.WithinAny(rootfs.RealPath(name), b.Untrusted)
	if !strings.Contains(name, "/") {
		program, found = policy.TrustedProgram(name, b.Untrusted)
	}
	if !found {
		return nil, fmt.Errorf("%s is not installed outside the project; the user must install it", name)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "PATH="+strings.Join(policy.TrustedPath(os.Getenv("PATH"), b.Untrusted), ":"))
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = b.Home, &syscall.SysProcAttr{Setsid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd, nil
}
