package rootfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

// Spelling is a filesystem on which several spellings may name one file, as on
// macOS and in folders that are shared from it. [Resolve] then gives each name as
// the folder has it, so that paths can still be compared as text.
type Spelling struct{ Host }

// FoldsCase reports whether a project may lie on such a filesystem.
func FoldsCase(host Host, project string) bool {
	return runtime.GOOS == "darwin" || exists(host, project, ".GIT")
}

type speltInfo struct {
	fs.FileInfo
	name string
}

func (s speltInfo) Name() string { return s.name }

// spellings saves listing the same folders at each decision. An entry holds while its file is the same and unchanged.
var spellings struct {
	sync.Mutex
	known map[string]speltInfo
}

// Lstat describes the file under the name that its folder has for it.
func (s Spelling) Lstat(path string) (fs.FileInfo, error) {
	const maxKnown = 10_000
	info, err := s.Host.Lstat(path)
	if err != nil || path == "/" {
		return info, err
	}
	spellings.Lock()
	known, found := spellings.known[path]
	if spellings.Unlock(); found && os.SameFile(known.FileInfo, info) && known.ModTime().Equal(info.ModTime()) {
		return speltInfo{info, known.name}, nil
	}
	spelt := speltInfo{info, s.nameOf(path, info)}
	spellings.Lock()
	defer spellings.Unlock()
	if len(spellings.known) == 0 || len(spellings.known) == maxKnown {
		spellings.known = map[string]speltInfo{}
	}
	spellings.known[path] = spelt
	return spelt, nil
}

func (s Spelling) nameOf(path string, info fs.FileInfo) string {
	dir, name := filepath.Dir(path), filepath.Base(path)
	entries, _ := s.ReadDir(dir) // then it stays as it is written
	spelt := name
	for _, entry := range entries {
		switch {
		case entry.Name() == name:
			return name
		case strings.EqualFold(entry.Name(), name):
			spelt = entry.Name()
		case !isASCII(name) && !isASCII(entry.Name()): // an accent may be composed in either way
			if other, err := s.Host.Lstat(filepath.Join(dir, entry.Name())); err == nil && os.SameFile(other, info) {
				spelt = entry.Name()
			}
		}
	}
	return spelt
}

func isASCII(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r > '~' })
}

// Spelt returns a path whose folder is real, with its last name as that folder has it.
func Spelt(host Host, path string) string {
	if spelling, folds := host.(Spelling); folds {
		if info, err := spelling.Lstat(path); err == nil {
			return spelt(path, info)
		}
	}
	return path
}

// dataVolume is where macOS really keeps /Users and its kin. No link shows that.
const dataVolume = "/System/Volumes/Data"

func spelt(path string, info fs.FileInfo) string {
	if info, respelt := info.(speltInfo); respelt {
		if path = filepath.Join(filepath.Dir(path), info.name); path == dataVolume {
			return "/"
		}
	}
	return path
}
