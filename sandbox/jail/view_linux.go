package jail

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// View lets the supervisor see files as the jail does. No link and no ".."
// leads out of it.
type View struct{ Root *os.File }

// open opens an absolute path in the jail.
func (v View) open(path string, flag int) (*os.File, error) {
	how := unix.OpenHow{Flags: uint64(flag | unix.O_CLOEXEC), Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	for tries := 0; ; tries++ {
		fd, err := unix.Openat2(int(v.Root.Fd()), path, &how)
		// A rename anywhere on the machine during the lookup gives EAGAIN.
		if err == unix.EAGAIN && tries < 100 {
			continue
		}
		if err != nil {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
		return os.NewFile(uintptr(fd), path), nil
	}
}

// Lstat is [os.Lstat] in the jail.
func (v View) Lstat(path string) (fs.FileInfo, error) {
	file, err := v.open(path, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

// Readlink is [os.Readlink] in the jail.
func (v View) Readlink(path string) (string, error) {
	file, err := v.open(path, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return "", err
	}
	defer file.Close()
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(int(file.Fd()), "", target)
	if err != nil {
		return "", &fs.PathError{Op: "readlink", Path: path, Err: err}
	}
	return string(target[:n]), nil
}

// ReadDir is [os.ReadDir] in the jail, unsorted.
func (v View) ReadDir(path string) ([]fs.DirEntry, error) {
	dir, err := v.open(path, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.ReadDir(-1)
}

// Head returns the first n bytes of a regular file in the jail.
func (v View) Head(path string, n int64) ([]byte, error) {
	return rootfs.ReadHead(func(flag int) (*os.File, error) { return v.open(path, flag) }, n)
}

// Open opens a regular file in the jail for reading.
func (v View) Open(path string) (*os.File, error) {
	return rootfs.OpenRegular(func(flag int) (*os.File, error) { return v.open(path, flag) })
}

// OpenRoot opens a folder of the jail. It stays usable when the jail has ended.
func (v View) OpenRoot(path string) (*os.Root, error) {
	dir, err := v.open(path, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return os.OpenRoot(fmt.Sprintf("/proc/self/fd/%d", dir.Fd()))
}
