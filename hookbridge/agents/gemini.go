package agents

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// Without a terminal, Gemini CLI meets "ask" by ending as if it had succeeded, and a hook cannot tell whether there is one.
var gemini = Agent{
	Name: "gemini", Title: "Gemini CLI", Commands: []string{"gemini"},
	Home:          Folder{Path: ".gemini", Variable: "GEMINI_CLI_HOME", Below: ".gemini"},
	StartVariable: "GEMINI_PROJECT_DIR", Usage: geminiUsage,
	decode: decodeGemini, mcp: afterPrefix("mcp_"), pass: systemMessage, tell: tellAsClaude,
	object: func(decision action.Decision, reason string) hookbridge.Answer {
		return objecting(decision, reason, object{"decision": "deny", "reason": reason})
	},
	tools: map[string]tool{
		"run_shell_command":   runs("command", "dir_path"),
		"write_file":          tidying(writes(wholeFile, "file_path")),
		"replace":             tidying(geminiReplace),
		"read_file":           tidying(takes(action.Read, "file_path")),
		"read_many_files":     tidying(takes(action.Read, "include", "paths")),
		"grep_search":         tidying(searches("include_pattern", "dir_path")),
		"search_file_content": tidying(searches("include", "dir_path")),
		"web_fetch":           fetchesNamed("prompt", "url"),
	},
	Profile: Profile{
		Package: "@google/gemini-cli",
		// Not www.googleapis.com, which takes uploads for anyone's account, and serves only to show who is logged in.
		Hosts:         []string{"generativelanguage.googleapis.com:443", "cloudcode-pa.googleapis.com:443", "aiplatform.googleapis.com:443", "oauth2.googleapis.com:443"},
		OptionalHosts: []string{"play.googleapis.com"},
		Variables: []string{
			"GEMINI_API_KEY", "GEMINI_MODEL", "GEMINI_CLI_TRUST_WORKSPACE", "GEMINI_CLI_NO_RELAUNCH", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL",
			"GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GOOGLE_GENAI_USE_*",
		},
		URLVariables: []string{"GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"},
		Set:          []string{"SANDBOX=nemesis", "NO_BROWSER=true"}, // so it starts no sandbox of its own
		EnvFile:      ".env",
		Logins:       []string{".gemini/oauth_creds.json"},
		Settings: func(v Visit) []Setting {
			trust := v.filtered("trustedFolders.json", func(folders Document) {
				maps.DeleteFunc(folders, func(folder string, _ any) bool {
					return folder != v.Project && !strings.HasPrefix(v.Project, folder+"/")
				})
			})
			settings := v.filtered("settings.json", func(settings Document) { delete(settings.At("security"), "toolSandboxing") })
			return slices.Concat(v.shown("GEMINI.md", "commands", "skills", "agents", "policies"), trust, settings)
		},
	},
}

// geminiReplace searches the project for a relative path that does not exist.
func geminiReplace(a *action.Action, in fields) error {
	a.Searched = in.text("old_string") != "" && !strings.HasPrefix(in.text("file_path"), "/")
	return writes(writing{old: "old_string", new: "new_string", all: "allow_multiple"}, "file_path")(a, in)
}

var geminiPhases = phases{"BeforeTool": BeforeTool, "AfterTool": AfterTool, "AfterAgent": TurnEnd}

func decodeGemini(e *Event, payload fields) fields {
	known := geminiPhases
	if !known.has(payload.text("hook_event_name")) {
		known = claudePhases // for the start and end of a session
	}
	input, response := decodeEnvelope(e, payload, known), payload.object("tool_response")
	e.Said = payload.text("prompt_response")
	e.ended(response.has("error") || exitedBadlyIn(response.text("llmContent"), "\nExit Code: "), response.text("llmContent"))
	return input
}

func geminiUsage(line []byte) (message string, tokens int) {
	var entry struct {
		ID     string
		Tokens struct{ Total, Cached uint32 }
	}
	if bytes.Contains(line, []byte(`"tokens"`)) {
		_ = json.Unmarshal(line, &entry) // a line of another shape has none
	}
	return entry.ID, max(0, int(entry.Tokens.Total)-int(entry.Tokens.Cached))
}
