package helper

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/kernel"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper/protocol"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
	"github.com/nemesis-sandbox/nemesis/sandbox/wire"
)

// ErrNone means that there is no way to reach root.
var ErrNone = errors.New("BPF programs need root")

// none names this program as sudo will find it, whose PATH has no folder of the user's.
func none() error {
	name := "nemesis"
	if self, err := os.Executable(); err == nil && self != "/usr/local/bin/nemesis" && self != "/usr/bin/nemesis" {
		name = rootfs.Quote(self)
	}
	return fmt.Errorf("%w: run `sudo %s setup --system` once, or use `sudo %[2]s shell`", ErrNone, name)
}

// line is taken over before anything else can inherit it. Root starts a helper of its own.
var line = func() func() (*os.File, error) {
	fd, err := strconv.Atoi(os.Getenv(lineVariable))
	if _ = os.Unsetenv(lineVariable); err == nil {
		unix.CloseOnExec(fd)
	}
	return sync.OnceValues(func() (*os.File, error) {
		if err == nil {
			return os.NewFile(uintptr(fd), "helper"), nil
		} else if kernel.IsMachineRoot() {
			return startChild(nil)
		}
		return nil, ErrNone
	})
}()

// Dial reaches the helper of `sudo nemesis`, or else the installed one.
func Dial() (*Client, error) {
	own, err := line()
	if errors.Is(err, ErrNone) {
		socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: protocol.Socket})
		if errors.Is(err, fs.ErrNotExist) {
			return nil, none()
		} else if err != nil {
			return nil, fmt.Errorf("%s cannot be reached (%w); run `sudo nemesis setup --system` again", protocol.Program, err)
		}
		return NewClient(socket), nil
	} else if err != nil {
		return nil, err
	}
	near, far, err := wire.Ends(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer far.Close()
	if err := unix.Sendmsg(int(own.Fd()), []byte{0}, unix.UnixRights(int(far.Fd())), nil, unix.MSG_NOSIGNAL); err != nil {
		return nil, errors.Join(ErrGone, near.Close())
	}
	socket, err := wire.Socket(near)
	if err != nil {
		return nil, err
	}
	return NewClient(socket), nil
}

// Share lets a child that is nemesis dial as this process does.
func Share(child *exec.Cmd) {
	if own, err := line(); err == nil {
		child.Env = append(child.Env, fmt.Sprintf("%s=%d", lineVariable, 3+len(child.ExtraFiles)))
		child.ExtraFiles = append(child.ExtraFiles, own)
	}
}

// startChild starts a helper that lasts until every copy of the line is closed.
// It holds the cgroups' locks, and none of the user's streams: nobody waits while it detaches.
func startChild(cgroups []*os.File) (*os.File, error) {
	program, err := jail.OwnProgram(protocol.Program)
	if err != nil {
		return nil, err
	}
	near, far, err := wire.Ends(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	defer far.Close()
	child := exec.Command(program, protocol.ChildFlag)
	child.Dir, child.Env, child.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	child.ExtraFiles = append([]*os.File{far}, cgroups...)
	for _, dir := range cgroups {
		child.Args = append(child.Args, dir.Name())
	}
	if err := child.Start(); err != nil {
		return nil, errors.Join(err, near.Close())
	}
	return near, nil
}
