package sandbox

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
	"github.com/nemesis-sandbox/nemesis/sandbox/terminal"
)

// timeoutGrace is how long a command has between SIGTERM and its end.
const timeoutGrace = 2 * time.Second

// controller makes the jailed command behave like a direct child of the user's
// shell: in signals, in job control and in its use of the terminal.
type controller struct {
	jail     *jail.Jail
	terminal *terminal.Terminal // nil without one
	signals  chan os.Signal
	// broken reports that a protection could not be applied.
	broken chan error

	// suspending is set when Ctrl-Z reached the supervisor rather than the private terminal.
	suspending bool
	timedOut   bool
}

// catchSignals leaves alone those that the caller ignores, as nohup does.
func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, slices.DeleteFunc([]os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGTSTP, unix.SIGWINCH,
	}, signal.Ignored)...)
	return signals
}

func (c *controller) start(private *os.File, level Level) error {
	exclusive := c.terminal != nil && c.terminal.Exclusive()
	if c.terminal != nil {
		c.terminal.Relay(private, func() { c.signals <- unix.SIGHUP })
	}
	if exclusive {
		if err := c.claim(); err != nil {
			return err
		}
	}
	c.jail.Start(exclusive, level.String())
	return nil
}

func (c *controller) claim() error {
	if err := c.terminal.Claim(); err != nil {
		return fmt.Errorf("take over the terminal: %w", err)
	}
	c.terminal.Resize()
	return nil
}

// wait returns the command's status.
func (c *controller) wait(timeout time.Duration) (status int, err error) {
	events, failed := make(chan jail.Event, 1), make(chan error, 1)
	go func() {
		for {
			event, err := c.jail.Next()
			if err != nil {
				failed <- err
				return
			}
			if events <- event; event.Ended {
				return
			}
		}
	}()
	var deadline <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	for {
		select {
		case event := <-events:
			switch {
			case !event.Ended:
				c.stopped(event.Stopped)
			case c.timedOut:
				return StatusTimeout, nil
			default:
				return event.Status, event.Err()
			}
		case received := <-c.signals:
			if number, ok := received.(syscall.Signal); ok {
				c.forward(number)
			}
		case <-deadline:
			if c.timedOut {
				return StatusTimeout, nil
			}
			c.timedOut, deadline = true, time.After(timeoutGrace)
			c.jail.Signal(unix.SIGTERM, false)
		case err := <-failed:
			return 0, err
		case err := <-c.broken:
			return 0, err
		}
	}
}

func (c *controller) forward(number syscall.Signal) {
	switch number {
	case unix.SIGWINCH:
		if c.terminal != nil {
			c.terminal.Resize()
		}
	case unix.SIGINT, unix.SIGQUIT:
		c.jail.Signal(number, true)
	case unix.SIGHUP:
		c.jail.Signal(number, false)
		if c.terminal != nil {
			c.terminal.HangUp()
		}
	default:
		c.suspending = c.suspending || number == unix.SIGTSTP
		c.jail.Signal(number, false)
	}
}

// stopped mirrors a stop of the command, and continues it when the user does.
func (c *controller) stopped(by syscall.Signal) {
	claimed := c.terminal != nil && c.terminal.Claimed()
	wantsKeyboard := by == unix.SIGTTIN || by == unix.SIGTTOU
	switch {
	case c.terminal != nil && wantsKeyboard:
		if c.claim() != nil {
			// In the background for good: no shell is left to bring it forward.
			c.forward(unix.SIGHUP)
		}
		c.jail.Continue(true)
	case claimed:
		c.terminal.Release()
		terminal.Suspend(!c.suspending)
		c.jail.Continue(c.terminal.Exclusive() && c.claim() == nil)
	case c.suspending:
		terminal.Suspend(false)
		c.jail.Continue(false)
	}
	c.suspending = false
}
