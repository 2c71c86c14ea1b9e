// Package repo reads the state of a git repository that may be hostile. It
// never runs a program that the repository names.
package repo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Repo locates one work tree and its git data.
type Repo struct {
	WorkTree string
	// GitDir holds HEAD and the index. CommonDir holds objects, refs and
	// config, and differs from GitDir only for a linked worktree.
	GitDir, CommonDir string
}

// Find returns the repository whose work tree holds dir.
func Find(dir string) (Repo, bool) {
	for {
		if r, found := Open(dir); found {
			return r, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return Repo{}, false
		}
		dir = parent
	}
}

// Top is a cheaper [Find], for the work tree alone.
func Top(dir string) (string, bool) {
	for ; syscall.Access(dir+"/.git", 0) != nil; dir = filepath.Dir(dir) {
		if dir == "/" {
			return "", false
		}
	}
	return dir, true
}

// Open returns the repository whose work tree is exactly dir.
func Open(dir string) (Repo, bool) {
	gitDir := filepath.Join(dir, ".git")
	info, err := os.Stat(gitDir)
	if err != nil {
		return Repo{}, false
	}
	if !info.IsDir() {
		pointer, _ := ReadFile(gitDir)
		target, valid := strings.CutPrefix(pointer, "gitdir: ")
		if !valid {
			return Repo{}, false
		}
		gitDir = joinLine(dir, target)
	}
	if _, err := os.Lstat(filepath.Join(gitDir, "HEAD")); err != nil {
		return Repo{}, false
	}
	r := Repo{WorkTree: dir, GitDir: gitDir, CommonDir: gitDir}
	if common, err := ReadFile(filepath.Join(gitDir, "commondir")); err == nil {
		r.CommonDir = joinLine(gitDir, common)
	}
	return r, true
}

// joinLine resolves the path in one of git's one-line files.
func joinLine(dir, line string) string {
	path := strings.TrimRight(line, "\r\n")
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Config returns the repository's own settings.
func (r Repo) Config() (Config, error) {
	return ReadConfig(filepath.Join(r.CommonDir, "config"))
}

// ReadConfig parses a config file. A missing one is empty.
func ReadConfig(path string) (Config, error) {
	text, err := ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	config, err := ParseConfig(text)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return config, err
}

// UserConfig returns the settings in the user's own git config files, as far
// as they can be read.
func UserConfig(home string) Config {
	first, _ := ReadConfig(userFile(home, "config"))
	second, _ := ReadConfig(filepath.Join(home, ".gitconfig"))
	return append(first, second...)
}

func userFile(home, name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", name)
}

// UserIgnores returns the patterns that the user's config has git ignore everywhere.
func UserIgnores(user Config, home string) string {
	name := cmp.Or(user.Get("core.excludesfile"), userFile(home, "ignore"))
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		name = filepath.Join(home, rest)
	}
	patterns, _ := ReadFile(name) // git, too, passes over one that it cannot read
	return patterns
}

const maxFileSize = 4 << 20

// ReadFile reads one of git's small files.
func ReadFile(path string) (string, error) {
	content, err := rootfs.OS{}.Head(path, maxFileSize+1)
	if len(content) > maxFileSize {
		return "", fmt.Errorf("%s is larger than the limit of 4 MiB", path)
	}
	return string(content), err
}
