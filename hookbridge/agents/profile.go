package agents

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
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
	// EnvFile, in its Home, may hold them too.
	EnvFile string
	// Set are NAME=VALUE pairs.
	Set []string
	// LoginVariable moves the agent's login alone to another folder, so that projects
	// can share it and nothing else. Without one, Logins are the files, below the home, that are linked there.
	LoginVariable string
	Logins        []string
	// Settings, if set, lists the user's settings that the private home starts from.
	Settings func(Visit) []Setting
	// Configured, if set, returns the servers that the user's settings name.
	Configured func(Visit) []Provider
	// Unsandboxed, if set, returns its command line without a sandbox of its own, which cannot start in a jail.
	Unsandboxed func(args []string) []string
}

// Provider is a server, with the variables of the keys that are for it.
type Provider struct {
	URL  string
	Keys []string
	// Own is a variable for it that is none of the profile's.
	Own string
}

// Visit is an agent's start in a jail.
type Visit struct {
	User
	// Dir is the agent's Home on the host, and Inside that below the private home.
	Dir, Inside string
	Project     string
	// Foreign reports whether a variable is a secret that is not the agent's own.
	Foreign func(name, value string) bool
	// HasSecret reports whether a text looks as if it had one.
	HasSecret func(text string) bool
	// Keep holds a key outside the jail, and returns its placeholder. Without servers, name is one of [Keys].
	Keep func(name, value string, servers []string) string
	// LeftOut tells the user of a setting that does not go in.
	LeftOut func(why string)
}

// Setting is a file or folder of the user's. A file is copied, and a folder is
// shown read-only.
type Setting struct {
	From string // on the host
	To   string // relative to the private home
	// Filter, if set, picks what to copy.
	Filter func([]byte) ([]byte, error)
	// Refreshed marks a JSON file that becomes the agent's state: after the first copy, only these keys are copied.
	Refreshed []string
	// Always marks one that is made even if the user has none.
	Always bool
}

// shown are settings that go in as they are.
func (v Visit) shown(names ...string) (settings []Setting) {
	for _, name := range names {
		settings = append(settings, Setting{From: filepath.Join(v.Dir, name), To: filepath.Join(v.Inside, name)})
	}
	return settings
}

// filtered is a file that goes in without comments and secrets, followed by the files beside it that it names.
// The tables that own lead to are those of the provider in use, and keep its key if no placeholder can stand in.
func (v Visit) filtered(name string, change func(Document), own ...[]string) []Setting {
	filter := func(settings Document) {
		if v.dropSecrets(settings, nil, own); change != nil {
			change(settings)
		}
	}
	setting, settings := v.shown(name)[0], v.read(name)
	setting.Filter = func(content []byte) ([]byte, error) { return Rewrite(name, content, filter) }
	if settings != nil {
		filter(settings)
	}
	return append([]Setting{setting}, v.shown(v.namedIn(map[string]any(settings))...)...)
}

func (v Visit) dropSecrets(value any, path []string, own [][]string) {
	list, _ := value.([]any)
	for _, item := range list {
		v.dropSecrets(item, path, own)
	}
	table, _ := value.(map[string]any)
	if document, isRoot := value.(Document); isRoot {
		table = document
	}
	if slices.ContainsFunc(own, func(kept []string) bool { return slices.Equal(kept, path) }) {
		v.keepProviderKey(table, Keys[strings.ToUpper(path[len(path)-1])+"_API_KEY"].Hosts)
		return
	}
	for key, inner := range table {
		text, isText := inner.(string)
		words := variableName(key)
		servers, isTable := inner.(map[string]any)
		_, isKey := Keys[key]
		switch isValue := isText && !refers(text) && !strings.HasPrefix(words, "ENV_"); {
		case isTable && (words == "MCP" || words == "MCP_SERVERS"):
			v.carryServers(servers)
		case strings.HasSuffix(words, "HEADERS") && !isText, isValue && v.Foreign(words, text):
			delete(table, key)
		case key == "apiKeyHelper" && v.HasSecret(text):
			delete(table, key)
			v.LeftOut("apiKeyHelper is not carried in, since it has the key in it; set ANTHROPIC_API_KEY, which stays outside the jail")
		case isValue && isKey && text != "":
			table[key] = v.Keep(key, text, nil)
		default:
			v.dropSecrets(inner, append(slices.Clip(path), key), own)
		}
	}
}

// variableName spells apiKey and api-key as API_KEY.
func variableName(key string) string {
	var name strings.Builder
	for i, r := range key {
		if i > 0 && unicode.IsUpper(r) && unicode.IsLower(rune(key[i-1])) {
			name.WriteByte('_')
		}
		name.WriteRune(unicode.ToUpper(r))
	}
	return strings.ReplaceAll(name.String(), "-", "_")
}

// namedIn finds the prompts and scripts, below the agent's folder, that its settings name.
func (v Visit) namedIn(value any) (names []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			names = append(names, v.namedIn(value[key])...)
		}
	case []any:
		for _, item := range value {
			names = append(names, v.namedIn(item)...)
		}
	case string:
		path := strings.TrimSuffix(strings.TrimPrefix(value, "{file:"), "}")
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			path = filepath.Join(v.Home, rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(v.Dir, path)
		}
		name, below := strings.CutPrefix(filepath.Clean(path), v.Dir+"/")
		if info, err := os.Stat(path); below && err == nil && info.Mode().IsRegular() && slices.Contains([]string{".md", ".txt", ".sh", ".py", ".js", ".ts"}, filepath.Ext(name)) {
			names = append(names, name)
		}
	}
	return names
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
