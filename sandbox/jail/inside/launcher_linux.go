package inside

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
	"github.com/nemesis-sandbox/nemesis/sandbox/terminal"
	"github.com/nemesis-sandbox/nemesis/sandbox/wire"
)

// The descriptors that Spawn passes.
const (
	launcherFD = 3
	initEndFD  = 4
)

// runLauncher has libcontainer start at once, since that takes longest. The root
// and the network are set up beside it.
func runLauncher(stage string) (status int) {
	supervisor, err := wire.Open(os.NewFile(launcherFD, "supervisor"))
	if err != nil {
		return 1
	}
	if err := launch(supervisor, stage); err != nil {
		_ = supervisor.Send(jail.Launched{Error: err.Error()})
		return 1
	}
	return 0
}

func launch(supervisor *wire.Conn, stage string) (err error) {
	// AppArmor lets a user namespace be made, and then withholds its capabilities.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return jail.NoNamespaces(err)
	}
	root, err := stageRoot(stage)
	if err != nil {
		return err
	}
	assembled, signalAssembled, err := os.Pipe()
	if err != nil {
		return err
	}
	started := sync.OnceValues(func() (int, error) { return startInit(stage, root, os.NewFile(initEndFD, "init"), assembled) })
	go started() //nolint:errcheck // collected below
	defer func() {
		_ = signalAssembled.Close()
		if pid, startErr := started(); startErr == nil {
			_ = unix.Kill(pid, unix.SIGKILL) // and so the kernel kills the rest
			if err != nil {
				jail.Reap(pid) // the supervisor may not know it yet
			}
		}
	}()

	var layout jail.Layout
	if err := supervisor.Receive(&layout); err != nil {
		return err
	}
	for _, tty := range supervisor.Files() {
		defer func() { terminal.Rescue(int(tty.Fd()), *layout.Modes) }()
	}
	sockets, err := assemble(root, layout.Plan)
	if err != nil {
		return err
	}
	_, _ = signalAssembled.Write([]byte{1}) // if libcontainer has failed, started says why
	captured, err := capture(layout.Network)
	pid, startErr := started()
	if err = errors.Join(startErr, err); err != nil {
		return err
	}
	if layout.SharesPids {
		spareThreads()
	}
	sockets = append(sockets, captured.Sockets...)
	err = supervisor.Send(jail.Launched{EveryPort: captured.EveryPort, Init: pid}, sockets...)
	closeAll(sockets)
	if err != nil {
		return err
	}
	_ = os.WriteFile("/proc/self/comm", []byte(jail.LauncherName), 0)
	return serveOrders(supervisor, pid, captured)
}

// serveOrders applies plans inside the jail's mount namespace, and widens its network, until the
// supervisor has gone. The thread that it runs on stays in that namespace.
func serveOrders(supervisor *wire.Conn, pid int, network *captured) error {
	runtime.LockOSThread()
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid))
	if err != nil {
		return err
	}
	defer namespace.Close()
	if err := errors.Join(unix.Unshare(unix.CLONE_FS), unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNS)); err != nil {
		return fmt.Errorf("enter the jail: %w", err)
	}
	m, err := newMounter("/")
	if err == nil {
		err = m.apply(pseudoCovers)
	}
	if err != nil {
		return err
	}
	for {
		var order jail.Addition
		if supervisor.Receive(&order) != nil {
			return nil // the session is over
		}
		if err := m.apply(order.Steps); err != nil {
			return err
		}
		for _, socket := range supervisor.Files() {
			go endWith(socket, pid)
		}
		var answer jail.Launched
		var sockets []int
		if order.Network != nil {
			if sockets, err = network.widen(*order.Network); err != nil {
				answer.Error = err.Error()
			}
		}
		if kind := order.Socket; kind != nil {
			if socket, err := unix.Socket(kind.Domain, kind.Type|unix.SOCK_CLOEXEC, kind.Protocol); err != nil {
				answer.Error = err.Error()
			} else {
				sockets = append(sockets, socket)
			}
		}
		_ = supervisor.Send(answer, sockets...) // a failure ends the next Receive
		closeAll(sockets)
	}
}

// endWith reads nothing, since the supervisor shares the socket.
func endWith(socket *os.File, pid int) {
	raw, err := socket.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) {
			for err = unix.EINTR; errors.Is(err, unix.EINTR); {
				_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, -1)
			}
		})
	}
	_ = unix.Kill(pid, unix.SIGKILL)
}

func closeAll(fds []int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
