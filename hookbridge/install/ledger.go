package install

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
)

// Ledger is a folder that has, for each file that was changed, a record and a copy of what was there.
type Ledger string

// LedgerIn is that of a user's state folder.
func LedgerIn(state string) Ledger { return Ledger(filepath.Join(state, "setup")) }

// ManagedLedger is root's, for the managed level.
const ManagedLedger Ledger = "/var/lib/nemesis/setup"

const ledgerFormat = 1

// Record is what a ledger knows of a file.
type Record struct {
	Format int `json:"format"`
	// Places have needed the file.
	Places []Place `json:"places"`
	// Path is as the agent names it, and Real where that leads.
	Path string `json:"path"`
	Real string `json:"real"`
	// Written is the digest of what was last written.
	Written string `json:"written"`
	// Made are the file, if there was none, and the folders that were made for it, deepest first.
	Made []string `json:"made,omitempty"`
}

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (l Ledger) recordPath(path string) string {
	return filepath.Join(string(l), digest([]byte(path))[:16]+".json")
}

// Backup is the copy of a file as it was before the hook went in.
func (l Ledger) Backup(path string) string {
	return strings.TrimSuffix(l.recordPath(path), ".json") + "-" + filepath.Base(path) + ".backup"
}

func readRecord(path string) (r Record, err error) {
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	if r.Format > ledgerFormat {
		return Record{}, fmt.Errorf("%s is from a newer nemesis; use that one", path)
	}
	return r, err
}

// Records passes over those that cannot be read. Their hooks can still be removed by name.
func (l Ledger) Records() (records []Record) {
	entries, _ := os.ReadDir(string(l))
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		if r, err := readRecord(filepath.Join(string(l), entry.Name())); err == nil {
			records = append(records, r)
		}
	}
	return records
}

// Places lists where hooks have been installed.
func (l Ledger) Places(m Machine) (places []Place) {
	for _, r := range l.Records() {
		for _, p := range r.Places {
			if _, err := agents.Named(p.Agent); err == nil && !slices.ContainsFunc(places, p.Is) {
				p.machine = m
				places = append(places, p)
			}
		}
	}
	return places
}

// Is reports whether two places are the same.
func (p Place) Is(other Place) bool {
	return p.Agent == other.Agent && p.Level == other.Level && p.Dir == other.Dir
}

// Apply makes a change that installs a hook. The backup is on disk before the file changes.
func (l Ledger) Apply(p Place, c Change) error {
	target, err := p.target(c.Path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return err
	}
	r, _ := readRecord(l.recordPath(c.Path)) // then it starts anew
	if c.Before == nil {
		r.Made = missing(target)
	} else if r.Written != digest(c.Before) {
		r.Made = nil
		if err := l.backUp(c); err != nil {
			return err
		}
	}
	if r.Format, r.Path, r.Real, r.Written = ledgerFormat, c.Path, target, digest(c.After); !slices.ContainsFunc(r.Places, p.Is) {
		r.Places = append(r.Places, p)
	}
	if err := l.save(r); err != nil {
		return err
	}
	return p.write(target, c)
}

// backUp keeps an earlier backup too, under its date.
func (l Ledger) backUp(c Change) error {
	path := l.Backup(c.Path)
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return err
	}
	if old, err := os.ReadFile(path); err == nil && !bytes.Equal(old, c.Before) {
		if err := os.Rename(path, path+"."+time.Now().Format("2006-01-02T15.04.05.000000")); err != nil {
			return err
		}
	}
	return replace(path, c.Before, 0o600)
}

func (l Ledger) save(r Record) error {
	return replace(l.recordPath(r.Path), []byte(encode(r, "", "  ")+"\n"), 0o600)
}

// Removal plans to take the hook out of a place. A file that nobody has touched since gets its old bytes back.
func (l Ledger) Removal(p Place) ([]Change, error) {
	read := p.machine.Read
	changes, err := p.Remove()
	for _, r := range l.Records() {
		current, _ := read(r.Path) // a missing one has another digest
		if len(r.Places) != 1 || !r.Places[0].Is(p) || r.Written != digest(current) {
			continue
		}
		var original []byte
		if r.Made == nil {
			var lost error
			if original, lost = os.ReadFile(l.Backup(r.Path)); lost != nil {
				continue
			}
		}
		// If the file was changed between two setups, the backup has the older hook.
		earlier := p
		earlier.machine.Read = func(path string) ([]byte, error) {
			if path == r.Path {
				return original, nil
			}
			return read(path)
		}
		if stale, _ := earlier.Remove(); slices.ContainsFunc(stale, func(c Change) bool { return c.Path == r.Path }) {
			continue
		}
		changes = append(slices.DeleteFunc(changes, func(c Change) bool { return c.Path == r.Path }), Change{r.Path, current, original})
	}
	return changes, err
}

// Undo makes a change that removes a hook. A file that someone has changed is backed up first.
func (l Ledger) Undo(p Place, c Change) error {
	target, err := p.target(c.Path)
	r, _ := readRecord(l.recordPath(c.Path)) // then it has no digest
	if err == nil && r.Written != digest(c.Before) {
		err = l.backUp(c)
	}
	if err == nil {
		err = p.write(target, c)
	}
	if err == nil && len(r.Places) > 1 && r.Written == digest(c.Before) {
		r.Written = digest(c.After)
		return l.save(r)
	}
	return err
}

// Forget drops a place from the records, with the folders that were made for it. Backups stay.
func (l Ledger) Forget(p Place) (err error) {
	var made []string
	for _, r := range l.Records() {
		if !slices.ContainsFunc(r.Places, p.Is) {
			continue
		}
		if r.Places = slices.DeleteFunc(r.Places, p.Is); len(r.Places) > 0 {
			err = errors.Join(err, l.save(r))
		} else {
			made, err = append(made, r.Made...), errors.Join(err, os.Remove(l.recordPath(r.Path)))
		}
	}
	slices.Sort(made)
	for _, dir := range slices.Backward(made) {
		_ = syscall.Rmdir(dir) // only an empty folder goes
	}
	return err
}
