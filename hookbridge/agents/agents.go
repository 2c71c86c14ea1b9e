// Package agents knows each coding agent: how its hook speaks, and what it
// needs in order to work in a jail.
package agents

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// Agent is one agent's dialect and profile.
type Agent struct {
	// Name is the argument of nemesis-hook, and the agent's command.
	Name   string
	Decode func(payload []byte) (action.Action, error)
	Encode func(action.Verdict) hookbridge.Answer
	// Usage returns the message that a line of its transcript belongs to, and that message's tokens.
	Usage func(line []byte) (message string, tokens int)
	// Prompts says that it asks the user itself, if a hook answers "ask".
	Prompts bool
	// StartVariable gives a hook the folder that the agent was started in.
	StartVariable string
	Profile
}

// Profile is what an agent needs in a jail. One without a Package has none, and runs there as any other command does.
type Profile struct {
	// Package is its name on npm.
	Package string
	// Hosts are allowed. OptionalHosts are refused without a mention, since the
	// agent works without them.
	Hosts, OptionalHosts []string
	// Variables pass in; a trailing * stands for any ending. The servers that
	// URLVariables name are allowed.
	Variables, URLVariables []string
	// Set are NAME=VALUE pairs.
	Set []string
	// LoginVariable moves the agent's login alone to another folder, so that
	// projects can share it and nothing else.
	LoginVariable string
	// Settings lists the user's settings that the private home starts from, less
	// the variables in them that are foreign secrets.
	Settings func(home, project string, getenv func(string) string, foreign func(name, value string) bool) []Setting
	// Configured returns the variables that the user's settings set.
	Configured func(home string, getenv func(string) string) map[string]string
}

// Setting is a file or folder of the user's. A file is copied, and a folder is
// shown read-only.
type Setting struct {
	From string // on the host
	To   string // relative to the private home
	// Filter, if set, picks what to copy.
	Filter func([]byte) ([]byte, error)
	// Once marks a file that becomes the agent's state.
	Once bool
}

// All lists the supported agents.
var All = []*Agent{&claude, &codex}

// Named returns the agent with the given name.
func Named(name string) (*Agent, error) {
	var names []string
	for _, agent := range All {
		if agent.Name == name {
			return agent, nil
		}
		names = append(names, agent.Name)
	}
	return nil, fmt.Errorf("unknown agent %q; use one of: %s", name, strings.Join(names, ", "))
}

var packageRunners = []string{"npx", "bunx", "pnpx", "node"}

// Launched returns the agent that a command line starts, or nil.
func Launched(args []string) *Agent {
	program := filepath.Base(args[0])
	for _, agent := range All {
		inPackage := func(arg string) bool { return strings.Contains(arg, agent.Package) }
		if agent.Package == "" {
			continue
		}
		if program == agent.Name || inPackage(args[0]) || slices.Contains(packageRunners, program) && slices.ContainsFunc(args, inPackage) {
			return agent
		}
	}
	return nil
}
