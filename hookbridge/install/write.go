package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// realPath follows links, also to a file that does not exist yet.
func realPath(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		resolved, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return resolved, err
		}
		dir, err := realPath(filepath.Dir(path))
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, filepath.Base(path))
		link, _ := os.Readlink(path)
		if link == "" {
			return path, nil
		} else if filepath.IsAbs(link) {
			dir = "/"
		}
		path = filepath.Join(dir, link)
	}
	return "", &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
}

// project ends in a slash.
func (p Place) project() string { return strings.TrimSuffix(p.Dir, setups[p.Agent].project) }

// target is the file that a write goes to, so that a link stays one. A project's link may not lead out of it.
func (p Place) target(path string) (string, error) {
	target, err := realPath(path)
	project := p.project()
	if err == nil && p.Level == Project && strings.HasPrefix(path, project) && !strings.HasPrefix(target, project) {
		err = fmt.Errorf("%s is a link that leads out of the project, so it is left alone; remove the link, or set up without --project", path)
	}
	return target, err
}

// missing lists a path and the folders above it, as far as they do not exist.
func missing(path string) (paths []string) {
	for ; ; path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return paths
		}
		paths = append(paths, path)
	}
}

func (p Place) write(target string, c Change) error {
	if now, _ := ReadFile(target); !bytes.Equal(now, c.Before) { // the write names any other error
		return fmt.Errorf("%s has just been changed by another program; try again", c.Path)
	}
	if c.After == nil {
		return os.Remove(target)
	}
	// The user's settings may come to hold keys. Those of a project or the machine are for everyone.
	mode := fs.FileMode(0o644)
	if p.Level == User {
		mode = 0o600
	}
	if err := os.MkdirAll(filepath.Dir(target), mode|mode>>2&0o111); err != nil {
		return err
	}
	if err := replace(target, c.After, mode); err != nil {
		return fmt.Errorf("%s cannot be written (%w); if a tool manages it, add what `nemesis setup --dry-run` shows there", c.Path, err)
	}
	return nil
}

// replace writes a file whole or not at all. One that exists keeps its mode and owner.
func replace(path string, content []byte, mode fs.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".nemesis-")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if old, missing := os.Stat(path); missing == nil {
		mode = old.Mode().Perm()
		if owner, _ := old.Sys().(*syscall.Stat_t); file.Chown(int(owner.Uid), int(owner.Gid)) != nil {
			mode &^= 0o070 // it has another group now
		}
	}
	if err = cmp.Or(err, file.Chmod(mode), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
