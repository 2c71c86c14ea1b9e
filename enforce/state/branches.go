package state

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
)

var (
	// usualDefaults count as the default branch when git has recorded none for the remote.
	usualDefaults = []string{"main", "master", "trunk"}
	longLived     = append(words("dev develop development next staging stage prod production stable release release/* release-* releases/* gh-pages"), usualDefaults...)
)

// repositoryOf returns the repository in which an effect happens.
func (s *State) repositoryOf(e *action.Effect) (repo.Repo, bool) {
	if !path.IsAbs(e.Dir) || e.Has(action.Elsewhere) {
		return repo.Repo{}, false
	}
	return s.repository(s.real(e.Dir, true))
}

func (s *State) branchesOf(r repo.Repo) repo.Branches {
	return remember(&s.branches, r, func() repo.Branches {
		branches, err := s.git().Branches(s.ctx, r)
		s.gitFailed(r, err)
		return branches
	})
}

// Branch implements [policy.Facts].
func (s *State) Branch(e *action.Effect) string {
	if r, found := s.repositoryOf(e); found {
		return cmp.Or(s.branchesOf(r).Current, "unknown")
	}
	return ""
}

// Push is where a push goes, once git's defaults are applied.
type Push struct {
	Remote string
	// Addresses are all that decides where the remote is.
	Addresses []string
	// Branches are globs. Defaults are the remote's default branches.
	Branches, Defaults []string
}

// PushOf returns the zero value for another effect, and for a target that is not known.
func (s *State) PushOf(e *action.Effect) Push {
	if e.Kind != action.Pushes || strings.Contains(e.Target, action.Unknown) {
		return Push{}
	}
	var targets []string
	var branches repo.Branches
	var config repo.Config
	if r, found := s.repositoryOf(e); found {
		own, err := r.Config()
		s.gitFailed(r, err)
		branches, config = s.branchesOf(r), append(repo.UserConfig(s.Home), own...)
	}
	current := "branch." + branches.Current
	remote := cmp.Or(e.Remote, config.Get(current+".pushremote"), config.Get("remote.pushdefault"), config.Get(current+".remote"), "origin")
	switch mode := config.Get("push.default"); {
	case e.Target != "":
		targets = []string{e.Target}
	case len(config.All("remote."+remote+".push")) > 0:
		targets = config.All("remote." + remote + ".push")
	case mode == "matching":
		targets = slices.Clone(branches.Local)
	case mode == "upstream" || mode == "tracking":
		targets = []string{config.Get(current + ".merge")}
	default:
		targets = []string{branches.Current}
	}
	for i, target := range targets {
		if targets[i] = strings.TrimPrefix(strings.TrimPrefix(target[strings.LastIndexByte(target, ':')+1:], "refs/"), "heads/"); targets[i] == "HEAD" {
			targets[i] = branches.Current
		}
	}
	push := Push{remote, []string{remote}, targets, usualDefaults}
	for _, setting := range config {
		if setting.Key == "remote."+remote+".url" || setting.Key == "remote."+remote+".pushurl" || strings.HasPrefix(setting.Key, "url.") {
			push.Addresses = append(push.Addresses, setting.Key, setting.Value)
		}
	}
	if recorded, known := branches.Defaults[remote]; known {
		push.Defaults = []string{recorded}
	}
	return push
}

func (s *State) defaultBranch(e *action.Effect) string {
	push := s.PushOf(e)
	return first(push.Defaults, func(branch string) bool {
		return slices.ContainsFunc(push.Branches, func(glob string) bool { return glob == "*" || matchName(glob, branch) })
	})
}

func (s *State) sharedBranch(e *action.Effect) string {
	push := s.PushOf(e)
	return first(push.Branches, func(branch string) bool {
		return slices.ContainsFunc(slices.Concat(push.Defaults, longLived), func(glob string) bool { return matchName(glob, branch) })
	})
}

// commits counts those that git rev-list selects, or returns -1 if it cannot.
func (s *State) commits(r repo.Repo, selection ...string) int {
	out, err := s.git().Run(s.ctx, r, append([]string{"rev-list", "--count"}, selection...)...)
	count, parseErr := strconv.Atoi(strings.TrimSpace(out))
	if err != nil || parseErr != nil {
		return -1
	}
	return count
}

func (s *State) lostCommits(e *action.Effect) string {
	if e.Kind != action.Rewinds {
		return ""
	}
	count, removes := -1, e.Has(action.Removing)
	r, found := s.repositoryOf(e)
	to, branch, _ := strings.Cut(e.Target, "..")
	switch {
	case e.Has(action.Moving) && (!found || !slices.Contains(s.branchesOf(r).Local, branch)):
		return ""
	case e.Has(action.Unresolved | action.Elsewhere):
	case e.Has(action.Moving) && !strings.HasPrefix(to, "-"):
		count = s.commits(r, "refs/heads/"+branch, "--not", to, "--exclude="+branch, "--branches", "--remotes", "--tags", "--")
	case !found && (removes || !s.exists(e.Dir) || !strings.ContainsAny(e.Target, "~^")):
		return ""
	case !found:
	case !removes:
		count = s.commits(r, "--end-of-options", e.Target, "--")
	case !slices.Contains(s.branchesOf(r).Local, e.Target):
		return ""
	default:
		count = s.commits(r, "refs/heads/"+e.Target, "--not", "--exclude="+e.Target, "--branches", "--remotes", "--tags", "--")
	}
	switch count {
	case -1:
		return "commits that cannot be counted beforehand"
	case 0:
		return ""
	case 1:
		return "1 commit"
	}
	return fmt.Sprint(count, " commits")
}
