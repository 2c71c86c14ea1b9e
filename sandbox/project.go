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

// resolveGrant returns where an absolute path leads. It need not exist if it
// is in the project, or is a file that the host runs: the kernel level may refuse to make it.
func (p place) resolveGrant(path string) (leadsTo string, exists bool, err error) {
	trail, err := rootfs.Resolve(rootfs.OS{}, path)
	row := policy.MatchBelow(strings.TrimPrefix(trail.Missing, "/"))
	if trail.Missing != "" && (rootfs.Within(trail.Missing, p.project) || row != nil && row.Class == policy.HostRun) {
		return trail.Missing, false, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s does not exist; create it, or correct the path", path)
	}
	if err == nil {
		err = rootfs.Shareable(trail.Real, p.home, p.sealed)
	}
	return trail.Real, true, err
}

// pathGrants are those of one kind. The first two lists have only what exists.
type pathGrants struct{ absolute, resolved, pending []string }

// grantedPaths checks the paths given to a flag.
func (p place) grantedPaths(flag string, given []string) (g pathGrants, err error) {
	for _, path := range given {
		path = p.absolute(path)
		switch leadsTo, exists, err := p.resolveGrant(path); {
		case err != nil:
			return g, fmt.Errorf("%s: %w", flag, err)
		case exists:
			g.absolute, g.resolved = append(g.absolute, path), append(g.resolved, leadsTo)
		default:
			g.pending = append(g.pending, leadsTo)
		}
	}
	return g, nil
}
