package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

// cacheDirs, in a private home, hold only what can be downloaded or built again.
var cacheDirs = []string{".cache", ".npm/_cacache", ".npm/_npx", ".local/share/pnpm/store", ".yarn/berry/cache", ".bun/install/cache", "go/pkg/mod", ".cargo/registry", ".cargo/git"}

// Usage is the disk that one project's state takes, in bytes.
type Usage struct {
	Folder string `json:"folder"`
	// Home is without the Caches in it. History is the checkpoints and the quarantine.
	Caches  int64 `json:"caches"`
	Home    int64 `json:"home"`
	History int64 `json:"history"`
	Running bool  `json:"running"`
}

func diskOf(root *os.Root, names ...string) (bytes int64) {
	for _, name := range names {
		if info, err := root.Lstat(name); err != nil || !info.IsDir() {
			continue
		}
		_ = fs.WalkDir(root.FS(), name, func(_ string, entry fs.DirEntry, _ error) error {
			if entry == nil {
				return nil
			}
			if info, err := entry.Info(); err == nil {
				if stat, known := info.Sys().(*syscall.Stat_t); known {
					bytes += stat.Blocks * 512
				}
			}
			return nil
		})
	}
	return bytes
}

func runsIn(dirs policy.Dirs, folder string) bool {
	return slices.ContainsFunc(Jails(dirs), func(r Running) bool { return dirs.ProjectState(r.Project) == folder })
}

// DiskUsage lists every project's.
func DiskUsage(dirs policy.Dirs) (all []Usage) {
	for _, folder := range dirs.ProjectStates() {
		u := Usage{Folder: folder, Running: runsIn(dirs, folder)}
		if root, err := os.OpenRoot(folder); err == nil {
			u.History = diskOf(root, "checkpoints.git", "quarantine")
			_ = root.Close()
		}
		if home, err := os.OpenRoot(filepath.Join(folder, "home")); err == nil {
			u.Caches = diskOf(home, cacheDirs...)
			u.Home = max(0, diskOf(home, ".")-u.Caches)
			_ = home.Close()
		}
		all = append(all, u)
	}
	return all
}

// removeBelow follows no link out of dir, and also removes what is read-only, as Go's modules are.
func removeBelow(dir string, names ...string) error {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		if info, missing := root.Lstat(name); missing != nil || !info.IsDir() {
			continue
		}
		_ = fs.WalkDir(root.FS(), name, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700) // removing it says what is wrong
			}
			return nil
		})
		err = errors.Join(err, root.RemoveAll(name))
	}
	return err
}

// CleanCaches empties those of every project in which no jail runs.
func CleanCaches(dirs policy.Dirs) (err error) {
	for _, folder := range dirs.ProjectStates() {
		if !runsIn(dirs, folder) {
			err = errors.Join(err, removeBelow(filepath.Join(folder, "home"), cacheDirs...))
		}
	}
	return err
}

// CleanHome removes the private home of the project around the current folder.
func CleanHome() error {
	p, err := locate()
	if err != nil {
		return err
	}
	if runsIn(p.dirs, p.projectState()) {
		return fmt.Errorf("a jail runs in %s; end it first", p.project)
	}
	return removeBelow(p.projectState(), "home")
}
