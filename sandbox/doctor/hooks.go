package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/hookbridge/install"
	"github.com/nemesis-sandbox/nemesis/sandbox"
)

// hookChecks has one for each agent that is installed, or was set up. An agent that never was can still run in a jail.
func hookChecks() (checks []check) {
	machine, err := sandbox.HostMachine()
	if err != nil {
		return []check{{"hooks", false, func(context.Context) (string, error) { return "", err }}}
	}
	dirs, _ := policy.UserDirs() // the machine has them
	known := install.LedgerIn(dirs.State).Places(machine)
	for _, agent := range agents.All {
		wasSetUp := slices.ContainsFunc(install.Levels, func(level install.Level) bool {
			here, err := machine.Place(agent, level)
			return err == nil && slices.ContainsFunc(known, here.Is)
		})
		if !wasSetUp && !machine.Has(agent) {
			continue
		}
		place, err := machine.Working(agent, nil)
		missing := errors.Is(err, install.ErrMissing)
		checks = append(checks, check{"hook " + agent.Name, missing && !wasSetUp, func(ctx context.Context) (string, error) {
			switch {
			case missing && wasSetUp:
				return "", fmt.Errorf("the hook has gone from its settings; run `nemesis setup %s`", agent.Name)
			case missing:
				return "", fmt.Errorf("outside a jail, nothing guards %s; run `nemesis setup %s`", agent.Title, agent.Name)
			case err != nil:
				return "", err
			}
			return fmt.Sprintf("installed in %s, and it answers", place.Dir), prove(ctx, place)
		}})
	}
	return checks
}

func prove(ctx context.Context, place install.Place) error {
	if place.NeedsTrust() {
		// Without Codex's program, its files have had to do.
		if stale, _ := place.Trust(ctx); stale != nil {
			return fmt.Errorf("it no longer trusts the hook; run `%s`", place.SetupCommand())
		}
	}
	return place.Prove(ctx)
}
