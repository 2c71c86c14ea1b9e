// Package enforce is the guard: an Action goes in, and a Verdict comes out.
package enforce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/quarantine"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/enforce/shell"
	"github.com/nemesis-sandbox/nemesis/enforce/state"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/hookbridge/install"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Guard judges the actions of an agent that lives in one view of the machine.
// It is safe for concurrent use.
type Guard struct {
	// View is the agent's. Without a Project, each action's folder decides it.
	state.View
	// Dir serves for actions that name none.
	Dir string
	// Policy returns the policy of a project.
	Policy func(project string) (*policy.Policy, error)
	// Ready, if set, holds every verdict back until it is closed.
	Ready <-chan struct{}
}

// HostGuard judges for an agent that runs outside a jail, and whose environment
// this process has inherited.
func HostGuard() *Guard {
	dirs, err := policy.UserDirs()
	if err != nil {
		return &Guard{Policy: func(string) (*policy.Policy, error) { return nil, err }, Dir: "/"}
	}
	dir, _ := os.Getwd() // an action without one is then refused
	own := []string{dirs.Config, dirs.State}
	if self, err := os.Executable(); err == nil {
		own = append(own, self, self+"-hook", self+"-jail", self+"-helper")
	}
	for i := range own {
		own[i] = rootfs.RealPath(own[i])
	}
	view := state.View{Files: rootfs.OS{}, Home: dirs.Home, Env: os.Environ(), Own: own, Cleared: ClearedIn(dirs), Hooks: install.LedgerIn(dirs.State).Files()}
	view.Login = filepath.Join(own[1], hookbridge.DaemonDir, policy.OwnerToken)
	return &Guard{View: view, Dir: dir, Policy: (&policy.Loader{Dirs: dirs}).Load}
}

// ClearedIn returns a [state.View]'s Cleared.
func ClearedIn(dirs policy.Dirs) func(text string) bool {
	return func(text string) bool { return quarantine.Cleared(dirs, strings.NewReader(text)) }
}

// Trace is how a verdict was reached.
type Trace struct {
	Effects []action.Effect
	Lookups []state.Lookup
	Verdict action.Verdict

	rules   *policy.Policy
	facts   *state.State
	scripts [][]byte
	// key is what an approval would be bound to, grantKey what a grant would, and request the open one that has key.
	key, grantKey string
	request       approval.Request
}

var errDeadline = fmt.Errorf("it took longer than the limit of %s; try again, or simplify it", hookbridge.DecisionTimeout)

// Decide judges an action. A crash, an error or the deadline denies it.
func (g *Guard) Decide(ctx context.Context, a action.Action) action.Verdict {
	return g.Explain(ctx, a).Verdict
}

// Explain is Decide, with each stage.
func (g *Guard) Explain(ctx context.Context, a action.Action) Trace {
	return failClosed(ctx, func(ctx context.Context) (Trace, error) { return g.trace(ctx, a) })
}

func failClosed(ctx context.Context, decide func(context.Context) (Trace, error)) Trace {
	ctx, cancel := context.WithTimeoutCause(ctx, hookbridge.DecisionTimeout, errDeadline)
	defer cancel()
	// In its own goroutine, since a read from a stuck filesystem cannot be cancelled.
	decided := make(chan Trace, 1)
	go func() {
		defer func() {
			if crash := recover(); crash != nil {
				decided <- Trace{Verdict: action.Failure(fmt.Errorf("the guard crashed (%v); please report this", crash))}
			}
		}()
		trace, err := decide(ctx)
		if err != nil {
			trace.Verdict = action.Failure(cmp.Or(context.Cause(ctx), err))
		}
		decided <- trace
	}()
	select {
	case trace := <-decided:
		return trace
	case <-ctx.Done():
		return Trace{Verdict: action.Failure(context.Cause(ctx))}
	}
}

func (g *Guard) trace(ctx context.Context, a action.Action) (trace Trace, err error) {
	if g.Ready != nil {
		select {
		case <-g.Ready:
		case <-ctx.Done():
			return trace, ctx.Err()
		}
	}
	view, dir := g.View, filepath.Clean(cmp.Or(a.Dir, g.Dir))
	if !filepath.IsAbs(dir) && dir != action.Unknown {
		return trace, errors.New("its working directory is not an absolute path; change to a folder that exists")
	}
	view.Project = g.projectOf(a)
	rules, err := g.Policy(view.Project)
	if err != nil {
		return trace, err
	}
	foldsCase := rootfs.FoldsCase(view.Files, view.Project)
	if foldsCase {
		view.Files = rootfs.Spelling{Host: view.Files}
	}
	facts := state.New(ctx, view)
	world := shell.World{Files: view.Files, Home: view.Home, Dir: dir, Env: view.Env, IsSecret: facts.IsSecret, FoldsCase: foldsCase}
	world.Loaded = func(text []byte) { trace.scripts = append(trace.scripts, text) }
	if trace.Effects, err = shell.Analyse(ctx, a, world); err != nil {
		return trace, err
	}
	if a.Outcome == nil {
		trace.Verdict = rules.Decide(trace.Effects, facts)
	}
	trace.Lookups, trace.rules, trace.facts = facts.Lookups, rules, facts
	return trace, facts.Err()
}

// projectOf keeps the project of the folder that the agent started in, wherever it has gone since.
func (g *Guard) projectOf(a action.Action) string {
	if g.Project != "" {
		return g.Project
	}
	for _, dir := range []string{a.Start, filepath.Clean(cmp.Or(a.Dir, g.Dir))} {
		if filepath.IsAbs(dir) {
			if project := ProjectOf(dir, g.Home); state.CanBeProject(project, g.Home) {
				return project
			}
		}
	}
	return state.NoProject
}

// ProjectOf returns the real path of the project around a folder: the work tree,
// or else the nearest folder that has a policy, or else the folder itself.
func ProjectOf(dir, home string) string {
	dir = rootfs.RealPath(dir)
	// A home that is itself a repository does not make all of it one project.
	if top, found := repo.Top(dir); found && top != "/" && (top == dir || !rootfs.Within(rootfs.RealPath(home), top)) {
		return top
	}
	home = rootfs.RealPath(home)
	for above := dir; !rootfs.Within(home, above); above = filepath.Dir(above) {
		if policy.HasFiles(above) {
			return above
		}
	}
	return dir
}
