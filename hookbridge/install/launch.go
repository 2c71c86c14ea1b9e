package install

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
)

// InJail returns where an agent is hooked in a jail: at the managed level, which nothing
// there can change, or else in the private home, for one that would ignore that level.
func (m Machine) InJail(agent *agents.Agent) Place {
	level := User
	if m.Bridge = hookbridge.JailBridge; setups[agent.Name].managedInJail {
		level = Managed
	}
	p, _ := m.Place(agent, level) // every agent has the one that is chosen
	return p
}

// WithoutHook returns a file of the user's settings as it was before the hook, for a jail that has its own.
func WithoutHook(agent *agents.Agent, name string, content []byte) []byte {
	absent := func(string) ([]byte, error) { return nil, errors.ErrUnsupported }
	p := Place{Agent: agent.Name, Level: User, machine: Machine{Read: absent, User: agents.User{Getenv: func(string) string { return "" }}}}
	for _, f := range setups[agent.Name].files(p) {
		if f.name != name {
			continue
		}
		if without, err := f.remove(content); err == nil {
			return without
		}
	}
	return content
}

// HookedCommand returns a command line on which an agent calls the bridge outside a jail, or says why it would not.
func (m Machine) HookedCommand(agent *agents.Agent, args []string) ([]string, error) {
	at := slices.IndexFunc(args, agent.IsProgram)
	if agent.Name != "claude" {
		_, err := m.Working(agent, args[at+1:])
		if errors.Is(err, ErrMissing) {
			err = fmt.Errorf("without a jail, %s needs its hook installed; run `nemesis setup %s` once", agent.Title, agent.Name)
		}
		return args, err
	}
	// Claude Code takes settings as an option, where they outrank a project's.
	if at < 0 {
		return nil, errors.New("without a jail, nemesis must start claude itself; put it first in the command")
	}
	if slices.ContainsFunc(args[at:], func(arg string) bool { return arg == "--settings" || strings.HasPrefix(arg, "--settings=") }) {
		return nil, errors.New("--settings would switch the hook off; drop it")
	}
	p := Place{Agent: agent.Name, Level: "option", machine: m}
	return slices.Concat(args[:at+1], []string{"--settings", wholeOf(object{"disableAllHooks": false}, claudeItems(p))}, args[at+1:]), p.offForOneRun(args[at:])
}
