package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

var claude = Agent{
	Name:          "claude",
	Decode:        func(payload []byte) (action.Action, error) { return decodeToolUse("Claude Code", claudeTools, payload) },
	Encode:        encodeClaude,
	Usage:         claudeUsage,
	Prompts:       true,
	StartVariable: "CLAUDE_PROJECT_DIR",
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
		Configured:    claudeVariables,
	},
}

// tool gives a tool's kind, and the argument that holds its subject.
type tool struct {
	kind     action.Kind
	argument string
	optional bool
}

var claudeTools = map[string]tool{
	"Bash":         {kind: action.Run, argument: "command"},
	"Monitor":      {kind: action.Run, argument: "command", optional: true},
	"Write":        {kind: action.Write, argument: "file_path"},
	"Edit":         {kind: action.Write, argument: "file_path"},
	"MultiEdit":    {kind: action.Write, argument: "file_path"},
	"NotebookEdit": {kind: action.Write, argument: "notebook_path"},
	"Read":         {kind: action.Read, argument: "file_path"},
	"Glob":         {kind: action.Other, argument: "path", optional: true},
	"Grep":         {kind: action.Search, argument: "path", optional: true},
	"WebFetch":     {kind: action.Fetch, argument: "url"},
}

// decodeToolUse reads Claude Code's payload, whose shape other agents have taken over.
func decodeToolUse(sender string, tools map[string]tool, payload []byte) (action.Action, error) {
	var call struct {
		Session    string          `json:"session_id"`
		Dir        string          `json:"cwd"`
		Tool       string          `json:"tool_name"`
		Call       string          `json:"tool_use_id"`
		Transcript string          `json:"transcript_path"`
		Event      string          `json:"hook_event_name"`
		Response   json.RawMessage `json:"tool_response"`
		Error      json.RawMessage `json:"error"`
		// A map, because struct fields would also match "Command", which the tool ignores.
		Input map[string]json.RawMessage `json:"tool_input"`
	}
	if err := json.Unmarshal(payload, &call); err != nil {
		return action.Action{}, fmt.Errorf("its payload is not %s's JSON (%w)", sender, err)
	}
	if call.Tool == "" {
		return action.Action{}, errors.New("its payload names no tool; install the hook for PreToolUse, PostToolUse and PostToolUseFailure only")
	}
	a := action.Action{Session: call.Session, Tool: call.Tool, Dir: call.Dir, Kind: action.Other, Call: call.Call, Transcript: call.Transcript, Input: call.Input}
	if call.Event == "PostToolUse" || call.Event == "PostToolUseFailure" {
		a.Outcome = claudeOutcome(call.Event, call.Response, call.Error)
	}
	tool, known := tools[call.Tool]
	switch argument, present := call.Input[tool.argument]; {
	case strings.HasPrefix(call.Tool, "mcp__"):
		a.Kind, a.Subject, a.Arguments = action.MCP, call.Tool[strings.LastIndex(call.Tool, "__")+2:], textLists(call.Input)
	case call.Tool == "PowerShell":
		a.Kind, a.Subject, a.Arguments = action.MCP, "run", textLists(call.Input)
	case !known:
	case !present && tool.optional:
		a.Kind = tool.kind
	case json.Unmarshal(argument, &a.Subject) != nil || string(argument) == "null":
		return action.Action{}, fmt.Errorf("its %s call has no text in %q", call.Tool, tool.argument)
	default:
		a.Kind = tool.kind
	}
	if glob := ""; a.Kind == action.Search && json.Unmarshal(call.Input["glob"], &glob) == nil && glob != "" {
		a.Subject = cmp.Or(a.Subject, ".") + "/" + strings.TrimPrefix(glob, "**/")
	}
	if a.Kind == action.Write {
		var edits []map[string]json.RawMessage
		if call.Tool != "MultiEdit" || json.Unmarshal(call.Input["edits"], &edits) != nil {
			edits = []map[string]json.RawMessage{call.Input}
		}
		for _, edit := range edits {
			input := texts(edit)
			a.Edits = append(a.Edits, action.Edit{
				Old: input["old_string"], New: input["content"] + input["new_string"], All: string(edit["replace_all"]) == "true", Whole: call.Tool == "Write",
			})
		}
	}
	return a, nil
}

// claudeOutcome allows for a managed hook hearing of a failure twice: also as PostToolUse, with a text for the response.
func claudeOutcome(event string, response, failure json.RawMessage) *action.Outcome {
	const maxOutput = 1 << 16
	var printed struct{ Stdout, Stderr string }
	var complaint string
	_ = json.Unmarshal(response, &printed) // each tool answers in a shape of its own
	_ = json.Unmarshal(response, &complaint)
	_ = json.Unmarshal(failure, &complaint)
	output := printed.Stdout + "\n" + printed.Stderr + complaint
	return &action.Outcome{Failed: event != "PostToolUse" || strings.HasPrefix(complaint, "Error"), Output: output[max(0, len(output)-maxOutput):]}
}

func texts(input map[string]json.RawMessage) map[string]string {
	found := map[string]string{}
	for name, raw := range input {
		var text string
		if json.Unmarshal(raw, &text) == nil {
			found[name] = text
		}
	}
	return found
}

func textLists(input map[string]json.RawMessage) map[string][]string {
	found := map[string][]string{}
	for name, raw := range input {
		if len(raw) > 0 && raw[0] == '"' {
			raw = slices.Concat([]byte("["), raw, []byte("]"))
		}
		var list []string
		if _ = json.Unmarshal(raw, &list); len(list) > 0 { // which passes over items of other types
			found[name] = list
		}
	}
	return found
}

// encodeClaude stays silent when there is no objection: "allow" would skip
// Claude Code's own prompt. It denies in three ways at once.
func encodeClaude(verdict action.Verdict) hookbridge.Answer {
	decision := verdict.Decision()
	if decision < action.Ask && verdict.Notice != "" {
		output, _ := json.Marshal(map[string]string{"systemMessage": "nemesis: " + verdict.Notice}) // strings always encode
		return hookbridge.Answer{Stdout: append(output, '\n')}
	} else if decision < action.Ask {
		return hookbridge.Answer{}
	}
	reason := "nemesis: " + verdict.Reason()
	if decision == action.Ask && verdict.Escalated() {
		decision, reason = action.Deny, reason+" This prompt may not approve it: the user must run it."
	}
	output, _ := json.Marshal(map[string]map[string]string{"hookSpecificOutput": { // strings always encode
		"hookEventName": "PreToolUse", "permissionDecision": decision.String(), "permissionDecisionReason": reason,
	}})
	answer := hookbridge.Answer{Stdout: append(output, '\n')}
	if decision == action.Deny {
		answer.Stderr, answer.Status = []byte(reason+"\n"), hookbridge.StatusBlocked
	}
	return answer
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
