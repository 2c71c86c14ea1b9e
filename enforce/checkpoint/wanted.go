package checkpoint

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// wanted is a tree of paths that are held even if they are ignored.
type wanted struct {
	below map[string]*wanted
	// named is a path that an action names, which is held unless it is build
	// output. tracked is one that git has.
	named, tracked bool
}

func (w *wanted) add(relative string) *wanted {
	for name := range strings.SplitSeq(relative, "/") {
		if name == "." {
			continue
		}
		if w.below == nil {
			w.below = map[string]*wanted{}
		}
		if w.below[name] == nil {
			w.below[name] = &wanted{}
		}
		w = w.below[name]
	}
	return w
}

var nothingWanted = &wanted{}

func (w *wanted) child(name string) *wanted {
	if child := w.below[name]; child != nil {
		return child
	}
	return nothingWanted
}

// nestedRepo is a repository inside the project.
type nestedRepo struct {
	prefix  string
	tracked func() []string
}

// want returns what is wanted of an ignored entry, with the files that the repository tracks there.
func (r *nestedRepo) want(name string, already *wanted) *wanted {
	name = strings.TrimPrefix(name, r.prefix)
	tracked, w := r.tracked(), already.clone()
	_, w.tracked = slices.BinarySearch(tracked, name)
	for at, _ := slices.BinarySearch(tracked, name+"/"); at < len(tracked) && strings.HasPrefix(tracked[at], name+"/"); at++ {
		if below := tracked[at][len(name)+1:]; filepath.IsLocal(below) && path.Clean(below) == below {
			w.add(below).tracked = true
		}
	}
	return w
}

func (w *wanted) clone() *wanted {
	copied := *w
	copied.below = maps.Clone(w.below)
	for name, child := range copied.below {
		copied.below[name] = child.clone()
	}
	return &copied
}
