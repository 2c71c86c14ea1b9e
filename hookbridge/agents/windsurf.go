package agents

import (
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// Windsurf's Cascade has an event for each kind of tool, and reads only the exit status.
var windsurf = Agent{
	Name: "windsurf", Title: "Windsurf",
	Home:   Folder{Path: ".codeium/windsurf"},
	decode: decodeWindsurf, mcp: func(string) string { return "" },
	object: func(decision action.Decision, reason string) hookbridge.Answer {
		return objecting(decision, reason, nil)
	},
	tools: map[string]tool{
		"run_command":  runs("command_line", "cwd"),
		"write_code":   writes(replacement, "file_path"),
		"read_code":    takes(action.Read, "file_path"),
		"mcp_tool_use": relaysMCP("mcp_tool_name", "mcp_tool_arguments"),
	},
}

func decodeWindsurf(e *Event, payload fields) fields {
	info := payload.object("tool_info")
	e.name, e.Session, e.Start = payload.text("agent_action_name"), payload.text("trajectory_id"), hookDir
	when, tool, _ := strings.Cut(e.name, "_")
	switch e.Phase, e.Tool = BeforeTool, tool; {
	case tool == "cascade_response":
		e.Phase, e.Said = TurnEnd, info.text("response")
	case when == "post":
		e.Phase = AfterTool
	}
	e.ended(false, "") // it does not say how a command went
	return info
}
