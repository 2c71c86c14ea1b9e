package inside

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/kernel"
	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
	"github.com/nemesis-sandbox/nemesis/sandbox/wire"
)

// fatalToGo are the signals that would end the Go runtime, and with it the jail.
var fatalToGo = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGBUS,
	unix.SIGFPE, unix.SIGSEGV, unix.SIGTERM, unix.SIGSTKFLT, unix.SIGSYS,
}

type pid1 struct {
	jail.Command
	supervisor *wire.Conn
	streams    []*os.File
	terminal   *os.File // the private terminal's inner end, or nil
	program    string
	child      int
}

func runInit() (status int) {
	runtime.LockOSThread() // the command inherits this thread's affinity
	supervisor, err := wire.Open(os.NewFile(initFD, "supervisor"))
	if err != nil {
		return 1
	}
	p := &pid1{supervisor: supervisor}
	status, err = p.run()
	last := jail.Event{Ended: true, Status: status}
	if err != nil {
		last.Error = err.Error()
		if failure := new(jail.CommandError); errors.As(err, &failure) {
			last.Status = failure.Status
		}
	}
	_ = supervisor.Send(last) // if it has gone, nobody needs the status
	return 0
}

func (p *pid1) run() (status int, err error) {
	// Catching, unlike ignoring, is not inherited by the command.
	var catching sync.WaitGroup
	catching.Go(func() { signal.Notify(make(chan os.Signal, 1), fatalToGo...) })
	if err := errors.Join(identityError(), p.supervisor.Receive(&p.Command)); err != nil {
		return 0, err
	}
	if p.SharesPids {
		spareThreads()
	}
	if err := p.prepare(); err != nil {
		return 0, err
	}
	catching.Wait()
	start, err := p.awaitStart()
	if err != nil {
		return 0, err
	}
	p.Env = append(p.Env, "NEMESIS_LEVEL="+start.Level)
	if err := p.limited(func() error { return p.spawn(start.Foreground) }); err != nil {
		return 0, err
	}
	go p.obey()
	return p.reap(), nil
}

func (p *pid1) awaitStart() (jail.Order, error) {
	for {
		var o jail.Order
		if err := p.supervisor.Receive(&o); err != nil || o.Start {
			return o, err
		}
		proof := jail.Event{RefusedAddress: ruleset.RefusesAddress()}
		for _, canary := range p.supervisor.Files() {
			proof.RefusedFile = ruleset.RefusesFile(canary)
			_ = canary.Close()
		}
		if err := p.supervisor.Send(proof); err != nil {
			return o, err
		}
	}
}

// prepare confines this process, and reports that to the supervisor.
func (p *pid1) prepare() error {
	root, err := os.OpenFile("/", unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer root.Close()
	handOver := []int{int(root.Fd())}
	if slices.Contains(p.OnTerminal[:], true) {
		outer, err := p.openTerminal()
		if err != nil {
			return fmt.Errorf("open the jail's terminal: %w", err)
		}
		defer outer.Close()
		fd := int(outer.Fd())
		// So that the supervisor can interrupt a read by closing it.
		if err := unix.SetNonblock(fd, true); err != nil {
			return err
		}
		handOver = append(handOver, fd)
	}
	if err := p.takeStreams(); err != nil {
		return err
	}
	if err := os.Chdir(p.Dir); err != nil {
		return fmt.Errorf("%w; in the jail, even root can enter only what its uid may", err)
	}
	unix.Umask(p.Umask)
	_ = unix.SchedSetaffinity(0, &p.CPUs) // libcontainer widens it

	abi, err := kernel.RestrictFiles(p.Files)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if err := kernel.FilterSyscalls(); err != nil {
		return err
	}
	if err := unix.Access("/usr", unix.W_OK); err == nil {
		return errors.New("the system folders are writable in the jail")
	}
	if p.program, err = jail.FindProgram(p.Args[0], p.Env); err != nil {
		return err
	}
	return p.supervisor.Send(jail.Event{Landlock: abi}, handOver...)
}

// openTerminal makes PID 1 the leader of a terminal's session. The command's
// process group then has a parent that can continue it, without which the
// kernel would drop Ctrl-Z.
func (p *pid1) openTerminal() (outer *os.File, err error) {
	if outer, p.terminal, err = pty.Open(); err != nil {
		return nil, err
	}
	fd := int(p.terminal.Fd())
	return outer, errors.Join(
		unix.IoctlSetTermios(fd, unix.TCSETS, &p.Modes),
		unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &p.Size),
		unix.IoctlSetInt(fd, unix.TIOCSCTTY, 0),
	)
}

func (p *pid1) takeStreams() error {
	received := p.supervisor.Files()
	for _, onTerminal := range p.OnTerminal {
		if onTerminal {
			p.streams = append(p.streams, p.terminal)
			continue
		}
		stream := received[0]
		received = received[1:]
		var st unix.Stat_t
		if err := unix.Fstat(int(stream.Fd()), &st); err != nil || st.Mode&unix.S_IFMT == unix.S_IFDIR {
			return errors.New("a standard stream is a folder, which would lead out of the jail; redirect from a file")
		}
		// Root could chmod the host's /dev/null through its descriptor.
		if st.Mode&unix.S_IFMT == unix.S_IFCHR && st.Rdev == unix.Mkdev(1, 3) {
			null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
			if err = errors.Join(err, stream.Close()); err != nil {
				return err
			}
			stream = null
		}
		p.streams = append(p.streams, stream)
		p.Files.Streams = append(p.Files.Streams, int(stream.Fd()))
	}
	return nil
}

func (p *pid1) spawn(foreground bool) error {
	attr := &syscall.ProcAttr{Env: p.Env, Sys: &syscall.SysProcAttr{Setpgid: true}}
	for _, stream := range p.streams {
		attr.Files = append(attr.Files, stream.Fd())
	}
	if p.terminal != nil && foreground {
		attr.Sys.Foreground, attr.Sys.Ctty = true, int(p.terminal.Fd())
	}
	err := jail.StartProgram(p.program, p.Args, func(path string, args []string) (err error) {
		p.child, err = syscall.ForkExec(path, args, attr)
		return err
	})
	// A reader of a pipe must see its end when the command closes it.
	for _, stream := range p.streams {
		if stream != p.terminal {
			_ = stream.Close()
		}
	}
	return err
}

// obey carries out the supervisor's orders, and ends the jail when it has gone.
func (p *pid1) obey() {
	signal.Ignore(unix.SIGTTOU) // or it could not move the terminal from the background
	for {
		var o jail.Order
		if p.supervisor.Receive(&o) != nil {
			os.Exit(1)
		}
		group := p.target(o)
		if unix.Kill(-group, o.Signal) != nil { // it has left its group
			_ = unix.Kill(p.child, o.Signal)
		}
	}
}

// target returns the process group that an order is for. Before the command
// continues, it moves the terminal to or from it: in the background, its next
// read stops it again, which tells the supervisor that it wants the keyboard.
func (p *pid1) target(o jail.Order) int {
	if p.terminal == nil {
		return p.child
	}
	fd := int(p.terminal.Fd())
	job, err := unix.IoctlGetUint32(fd, unix.TIOCGPGRP)
	switch {
	case err != nil:
	case o.ToJob && job > 1:
		return int(job)
	case o.Signal == unix.SIGCONT && !o.Foreground:
		_ = unix.IoctlSetPointerInt(fd, unix.TIOCSPGRP, 1)
	case o.Signal == unix.SIGCONT && job == 1:
		_ = unix.IoctlSetPointerInt(fd, unix.TIOCSPGRP, p.child)
	}
	return p.child
}

// reap collects orphans until the command ends, then ends every other process.
func (p *pid1) reap() (status int) {
	ended := false
	for {
		var state unix.WaitStatus
		pid, err := unix.Wait4(-1, &state, unix.WUNTRACED|unix.WALL, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return status
		case pid != p.child || ended:
		case state.Stopped():
			_ = p.supervisor.Send(jail.Event{Stopped: state.StopSignal()}) // obey sees a failure
		default:
			ended, status = true, exitStatus(syscall.WaitStatus(state))
			_ = unix.Kill(-1, unix.SIGKILL)
		}
	}
}

// exitStatus is what a shell would report for a process that has ended.
func exitStatus(state syscall.WaitStatus) int {
	if state.Signaled() {
		return 128 + int(state.Signal())
	}
	return state.ExitStatus()
}
