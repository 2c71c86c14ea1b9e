// Package state answers the rules' questions about the real world: what a path
// leads to, what would be lost, and which branch a push updates.
package state

import (
	"context"
	"fmt"
	"slices"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// View is the machine as an agent sees it.
type View struct {
	Files rootfs.Host
	Home  string
	Env   []string
	// Project is a real path.
	Project string
	// Jail, if set, lists the host's folders that the agent can change. All else
	// that it sees is read-only, or its own.
	Jail []string
	// Own are nemesis's programs and folders.
	Own []string
	// Hooks, if set, lists the files that install the hook, wherever they are.
	Hooks func() []string
	// Login is the real path of the dashboard's token, if the agent could reach that.
	Login string
	// Cleared, if set, reports whether the user has released a text from quarantine.
	Cleared func(text string) bool
}

// Lookup is one question that a decision depended on.
type Lookup struct {
	State, Target, Detail string
	Holds                 bool
}

// State implements [policy.Facts] for one action. It looks each thing up once, when it is first asked.
type State struct {
	View
	ctx context.Context //nolint:containedctx // lives as long as one call
	// Lookups lists the questions so far.
	Lookups []Lookup

	answers       map[question]int // into Lookups
	expanded      map[*action.Effect][]string
	lost          map[*action.Effect]*loss
	branches      map[repo.Repo]repo.Branches
	statuses      map[string][]repo.Entry
	indexes       map[repo.Repo][]string
	before, after map[*action.Effect]string
	signals       map[*action.Effect]scan.Signals
	// taken counts the tracked files that the action deletes.
	taken    int
	realHome string
	// entries counts the folder entries that have been read.
	entries int
	err     error
}

type question struct {
	state  string
	effect *action.Effect
}

// New returns a State that knows nothing yet.
func New(ctx context.Context, view View) *State { return &State{View: view, ctx: ctx} }

// A test returns a description of how an effect is in some state, or "".
type test func(*State, *action.Effect) string

var tests = map[string]test{
	"project": zoned(inProject), "temporary": zoned(inScratch), "outside": zoned(outside),
	"new-setting": (*State).newSetting,
	"system":      (*State).system, "whole-system": (*State).wholeSystem, "whole-home": (*State).wholeHome, "device": (*State).device,
	"unsaved": (*State).unsaved, "data": (*State).data, "repository": (*State).history,
	"malicious": scanned(scan.Malicious), "suspicious": scanned(scan.Suspicious),
	"tracked": (*State).tracked, "many-files": (*State).manyFiles,
	"secret": (*State).secret, "nemesis": (*State).nemesis, "login": (*State).login,
	"git-hook": role("git-hook"), "agent-settings": role("agent-settings"), "editor-task": role("editor-task"), "start-up": role("start-up"),
	"default-branch": (*State).defaultBranch, "shared-branch": (*State).sharedBranch, "lost-commits": (*State).lostCommits,
}

// Holds implements [policy.Facts].
func (s *State) Holds(state string, e *action.Effect) (detail string, holds bool) {
	at := remember(&s.answers, question{state, e}, func() int {
		detail := tests[state](s, e)
		s.Lookups = append(s.Lookups, Lookup{State: state, Target: e.Target, Detail: detail, Holds: detail != ""})
		return len(s.Lookups) - 1
	})
	return s.Lookups[at].Detail, s.Lookups[at].Holds
}

func remember[K comparable, V any](cache *map[K]V, key K, compute func() V) V {
	value, known := (*cache)[key]
	if !known {
		if value = compute(); *cache == nil {
			*cache = map[K]V{}
		}
		(*cache)[key] = value
	}
	return value
}

// Production implements [policy.Facts].
func (s *State) Production() bool {
	return slices.Contains([]string{"", "production"}, rootfs.Getenv(s.Env, "NODE_ENV"))
}

// Context implements [policy.Facts].
func (s *State) Context() context.Context { return s.ctx }

// Failed implements [policy.Facts].
func (s *State) Failed() bool { return s.Err() != nil }

// Err is the first question that could not be answered. It denies the action.
func (s *State) Err() error {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	return s.err
}

func (s *State) gitFailed(r repo.Repo, err error) {
	if err != nil && s.err == nil {
		s.err = fmt.Errorf("the state of %s cannot be read (%w); repair the repository", r.WorkTree, err)
	}
}

// repository finds the repository around a real path. One that exists only in a jail holds nothing to lose.
func (s *State) repository(path string) (repo.Repo, bool) {
	if s.Jail != nil && !rootfs.WithinAny(path, s.Jail) {
		return repo.Repo{}, false
	}
	r, found := repo.Find(path)
	return r, found && (s.Jail == nil || rootfs.WithinAny(r.WorkTree, s.Jail))
}

func (s *State) git() repo.Git { return repo.Git{Untrusted: s.Jail} }
