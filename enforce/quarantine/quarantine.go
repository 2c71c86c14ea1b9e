// Package quarantine holds malicious files outside their project, until the
// user restores or purges them. Nothing else ever deletes one.
package quarantine

import (
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
)

// Item is a file that is held.
type Item struct {
	Format  int          `json:"format"`
	ID      string       `json:"id"`
	Path    string       `json:"path"`
	Project string       `json:"project"`
	Time    time.Time    `json:"time"`
	Session string       `json:"session,omitempty"`
	Mode    fs.FileMode  `json:"mode"`
	Size    int64        `json:"size"`
	SHA256  string       `json:"sha256"`
	Signals scan.Signals `json:"signals"`
}

// Name is the path within the project.
func (i Item) Name() string { return i.Path[min(len(i.Path), len(i.Project)+1):] }

// record is an item on disk. JSON would spoil a path that is not UTF-8.
type record struct {
	Item
	RawPath    []byte `json:"rawPath"`
	RawProject []byte `json:"rawProject"`
}

const (
	format                  = 1
	folderName              = "quarantine"
	recordFile, contentFile = "item.json", "content.gz"
)

// Shelf is the quarantine of one project. Any number of processes may use it at once.
type Shelf struct {
	dirs policy.Dirs
	dir  string
}

// Of takes a real path, and touches nothing yet.
func Of(dirs policy.Dirs, project string) Shelf {
	return Shelf{dirs, filepath.Join(dirs.ProjectState(project), folderName)}
}

// All returns the shelf of every project.
func All(dirs policy.Dirs) (shelves []Shelf) {
	for _, dir := range dirs.ProjectStates() {
		shelves = append(shelves, Shelf{dirs, filepath.Join(dir, folderName)})
	}
	return shelves
}

// Everything lists the items of every project, even if some cannot be read.
func Everything(dirs policy.Dirs) (items []Item, err error) {
	for _, shelf := range All(dirs) {
		held, failure := shelf.List()
		items, err = append(items, held...), errors.Join(err, failure)
	}
	return items, err
}

// Pending is how many items wait for the user. It is cheap when there are none.
func (s Shelf) Pending() (int, error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	return len(entries), err
}

// List returns the items, oldest first, even if some cannot be read.
func (s Shelf) List() (items []Item, failure error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		var r record
		content, err := os.ReadFile(filepath.Join(s.dir, entry.Name(), recordFile))
		if err == nil {
			err = json.Unmarshal(content, &r)
		}
		switch r.ID, r.Path, r.Project = entry.Name(), string(r.RawPath), string(r.RawProject); {
		case r.Format > format:
			failure = errors.Join(failure, fmt.Errorf("item %s is from a newer nemesis; upgrade this one", r.ID))
		case err != nil:
			failure = errors.Join(failure, fmt.Errorf("item %s cannot be read (%w); look into %s, and then move that away", r.ID, err, filepath.Join(s.dir, r.ID)))
		default:
			items = append(items, r.Item)
		}
	}
	slices.SortFunc(items, func(a, b Item) int { return a.Time.Compare(b.Time) })
	return items, failure
}

// Content writes an item's bytes, and checks them.
func (s Shelf) Content(item Item, to io.Writer) error {
	file, err := os.Open(filepath.Join(s.dir, item.ID, contentFile))
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	sum, err := Digest(io.TeeReader(content, to))
	if err == nil && sum != item.SHA256 {
		err = fmt.Errorf("the content of item %s is damaged", item.ID)
	}
	return err
}

// Digest is the SHA-256 by which content is known.
func Digest(content io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, content)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

func clearance(dirs policy.Dirs, digest string) string {
	return filepath.Join(dirs.State, "cleared", digest)
}

// Cleared reports whether the user has restored these very bytes before, in any project.
func Cleared(dirs policy.Dirs, content io.Reader) bool {
	digest, err := Digest(content)
	_, statErr := os.Lstat(clearance(dirs, digest))
	return cmp.Or(err, statErr) == nil
}
