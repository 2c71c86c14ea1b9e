package agents

import (
	"maps"
	"path/filepath"
	"slices"
)

// Profile is what an agent needs in a jail.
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
	// LoginVariable moves the agent's login alone to another folder, so that projects
	// can share it and nothing else. Without one, Logins are the files, below the home, that are linked there.
	LoginVariable string
	Logins        []string
	// Settings, if set, lists the user's settings that the private home starts from.
	Settings func(Visit) []Setting
	// Configured, if set, returns the servers, and the variables for their keys, that the user's settings name.
	Configured func(Visit) (urls, variables []string)
	// Unsandboxed, if set, returns its command line without a sandbox of its own, which cannot start in a jail.
	Unsandboxed func(args []string) []string
}

// Visit is an agent's start in a jail.
type Visit struct {
	User
	// Dir is the agent's Home on the host, and Inside that below the private home.
	Dir, Inside string
	Project     string
	// Foreign reports whether a variable is a secret that is not the agent's own.
	Foreign func(name, value string) bool
}

// Setting is a file or folder of the user's. A file is copied, and a folder is
// shown read-only.
type Setting struct {
	From string // on the host
	To   string // relative to the private home
	// Filter, if set, picks what to copy.
	Filter func([]byte) ([]byte, error)
	// Once marks a file that becomes the agent's state, and Always one that is made even if the user has none.
	Once, Always bool
}

// shown are settings that go in as they are.
func (v Visit) shown(names ...string) (settings []Setting) {
	for _, name := range names {
		settings = append(settings, Setting{From: filepath.Join(v.Dir, name), To: filepath.Join(v.Inside, name)})
	}
	return settings
}

// filtered is a file that goes in without foreign secrets, and without MCP servers, whose arguments may hold some.
func (v Visit) filtered(name string, change func(Document)) Setting {
	setting := v.shown(name)[0]
	setting.Filter = func(content []byte) ([]byte, error) {
		return Rewrite(name, content, func(settings Document) {
			for _, servers := range []string{"mcpServers", "mcp_servers", "mcp"} {
				delete(settings, servers)
			}
			if v.dropSecrets(settings); change != nil {
				change(settings)
			}
		})
	}
	return setting
}

// dropSecrets looks at every table of variables.
func (v Visit) dropSecrets(settings Document) {
	for name := range settings {
		inner := settings.At(name)
		if v.dropSecrets(inner); slices.Contains([]string{"env", "environment", "set"}, name) {
			maps.DeleteFunc(inner, func(name string, _ any) bool { return v.Foreign(name, inner.Text(name)) })
		}
	}
}

// read is empty for a file that is missing or broken, which the agent reports itself.
func (v Visit) read(name string) Document {
	settings, _ := ReadDocument(filepath.Join(v.Dir, name))
	return settings
}

// anyProvider is for agents that work with many. Any other provider takes one grant, and its key --env.
var anyProvider = Profile{
	Hosts: []string{"api.anthropic.com:443", "api.openai.com:443", "generativelanguage.googleapis.com:443", "openrouter.ai:443"},
	Variables: []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY",
		"OPENROUTER_API_KEY", "OPENROUTER_BASE_URL",
	},
	URLVariables: []string{"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OPENROUTER_BASE_URL"},
}

// withoutFlag drops an option that takes no value.
func withoutFlag(flag string) func([]string) []string {
	return func(args []string) []string {
		return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == flag })
	}
}

// withValue replaces one value of an option.
func withValue(old, value string, options ...string) func([]string) []string {
	return func(args []string) []string {
		args = slices.Clone(args)
		for i, arg := range args {
			for _, option := range options {
				if arg == option+"="+old {
					args[i] = option + "=" + value
				} else if arg == old && i > 0 && args[i-1] == option {
					args[i] = value
				}
			}
		}
		return args
	}
}
