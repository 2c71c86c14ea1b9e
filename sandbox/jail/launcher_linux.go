package jail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
	"github.com/nemesis-sandbox/nemesis/sandbox/terminal"
	"github.com/nemesis-sandbox/nemesis/sandbox/wire"
)

// The descriptors that Spawn passes.
const (
	launcherFD = 3
	initEndFD  = 4
)

func runLauncher() (status int) {
	_ = os.WriteFile("/proc/self/comm", []byte(launcherName), 0)
	supervisor, err := wire.Open(os.NewFile(launcherFD, "supervisor"))
	if err != nil {
		return 1
	}
	var layout Layout
	if supervisor.Receive(&layout) != nil {
		return 1
	}
	for _, tty := range supervisor.Files() {
		defer func() { terminal.Rescue(int(tty.Fd()), *layout.Modes) }()
	}
	init, err := launch(supervisor, layout)
	if init != nil {
		defer init.end()
		if err == nil {
			err = serveMounts(supervisor, init.pid)
		}
	}
	if err != nil {
		_ = supervisor.Send(launched{Error: err.Error()})
		return 1
	}
	return 0
}

// launch builds the jail and starts PID 1, while the network is set up beside it.
func launch(supervisor *wire.Conn, layout Layout) (*initProcess, error) {
	// AppArmor lets a user namespace be made, and then withholds its capabilities.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, noNamespaces(err)
	}
	capture := sync.OnceValues(func() (egress.Captured, error) { return egress.Capture(layout.Allowed) })
	go capture() //nolint:errcheck // collected below

	sockets, err := assemble(layout.Stage, layout.Plan)
	if errors.Is(err, unix.ENOSYS) {
		err = fmt.Errorf("%w; the jail needs Linux 5.12 or later", err)
	}
	if err != nil {
		return nil, err
	}
	init, err := startInit(layout, filepath.Join(layout.Stage, stagedRoot), os.NewFile(initEndFD, "init"))
	if err != nil {
		return nil, err
	}
	captured, err := capture()
	if err != nil {
		return init, err
	}
	sockets = append(sockets, captured.Sockets...)
	defer closeAll(sockets)
	return init, supervisor.Send(launched{EveryPort: captured.EveryPort}, sockets...)
}

// serveMounts applies plans inside the jail's mount namespace until the
// supervisor has gone. The thread that it runs on stays in that namespace.
func serveMounts(supervisor *wire.Conn, pid int) error {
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
	if err != nil {
		return err
	}
	for {
		var steps rootfs.Plan
		if supervisor.Receive(&steps) != nil {
			return nil //nolint:nilerr // the session is over
		}
		if err := m.apply(steps); err != nil {
			return err
		}
		_ = supervisor.Send(launched{}) // a failure ends the next Receive
	}
}

func closeAll(fds []int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
