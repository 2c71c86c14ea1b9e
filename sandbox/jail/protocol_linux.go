package jail

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/kernel"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// What nemesis-jail is started with.
const (
	LauncherName = "nemesis-launcher"
	// InitVariable holds "UID GID", and marks PID 1. identity_linux.c reads it.
	InitVariable = "NEMESIS_INIT"
)

// Layout is the launcher's first order.
type Layout struct {
	Plan    rootfs.Plan
	Network Network
	// Modes are restored on the terminal sent along, if the supervisor is killed.
	Modes *unix.Termios
	// SharesPids says that the command can use up every process and thread that the cgroup allows.
	SharesPids bool
}

// Addition is a later order to the launcher: mounts, or more to capture. The jail ends with a socket that is sent along.
type Addition struct {
	Steps   rootfs.Plan
	Network *Network
	// Socket asks for a new one in the jail's network.
	Socket *SocketKind
}

// SocketKind has the arguments of socket(2).
type SocketKind struct{ Domain, Type, Protocol int }

// Launched answers each order to the launcher. With the first come the plan's
// sockets, then those of egress.
type Launched struct {
	Error     string
	EveryPort bool
	Init      int // PID 1, as the host numbers it
}

// Command is PID 1's first order. The standard streams that are no terminal are sent along.
type Command struct {
	Args, Env []string
	Dir       string
	Umask     int
	CPUs      unix.CPUSet
	Files     kernel.FileRules
	// Pids, unless it is 0, is how many processes and threads the command may have.
	Pids       int
	SharesPids bool
	// LimitsMemory says that the kernel may have to choose a process to kill.
	LimitsMemory bool
	// OnTerminal marks the standard streams that get the private terminal.
	OnTerminal [3]bool
	Modes      unix.Termios
	Size       unix.Winsize
}

// Order is a later order to PID 1.
type Order struct {
	// Prove may come before Start, with the canary file.
	Prove, Start bool
	Level        string
	// Foreground gives the command its terminal.
	Foreground bool
	Signal     syscall.Signal
	// ToJob sends Signal to the terminal's foreground job, not the command's own.
	ToJob bool
}

// Event is a report from PID 1. The first says that it is confined, and brings
// the jail's root and the private terminal.
type Event struct {
	Landlock int
	// These answer Prove.
	RefusedAddress, RefusedFile bool
	// Stopped is the signal that stopped the command.
	Stopped syscall.Signal
	// Ended comes when no other process is left. Error says why the command did not start.
	Ended  bool
	Status int
	Error  string
}

// Err returns the failure that an event reports.
func (e Event) Err() error {
	switch {
	case e.Error == "":
		return nil
	case e.Status != 0:
		return &CommandError{Status: e.Status, Text: e.Error}
	}
	return errors.New(e.Error)
}
