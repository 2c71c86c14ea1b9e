package rootfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// Host is a read-only view of a filesystem. Paths are absolute.
type Host interface {
	Lstat(path string) (fs.FileInfo, error)
	Readlink(path string) (string, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	// Head returns the first n bytes of a regular file.
	Head(path string, n int64) ([]byte, error)
	// Open opens a regular file for reading.
	Open(path string) (*os.File, error)
}

// OS is the real filesystem.
type OS struct{}

// Lstat is [os.Lstat].
func (OS) Lstat(path string) (fs.FileInfo, error) { return os.Lstat(path) }

// Readlink is [os.Readlink].
func (OS) Readlink(path string) (string, error) { return os.Readlink(path) }

// ReadDir is [os.ReadDir].
func (OS) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

// Head returns the first n bytes of a regular file.
func (OS) Head(path string, n int64) ([]byte, error) {
	return ReadHead(func(flag int) (*os.File, error) { return os.OpenFile(path, flag, 0) }, n)
}

// Open opens a regular file for reading.
func (OS) Open(path string) (*os.File, error) {
	return OpenRegular(func(flag int) (*os.File, error) { return os.OpenFile(path, flag, 0) })
}

var errIrregular = errors.New("not a regular file")

// OpenRegular opens a file that someone hostile may have chosen. It neither
// waits on a FIFO nor lets a device be read.
func OpenRegular(open func(flag int) (*os.File, error)) (*os.File, error) {
	file, _, err := OpenAndStat(open)
	return file, err
}

// OpenAndStat is [OpenRegular], and also describes the file.
func OpenAndStat(open func(flag int) (*os.File, error)) (*os.File, fs.FileInfo, error) {
	file, err := open(os.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, nil, &fs.PathError{Op: "read", Path: file.Name(), Err: errIrregular}
	}
	return file, info, nil
}

// ReadHead reads the first n bytes of what [OpenRegular] opens.
func ReadHead(open func(flag int) (*os.File, error), n int64) ([]byte, error) {
	file, err := OpenRegular(open)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, n))
}

// In opens a file that must lie in dir, for [OpenRegular] and the like. name is relative to it.
func In(dir, name string) func(flag int) (*os.File, error) {
	return func(flag int) (*os.File, error) {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		return root.OpenFile(name, flag, 0)
	}
}

// HeadIn is [ReadHead] of what [In] opens.
func HeadIn(dir, name string, n int64) ([]byte, error) {
	return ReadHead(In(dir, name), n)
}

// Trail is a resolved path, with the links that lead to it.
type Trail struct {
	Real  string
	Mode  fs.FileMode
	Links []Mount
	// Missing is where a path would be that does not exist.
	Missing string
}

// maxLinks is the kernel's limit for one lookup.
const maxLinks = 40

var errLinkLoop = errors.New("too many levels of symbolic links")

// Resolve follows an absolute path as the kernel would. On failure the trail
// holds the links met so far.
func Resolve(host Host, path string) (Trail, error) {
	return Trail{Real: "/", Mode: fs.ModeDir}.follow(host, path)
}

// follow continues a trail along a relative path.
func (t Trail) follow(host Host, rest string) (Trail, error) {
	t.Links = slices.Clip(t.Links)
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == "" || name == "." {
			continue
		}
		next := filepath.Join(t.Real, name)
		info, err := host.Lstat(next)
		if errors.Is(err, fs.ErrNotExist) {
			t.Missing = filepath.Join(next, rest)
		}
		if err != nil {
			return t, err
		}
		if next = spelt(next, info); info.Mode()&fs.ModeSymlink == 0 {
			t.Real, t.Mode = next, info.Mode()
			continue
		}
		target, err := host.Readlink(next)
		if err != nil {
			return t, err
		}
		if t.Links = append(t.Links, Mount{Kind: Link, Path: next, Source: target}); len(t.Links) > maxLinks {
			return t, &fs.PathError{Op: "resolve", Path: next, Err: errLinkLoop}
		}
		if filepath.IsAbs(target) {
			t.Real = "/"
		}
		rest = target + "/" + rest
	}
	return t, nil
}

// RealPath resolves the links in as much of an absolute path as exists.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		if runtime.GOOS == "darwin" {
			if trail, err := Resolve(Spelling{OS{}}, resolved); err == nil {
				return trail.Real
			}
		}
		return resolved
	}
	return filepath.Join(RealPath(filepath.Dir(path)), filepath.Base(path))
}

// LinksIn reports whether the trail follows a link that lies in one of dirs.
func (t Trail) LinksIn(dirs []string) bool {
	return slices.ContainsFunc(t.Links, func(link Mount) bool { return WithinAny(link.Path, dirs) })
}

func exists(host Host, path ...string) bool {
	_, err := host.Lstat(filepath.Join(path...))
	return err == nil
}
