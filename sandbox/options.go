// Package sandbox supervises one session of `nemesis shell`.
package sandbox

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
)

// Exit statuses of nemesis's own.
const (
	StatusTimeout     = 124
	StatusCannotStart = 125
)

// Level is how much protection a session has. Later ones hold more.
type Level int

// The levels. Zero is "not chosen".
const (
	Hooks Level = iota + 1
	Confined
	Jail
	Kernel
)

var levelNames = []string{"hooks", "confined", "jail", "kernel"}

func (l Level) String() string { return levelNames[l-1] }

// ParseLevel reads a level's name.
func ParseLevel(name string) (Level, error) {
	if i := slices.Index(levelNames, name); i >= 0 {
		return Level(i + 1), nil
	}
	return 0, fmt.Errorf("use one of: %s", strings.Join(levelNames, ", "))
}

// Options describe a session.
type Options struct {
	Command []string
	// Agent is the profile to use. If nil, it follows from Command.
	Agent *agents.Agent

	Allow          egress.Allowlist
	NoDefaultHosts bool
	// Learn lets every public host through, and NoPublish keeps the jail's ports off the host.
	Learn, NoPublish bool
	Read, Write      []string
	Tokens           []Token
	// Access has names of [Accesses].
	Access []string
	// Env holds NAME, to pass a variable in, and NAME=VALUE.
	Env []string

	Level, Require Level
	Timeout        time.Duration
	Limits         Limits
	// Notices receives the level line and the closing summary, and Warnings what the user must not miss.
	Notices, Warnings io.Writer
}

// Limits bound the whole jail. What is 0 was not asked for.
type Limits struct {
	Memory int64
	CPUs   float64
	// Pids counts threads too. [NoPidsLimit] lifts the default.
	Pids int
}

// NoPidsLimit is a value of [Limits].Pids.
const NoPidsLimit = -1

// onSystem returns the options with the level that an operating system leaves, or refuses those that it cannot meet.
func (o Options) onSystem(goos string) (Options, error) {
	switch {
	case goos != "linux" && max(o.Level, o.Require) > Hooks:
		return o, fmt.Errorf("level %s needs Linux, and this machine has only level hooks; use a dev container, or drop --level and --require", max(o.Level, o.Require))
	case goos != "linux":
		o.Level = Hooks
	case o.Level == Confined:
		return o, fmt.Errorf("level %s is not available in this version; use --level jail", o.Level)
	case o.Level != 0 && o.Level < o.Require:
		return o, fmt.Errorf("--level %s is less than --require %s; drop one of them", o.Level, o.Require)
	}
	return o, nil
}

// Run runs the command, and returns the status that nemesis should exit with.
// An error means that the command did not run, or that its jail broke.
func Run(options Options) (status int, err error) {
	if options, err = options.onSystem(runtime.GOOS); err != nil {
		return 0, err
	}
	if options.Agent == nil {
		options.Agent = agents.Launched(options.Command)
	}
	if options.Level == Hooks {
		return runUncontained(options)
	}
	return runJailed(options)
}

func (o Options) notice(format string, args ...any) {
	fmt.Fprintf(o.Notices, "nemesis: "+format+"\n", args...)
}

func (o Options) warn(format string, args ...any) {
	fmt.Fprintf(o.Warnings, "nemesis: "+format+"\n", args...)
}
