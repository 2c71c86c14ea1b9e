package state

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// loss lists the files that an effect would destroy for good, by their paths in their project.
type loss struct {
	unsaved, data []string
	// all has the real paths of these, and of what is lost without a question, such as a file that is deleted by name.
	all []string
}

// maxCounted is as far as files are counted. The verdict is the same for more.
const maxCounted = 1000

func (s *State) unsaved(e *action.Effect) string {
	if e.Has(action.Saved) {
		return ""
	}
	if e.Kind == action.Discards && strings.Contains(e.Dir, action.Unknown) && !path.IsAbs(e.Target) {
		return "any unsaved changes in a folder that is known only at run time"
	}
	return describe(s.loss(e).unsaved, "with unsaved changes")
}

func (s *State) data(e *action.Effect) string {
	// A file that is named, and is neither a database nor a secret, needs no git.
	if !sweeps(e) && first(s.targets(e), func(target string) bool { return isDatabase(target) || s.secretByName(target) }) == "" {
		return ""
	}
	return describe(s.loss(e).data, "of data that no commit holds")
}

func sweeps(e *action.Effect) bool {
	return e.Kind == action.Discards || e.Has(action.Recursive|action.Wildcard)
}

func describe(files []string, what string) string {
	const named = 3
	slices.Sort(files)
	files = slices.Compact(files)
	count := fmt.Sprint(len(files), " files")
	switch {
	case len(files) == 0:
		return ""
	case len(files) == 1:
		count = "1 file"
	case len(files) >= maxCounted:
		count = fmt.Sprint(maxCounted, " or more files")
	}
	names := strings.Join(files[:min(named, len(files))], ", ")
	if len(files) > named {
		names += ", …"
	}
	return fmt.Sprintf("%s %s (%s)", count, what, names)
}

func (s *State) loss(e *action.Effect) *loss {
	return remember(&s.lost, e, func() *loss {
		l := &loss{}
		if e.Has(action.Elsewhere) {
			return l
		}
		reach := *e
		if e.Kind == action.Discards && e.Has(action.Wildcard|action.Unresolved) && e.Names == nil {
			// Git's globs match at any depth.
			reach.Target, reach.Names = literalFolder(e), []string{path.Base(e.Target)}
		}
		byRepo := map[repo.Repo][]string{}
		for _, target := range s.targets(&reach) {
			if r, atRisk := s.atRisk(target, &reach); atRisk {
				byRepo[r] = append(byRepo[r], target)
			}
		}
		for r, targets := range byRepo {
			s.collect(l, &reach, r, targets)
		}
		return l
	})
}

func literalFolder(e *action.Effect) string {
	if !path.IsAbs(e.Target) {
		return e.Dir
	}
	dir := e.Target
	for isGlob(dir) {
		dir = path.Dir(dir)
	}
	return dir
}

// atRisk returns the repository that a target lies in. In a project without one, its GitDir is "".
func (s *State) atRisk(target string, e *action.Effect) (repo.Repo, bool) {
	mode, exists := s.mode(target)
	switch {
	case !exists, !mode.IsDir() && !mode.IsRegular() && mode&fs.ModeSymlink == 0:
		return repo.Repo{}, false
	case e.Kind == action.Discards:
		return s.repository(target)
	case mode.IsDir() && !e.Has(action.Recursive), IsCache(path.Base(target)), s.zone(target, e) != inProject:
		return repo.Repo{}, false
	}
	if r, found := s.repository(target); found && !rootfs.Within(path.Dir(s.Project), r.WorkTree) {
		return r, true
	}
	return repo.Repo{WorkTree: s.Project}, true
}

// status lists what differs from the last commit, at or around the targets.
func (s *State) status(r repo.Repo, targets []string) []repo.Entry {
	if r.GitDir == "" {
		return []repo.Entry{{Path: ".", Untracked: true}}
	}
	const maxPathspecs = 50
	var paths []string
	if len(targets) <= maxPathspecs {
		for _, target := range targets {
			paths = append(paths, "."+strings.TrimPrefix(target, r.WorkTree))
		}
	}
	return remember(&s.statuses, r.WorkTree+"\x00"+strings.Join(paths, "\x00"), func() []repo.Entry {
		entries, err := s.git().Status(s.ctx, r, paths)
		s.gitFailed(r, err)
		return entries
	})
}

// takes reports whether an effect destroys files of an entry's sort.
func takes(e *action.Effect, entry repo.Entry) bool {
	switch {
	case e.Kind != action.Discards:
		return true
	case entry.Ignored:
		return e.Has(action.Ignored)
	case entry.Untracked:
		return e.Has(action.Untracked)
	}
	return !e.Has(action.Removing) && (entry.Modified || e.Has(action.Staged))
}

func (s *State) collect(l *loss, e *action.Effect, r repo.Repo, targets []string) {
	slices.Sort(targets)
	for _, entry := range s.status(r, targets) {
		if !takes(e, entry) {
			continue
		}
		full := path.Join(r.WorkTree, entry.Path)
		for dir := full; dir != "/"; dir = path.Dir(dir) {
			if _, isTarget := slices.BinarySearch(targets, dir); isTarget {
				s.count(l, e, r, entry, dir, full)
			}
		}
		// An entry may be a folder around targets.
		below, _ := slices.BinarySearch(targets, full+"/")
		for ; below < len(targets) && rootfs.Within(targets[below], full); below++ {
			s.count(l, e, r, entry, targets[below], targets[below])
		}
	}
}

// count adds the files at root, all of which are of the entry's sort.
func (s *State) count(l *loss, e *action.Effect, r repo.Repo, entry repo.Entry, target, root string) {
	tracked := !entry.Untracked && !entry.Ignored
	relative := func(file string) string { return strings.TrimPrefix(strings.TrimPrefix(file, r.WorkTree), "/") }
	visit := func(file string) bool {
		name := relative(file)
		if !selects(e, target, file) || !tracked && IsOutput(name) {
			return true
		}
		if !entry.Ignored || !e.Has(action.Moving) {
			l.all = append(l.all, file)
		}
		switch {
		case tracked && file == target && !e.Has(action.Wildcard) && e.Kind != action.Discards:
		case tracked:
			l.unsaved = append(l.unsaved, name)
		case !s.hasContent(file):
		case isDatabase(name) || s.secretByName(file) && s.confirmed(file) || entry.Ignored && isData(name):
			l.data = append(l.data, name)
		// `rm -rf notes.txt` is a delete by name.
		case entry.Untracked && (file != target || e.Has(action.Wildcard) || e.Kind == action.Discards):
			l.unsaved = append(l.unsaved, name)
		}
		return len(l.unsaved) < maxCounted && len(l.data) < maxCounted
	}
	switch mode, _ := s.mode(root); {
	case !mode.IsDir():
		visit(root)
	case !tracked && !hasPart(relative(root), isOutputFolder):
		before := len(l.all)
		whole := s.walk(root, func(name string) bool { return name == ".git" || isOutputFolder(name) }, visit) && s.entries <= maxEntries
		if (!whole || e.Names == nil && len(l.all) > before) && (!entry.Ignored || !e.Has(action.Moving)) {
			l.all = append(l.all[:before], root)
		}
		if s.entries > maxEntries && entry.Untracked {
			l.unsaved = append(l.unsaved, relative(root)+"/")
		}
	}
}

func (s *State) hasContent(file string) bool {
	info, err := s.Files.Lstat(file)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

func (s *State) secretByName(file string) bool {
	row := policy.MatchInProject(path.Dir(file), path.Base(file))
	return row != nil && row.Class == policy.Secret
}

// history finds a delete of a git folder: the project's own, or one with commits that no remote has.
func (s *State) history(e *action.Effect) string {
	if e.Has(action.Elsewhere) || !sweeps(e) {
		return ""
	}
	for _, target := range s.targets(e) {
		top, inside, _ := strings.Cut(target+"/", "/.git/")
		top = path.Clean(top)
		part, _, _ := strings.Cut(inside, "/")
		if !slices.Contains([]string{"", "objects", "refs", "modules"}, part) || !selects(e, target, top+"/.git/objects") || s.zone(target, e) != inProject {
			continue
		}
		// find's unnamed tests, as in -mtime, pick files rather than a whole repository.
		if mode, _ := s.mode(top + "/.git"); !mode.IsDir() || slices.Equal(e.Names, []string{"*"}) {
			continue
		}
		if r, found := s.repository(top); found && r.WorkTree == top && (top == s.Project || s.commits(r, "--all", "--not", "--remotes", "--tags") != 0) {
			return top + "/.git"
		}
	}
	return ""
}
