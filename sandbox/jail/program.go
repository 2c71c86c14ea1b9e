// Package jail makes the jail and runs a command in it. It has three sides, of
// which the last two are the program nemesis-jail:
//
//   - [Jail] is the supervisor's handle.
//   - The launcher runs in new user, mount, network and cgroup namespaces. It
//     assembles the root, has libcontainer start PID 1, and stays to mount what
//     the supervisor finds later. Nothing in the jail can see it.
//   - PID 1 confines itself, starts the command and reaps.
//
// Both children end when their connection to the supervisor does.
package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Exit statuses for a command that did not start, as shells use them.
const (
	StatusCannotRun = 126
	StatusNotFound  = 127
)

// CommandError is a command that could not be started.
type CommandError struct {
	Status int
	Text   string
}

func (e *CommandError) Error() string { return e.Text }

// FindProgram finds a command as a shell with the environment env would.
func FindProgram(name string, env []string) (string, error) {
	candidates, mend := []string{name}, "check the path, or grant its folder with --allow-read"
	if !strings.Contains(name, "/") {
		path := "/usr/local/bin:/usr/bin:/bin"
		if i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }); i >= 0 {
			path = strings.TrimPrefix(env[i], "PATH=")
		}
		candidates, mend = nil, "install it, or add its folder to PATH"
		for _, dir := range filepath.SplitList(path) {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	}
	failure := &CommandError{StatusNotFound, fmt.Sprintf("%q: command not found; %s", name, mend)}
	for _, path := range candidates {
		switch info, err := os.Stat(path); {
		case err != nil, info.IsDir() && path != name:
		case info.IsDir():
			failure = &CommandError{StatusCannotRun, fmt.Sprintf("%q is a folder; name a program", path)}
		case unix.Access(path, unix.X_OK) != nil:
			failure = &CommandError{StatusCannotRun, fmt.Sprintf("%q is not executable; run chmod +x on it", path)}
		default:
			return path, nil
		}
	}
	return "", failure
}

// ExecProgram replaces this process with a program, and returns only on failure.
func ExecProgram(path string, args, env []string) error {
	return StartProgram(path, args, func(path string, args []string) error { return syscall.Exec(path, args, env) })
}

// StartProgram gives a script with no "#!" line to sh, as shells do.
func StartProgram(path string, args []string, start func(path string, args []string) error) error {
	err := start(path, args)
	if errors.Is(err, unix.ENOEXEC) {
		err = start("/bin/sh", append([]string{"sh", path}, args[1:]...))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &CommandError{StatusCannotRun, fmt.Sprintf("cannot run %q: its interpreter is missing; check its first line, which must not end in CRLF", path)}
	case err != nil:
		return &CommandError{StatusCannotRun, fmt.Sprintf("cannot run %q: %v", path, err)}
	}
	return nil
}

// OwnProgram returns the real path of one of the programs that are installed together.
func OwnProgram(name string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path, err := filepath.EvalSymlinks(filepath.Join(filepath.Dir(self), name))
	if err != nil {
		return "", fmt.Errorf("%s is not beside %s; install all the programs with `make install`", name, self)
	}
	return path, nil
}
