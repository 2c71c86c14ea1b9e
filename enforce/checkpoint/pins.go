package checkpoint

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	pinFolder = "pins"
	// pinLife is how long a session that no process speaks for counts as running.
	pinLife = 24 * time.Hour
)

// Pin keeps a checkpoint from being pruned, if it is the session's first. The pin
// holds while it is open, and for a day after the session's last call to Pin.
type Pin struct{ file *os.File }

// Pin pins.
func (v *Vault) Pin(session string, c Checkpoint) (Pin, error) {
	name := filepath.Join(v.dir, pinFolder, fmt.Sprintf("%x", sha256.Sum256([]byte(session)))[:16])
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return Pin{}, err
	}
	err = errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_SH), os.Chtimes(name, time.Time{}, time.Now()))
	if first, _ := io.ReadAll(file); len(first) == 0 && err == nil {
		_, err = file.WriteString(c.ID)
	}
	if err != nil {
		return Pin{}, errors.Join(err, file.Close())
	}
	return Pin{file}, nil
}

// Close lets the pin run out.
func (p Pin) Close() { _ = p.file.Close() }

// Remove ends the pin at once.
func (p Pin) Remove() {
	if p.file != nil {
		_ = os.Remove(p.file.Name()) // or it runs out
		p.Close()
	}
}

// pinned also clears the pins that have run out.
func (v *Vault) pinned() map[string]bool {
	ids := map[string]bool{}
	entries, _ := os.ReadDir(filepath.Join(v.dir, pinFolder))
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(v.dir, pinFolder, entry.Name()))
		if err != nil {
			continue
		}
		id, _ := io.ReadAll(file)
		if info, err := file.Stat(); err == nil && time.Since(info.ModTime()) > pinLife && syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			Pin{file}.Remove()
		} else {
			ids[string(id)] = true
			Pin{file}.Close()
		}
	}
	return ids
}
