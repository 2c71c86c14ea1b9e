package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// redirection says that a path which the command has made stands for another.
type redirection struct{ made, original string }

func (s *shell) noteMove(from, to string) {
	s.moved = append(s.moved, redirection{path.Clean(s.path(to)), path.Clean(s.path(from))})
}

func (s *shell) noteLink(target, name string) {
	name = path.Clean(s.path(name))
	if !path.IsAbs(target) {
		target = path.Dir(name) + "/" + target
	}
	s.linked = append(s.linked, redirection{name, target})
}

// located corrects an effect for what the command has done before it, which the
// disk does not show yet. Deleting what was moved also emits the loss of the original.
func (s *shell) located(e action.Effect) action.Effect {
	s.spend(len(s.moved) + len(s.linked) + len(s.repos))
	for _, link := range slices.Backward(s.linked) {
		rest, through := strings.CutPrefix(e.Target, link.made)
		if through && (strings.HasPrefix(rest, "/") || rest == "" && e.Kind != action.Deletes && s.binary != "ln") {
			e.Target = link.original + rest
		}
	}
	if e.Kind != action.Deletes || e.Has(action.Moving) {
		return e
	}
	for dir, changes := range s.repos {
		e.Traits |= action.Saved.If(changes.allSaved && changes.untrackedSaved && rootfs.Within(path.Clean(e.Target), dir))
	}
	reach := []string{path.Clean(strings.TrimRight(e.Target, "*"))}
	for _, move := range slices.Backward(s.moved) {
		for _, target := range reach {
			original := e
			if rest, inside := strings.CutPrefix(target, move.made); inside && strings.HasPrefix(rest, "/") {
				original.Target = move.original + rest
			} else if original.Target = move.original; target != move.made && (!e.Has(action.Recursive) || !rootfs.Within(move.made, target)) {
				continue
			}
			if reach = append(reach, original.Target); s.err == nil {
				s.emit(original)
			}
			break
		}
	}
	return e
}
