package world

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// The uids that root runs things as. The first has no account, and the second has one in the world's /etc.
const unprivileged, withAccount = 4242, 4243

// User has a throwaway home with an empty project in it, and a cleared environment.
type User struct {
	UID           int
	Home, Project string
	Env           []string
}

// NewUser makes a user, who is root only if asRoot is set and this process is.
func NewUser(asRoot bool) (*User, error) {
	dir, err := os.MkdirTemp(Dir(), "user-")
	if err != nil {
		return nil, err
	}
	u := &User{UID: os.Getuid(), Home: filepath.Join(dir, "home"), Project: filepath.Join(dir, "home/code/project")}
	if u.UID == 0 && !asRoot {
		u.UID = unprivileged
	}
	u.Env = []string{
		"HOME=" + u.Home, "USER=dev", "SHELL=/bin/sh", "TERM=xterm", "LANG=C.UTF-8",
		"PATH=" + filepath.Join(Dir(), "bin") + ":/usr/local/bin:/usr/bin:/bin",
	}
	if err := os.MkdirAll(u.Project, 0o755); err != nil {
		return nil, err
	}
	return u, u.Own(dir)
}

// OpenAccount gives a new user an entry in /etc/passwd, which ssh and PostgreSQL insist on.
func (u *User) OpenAccount() error {
	if u.UID == unprivileged {
		u.UID = withAccount
	}
	return u.Own(filepath.Dir(u.Home))
}

// Own gives the user a tree.
func (u *User) Own(dir string) error {
	if u.UID == os.Getuid() {
		return nil
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, u.UID, u.UID)
	})
}

// Command prepares a command of the user's, in the project. "nemesis" and the
// world's other programs are found without PATH.
func (u *User) Command(ctx context.Context, args ...string) *exec.Cmd {
	program := filepath.Join(Dir(), "bin", args[0])
	if _, err := os.Stat(program); err != nil {
		program = args[0]
	}
	cmd := exec.CommandContext(ctx, program, args[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = u.Project, u.Env, &syscall.SysProcAttr{Setsid: true}
	if u.UID != os.Getuid() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.UID)}
	}
	return cmd
}
