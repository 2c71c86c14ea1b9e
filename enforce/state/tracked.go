package state

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
)

// trackedFiles returns a repository's files in order, and those of them that an effect reaches.
func (s *State) trackedFiles(e *action.Effect) (all, reached []string) {
	var r repo.Repo
	for _, target := range s.targets(e) {
		mode, exists := s.mode(target)
		if !exists || e.Has(action.Elsewhere) || IsCache(path.Base(target)) || mode.IsDir() && !sweeps(e) || s.zone(target, e) != inProject {
			continue
		}
		if all == nil {
			var found bool
			if r, found = s.repository(target); !found {
				return nil, nil
			}
			all = remember(&s.indexes, r, func() []string {
				out, _ := s.git().Run(s.ctx, r, "ls-files", "-z") // then nothing counts as tracked
				return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
			})
		}
		name := strings.TrimPrefix(strings.TrimPrefix(target, r.WorkTree), "/")
		if _, isFile := slices.BinarySearch(all, name); isFile && selects(e, target, target) {
			reached = append(reached, name)
		}
		prefix := strings.TrimPrefix(name+"/", "/")
		for at, _ := slices.BinarySearch(all, prefix); at < len(all) && strings.HasPrefix(all[at], prefix); at++ {
			if selects(e, target, r.WorkTree+"/"+all[at]) {
				reached = append(reached, all[at])
			}
		}
	}
	return all, reached
}

func (s *State) tracked(e *action.Effect) string {
	_, reached := s.trackedFiles(e)
	return describe(reached, "that git tracks")
}

// manyFiles counts over the effects that it is asked about, since `rm a b` has one for each name.
func (s *State) manyFiles(e *action.Effect) string {
	const many, some = 20, 5
	all, reached := s.trackedFiles(e)
	if s.taken += len(reached); reached == nil || s.taken < many && (s.taken < some || 2*s.taken < len(all)) {
		return ""
	}
	return fmt.Sprint(s.taken, " tracked files")
}
