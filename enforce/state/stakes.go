package state

import (
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Stake is the local work in one folder that an action may lose.
type Stake struct {
	// Root is a real path. Unless it is a Project, only the Paths matter.
	Root    string
	Project bool
	// Paths are relative to it.
	Paths []string
}

type stakes struct {
	*State
	list []*Stake
}

// Stakes says what a checkpoint must hold before an action goes ahead. It cannot fail: where git
// cannot say what is saved, nothing is.
func (s *State) Stakes(effects []action.Effect, verdict action.Verdict) []*Stake {
	found := stakes{State: s}
	for i := range effects {
		e := &effects[i]
		if e.Kind == action.Writes && e.Has(action.Recursive) && !e.Has(action.Elsewhere) && path.IsAbs(e.Target) { // an archive is unpacked
			if dir := s.real(path.Dir(e.Target), true); s.exists(dir) && s.zone(dir, e) == inProject {
				found.add(dir, false)
			}
		}
		if e.Has(action.Elsewhere) || e.Kind != action.Deletes && e.Kind != action.Discards && (e.Kind != action.Writes || !e.Has(action.Replacing)) {
			continue
		}
		lost := s.loss(e).all
		if s.err != nil && s.ctx.Err() == nil {
			lost, s.err = slices.DeleteFunc(slices.Clone(s.targets(e)), func(target string) bool { return s.zone(target, e) != inProject }), nil
			clear(s.statuses)
		}
		for _, file := range lost {
			found.add(file, true)
		}
		if e.Kind == action.Discards && lost != nil {
			if r, isRepo := s.repository(lost[0]); isRepo {
				found.addRepository(r)
			}
		}
		if !path.IsAbs(e.Target) && e.Kind != action.Writes {
			found.add(s.Project, e.Has(action.Recursive|action.Wildcard))
		}
	}
	for _, f := range verdict.Findings {
		if e := f.Effect; e != nil && f.Score.Decision() >= action.Ask && !e.Has(action.Elsewhere) {
			found.stopped(e, verdict.Decision() == action.Ask)
		}
	}
	return found.list
}

// stopped adds what a wrong yes would cost. Files outside the project count only if there may be a yes.
func (s *stakes) stopped(e *action.Effect, asked bool) {
	switch {
	case e.Kind == action.Rewinds, e.Kind == action.Runs && e.Binary == "git" && !slices.Contains(e.Args, "push") && !slices.Contains(e.Args, "add"):
		if r, found := s.repositoryOf(e); found {
			s.addRepository(r)
		}
	case e.Kind == action.Queries: // whose database may be a file
		for _, arg := range e.Args {
			if file := absolute(e.Dir, arg); path.IsAbs(file) && isDatabase(file) && s.hasContent(file) {
				for _, suffix := range []string{"", "-wal"} {
					s.add(s.real(file+suffix, true), true)
				}
			}
		}
	case e.Kind == action.Writes && asked || e.Kind == action.Deletes || e.Kind == action.Permits:
		for _, target := range s.targets(e) {
			mode, exists := s.mode(target)
			switch zone := s.zone(target, e); {
			case !exists || !mode.IsDir() && !mode.IsRegular() || zone == inScratch:
			case zone == inProject:
				s.add(target, !mode.IsDir() || e.Kind == action.Deletes && e.Names == nil)
			case rootfs.Within(s.Project, target):
				s.add(s.Project, true)
			case asked && s.Jail == nil && e.Names == nil && (!mode.IsDir() || e.Kind == action.Deletes && e.Has(action.Recursive)) &&
				!rootfs.WithinAny(target, []string{"/dev", "/proc", "/sys"}) && !slices.ContainsFunc(s.Own, func(own string) bool { return rootfs.Within(own, target) }):
				s.add(target, true)
			}
		}
	}
}

// addRepository gives one inside the project a checkpoint of its own too, since the project may ignore it.
func (s *stakes) addRepository(r repo.Repo) {
	s.add(r.WorkTree, false)
	if rootfs.Within(r.WorkTree, s.Project) && !slices.ContainsFunc(s.list, func(stake *Stake) bool { return stake.Root == r.WorkTree }) {
		s.list = append(s.list, &Stake{Root: r.WorkTree, Project: true})
	}
}

// add takes a real path. Unless it is named, only its project counts.
func (s *stakes) add(file string, named bool) {
	root, isProject := path.Dir(file), false
	switch at := slices.IndexFunc(s.Jail, func(dir string) bool { return dir != file && rootfs.Within(file, dir) }); {
	case file == NoProject:
		return
	case rootfs.Within(file, s.Project):
		root, isProject = s.Project, true
	case at >= 0:
		root = s.Jail[at]
	case s.Jail != nil && !slices.Contains(s.Jail, file):
		return
	case s.Jail == nil:
		if top, found := repo.Top(file); found && CanBeProject(top, s.Home) {
			root, isProject = top, true
		}
	}
	if !named && !isProject {
		return
	}
	at := slices.IndexFunc(s.list, func(stake *Stake) bool { return stake.Root == root })
	if at < 0 {
		at, s.list = len(s.list), append(s.list, &Stake{Root: root, Project: isProject})
	}
	if named {
		s.list[at].Paths = append(s.list[at].Paths, path.Clean("./"+strings.TrimPrefix(file, root)))
	}
}
