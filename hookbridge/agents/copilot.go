package agents

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

var copilot = Agent{
	Name: "copilot", Title: "Copilot CLI", Commands: []string{"copilot"},
	Home:    Folder{Path: ".copilot", Variable: "COPILOT_HOME"},
	Prompts: true, StartVariable: "COPILOT_PROJECT_DIR",
	decode: decodeCopilot, mcp: joinedBy("-"), tell: tellIn("additionalContext"),
	object: func(decision action.Decision, reason string) hookbridge.Answer {
		return objecting(decision, reason, object{"permissionDecision": decision.String(), "permissionDecisionReason": reason})
	},
	tools: map[string]tool{
		"bash":        runs("command"),
		"powershell":  types("command"),
		"write_bash":  types("input"),
		"create":      writes(writing{content: "file_text"}, "path"),
		"edit":        writes(writing{old: "old_str", new: "new_str"}, "path"),
		"apply_patch": patches,
		"view":        takes(action.Read, "path"),
		"grep":        searches("glob", "paths", "path"),
		"rg":          searches("glob", "paths", "path"),
		"web_fetch":   takes(action.Fetch, "url"),
	},
	Profile: Profile{
		Package: "@github/copilot",
		// Its login needs GitHub itself.
		Hosts:         []string{"*.githubcopilot.com:443", "api.github.com:443", "github.com:443"},
		OptionalHosts: []string{"collector.github.com", "copilot-telemetry.githubusercontent.com", "default.exp-tas.com"},
		// Not GH_TOKEN or GITHUB_TOKEN, which open the user's repositories.
		Variables:    []string{"COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_*", "COPILOT_MODEL", "COPILOT_AUTO_TIER", "COPILOT_OFFLINE", "COPILOT_ALLOW_ALL", "COPILOT_GH_HOST"},
		URLVariables: []string{"COPILOT_PROVIDER_BASE_URL"},
		Set:          []string{"COPILOT_AUTO_UPDATE=false"},
		Settings: func(v Visit) []Setting {
			return slices.Concat(v.shown("copilot-instructions.md", "agents", "skills"), v.filtered("mcp-config.json", nil),
				v.filtered("settings.json", func(settings Document) { delete(settings, "sandbox") }))
		},
		Unsandboxed: withoutFlag("--sandbox"),
	},
}

// copilotNames are those that it uses towards a hook in Claude Code's settings. The arguments stay its own.
var copilotNames = map[string]string{"Bash": "bash", "Write": "create", "Edit": "edit", "Read": "view", "Grep": "grep", "Glob": "glob", "WebFetch": "web_fetch"}

func decodeCopilot(e *Event, payload fields) fields {
	arguments, result := "toolArgs", payload.object("toolResult")
	if payload.has("hook_event_name") {
		decodeEnvelope(e, payload, claudePhases)
		arguments, result, e.Tool = "tool_input", payload.object("tool_result"), cmp.Or(copilotNames[e.Tool], e.Tool)
	} else {
		e.enter(nil, copilotEvent(payload))
		e.Session, e.Dir, e.Transcript, e.Tool = payload.text("sessionId"), payload.text("cwd"), payload.text("transcriptPath"), payload.text("toolName")
	}
	output := result.text("textResultForLlm", "text_result_for_llm")
	e.neverRan(payload.has("error"))
	e.ended(result.text("resultType", "result_type") != "success" || exitedBadlyIn(output, " with exit code "), output)
	if e.Phase == TurnEnd {
		e.Lagging = true
		e.Complete = func(line []byte) {
			if entry := lineWith(line, `"assistant.message"`); entry.text("type") == "assistant.message" {
				e.Said, e.Lagging = entry.object("data").text("content"), true
			} else if lineWith(line, `"agentStop"`).text("type") == "hook.start" {
				e.Lagging = false
			} else if lineWith(line, `"user.message"`).text("type") == "user.message" {
				e.Said, e.Lagging = "", true
			}
		}
	}
	if strings.HasPrefix(strings.TrimSpace(payload.text(arguments)), "*** ") {
		e.Tool = "apply_patch"
		return fields{"patch": payload[arguments]}
	}
	return payload.object(arguments)
}

// copilotEvent goes by the fields, since its own dialect names no event.
func copilotEvent(payload fields) string {
	switch {
	case payload.has("toolResult") || payload.has("error") && payload.has("toolName"):
		return hookbridge.AfterTool
	case payload.has("toolName"):
		return "preToolUse"
	case payload.has("stopReason"):
		return hookbridge.TurnEnd
	}
	return ""
}
