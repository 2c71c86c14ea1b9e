package install

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/expand"
	shell "mvdan.cc/sh/v3/syntax"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

const (
	bridgeName = "nemesis-hook"
	pluginName = "nemesis"
	// inShell starts a command for an agent that has no shell to run it in.
	inShell = "/bin/sh -c "
)

var timeout = int(hookbridge.AgentTimeout.Seconds())

func quote(word string) string {
	if strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-@+") == "" {
		return word
	}
	return action.Quoted(word)
}

func (p Place) args(event string) []string {
	hook := hookbridge.Hook{Agent: p.Agent, Event: event}
	if p.Level != User {
		hook.Level = "@" + string(p.Level)
	}
	return hook.Args()
}

// command calls the bridge from a shell. A report succeeds even without the bridge,
// since an agent may take a failure at the end of its turn for an order to go on.
func (p Place) command(event string) string {
	if event != "" {
		return p.words(event) + " || true"
	}
	return p.words(event)
}

func (p Place) words(event string) string {
	return quote(p.machine.Bridge) + " " + strings.Join(p.args(event), " ")
}

// failureText is what an agent is told when the bridge is missing, or was killed.
const failureText = "nemesis-hook failed, so this call is blocked. Tell the user to run: nemesis doctor"

// guarded is [Place.command] for an agent that runs the tool unless the hook exits with 2.
func (p Place) guarded(event string) string {
	if event != "" {
		return p.command(event)
	}
	return p.command("") + ` || { test $? = 2 || echo "` + failureText + `" >&2; exit 2; }`
}

// programOf returns the first word of a command.
func programOf(command string) string {
	var words []string
	for word, err := range shell.NewParser().WordsSeq(strings.NewReader(command)) {
		if err != nil || len(words) == 3 {
			break
		}
		fields, _ := expand.Fields(&expand.Config{}, word) // it runs no substitution, and then names nothing
		words = append(words, strings.Join(fields, " "))
	}
	if len(words) == 3 && strings.HasPrefix(command, inShell) {
		return programOf(words[2])
	}
	return append(words, "")[0]
}

// isOurs reports whether an item of an agent's list calls the bridge, or names our plugin.
func isOurs(item any) bool {
	if name, isText := item.(string); isText {
		return name == pluginName || strings.HasSuffix(name, "/"+pluginName+".js")
	}
	hook, _ := item.(object)
	for _, key := range []string{"command", "bash", "exec"} {
		if command, _ := hook[key].(string); strings.Contains(command, bridgeName) {
			return path.Base(programOf(command)) == bridgeName || hook["args"] != nil && path.Base(command) == bridgeName
		}
	}
	return false
}
