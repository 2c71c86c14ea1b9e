package shield

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// repository protects what git would run or obey for the work tree dir.
func (s *Survey) repository(dir string) {
	if !s.first("repository", dir) {
		return
	}
	// A .git that is a file or a link says where the real one is.
	pointer := filepath.Join(dir, ".git")
	if info, err := os.Lstat(pointer); err == nil && !info.IsDir() {
		if trail, err := rootfs.Resolve(rootfs.OS{}, pointer); err == nil && trail.Mode.IsDir() {
			s.keep(pointer)
		} else {
			s.freeze(pointer)
		}
	}
	r, found := repo.Open(dir)
	if !found {
		// Without its HEAD it is no repository, but one new file makes it one again.
		r = repo.Repo{WorkTree: dir, GitDir: pointer, CommonDir: pointer}
	}
	s.gitDir(r.GitDir)
	s.gitDir(r.CommonDir)
	s.obeyed(r, s.user, s.home)
	s.configFile(r, filepath.Join(r.CommonDir, "config"))
	s.configFile(r, filepath.Join(r.GitDir, "config.worktree"))
}

func (s *Survey) gitDir(dir string) {
	if !s.inJail(dir) || !s.first("gitdir", dir) {
		return
	}
	for row := range policy.Rows(policy.InGitDir) {
		for _, name := range row.Patterns {
			s.freeze(filepath.Join(dir, name))
		}
	}
	s.submodules(filepath.Join(dir, "modules"))
	for _, worktree := range subfolders(filepath.Join(dir, "worktrees")) {
		// A worktree outside the jail looks deleted from inside, and
		// `git worktree prune` would throw its index away.
		if pointer, _ := repo.ReadFile(filepath.Join(worktree, "gitdir")); s.inJail(joinPath(worktree, strings.TrimSpace(pointer))) {
			s.gitDir(worktree)
		} else {
			s.freeze(worktree)
		}
	}
}

// submodules searches dir for git folders, whose names may have slashes.
func (s *Survey) submodules(dir string) {
	for _, sub := range subfolders(dir) {
		if info, err := os.Lstat(filepath.Join(sub, "config")); err == nil && !info.IsDir() {
			s.gitDir(sub)
		} else {
			s.submodules(sub)
		}
	}
}

func subfolders(dir string) []string {
	var paths []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func (s *Survey) configFile(r repo.Repo, path string) {
	if s.first("config of "+r.WorkTree, path) {
		config, _ := repo.ReadConfig(path) // git obeys no file that does not parse
		s.obeyed(r, config, filepath.Dir(path))
	}
}

// obeyed protects the files that a config in dir points to.
func (s *Survey) obeyed(r repo.Repo, config repo.Config, dir string) {
	for _, include := range config.Includes() {
		path := s.expand(dir, include)
		s.freeze(path)
		s.configFile(r, path)
	}
	for _, hooks := range config.All("core.hookspath") {
		path := s.expand(r.WorkTree, hooks)
		if !slices.Contains(s.writable, path) && path != r.WorkTree {
			s.freeze(path)
			continue
		}
		// The work tree itself must stay writable. Hooks have no extension.
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 && !strings.Contains(entry.Name(), ".") {
				s.freeze(filepath.Join(path, entry.Name()))
			}
		}
	}
}

func (s *Survey) expand(dir, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(s.home, rest)
	}
	return joinPath(dir, path)
}

func joinPath(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
