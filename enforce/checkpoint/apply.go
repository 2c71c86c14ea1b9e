package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"syscall"
)

func fileMode(mode uint16) fs.FileMode {
	result := fs.FileMode(mode & 0o777)
	for bit, flag := range map[uint16]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky} {
		if mode&bit != 0 {
			result |= flag
		}
	}
	return result
}

// writer carries steps out. Since it goes through an os.Root, no link leads it outside.
type writer struct {
	objects *reader
	root    *os.Root
	// dir is the open folder at dirPath, in which the last step was.
	dir     *os.Root
	dirPath string
	// uid and gid own the root, if this process is the superuser's, and else are -1.
	uid, gid int
}

// apply goes on after a step that fails, and reports the first few.
func (r *reader) apply(root *os.Root, steps []step) error {
	w := &writer{objects: r, root: root, uid: -1, gid: -1}
	if info, err := root.Stat("."); err == nil && os.Geteuid() == 0 {
		if st, ok := info.Sys().(*syscall.Stat_t); ok && st.Uid != 0 {
			w.uid, w.gid = int(st.Uid), int(st.Gid)
		}
	}
	defer w.leave()
	const maxReported = 5
	var failures []error
	for _, s := range steps {
		if err := w.do(s); err != nil {
			if failure, ok := errors.AsType[*fs.PathError](err); ok {
				err = failure.Err
			}
			failures = append(failures, fmt.Errorf("%s was not restored: %w", s.path, err))
		}
	}
	if len(failures) > maxReported {
		failures = append(failures[:maxReported], fmt.Errorf("nor were %d more", len(failures)-maxReported))
	}
	return errors.Join(failures...)
}

func (w *writer) leave() {
	if w.dir != nil {
		_ = w.dir.Close()
		w.dir = nil
	}
}

func (w *writer) do(s step) (err error) {
	folder, name := path.Dir(s.path), path.Base(s.path)
	if w.dir == nil || folder != w.dirPath {
		w.leave()
		if w.dir, err = w.root.OpenRoot(folder); err != nil {
			return err
		}
		w.dirPath = folder
	}
	switch s.verb {
	case unlink:
		// A folder may hold a socket, or what has been made since.
		if err := w.dir.Remove(name); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTEMPTY) {
			return err
		}
	case makeFolder:
		return w.makeFolder(name)
	case setMode:
		if name != "." {
			return w.dir.Chmod(name, fileMode(s.to.mode))
		}
	case write:
		return w.write(name, s.to)
	case blocked:
		return errors.New("what is there now cannot be checkpointed; move it away, and restore again")
	}
	return nil
}

func (w *writer) makeFolder(name string) error {
	if info, err := w.dir.Lstat(name); err == nil && info.IsDir() {
		return nil
	} else if err == nil && !info.Mode().IsRegular() {
		_ = w.dir.Remove(name) // Mkdir says what is wrong
	}
	if err := w.dir.Mkdir(name, 0o700); err != nil || w.uid < 0 {
		return err
	}
	return w.dir.Lchown(name, w.uid, w.gid)
}

// write replaces an entry in one step, and so never writes to what it was linked to.
func (w *writer) write(name string, n *node) (err error) {
	fresh := ".nemesis-restore-" + strconv.Itoa(os.Getpid())
	if n.kind == link {
		var target []byte
		if target, err = w.objects.read(n.id.String(), blobObject); err == nil {
			err = w.dir.Symlink(string(target), fresh)
		}
		if err == nil && w.uid >= 0 {
			err = w.dir.Lchown(fresh, w.uid, w.gid)
		}
	} else {
		err = w.writeFile(fresh, n)
	}
	if err == nil {
		err = w.dir.Rename(fresh, name)
	}
	if err != nil {
		_ = w.dir.Remove(fresh)
	}
	return err
}

func (w *writer) writeFile(name string, n *node) error {
	out, err := w.dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = w.objects.copy(out, n.id.String(), blobObject); err == nil && w.uid >= 0 {
		err = out.Chown(w.uid, w.gid)
	}
	return cmp.Or(err, out.Chmod(fileMode(n.mode)), out.Close())
}
