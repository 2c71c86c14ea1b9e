// Package enforce is the guard: an Action goes in, and a Verdict comes out.
package enforce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/shell"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Guard judges the actions of an agent that lives in one view of the machine.
// It is safe for concurrent use.
type Guard struct {
	// World is the agent's view. Its Dir serves for actions that name none.
	shell.World
	// HostPath translates a path of the agent's, if the host has it.
	HostPath func(string) (string, bool)
	// Untrusted are the host folders that the agent can write to.
	Untrusted []string
	// Ready, if set, holds every verdict back until it is closed.
	Ready <-chan struct{}
}

// HostGuard judges for an agent that runs outside a jail, and whose environment
// this process has inherited.
func HostGuard() *Guard {
	dir, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	return &Guard{
		World:    shell.World{Files: rootfs.OS{}, Home: home, Dir: dir, Lookup: os.LookupEnv},
		HostPath: func(path string) (string, bool) { return path, true },
	}
}

var errDeadline = fmt.Errorf("it took longer than the limit of %s; try again, or simplify it", hookbridge.DecisionTimeout)

// Decide judges an action. A crash, an error or the deadline denies it.
func (g *Guard) Decide(ctx context.Context, a action.Action) action.Verdict {
	ctx, cancel := context.WithTimeoutCause(ctx, hookbridge.DecisionTimeout, errDeadline)
	defer cancel()
	// In its own goroutine, since a read from a stuck filesystem cannot be cancelled.
	decided := make(chan action.Verdict, 1)
	go func() {
		defer func() {
			if crash := recover(); crash != nil {
				decided <- action.Failure(fmt.Errorf("the guard crashed (%v); please report this", crash))
			}
		}()
		verdict, err := g.decide(ctx, a)
		if err != nil {
			verdict = action.Failure(cmp.Or(context.Cause(ctx), err))
		}
		decided <- verdict
	}()
	select {
	case verdict := <-decided:
		return verdict
	case <-ctx.Done():
		return action.Failure(context.Cause(ctx))
	}
}

func (g *Guard) decide(ctx context.Context, a action.Action) (verdict action.Verdict, err error) {
	if g.Ready != nil {
		select {
		case <-g.Ready:
		case <-ctx.Done():
			return verdict, ctx.Err()
		}
	}
	world := g.World
	if world.Dir = filepath.Clean(cmp.Or(a.Dir, g.Dir)); !filepath.IsAbs(world.Dir) || !filepath.IsAbs(world.Home) {
		return verdict, errors.New("its working directory or HOME is not an absolute path; set both")
	}
	if a.Kind != action.Run {
		return verdict, nil
	}
	effects, err := shell.Analyse(ctx, a.Subject, world)
	if err != nil {
		return verdict, err
	}
	return judge(newState(ctx, g), effects)
}
