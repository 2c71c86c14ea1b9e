package policy

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ReplaceFile writes a file whole or not at all. It does not wait for the disk,
// so it is for what can be made again.
func ReplaceFile(path string, content []byte) error { return replace(path, content, 0o600, false) }

// SaveFile is ReplaceFile for what must last through a power cut.
func SaveFile(path string, content []byte) error { return replace(path, content, 0o600, true) }

func replace(path string, content []byte, mode fs.FileMode, durable bool) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil && mode != 0o600 {
		err = file.Chmod(mode)
	}
	if err == nil && durable {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

// SyncFile waits until a file, or the entries of a folder, are on disk.
func SyncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Lock waits for its turn at a lock file. The lock ends with the process.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		return unlock, nil
	}
	locked := make(chan error)
	go func() {
		err := error(syscall.EINTR)
		for errors.Is(err, syscall.EINTR) {
			err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
		}
		select {
		case locked <- err:
		case <-ctx.Done():
			unlock()
		}
	}()
	select {
	case err = <-locked:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err != nil {
		unlock()
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return unlock, nil
}
