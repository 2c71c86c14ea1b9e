package grant

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Each running jail has a socket in its project's state folder, which the jail
// cannot see. Connecting to it makes the supervisor read the grants again. It
// answers with what went wrong, or with doorbellDone.
const doorbellDone = "done"

// doorbells opens their folder. A socket's path is short, so they are named through its descriptor.
func (b Book) doorbells() (dir *os.File, prefix string, err error) {
	path := filepath.Join(b.dir, "running")
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, "", err
	}
	if dir, err = os.Open(path); err != nil {
		return nil, "", err
	}
	return dir, fmt.Sprintf("/proc/self/fd/%d/", dir.Fd()), nil
}

// ServeDoorbell calls rung for each ring, and once at the start, for a change made since the grants were read.
func (b Book) ServeDoorbell(ctx context.Context, name string, rung func() error) error {
	dir, prefix, err := b.doorbells()
	if err != nil {
		return err
	}
	defer dir.Close()
	listener, err := net.Listen("unix", prefix+name)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = listener.Close() })
	defer stop()
	defer listener.Close()
	_ = rung() // nobody waits for it
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			if ctx.Err() == nil {
				time.Sleep(100 * time.Millisecond) // out of descriptors, for now
			}
			continue
		}
		answer := doorbellDone
		if err := rung(); err != nil {
			answer = err.Error()
		}
		_, _ = io.WriteString(conn, answer) // the caller says that none came
		_ = conn.Close()
	}
	return nil
}

// Ring has each running jail read the grants again. It also clears the sockets of jails that were killed.
func (b Book) Ring() (running int, problems []error) {
	dir, prefix, err := b.doorbells()
	if err != nil {
		return 0, []error{err}
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		conn, err := net.Dial("unix", prefix+name)
		if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOENT) {
			_ = os.Remove(prefix + name)
			continue
		}
		var answer []byte
		if err == nil {
			_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
			answer, err = io.ReadAll(conn)
			_ = conn.Close()
		}
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			problems = append(problems, fmt.Errorf("session %s does not answer; if it is suspended, it takes the change when it continues", name))
		case string(answer) == doorbellDone:
			running++
		case len(answer) > 0:
			problems = append(problems, fmt.Errorf("session %s: %s", name, answer))
		}
	}
	return running, problems
}

// Runs reports whether a jail's session is running, or was killed and has not been rung since.
func (b Book) Runs(session string) bool {
	_, err := os.Lstat(filepath.Join(b.dir, "running", session))
	return err == nil
}
