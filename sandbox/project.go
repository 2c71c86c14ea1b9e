package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// place is where a session runs, and where it keeps things. Paths are real.
type place struct {
	// homeAsNamed is $HOME; home is where that leads.
	homeAsNamed, home string
	dir, project      string
	state             string
	dirs              policy.Dirs
	// sealed are nemesis's own folders.
	sealed []string
}

// locate finds the project: the user's work tree around the current folder, or
// else that folder. It creates the state folder.
func locate() (place, error) {
	dirs, err := policy.UserDirs()
	if err != nil {
		return place{}, err
	}
	p := place{dirs: dirs, homeAsNamed: dirs.Home, home: rootfs.RealPath(dirs.Home)}
	if p.dir, err = syscall.Getwd(); err != nil {
		return place{}, fmt.Errorf("the current folder is gone (%w); change to a project's folder", err)
	}
	p.sealed = []string{rootfs.RealPath(dirs.State), rootfs.RealPath(dirs.Config)}
	p.project = p.dir
	if r, found := repo.Find(p.dir); found && ownedByUser(r.GitDir) && rootfs.Shareable(r.WorkTree, p.home, nil) == nil {
		p.project = r.WorkTree
	}
	if err := rootfs.Shareable(p.project, p.home, p.sealed); err != nil {
		return place{}, fmt.Errorf("cannot run here: %w", err)
	}
	if row := policy.Match(p.project, p.home); row != nil && row.Class == policy.Secret && row.Base != policy.InProject || policy.HoldsLogin(p.project, p.home) {
		return place{}, fmt.Errorf("cannot run here: %s holds secrets; use a project's folder", p.project)
	}
	if rootfs.Within(rootfs.RealPath(dirs.State), p.project) {
		return place{}, fmt.Errorf("the state folder %s lies in the project; set XDG_STATE_HOME to a folder outside it", dirs.State)
	}
	if err := dirs.OpenState(); err != nil {
		return place{}, err
	}
	p.state = rootfs.RealPath(dirs.State)
	p.sealed[0] = p.state
	return p, nil
}

// ownedByUser keeps a repository that someone else made in a shared parent,
// such as /srv, from widening the project.
func ownedByUser(path string) bool {
	var st syscall.Stat_t
	return syscall.Stat(path, &st) == nil && int(st.Uid) == os.Geteuid()
}

// projectState is the folder for this project's private home and notes.
func (p place) projectState() string { return policy.Dirs{State: p.state}.ProjectState(p.project) }

func (p place) absolute(path string) string {
	// A shell leaves the ~ in --flag=~/path as it is.
	if rest, inHome := strings.CutPrefix(path+"/", "~/"); inHome {
		return filepath.Join(p.homeAsNamed, rest)
	} else if !filepath.IsAbs(path) {
		return filepath.Join(p.dir, path)
	}
	return path
}

// grantedPaths makes the paths given to a flag absolute, and also returns where they lead.
func (p place) grantedPaths(flag string, given []string) (absolute, resolved []string, err error) {
	for _, path := range given {
		path = p.absolute(path)
		trail, err := rootfs.Resolve(rootfs.OS{}, path)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s does not exist; create it, or correct the path", path)
		}
		if err == nil {
			err = rootfs.Shareable(trail.Real, p.home, p.sealed)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", flag, err)
		}
		absolute, resolved = append(absolute, path), append(resolved, trail.Real)
	}
	return absolute, resolved, nil
}

// ownProgram returns the real path of one of the programs that are installed together.
func ownProgram(name string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path, err := filepath.EvalSymlinks(filepath.Join(filepath.Dir(self), name))
	if err != nil {
		return "", fmt.Errorf("%s is not beside %s; install all the programs with `make install`", name, self)
	}
	return path, nil
}
