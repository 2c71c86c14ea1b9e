package agents

import (
	"cmp"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// Cursor does not enforce "ask" for most tools, and its CLI is reported to run a command despite one when prompts are off.
var cursor = Agent{
	Name: "cursor", Title: "Cursor", Commands: []string{"cursor-agent"},
	Home:          Folder{Path: ".cursor"},
	StartVariable: "CURSOR_PROJECT_DIR",
	decode:        decodeCursor, mcp: afterPrefix("MCP:"), tell: tellIn("additional_context"),
	object: func(decision action.Decision, reason string) hookbridge.Answer {
		return objecting(decision, reason, object{"permission": "deny", "user_message": reason, "agent_message": reason})
	},
	// With failClosed, it takes silence for a failure.
	pass: func(e *Event, _ string) object {
		if e.Phase == BeforeTool {
			return object{"permission": "allow"}
		}
		return object{}
	},
	tools: map[string]tool{
		"Shell":    runs("command", "working_directory", "cwd"),
		"Write":    writes(writing{content: "content", old: "old_string", new: "new_string", all: "replace_all", list: "edits"}, cursorPath...),
		"Delete":   takes(action.Delete, cursorPath...),
		"Read":     takes(action.Read, cursorPath...),
		"WebFetch": takes(action.Fetch, "url"),
		"Grep":     searches("glob", cursorPath...),
	},
	Profile: Profile{
		Hosts:         []string{"*.cursor.sh:443", "*.cursorapi.com:443", "cursor.com:443"},
		OptionalHosts: []string{"*.cursor-cdn.com", "downloads.cursor.com"},
		Variables:     []string{"CURSOR_API_KEY", "CURSOR_AUTH_TOKEN", "CURSOR_API_ENDPOINT"},
		URLVariables:  []string{"CURSOR_API_ENDPOINT"},
		Logins:        []string{".config/cursor/auth.json"},
		Settings: func(v Visit) []Setting {
			return append(append(v.shown("rules", "commands", "skills"), v.filtered("mcp.json", nil)...), v.filtered("cli-config.json", func(settings Document) {
				delete(settings, "sandbox")
				delete(settings, "authInfo")
			})...)
		},
		Unsandboxed: withValue("enabled", "disabled", "--sandbox"),
	},
}

var cursorPath = []string{"file_path", "path", "target_file"}

var cursorPhases = phases{
	"postToolUse": AfterTool, "postToolUseFailure": AfterTool, "afterShellExecution": AfterTool, "afterFileEdit": AfterTool, "afterAgentResponse": TurnEnd,
	"stop": Aside, "sessionStart": Aside, "sessionEnd": Aside,
}

// cursorEvents are those of one tool each, whose arguments are in the payload itself.
var cursorEvents = map[string]string{"beforeShellExecution": "Shell", "afterShellExecution": "Shell", "beforeReadFile": "Read", "afterFileEdit": "Write"}

func decodeCursor(e *Event, payload fields) fields {
	input, result := decodeEnvelope(e, payload, cursorPhases), payload.object("tool_output")
	e.Session, e.Said, e.Start = payload.text("conversation_id", "session_id"), payload.text("text"), append(payload.texts("workspace_roots"), "")[0]
	e.neverRan(payload.text("failure_type") == "permission_denied")
	e.ended(payload.has("error_message") || result.exitedBadly("exitCode"), cmp.Or(result.text("output", "stdout"), payload.text("output", "error_message")))
	if e.name == "beforeMCPExecution" {
		e.Tool = "MCP:" + e.Tool
	} else if tool := cursorEvents[e.name]; tool != "" {
		e.Tool, input = tool, payload
	}
	return input
}
