package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// outerGitDir returns the git folder of a linked worktree or a submodule, which lies outside the project, and the
// files in it that belong to another work tree. An agent could have written the project's .git, so that folder must point back.
func (p place) outerGitDir() (dir string, others []string) {
	r, found := repo.Open(p.project)
	if !found {
		return "", nil
	}
	own, common := rootfs.RealPath(r.GitDir), rootfs.RealPath(r.CommonDir)
	if rootfs.Within(common, p.project) || rootfs.Within(p.project, common) && own == common || !ownedByUser(common) || rootfs.Shareable(common, p.home, p.sealed) != nil {
		return "", nil
	}
	leadsTo := func(path, want string) bool {
		if path = strings.TrimSpace(path); !filepath.IsAbs(path) {
			path = filepath.Join(own, path)
		}
		return rootfs.RealPath(path) == want
	}
	if own == common {
		config, _ := r.Config() // then it does not point back
		if tree := config.Get("core.worktree"); tree != "" && leadsTo(tree, p.project) {
			return common, nil
		}
		return "", nil
	}
	if back, _ := repo.ReadFile(own + "/gitdir"); filepath.Dir(own) != common+"/worktrees" || !leadsTo(back, p.project+"/.git") {
		return "", nil
	}
	for _, name := range []string{"HEAD", "index"} {
		if _, err := os.Lstat(filepath.Join(common, name)); err == nil {
			others = append(others, filepath.Join(common, name))
		}
	}
	return common, others
}
