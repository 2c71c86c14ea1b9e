package agents

import (
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// OpenClaw's payloads come from our plugin, which returns the answer as it is. A request for approval that goes unanswered is denied.
var openclaw = Agent{
	Name: "openclaw", Title: "OpenClaw", Commands: []string{"openclaw"},
	Home:    Folder{Path: ".openclaw", Variable: "OPENCLAW_STATE_DIR"},
	Prompts: true,
	decode:  decodeOpenClaw, mcp: joinedBy("__"), pass: systemMessage,
	object: func(decision action.Decision, reason string) hookbridge.Answer {
		if decision == action.Ask {
			const mostShown = 500
			return printing(object{"requireApproval": object{"title": "nemesis asks", "description": action.Printable(reason, mostShown), "allowedDecisions": []string{"allow-once", "deny"}}})
		}
		return objecting(decision, reason, object{"block": true, "blockReason": reason})
	},
	tools: map[string]tool{
		"exec":           runs("command", "workdir"),
		"code_mode_exec": harmless, // each tool that its code calls is judged
		"process":        types("data", "text", "literal"),
		"write":          tidying(writes(wholeFile, "path", "file_path")),
		"edit":           tidying(writes(writing{old: "oldText", new: "newText", list: "edits"}, "path", "file_path")),
		"apply_patch":    takes(action.Patch, "input"),
		"read":           tidying(takes(action.Read, "path", "file_path")),
		"web_fetch":      takes(action.Fetch, "url"),
	},
	// Its settings hold the tokens of its gateway and of chat accounts, so none are carried in.
	Profile: Profile{Package: "openclaw", Hosts: anyProvider.Hosts, Variables: anyProvider.Variables, URLVariables: anyProvider.URLVariables},
}

func decodeOpenClaw(e *Event, payload fields) fields {
	e.enter(nil, "")
	e.Session, e.Dir, e.Tool, e.Call = payload.text("sessionId", "sessionKey"), payload.text("cwd"), payload.text("toolName"), payload.text("toolCallId")
	if e.Said = payload.text("text"); payload.text("toolKind") == "code_mode_exec" {
		e.Tool = "code_mode_exec"
	}
	details := payload.object("result").object("details")
	e.neverRan(payload.has("error") && !details.has("exitCode"))
	e.ended(payload.has("error") || details.exitedBadly("exitCode"), details.text("aggregated"))
	return payload.object("params")
}
