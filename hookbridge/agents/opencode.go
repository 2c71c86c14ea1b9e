package agents

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// OpenCode has no command hooks. Its payloads come from our plugin, which throws unless the bridge succeeds.
var opencode = Agent{
	Name: "opencode", Title: "OpenCode", Commands: []string{"opencode"},
	Home:   Folder{Path: ".config/opencode", Variable: "XDG_CONFIG_HOME", Below: "opencode"},
	decode: decodeOpenCode, mcp: joinedBy("_"), pass: systemMessage, tell: tellIn("additionalContext"),
	object: func(decision action.Decision, reason string) hookbridge.Answer {
		return objecting(decision, reason, nil)
	},
	tools: map[string]tool{
		"bash":        runs("command", "workdir"),
		"write":       writes(wholeFile, "filePath"),
		"edit":        writes(openCodeEdit, "filePath"),
		"multiedit":   writes(openCodeEdit, "filePath"),
		"apply_patch": takes(action.Patch, "patchText"),
		"patch":       takes(action.Patch, "patchText"),
		"read":        takes(action.Read, "filePath"),
		"grep":        searches("include", "path"),
		"webfetch":    takes(action.Fetch, "url"),
		"plan_enter":  harmless,
		"plan_exit":   harmless,
	},
	Profile: Profile{
		Package:      "opencode-ai",
		Hosts:        slices.Concat(anyProvider.Hosts, []string{"opencode.ai:443", "api.opencode.ai:443", "models.opencode.ai:443"}),
		Variables:    slices.Concat(anyProvider.Variables, []string{"OPENCODE_API_KEY", "OPENCODE_DISABLE_*", "OPENCODE_EXPERIMENTAL*", "OPENCODE_PERMISSION", "npm_config_offline"}),
		URLVariables: anyProvider.URLVariables,
		Set:          []string{"OPENCODE_DISABLE_AUTOUPDATE=1"},
		Logins:       []string{".local/share/opencode/auth.json"},
		Settings: func(v Visit) []Setting {
			model := cmp.Or(v.read("opencode.jsonc").Text("model"), v.read("opencode.json").Text("model"))
			provider, _, _ := strings.Cut(model, "/")
			own := []string{"provider", provider}
			return slices.Concat(v.shown("AGENTS.md", "tui.json", "agents", "commands", "skills", "themes"), v.filtered("opencode.json", nil, own), v.filtered("opencode.jsonc", nil, own))
		},
		Configured: func(v Visit) (servers []Provider) {
			for _, file := range []string{"opencode.json", "opencode.jsonc"} {
				providers := v.read(file).At("provider")
				for name := range providers {
					options := providers.At(name, "options")
					named := strings.TrimSuffix(strings.TrimPrefix(options.Text("apiKey"), "{env:"), "}")
					servers = append(servers, Provider{URL: options.Text("baseURL"), Keys: append(keysOf(name), named)})
				}
			}
			return servers
		},
	},
}

var openCodeEdit = writing{old: "oldString", new: "newString", all: "replaceAll", list: "edits"}

func decodeOpenCode(e *Event, payload fields) fields {
	e.enter(nil, "")
	input, output := payload.object("input"), payload.object("output")
	e.Session, e.Tool, e.Call, e.Dir = input.text("sessionID"), input.text("tool"), input.text("callID"), payload.text("directory")
	e.Said = output.text("text")
	if e.ended(output.object("metadata").exitedBadly("exit"), output.text("output")); e.Phase == AfterTool {
		return input.object("args")
	}
	return output.object("args")
}
