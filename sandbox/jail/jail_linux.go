package jail

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/kernel"
	"github.com/nemesis-sandbox/nemesis/kernel/cgroup"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/wire"
)

// Jail is the supervisor's handle on a jail. Its methods are called in the
// order in which they stand here.
type Jail struct {
	launcher, init *wire.Conn
	pid, initPID   int
	planSockets    int
	// ordering pairs each later order with its answer.
	ordering sync.Mutex
}

// Spawn starts program as the launcher. stage is an empty host folder, on which the root is
// assembled in the launcher's mount namespace alone.
//
// The launcher is root in its own user namespace. That lets libcontainer seal
// the program with overlayfs instead of copying it, and the supervisor stays an ordinary process of the user's.
func Spawn(program, stage string, group *cgroup.Group) (*Jail, error) {
	launcher, launcherEnd, err := wire.Pair()
	if err != nil {
		return nil, err
	}
	defer launcherEnd.Close()
	init, initEnd, err := wire.Pair()
	if err != nil {
		return nil, errors.Join(err, launcher.Close())
	}
	defer initEnd.Close()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, errors.Join(err, launcher.Close(), init.Close())
	}
	defer null.Close()

	// PID 1 is the launcher's child. It becomes ours when the launcher ends, so
	// that the two can be torn down side by side.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, errors.Join(err, launcher.Close(), init.Close())
	}
	j := &Jail{launcher: launcher, init: init}
	attr := &syscall.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=2", fmt.Sprintf("%s=%d %d", InitVariable, os.Geteuid(), os.Getegid())},
		Files: []uintptr{null.Fd(), null.Fd(), null.Fd(), launcherEnd.Fd(), initEnd.Fd()},
		Sys: &syscall.SysProcAttr{
			Setsid:      true,
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWCGROUP,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		},
	}
	start := func() (err error) {
		j.pid, err = syscall.ForkExec(program, []string{LauncherName, stage}, attr)
		return err
	}
	if err = group.Start(attr.Sys, start); err != nil && j.pid == 0 && len(group.Dirs()) > 0 {
		// A container may refuse clone3. What needs the group then says that there is none.
		group.Remove()
		attr.Sys.UseCgroupFD = false
		err = start()
	}
	if err != nil {
		j.Close()
		return nil, NoNamespaces(err)
	}
	return j, nil
}

// NoNamespaces explains a refusal of user namespaces.
func NoNamespaces(cause error) error {
	return fmt.Errorf("the jail needs user namespaces, which this machine refuses (%w); %s, or accept no containment with --level hooks",
		cause, kernel.UserNamespaceMend())
}

// Assemble sends the first orders without waiting for their outcome. terminal
// is the descriptor that layout.Modes belongs to.
func (j *Jail) Assemble(layout Layout, terminal int, command Command) {
	j.planSockets = len(layout.Plan.Paths(rootfs.Socket))
	var rescue, streams []int
	if layout.Modes != nil {
		rescue = []int{terminal}
	}
	for fd, onTerminal := range command.OnTerminal {
		if !onTerminal {
			streams = append(streams, fd)
		}
	}
	// A child that has failed says why in its answer. Long arguments fill the
	// socket until PID 1 reads it, so that one is sent in the background.
	_ = j.launcher.Send(layout, rescue...)
	go func() { _ = j.init.Send(command, streams...) }()
}

// Ready is a jail whose command has not started yet.
type Ready struct {
	Sockets   []*os.File // of the plan
	Egress    []*os.File
	EveryPort bool
	Landlock  int // the ABI, or 0
	Root      *os.File
	Terminal  *os.File // nil if no stream is on it
}

// Await applies further steps as soon as the jail is assembled, and waits until
// PID 1 has proved its confinement.
func (j *Jail) Await(steps rootfs.Plan) (Ready, error) {
	_ = j.launcher.Send(Addition{Steps: steps}) // a failure shows below
	first, err := j.answer()
	if err != nil {
		return Ready{}, err
	}
	sockets := j.launcher.Files()
	j.initPID = first.Init
	if _, err := j.answer(); err != nil {
		return Ready{}, err
	}
	confined, err := j.Next()
	if err = errors.Join(err, confined.Err()); err != nil {
		return Ready{}, err
	}
	files := append(j.init.Files(), nil)
	return Ready{
		Sockets: sockets[:j.planSockets], Egress: sockets[j.planSockets:], EveryPort: first.EveryPort,
		Landlock: confined.Landlock, Root: files[0], Terminal: files[1],
	}, nil
}

func (j *Jail) answer() (Launched, error) {
	var answer Launched
	if err := j.launcher.Receive(&answer); err != nil {
		return answer, fmt.Errorf("the jail's launcher ended early: %w", err)
	}
	if answer.Error != "" {
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

// Prove has PID 1 try the canaries of the BPF programs. file may be nil.
func (j *Jail) Prove(file *os.File) (egress, lsm bool, err error) {
	var fds []int
	if file != nil {
		fds = []int{int(file.Fd())}
	}
	_ = j.init.Send(Order{Prove: true}, fds...) // Next says if it has gone
	event, err := j.Next()
	return event.RefusedAddress, event.RefusedFile, err
}

// EndWith makes the jail end when the other side of a socket does, even while the supervisor is suspended.
func (j *Jail) EndWith(socket int) error {
	_, err := j.order(Addition{}, socket)
	return err
}

// Start starts the command, in the foreground of its terminal or not.
func (j *Jail) Start(foreground bool, level string) {
	j.send(Order{Start: true, Foreground: foreground, Level: level})
}

// Apply mounts steps in the running jail.
func (j *Jail) Apply(steps rootfs.Plan) error {
	_, err := j.order(Addition{Steps: steps})
	return err
}

// Capture widens what the running jail can reach. It returns the new sockets, even with an error.
func (j *Jail) Capture(network Network) ([]*os.File, error) {
	return j.order(Addition{Network: &network})
}

// Socket returns a new one that belongs to the jail's network.
func (j *Jail) Socket(kind SocketKind) (*os.File, error) {
	sockets, err := j.order(Addition{Socket: &kind})
	if err != nil {
		return nil, err
	}
	return sockets[0], nil
}

func (j *Jail) order(addition Addition, fds ...int) ([]*os.File, error) {
	j.ordering.Lock()
	defer j.ordering.Unlock()
	if err := j.launcher.Send(addition, fds...); err != nil {
		return nil, fmt.Errorf("the jail's launcher ended early: %w", err)
	}
	_, err := j.answer()
	return j.launcher.Files(), err
}

// Signal signals the command's process group, or with toJob the one that has
// the terminal.
func (j *Jail) Signal(signal syscall.Signal, toJob bool) { j.send(Order{Signal: signal, ToJob: toJob}) }

// Continue resumes a stopped command.
func (j *Jail) Continue(foreground bool) { j.send(Order{Signal: unix.SIGCONT, Foreground: foreground}) }

// send needs no error: if PID 1 is gone, Next says so.
func (j *Jail) send(o Order) { _ = j.init.Send(o) }

// Next waits for PID 1's next report.
func (j *Jail) Next() (Event, error) {
	var event Event
	if err := j.init.Receive(&event); err != nil {
		return event, fmt.Errorf("the jail's first process ended early: %w", err)
	}
	return event, nil
}

// Close ends every process in the jail, and waits until they have gone.
func (j *Jail) Close() {
	_ = j.init.Close()
	_ = j.launcher.Close()
	Reap(j.pid)
	Reap(j.initPID)
}

// Reap waits for a child to end.
func Reap(pid int) {
	for pid > 0 {
		if _, err := unix.Wait4(pid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
