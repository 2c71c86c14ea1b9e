// Package terminal joins the user's terminal to the jail's private one. The jail
// never holds the user's, so it can neither type into the user's shell nor keep
// reading after it ends.
package terminal

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Terminal is the user's terminal.
type Terminal struct {
	// Streams says which of stdin, stdout and stderr are the terminal.
	Streams [3]bool
	// Modes and Size are what the private terminal starts with.
	Modes unix.Termios
	Size  unix.Winsize

	in, out int
	private *os.File
	drained chan struct{}

	mu      sync.Mutex
	changed *sync.Cond
	claimed bool
	saved   unix.Termios
}

// Find returns the terminal on the standard streams, or nil if none is one.
func Find() (*Terminal, error) {
	t := &Terminal{in: -1, drained: make(chan struct{})}
	t.changed = sync.NewCond(&t.mu)
	for _, fd := range []int{0, 2, 1} {
		if t.Streams[fd] = term.IsTerminal(fd); t.Streams[fd] {
			t.out = fd
			if t.in < 0 {
				t.in = fd
			}
		}
	}
	if t.in < 0 {
		return nil, nil //nolint:nilnil // having no terminal is no failure
	}
	modes, err := unix.IoctlGetTermios(t.in, getModes)
	if err != nil {
		return nil, err
	}
	size, err := unix.IoctlGetWinsize(t.in, unix.TIOCGWINSZ)
	if err != nil {
		return nil, err
	}
	t.Modes, t.Size = *modes, *size
	return t, nil
}

// FD is a descriptor of the terminal.
func (t *Terminal) FD() int { return t.in }

// Exclusive reports whether the command can be given the keyboard before it
// asks. In a pipeline or in the background, someone else may be reading it.
func (t *Terminal) Exclusive() bool {
	return t.Streams[0] && t.Streams[1] && t.foreground()
}

// foreground is also true of a terminal that is not the controlling one, since
// job control does not apply to it.
func (t *Terminal) foreground() bool {
	group, err := unix.IoctlGetUint32(t.in, unix.TIOCGPGRP)
	return err != nil || int(group) == unix.Getpgrp()
}

// Relay starts copying between the two terminals; input flows only while
// claimed. It calls hangUp if the user's terminal goes away.
func (t *Terminal) Relay(private *os.File, hangUp func()) {
	t.private = private
	go func() {
		defer close(t.drained)
		// Reading ends with EIO when the last process inside has gone.
		_, _ = io.Copy(descriptor(t.out), struct{ io.Reader }{private})
		_, _ = io.Copy(io.Discard, private)
	}()
	go func() {
		if t.relayInput() {
			hangUp()
		}
	}()
}

func (t *Terminal) relayInput() (hungUp bool) {
	keys := make([]byte, 4096)
	for {
		t.awaitClaim()
		// Reading only what is there leaves the keys to the shell once the claim is released.
		if err := wait(t.in, unix.POLLIN); err != nil || !t.Claimed() {
			continue
		}
		n, err := unix.Read(t.in, keys)
		switch {
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.EAGAIN):
			continue
		case errors.Is(err, unix.EBADF): // opened for writing only
			return false
		case err != nil, n == 0 && !term.IsTerminal(t.in):
			return true
		case n == 0: // Ctrl-D, typed before the claim
			keys[0], n = t.Modes.Cc[unix.VEOF], 1
		}
		if _, err := t.private.Write(keys[:n]); err != nil {
			return false
		}
	}
}

func (t *Terminal) awaitClaim() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for !t.claimed {
		t.changed.Wait()
	}
}

// Claimed reports whether the keyboard belongs to the jail.
func (t *Terminal) Claimed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.claimed
}

// Claim gives the keyboard to the jail, by making the user's terminal raw. In
// the background, the kernel stops the process here until it is brought forward.
func (t *Terminal) Claim() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.claimed {
		return nil
	}
	// This waits for the foreground too, so that the modes saved are not those of the shell's line editor.
	if err := drain(t.in); err != nil {
		return err
	}
	modes, err := unix.IoctlGetTermios(t.in, getModes)
	if err != nil {
		return err
	}
	raw := Raw(*modes)
	if !t.Streams[1] {
		raw.Oflag = modes.Oflag // the rest of the pipeline writes here too
	}
	if err := unix.IoctlSetTermios(t.in, setModes, &raw); err != nil {
		return err
	}
	t.saved, t.claimed = *modes, true
	t.changed.Broadcast()
	return nil
}

// Release puts the terminal back as Claim found it.
func (t *Terminal) Release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.claimed {
		t.claimed = false
		_ = unix.IoctlSetTermios(t.in, setModes, &t.saved) // fails only if it has hung up
	}
}

// Resize copies the user's window size to the private terminal.
func (t *Terminal) Resize() {
	size, err := unix.IoctlGetWinsize(t.in, unix.TIOCGWINSZ)
	if conn, connErr := t.private.SyscallConn(); err == nil && connErr == nil {
		_ = conn.Control(func(fd uintptr) { _ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, size) })
	}
}

// HangUp hangs the private terminal up.
func (t *Terminal) HangUp() { _ = t.private.Close() }

// Close shows the last output of a jail that has ended, and releases the terminal.
func (t *Terminal) Close() {
	if t.private != nil {
		<-t.drained
	}
	t.Release()
}

// descriptor writes whole buffers, even if another program has made the
// terminal non-blocking.
type descriptor int

func (d descriptor) Write(p []byte) (int, error) {
	for done := 0; done < len(p); {
		n, err := unix.Write(int(d), p[done:])
		switch {
		case errors.Is(err, unix.EAGAIN):
			_ = wait(int(d), unix.POLLOUT)
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return done, err
		default:
			done += n
		}
	}
	return len(p), nil
}

func wait(fd int, event int16) error {
	_, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: event}}, -1)
	return err
}
