package kernel

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const cgroupPrefix = "nemesis-"

// Cgroup is a cgroup v2 folder below the caller's own, so the caller's limits
// keep applying. Its owner holds a lock on it; one without a lock is a leftover.
type Cgroup struct{ dir *os.File }

// NewCgroup makes a cgroup on the unified hierarchy of a v2 or hybrid host,
// after removing those that killed sessions left.
func NewCgroup() (*Cgroup, error) {
	parent, err := ownCgroup()
	if err != nil {
		return nil, err
	}
	if err := unix.Access(parent, unix.W_OK); err != nil {
		return nil, fmt.Errorf("cgroup %s: %w", parent, err)
	}
	removeLeftovers(parent)
	for {
		path := filepath.Join(parent, cgroupPrefix+strings.ToLower(rand.Text()[:12]))
		if err := os.Mkdir(path, 0o755); err != nil {
			return nil, err
		}
		dir, err := lockDir(path)
		// Another session may take it for a leftover until it is locked.
		if errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.EWOULDBLOCK) {
			continue
		}
		if err != nil {
			return nil, errors.Join(err, os.Remove(path))
		}
		return &Cgroup{dir}, nil
	}
}

// FD is for CLONE_INTO_CGROUP, which avoids the 5 to 20 ms that moving a
// running process can take.
func (c *Cgroup) FD() int { return int(c.dir.Fd()) }

// Remove deletes the cgroup, whose processes must have ended.
func (c *Cgroup) Remove() error {
	return errors.Join(os.Remove(c.dir.Name()), c.dir.Close())
}

func ownCgroup() (string, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(membership)) {
		path, unified := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "0::")
		if !unified {
			continue
		}
		for _, mount := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
			var fs unix.Statfs_t
			if unix.Statfs(mount, &fs) == nil && fs.Type == unix.CGROUP2_SUPER_MAGIC {
				return filepath.Join(mount, path), nil
			}
		}
	}
	return "", fmt.Errorf("cgroup v2 is not mounted: %w", errors.ErrUnsupported)
}

func removeLeftovers(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), cgroupPrefix) {
			continue
		}
		if dir, err := lockDir(filepath.Join(parent, entry.Name())); err == nil {
			_ = (&Cgroup{dir}).Remove() // if it is still emptying, the next run gets it
		}
	}
}

func lockDir(path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}
