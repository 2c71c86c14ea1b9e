package agents

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

var claude = Agent{
	Name: "claude", Title: "Claude Code", Commands: []string{"claude"},
	Home:    Folder{Path: ".claude", Variable: "CLAUDE_CONFIG_DIR"},
	Prompts: true, StartVariable: "CLAUDE_PROJECT_DIR", Usage: claudeUsage,
	decode: decodeClaude, tools: claudeTools, mcp: afterPrefix("mcp__"), object: objectAsClaude, pass: systemMessage, tell: tellAsClaude,
	Profile: Profile{
		Package: "@anthropic-ai/claude-code",
		Hosts:   []string{"api.anthropic.com:443", "claude.ai:443", "claude.com:443", "platform.claude.com:443"},
		OptionalHosts: []string{
			"downloads.claude.ai", "statsig.anthropic.com", "*.datadoghq.com", "browser-intake-us5-datadoghq.com", "*.sentry.io",
		},
		Variables: []string{
			"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_BETAS",
			"ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_*", "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_*",
			"DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_PROMPT_CACHING", "MAX_THINKING_TOKENS", "API_TIMEOUT_MS",
			"BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS", "BASH_MAX_OUTPUT_LENGTH", "MCP_TIMEOUT", "MCP_TOOL_TIMEOUT",
		},
		URLVariables: []string{"ANTHROPIC_BASE_URL"},
		// Its installation is read-only. As root, it skips its prompts only in a sandbox.
		Set:           []string{"DISABLE_AUTOUPDATER=1", "IS_SANDBOX=1"},
		LoginVariable: "CLAUDE_SECURESTORAGE_CONFIG_DIR",
		Settings:      claudeSettings,
		Configured: func(v Visit) []Provider {
			return []Provider{{URL: v.read("settings.json").At("env").Text("ANTHROPIC_BASE_URL"), Keys: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"}}}
		},
	},
}

var claudeTools = map[string]tool{
	"Bash": runs("command"),
	"Monitor": func(a *action.Action, in fields) error {
		if !in.has("command") {
			return nil
		}
		return runs("command")(a, in)
	},
	"ExitWorktree": func(a *action.Action, in fields) error {
		if in.text("action") == "remove" && in.isTrue("discard_changes") {
			a.Kind, a.Subject = action.Run, "git worktree remove --force ."
		}
		return nil
	},
	"PowerShell":   types("command"),
	"Write":        writes(wholeFile, "file_path"),
	"Edit":         writes(replacement, "file_path"),
	"MultiEdit":    writes(replacement, "file_path"),
	"NotebookEdit": writes(writing{}, "notebook_path"),
	"Read":         takes(action.Read, "file_path"),
	"Grep":         searches("glob", "path"),
	"WebFetch":     takes(action.Fetch, "url"),
}

var claudePhases = phases{
	"PostToolUse": AfterTool, "PostToolUseFailure": AfterTool, "Stop": TurnEnd,
	"SessionStart": Aside, "SessionEnd": Aside, "SubagentStop": Aside, "UserPromptSubmit": Aside, "Notification": Aside, "PreCompact": Aside,
}

// decodeEnvelope reads the fields that other agents have taken over from Claude Code.
func decodeEnvelope(e *Event, payload fields, known phases) (input fields) {
	e.enter(known, payload.text("hook_event_name"))
	e.Session, e.Dir, e.Transcript = payload.text("session_id"), payload.text("cwd"), payload.text("transcript_path")
	e.Tool, e.Call, e.Said = payload.text("tool_name"), payload.text("tool_use_id"), payload.text("last_assistant_message")
	return payload.object("tool_input")
}

// decodeClaude allows for a managed hook hearing of a failure twice: also as PostToolUse, with a text for the response.
func decodeClaude(e *Event, payload fields) fields {
	input, printed, complaint := decodeEnvelope(e, payload, claudePhases), payload.object("tool_response"), payload.text("error", "tool_response")
	e.echo = e.name == "PostToolUse" && strings.HasPrefix(complaint, "Error")
	e.ended(e.name == "PostToolUseFailure" || strings.HasPrefix(complaint, "Error"), printed.text("stdout")+"\n"+printed.text("stderr")+complaint)
	return input
}

func objectAsClaude(decision action.Decision, reason string) hookbridge.Answer {
	return objecting(decision, reason, object{"hookSpecificOutput": object{
		"hookEventName": "PreToolUse", "permissionDecision": decision.String(), "permissionDecisionReason": reason,
	}})
}

// claudeUsage leaves out what was read from the cache, which is the whole conversation at every turn.
func claudeUsage(line []byte) (message string, tokens int) {
	var entry struct {
		Message struct {
			ID    string
			Usage struct {
				Input  uint32 `json:"input_tokens"`
				Cached uint32 `json:"cache_creation_input_tokens"`
				Output uint32 `json:"output_tokens"`
			}
		}
	}
	if bytes.Contains(line, []byte(`"usage"`)) {
		_ = json.Unmarshal(line, &entry) // a line of another shape has none
	}
	usage := entry.Message.Usage
	return entry.Message.ID, int(usage.Input) + int(usage.Cached) + int(usage.Output)
}
