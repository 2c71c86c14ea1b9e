package agents

import (
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// Antigravity needs a decision in every answer, and reads only that of a hook that exits with 0.
var antigravity = Agent{
	Name: "antigravity", Title: "Antigravity", Commands: []string{"agy"},
	Home:    Folder{Path: ".gemini/config"},
	Prompts: true,
	decode:  decodeAntigravity, mcp: afterPrefix("mcp:"),
	object: func(decision action.Decision, reason string) hookbridge.Answer {
		if decision == action.Ask { // a plain "ask" is met by any earlier "always allow"
			return printing(object{"decision": "force_ask", "reason": reason})
		}
		return printing(object{"decision": "deny", "reason": reason})
	},
	// Its "allow" leaves the call to its own policy.
	pass: func(e *Event, _ string) object {
		return [...]object{BeforeTool: {"decision": "allow"}, AfterTool: {}, TurnEnd: {"decision": "stop"}, Aside: {}}[e.Phase]
	},
	tools: map[string]tool{
		"run_command":                runs("CommandLine", "Cwd"),
		"manage_task":                types("Input"),
		"send_command_input":         types("Input"),
		"write_to_file":              writes(writing{content: "CodeContent"}, "TargetFile"),
		"replace_file_content":       writes(antigravityEdit, "TargetFile"),
		"multi_replace_file_content": writes(antigravityEdit, "TargetFile"),
		"view_file":                  takes(action.Read, "AbsolutePath"),
		"grep_search":                searches("", "SearchPath"),
		"read_url_content":           takes(action.Fetch, "Url"),
		"call_mcp_tool":              relaysMCP("ToolName", "Arguments"),
	},
	Profile: Profile{
		Hosts: []string{
			"cloudcode-pa.googleapis.com:443", "daily-cloudcode-pa.googleapis.com:443", "generativelanguage.googleapis.com:443", "oauth2.googleapis.com:443", "antigravity.google:443",
		},
		OptionalHosts: []string{"play.googleapis.com"},
		Variables:     []string{"GEMINI_API_KEY"},
		Logins:        []string{".gemini/antigravity-cli/antigravity-oauth-token"},
		Settings: func(v Visit) []Setting {
			return append(v.shown("../GEMINI.md"), v.filtered("../antigravity-cli/settings.json", func(settings Document) { delete(settings, "enableTerminalSandbox") })...)
		},
		Unsandboxed: withoutFlag("--sandbox"),
	},
}

var antigravityEdit = writing{old: "TargetContent", new: "ReplacementContent", all: "AllowMultiple", list: "ReplacementChunks"}

// decodeAntigravity takes the event from the hook's argument, since the payload names none.
func decodeAntigravity(e *Event, payload fields) fields {
	call := payload.object("toolCall")
	e.enter(claudePhases, "")
	e.Session, e.Transcript, e.Tool = payload.text("conversationId"), payload.text("transcriptPath"), call.text("name")
	e.Call, e.Start = string(payload["stepIdx"]), append(payload.texts("workspacePaths"), action.Unknown)[0]
	e.neverRan(call == nil || payload.text("error") != "" && !strings.Contains(payload.text("error"), "exit status"))
	if e.ended(payload.text("error") != "", payload.text("error")); e.Phase == TurnEnd {
		e.Complete = func(line []byte) {
			if step := lineWith(line, "PLANNER_RESPONSE"); step.text("type") == "PLANNER_RESPONSE" {
				e.Said = step.text("content")
			}
		}
	}
	return call.object("args")
}
