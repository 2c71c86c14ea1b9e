package agents

import (
	"encoding/json"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

var devin = Agent{
	Name: "devin", Title: "Devin CLI", Commands: []string{"devin"},
	Home:          Folder{Path: ".config/devin", Variable: "XDG_CONFIG_HOME", Below: "devin"},
	StartVariable: "DEVIN_PROJECT_DIR",
	decode:        decodeDevin, mcp: afterPrefix("mcp__"), tell: tellAsClaude,
	object: func(decision action.Decision, reason string) hookbridge.Answer {
		return objecting(decision, reason, object{"decision": "block", "reason": reason})
	},
	tools: map[string]tool{
		"exec":             runs("command", "workdir"),
		"write_to_process": types("text_input", "bytes_input"),
		"write":            writes(wholeFile, "file_path", "path"),
		"edit":             writes(replacement, "file_path", "path"),
		"notebook_edit":    writes(writing{}, "notebook_path"),
		"apply_patch":      patches,
		"read":             takes(action.Read, "file_path", "path"),
		"notebook_read":    takes(action.Read, "notebook_path"),
		"grep":             searches("glob_pattern", "path"),
		"webfetch":         takes(action.Fetch, "url"),
		"mcp_call_tool":    relaysMCP("tool_name", "arguments"),
	},
	Profile: Profile{
		Hosts:         []string{"server.codeium.com:443", "app.devin.ai:443", "api.devin.ai:443"},
		OptionalHosts: []string{"cli.devin.ai", "static.devin.ai"},
		Variables:     []string{"WINDSURF_API_KEY", "WINDSURF_API_SERVER_URL", "DEVIN_API_URL", "DEVIN_PERMISSION_MODE", "DEVIN_MODEL"},
		URLVariables:  []string{"WINDSURF_API_SERVER_URL", "DEVIN_API_URL"},
		Logins:        []string{".local/share/devin/credentials.toml"},
		Settings: func(v Visit) []Setting {
			return append(v.shown("AGENTS.md", "skills"), v.filtered("config.json", func(config Document) { delete(config, "sandbox") })...)
		},
		Unsandboxed: withoutFlag("--sandbox"),
	},
}

func decodeDevin(e *Event, payload fields) fields {
	input, response := decodeEnvelope(e, payload, claudePhases), payload.object("tool_response")
	output := response.text("output") + response.text("error")
	e.neverRan(string(response["success"]) == "false" && !strings.Contains(output, "Exit code: "))
	e.ended(exitedBadlyIn(output, "Exit code: "), output)
	if keys := input.text("bytes_input"); keys != "" {
		input["bytes_input"], _ = json.Marshal(strings.NewReplacer("<CR>", "\n", "<LF>", "\n").Replace(keys)) // a string always encodes
	}
	return input
}
