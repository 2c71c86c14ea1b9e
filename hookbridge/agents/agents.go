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
	// Name is the argument of nemesis-hook, and Title is for people.
	Name, Title string
	// Commands start it. One without any has no CLI, and no profile.
	Commands []string
	// Home is the folder of the user's settings.
	Home Folder
	// Prompts says that it asks the user, or else refuses the call, whenever a hook answers "ask".
	Prompts bool
	// StartVariable gives a hook the folder that the agent was started in.
	StartVariable string
	// Usage, if set, returns the message that a line of its transcript belongs to, and that message's tokens.
	Usage func(line []byte) (message string, tokens int)
	Profile

	// decode fills in an event. If the event is a tool's, it returns that tool's arguments.
	decode func(e *Event, payload fields) (input fields)
	tools  map[string]tool
	// mcp returns the name of the MCP tool that an unknown tool is, or "".
	mcp func(tool string) string
	// object answers an ask or a denial. pass, if set, answers all else, which is otherwise met with silence.
	object func(decision action.Decision, reason string) hookbridge.Answer
	pass   func(e *Event, notice string) object
	// tell, if set, adds to what the model gets from a tool.
	tell func(e *Event, news string) object
}

// All lists the supported agents.
var All = []*Agent{&claude, &codex, &gemini, &copilot, &opencode, &cursor, &hermes, &windsurf, &devin, &antigravity, &openclaw}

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
		if agent.IsProgram(args[0]) || slices.Contains(packageRunners, program) && slices.ContainsFunc(args, agent.inPackage) {
			return agent
		}
	}
	return nil
}

// IsProgram reports whether a word of a command line is the agent's command, or names its package.
func (a *Agent) IsProgram(word string) bool {
	return slices.Contains(a.Commands, filepath.Base(word)) || a.inPackage(word)
}

func (a *Agent) inPackage(word string) bool {
	return a.Package != "" && (strings.HasPrefix(word+"@", a.Package+"@") || strings.Contains(word, "node_modules/"+a.Package))
}

// Folder is where an agent keeps something.
type Folder struct {
	// Path is relative to the user's home.
	Path string
	// Variable, if it is set, names the folder instead, or the one in which Below lies.
	Variable, Below string
}

// Of returns the absolute path.
func (f Folder) Of(u User) string {
	if moved := u.Getenv(f.Variable); f.Variable != "" && filepath.IsAbs(moved) {
		return filepath.Join(moved, f.Below)
	}
	return filepath.Join(u.Home, f.Path)
}

// User is whose agent it is.
type User struct {
	Home   string
	Getenv func(string) string
}
