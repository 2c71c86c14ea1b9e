package state

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// maxEntries bounds the folder entries that one decision reads.
const maxEntries = 200_000

var descriptors = []string{"/dev/fd", "/proc/self/fd"}

// targets returns the real paths that an effect names. A part that is known only
// at run time counts as *, and a glob that matches nothing stands for itself.
func (s *State) targets(e *action.Effect) []string {
	if !e.Kind.OnFiles() || !path.IsAbs(e.Target) {
		return nil
	}
	return remember(&s.expanded, e, func() []string {
		pattern := strings.ReplaceAll(e.Target, action.Unknown, "*")
		// A descriptor's path would lead to the guard's own.
		if e.Has(action.Elsewhere) || slices.Contains(descriptors, path.Dir(pattern)) || slices.Contains(harmlessDevices, pattern) {
			return []string{path.Clean(pattern)}
		}
		// Deleting a link leaves its target alone, unless a slash follows.
		follow := e.Kind != action.Deletes && e.Kind != action.Discards
		matches := s.glob(pattern)
		for i := range matches {
			matches[i] = s.real(matches[i], follow)
		}
		return matches
	})
}

// real resolves the links in as much of a path as exists.
func (s *State) real(name string, followLast bool) string {
	dir, last := path.Split(name)
	if followLast || last == "" || last == "." || last == ".." {
		if trail, err := rootfs.Resolve(s.Files, name); err == nil {
			return trail.Real
		}
		// Writing through a link to nothing makes its target.
		if trail, _ := rootfs.Resolve(s.Files, name); len(trail.Links) > 0 && len(trail.Links) < 8 {
			if link := trail.Links[len(trail.Links)-1]; last != "" && link.Path == path.Join(s.real(dir, true), last) {
				return path.Clean(absolute(path.Dir(link.Path), link.Source))
			}
		}
		dir, last = path.Split(strings.TrimRight(name, "/"))
	}
	return rootfs.Spelt(s.Files, path.Join(s.real(dir, true), last))
}

func absolute(dir, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

func isGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

func matchName(glob, name string) bool {
	matches, _ := path.Match(strings.ReplaceAll(glob, "[!", "[^"), name)
	return matches || glob == name
}

// glob expands a pattern as a shell does, except that ** also matches names with a dot.
func (s *State) glob(pattern string) []string {
	if !isGlob(pattern) {
		return []string{pattern}
	}
	matches := []string{""}
	for part := range strings.SplitSeq(pattern[1:], "/") {
		var next []string
		for _, dir := range matches {
			if !isGlob(part) {
				next = append(next, dir+"/"+part)
				continue
			}
			for _, entry := range s.list(dir + "/") {
				if name := entry.Name(); (name[0] != '.' || part[0] == '.' || part == "**") && matchName(part, name) {
					next = append(next, dir+"/"+name)
				}
			}
		}
		matches = next
	}
	if len(matches) == 0 {
		return []string{pattern}
	}
	return matches
}

func (s *State) list(dir string) []fs.DirEntry {
	if s.entries > maxEntries || s.Failed() {
		return nil
	}
	entries, _ := s.Files.ReadDir(dir)
	s.entries += len(entries)
	return entries
}

func (s *State) mode(name string) (mode fs.FileMode, exists bool) {
	info, err := s.Files.Lstat(name)
	if err != nil {
		return 0, false
	}
	return info.Mode(), true
}

// selects reports whether a path below an effect's target is among those that it picks by name.
func selects(e *action.Effect, target, file string) bool {
	if e.Names == nil {
		return true
	}
	for part := range strings.SplitSeq(path.Base(target)+strings.TrimPrefix(file, target), "/") {
		if slices.ContainsFunc(e.Names, func(glob string) bool {
			return matchName(strings.ToLower(strings.ReplaceAll(glob, action.Unknown, "*")), strings.ToLower(part))
		}) {
			return true
		}
	}
	return false
}

// Touches implements [policy.Facts].
func (s *State) Touches(glob string, e *action.Effect) bool {
	base := s.Project
	if rest, inHome := strings.CutPrefix(glob, "~/"); inHome {
		base, glob = s.home(), rest
	} else if path.IsAbs(glob) {
		base = ""
	}
	glob = strings.TrimPrefix(path.Clean(glob), "/")
	matches := func(file string) bool {
		rest, below := strings.CutPrefix(file, base+"/")
		return below && (doublestar.MatchUnvalidated(glob, rest) || doublestar.MatchUnvalidated(glob+"/**", rest))
	}
	return slices.ContainsFunc(s.targets(e), func(target string) bool {
		found := e.Names == nil && matches(target)
		if !found && (e.Has(action.Recursive) || e.Kind == action.Discards) && !e.Has(action.Elsewhere) {
			s.walk(target, nil, func(file string) bool {
				found = matches(file) && selects(e, target, file)
				return !found
			})
		}
		return found
	})
}

// walk visits the files below a folder until visit returns false, passing over the folders that skip names.
func (s *State) walk(dir string, skip func(name string) bool, visit func(file string) bool) bool {
	for _, entry := range s.list(dir) {
		switch file := dir + "/" + entry.Name(); {
		case !entry.IsDir():
			if !visit(file) {
				return false
			}
		case skip != nil && skip(entry.Name()):
		case !s.walk(file, skip, visit):
			return false
		}
	}
	return true
}

// Written returns the files of the project that effects write, relative to it.
func (s *State) Written(effects []action.Effect) (names []string) {
	for i := range effects {
		if e := &effects[i]; e.Kind == action.Writes && !e.Has(action.Elsewhere|action.Unresolved|action.Wildcard) {
			for _, target := range s.targets(e) {
				if name, below := strings.CutPrefix(target, s.Project+"/"); below {
					names = append(names, name)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
