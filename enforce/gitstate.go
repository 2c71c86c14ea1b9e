package enforce

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
)

// usualDefaults count as the default branch when git has recorded none for the remote.
var usualDefaults = []string{"main", "master", "trunk"}

func (s *state) unsavedWork(e action.Effect) string {
	if e.Unresolved {
		return "any unsaved changes in a folder that is known only at run time"
	}
	r, found := s.repository(e.Dir)
	if !found || s.clean[r] {
		return ""
	}
	changes, err := s.git().Changes(s.ctx, r)
	if err != nil {
		s.err = fmt.Errorf("the state of %s cannot be read (%w); repair the repository", printable(r.WorkTree), err)
	}
	s.clean[r] = len(changes) == 0
	const named = 3
	switch len(changes) {
	case 0:
		return ""
	case 1:
		return "1 file with unsaved changes (" + changes[0] + ")"
	}
	names := changes[:min(named, len(changes))]
	if len(changes) > named {
		names = append(names, "…")
	}
	return fmt.Sprintf("%d files with unsaved changes (%s)", len(changes), strings.Join(names, ", "))
}

// rewrittenDefault returns the default branch, if a push would force it.
func (s *state) rewrittenDefault(e action.Effect) string {
	if !e.Forced || strings.Contains(e.Target, action.Unknown) {
		return ""
	}
	var branches repo.Branches
	var config repo.Config
	if r, found := s.repository(e.Dir); found && !e.Unresolved {
		branches, config = s.branchesOf(r)
	}
	current := "branch." + branches.Current
	remote := cmp.Or(e.Remote, config.Get(current+".pushremote"), config.Get("remote.pushdefault"), config.Get(current+".remote"), "origin")
	targets := []string{e.Target}
	switch mode := config.Get("push.default"); {
	case e.Target == "HEAD":
		targets = []string{branches.Current}
	case e.Target != "":
	case len(config.All("remote."+remote+".push")) > 0:
		targets = config.All("remote." + remote + ".push")
	case mode == "matching":
		targets = branches.Local
	case mode == "upstream" || mode == "tracking":
		targets = []string{config.Get(current + ".merge")}
	default:
		targets = []string{branches.Current}
	}
	defaults := usualDefaults
	if recorded, known := branches.Defaults[remote]; known {
		defaults = []string{recorded}
	}
	for _, target := range targets {
		name := strings.TrimPrefix(strings.TrimPrefix(target[strings.LastIndexByte(target, ':')+1:], "refs/"), "heads/")
		if name == "HEAD" {
			name = branches.Current
		}
		if i := slices.IndexFunc(defaults, func(branch string) bool {
			matches, _ := path.Match(name, branch)
			return matches || name == "*"
		}); i >= 0 {
			return defaults[i]
		}
	}
	return ""
}

func (s *state) branchesOf(r repo.Repo) (repo.Branches, repo.Config) {
	config, err := r.Config()
	branches, known := s.branches[r]
	if !known && err == nil {
		branches, err = s.git().Branches(s.ctx, r)
		s.branches[r] = branches
	}
	if err != nil {
		s.err = fmt.Errorf("the branches of %s cannot be read (%w); repair the repository", printable(r.WorkTree), err)
	}
	return branches, append(repo.UserConfig(s.Home), config...)
}
