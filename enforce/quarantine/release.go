package quarantine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// holds reports whether a name is a regular file with an item's bytes.
func holds(root *os.Root, name string, item Item) bool {
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := rootfs.OpenRegular(func(flag int) (*os.File, error) { return root.OpenFile(name, flag, 0) })
	if err != nil {
		return false
	}
	defer file.Close()
	digest, _ := Digest(file) // a part of it has another
	return digest == item.SHA256
}

func openProject(item Item) (*os.Root, error) {
	if rootfs.RealPath(item.Project) != item.Project {
		return nil, fmt.Errorf("%s is a link now", item.Project)
	}
	return os.OpenRoot(item.Project)
}

// clearAside removes what a crash in [Shelf.Hold] may have left in the project.
func clearAside(item Item) {
	if root, err := openProject(item); err == nil {
		defer root.Close()
		if name := filepath.Join(filepath.Dir(item.Name()), asideName(item.ID)); holds(root, name, item) {
			_ = root.Remove(name) // under that name nothing runs it
		}
	}
}

// Purge deletes an item for good. It leaves alone whatever is at its path.
func (s Shelf) Purge(ctx context.Context, item Item) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	clearAside(item)
	return s.discard(item)
}

// Lingers reports whether the project has an item's bytes at its path, as after a crash.
func Lingers(item Item) bool {
	root, err := openProject(item)
	if err != nil {
		return false
	}
	defer root.Close()
	return holds(root, item.Name(), item)
}

// Restore puts an item back, or at the absolute path to. It replaces nothing. From then on its bytes are [Cleared].
func (s Shelf) Restore(ctx context.Context, item Item, to string) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	root, name := (*os.Root)(nil), item.Name()
	if to == "" {
		root, err = openProject(item)
	} else {
		root, err = os.OpenRoot(filepath.Dir(to))
		name = filepath.Base(to)
	}
	if err != nil {
		return fmt.Errorf("%w; choose a place with --to", err)
	}
	defer root.Close()
	_, err = root.Lstat(name)
	there := holds(root, name, item)
	if err == nil && !there {
		return fmt.Errorf("%s exists; move it away, or choose another place with --to", filepath.Join(root.Name(), name))
	}
	// First, or a watcher would take it again.
	cleared := clearance(s.dirs, item.SHA256)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(cleared), 0o700), policy.SaveFile(cleared, nil)); err != nil {
		return err
	}
	if !there {
		if err := s.write(item, root, name); err != nil {
			return errors.Join(fmt.Errorf("%w; choose another place with --to", err), os.Remove(cleared))
		}
	}
	clearAside(item)
	return s.discard(item)
}

func (s Shelf) write(item Item, root *os.Root, name string) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	// O_EXCL follows no link, and loses to a file that has appeared meanwhile.
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = cmp.Or(s.Content(item, file), file.Chmod(item.Mode&fs.ModePerm), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}
