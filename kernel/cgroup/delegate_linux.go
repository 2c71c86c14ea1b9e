package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Controllers are all that limits use.
var Controllers = []Controller{Memory, CPU, Pids}

// Delegate gives the group to a user, and moves this process into it. Once the
// process has become that user, [New] works there.
func (g *Group) Delegate(uid, gid int) (err error) {
	for hierarchy, dir := range g.dirs {
		path, owned := dir.Name(), []string{".", "cgroup.procs", "tasks"}
		if hierarchy == unified {
			owned = []string{".", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"}
			err = errors.Join(err, enterLeaf(path))
		} else {
			err = errors.Join(err, write(path, "cgroup.procs", "0"))
		}
		for _, name := range owned {
			err = errors.Join(err, os.Chown(filepath.Join(path, name), uid, gid))
		}
	}
	return err
}

// Claim is the root helper's hold on a session's cgroup.
type Claim struct {
	Dir *os.File
	// path names Dir itself, wherever it is mounted.
	path string
}

// Check accepts dir only if it is a group that the process pid, of the user
// uid, could have made with [New]: the user's, and beside or below the process's own cgroup.
func Check(dir *os.File, pid, uid int) (Claim, error) {
	claim := Claim{dir, fmt.Sprintf("/proc/self/fd/%d", dir.Fd())}
	// The name is read first, since asking any other filesystem could hang.
	name, err := os.Readlink(claim.path)
	var fs unix.Statfs_t
	if err != nil || !strings.HasPrefix(name, mountPoint+"/") || unix.Fstatfs(int(dir.Fd()), &fs) != nil || fs.Type != unix.CGROUP2_SUPER_MAGIC {
		return Claim{}, errors.New("that is no cgroup")
	}
	var self, parent, own, above unix.Stat_t
	peer, err := membership(strconv.Itoa(pid))
	if err = errors.Join(err, unix.Fstat(int(dir.Fd()), &self), unix.Fstatat(int(dir.Fd()), "..", &parent, 0)); err != nil {
		return Claim{}, err
	}
	if err := errors.Join(unix.Stat(peer[unified], &own), unix.Stat(peer[unified]+"/..", &above)); err != nil {
		return Claim{}, err
	}
	same := func(a, b unix.Stat_t) bool { return a.Dev == b.Dev && a.Ino == b.Ino }
	switch {
	case int(self.Uid) != uid || uid != 0 && int(parent.Uid) != uid:
		return Claim{}, errors.New("that cgroup is another user's")
	case !strings.HasPrefix(filepath.Base(name), prefix) || same(self, own) || !same(parent, own) && !same(parent, above):
		return Claim{}, errors.New("that cgroup is not of your own session")
	}
	return claim, nil
}

// Kill ends every process in the cgroup, and waits until they have gone or patience has.
func (c Claim) Kill(patience time.Duration) {
	_ = write(c.path, "cgroup.kill", "1") // it may be removed already
	for deadline := time.Now().Add(patience); populated(c.path) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
}

// Remove is for a session that was killed. It removes the cgroup only if that is empty, and has none below it.
func (c Claim) Remove() {
	if name, err := os.Readlink(c.path); err == nil && read(c.path, "cgroup.events") != "" {
		_ = unix.Rmdir(c.path + "/../" + filepath.Base(name))
	}
}
