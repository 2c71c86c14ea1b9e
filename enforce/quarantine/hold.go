package quarantine

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
)

// Suspect is an open file that a scan has found signals in.
type Suspect struct {
	// Root is the project, and Name the path in it.
	Root *os.Root
	Name string
	File *os.File
	// Info is from before the scan.
	Info    fs.FileInfo
	Signals scan.Signals
	// Unfinished says that some process has it open for writing.
	Unfinished bool
}

// Content reads it from the start.
func (s Suspect) Content() io.Reader { return io.NewSectionReader(s.File, 0, s.Info.Size()) }

// isAt reports whether a name in a folder still is the file that was scanned.
func (s Suspect) isAt(dir *os.Root, name string) bool {
	now, err := dir.Lstat(name)
	return err == nil && os.SameFile(now, s.Info) && now.Size() == s.Info.Size() && now.ModTime().Equal(s.Info.ModTime())
}

// ErrChanged says that the file is no longer what was scanned, perhaps because another session has taken it.
var ErrChanged = errors.New("it has changed")

func (s Shelf) lock(ctx context.Context) (unlock func(), err error) {
	if err := cmp.Or(s.dirs.OpenState(), os.MkdirAll(s.dir, 0o700)); err != nil {
		return nil, err
	}
	return policy.Lock(ctx, s.dir+".lock")
}

// Hold moves a file into quarantine. The copy is on disk before the file leaves its place, so
// a crash loses nothing. If the file cannot be removed, the item is returned with the error.
func (s Shelf) Hold(ctx context.Context, suspect Suspect, session string) (Item, error) {
	unlock, err := s.lock(ctx)
	if err != nil {
		return Item{}, err
	}
	defer unlock()
	dir, err := suspect.Root.OpenRoot(path.Dir(suspect.Name))
	if err != nil {
		return Item{}, ErrChanged
	}
	defer dir.Close()
	if !suspect.isAt(dir, path.Base(suspect.Name)) {
		return Item{}, ErrChanged
	}
	item, isNew, err := s.store(suspect, session)
	if err != nil {
		return Item{}, err
	}
	if err = takeAway(dir, suspect, item.ID); errors.Is(err, ErrChanged) {
		if isNew {
			err = cmp.Or(s.discard(item), err)
		}
		return Item{}, err
	}
	return item, err
}

// store needs the lock. The same bytes from the same place are kept once.
func (s Shelf) store(suspect Suspect, session string) (item Item, isNew bool, err error) {
	var random [4]byte
	_, _ = rand.Read(random[:]) // it never fails
	project := suspect.Root.Name()
	item = Item{format, hex.EncodeToString(random[:]), filepath.Join(project, suspect.Name), project, time.Now(), session, suspect.Info.Mode().Perm(), suspect.Info.Size(), "", suspect.Signals}
	staging := s.dir + ".new"
	if err := cmp.Or(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return item, false, err
	}
	defer os.RemoveAll(staging)
	// Compressed, it is inert: no interpreter can run it, and no other scanner trips over it.
	file, err := os.OpenFile(filepath.Join(staging, contentFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return item, false, err
	}
	packed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	item.SHA256, err = Digest(io.TeeReader(suspect.Content(), packed))
	if err = cmp.Or(err, packed.Close(), file.Sync(), file.Close()); err != nil {
		return item, false, err
	}
	held, _ := s.List() // one that cannot be read is not this one
	if at := slices.IndexFunc(held, func(other Item) bool { return other.Path == item.Path && other.SHA256 == item.SHA256 }); at >= 0 {
		return held[at], false, nil
	}
	described, _ := json.MarshalIndent(record{item, []byte(item.Path), []byte(project)}, "", "  ") // plain values always encode
	if err := policy.SaveFile(filepath.Join(staging, recordFile), described); err != nil {
		return item, false, err
	}
	if err := os.Rename(staging, filepath.Join(s.dir, item.ID)); err != nil {
		return item, false, err
	}
	return item, true, policy.SyncFile(s.dir)
}

func asideName(id string) string { return ".nemesis-held-" + id }

// takeAway first renames the file, and so learns for sure what it is about to remove.
func takeAway(dir *os.Root, suspect Suspect, id string) error {
	name, aside := path.Base(suspect.Name), asideName(id)
	if info, err := dir.Stat("."); err == nil && info.Mode()&0o300 != 0o300 && dir.Chmod(".", info.Mode()|0o300) == nil {
		defer func() { _ = dir.Chmod(".", info.Mode()) }()
	}
	if err := dir.Rename(name, aside); errors.Is(err, fs.ErrNotExist) {
		return ErrChanged
	} else if err != nil {
		return fmt.Errorf("a copy is held, but the file cannot be removed: %w", err)
	}
	if suspect.isAt(dir, aside) {
		return dir.Remove(aside)
	}
	if _, err := dir.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		_ = dir.Rename(aside, name) // or it stays under the other name, whole
	}
	return ErrChanged
}

// discard removes an item in one step.
func (s Shelf) discard(item Item) error {
	gone := s.dir + ".old"
	return cmp.Or(os.RemoveAll(gone), os.Rename(filepath.Join(s.dir, item.ID), gone), os.RemoveAll(gone))
}

// HoldsMalware is false if all that waits is held only for where it was.
func (s Shelf) HoldsMalware() bool {
	items, err := s.List()
	return err != nil || slices.ContainsFunc(items, func(item Item) bool { return !item.Signals.OnlyRunsOnHost() })
}
