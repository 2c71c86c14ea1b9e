package inside

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// inParent runs create in the folder that holds path, making that as needed.
func (m *mounter) inParent(path string, create func(dir int, name string) error) error {
	parent, name := path[:strings.LastIndexByte(path, '/')], filepath.Base(path)
	dir, err := m.open(parent + "/.")
	if err != nil && parent != "" {
		if err = m.inParent(parent, func(dir int, name string) error { return ensure(dir, name, true) }); err == nil {
			dir, err = m.open(parent + "/.")
		}
	}
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return create(dir, name)
}

// ensure makes name a folder or a regular file.
func ensure(dir int, name string, isDir bool) error {
	want, create := uint32(unix.S_IFREG), func() error { return unix.Mknodat(dir, name, unix.S_IFREG|0o644, 0) }
	if isDir {
		want, create = unix.S_IFDIR, func() error { return unix.Mkdirat(dir, name, 0o755) }
	}
	return replace(dir, name, create, func() bool {
		var st unix.Stat_t
		return unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil && st.Mode&unix.S_IFMT == want
	})
}

func link(dir int, name, target string) error {
	return replace(dir, name, func() error { return unix.Symlinkat(target, dir, name) }, func() bool {
		buffer := make([]byte, len(target)+1)
		n, err := unix.Readlinkat(dir, name, buffer)
		return err == nil && string(buffer[:n]) == target
	})
}

// replace runs create unless what is there already fits. The private home
// persists, so an earlier session may have left anything in the way. That is
// moved aside, and only a link is thrown away.
func replace(dir int, name string, create func() error, fits func() bool) error {
	if err := create(); !errors.Is(err, unix.EEXIST) {
		return err
	}
	if fits() {
		return nil
	}
	if _, err := unix.Readlinkat(dir, name, make([]byte, 1)); err == nil {
		_ = unix.Unlinkat(dir, name, 0)
	} else {
		_ = unix.Renameat(dir, name, dir, name+".moved-"+uniqueSuffix())
	}
	// Another session may be doing the same.
	if err := create(); err != nil && !fits() {
		return err
	}
	return nil
}

func uniqueSuffix() string { return strconv.FormatInt(time.Now().UnixNano(), 36) }

func writeNew(dir int, name, content string) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o444)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

func fileType(fd int) uint32 {
	var st unix.Stat_t
	_ = unix.Fstat(fd, &st) // cannot fail on an open descriptor
	return st.Mode & unix.S_IFMT
}
