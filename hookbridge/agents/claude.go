package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

var claude = Agent{
	Name:          "claude",
	Decode:        decodeClaude,
	Encode:        encodeClaude,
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

// claudeTools gives each tool's kind, and the argument that holds its subject.
var claudeTools = map[string]struct {
	kind     action.Kind
	argument string
	optional bool
}{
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

func decodeClaude(payload []byte) (action.Action, error) {
	var call struct {
		Session string `json:"session_id"`
		Dir     string `json:"cwd"`
		Tool    string `json:"tool_name"`
		// A map, because struct fields would also match "Command", which the tool ignores.
		Input map[string]json.RawMessage `json:"tool_input"`
	}
	if err := json.Unmarshal(payload, &call); err != nil {
		return action.Action{}, fmt.Errorf("its payload is not Claude Code's JSON (%w)", err)
	}
	if call.Tool == "" {
		return action.Action{}, errors.New("its payload names no tool; install the hook for PreToolUse only")
	}
	a := action.Action{Agent: "claude", Session: call.Session, Tool: call.Tool, Dir: call.Dir, Kind: action.Other}
	tool, known := claudeTools[call.Tool]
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
		input := texts(call.Input)
		a.Whole = call.Tool == "Write"
		a.Content = input["content"] + input["new_string"] + string(call.Input["edits"])
	}
	return a, nil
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
	if decision < action.Ask {
		return hookbridge.Answer{}
	}
	reason := "nemesis: " + verdict.Reason()
	if verdict.Escalated() {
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

func claudeSettings(home, project string, getenv func(string) string, foreign func(name, value string) bool) []Setting {
	moved, dir := getenv("CLAUDE_CONFIG_DIR"), claudeDir(home, getenv)
	settings := []Setting{{
		From: filepath.Join(cmp.Or(moved, home), ".claude.json"), To: ".claude.json", Once: true,
		Filter: func(state []byte) ([]byte, error) { return claudePreferences(state, project) },
	}, {
		From: filepath.Join(dir, "settings.json"), To: ".claude/settings.json",
		Filter: func(settings []byte) ([]byte, error) { return withoutVariables(settings, foreign) },
	}}
	for _, name := range []string{"keybindings.json", "CLAUDE.md", "rules", "agents", "commands", "skills", "hooks", "output-styles"} {
		settings = append(settings, Setting{From: filepath.Join(dir, name), To: ".claude/" + name})
	}
	return settings
}

func claudeDir(home string, getenv func(string) string) string {
	return cmp.Or(getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
}

func claudeVariables(home string, getenv func(string) string) map[string]string {
	content, _ := os.ReadFile(filepath.Join(claudeDir(home, getenv), "settings.json"))
	var settings struct{ Env map[string]json.RawMessage }
	_ = json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &settings) // Claude Code reports a broken file itself
	return texts(settings.Env)
}

// withoutVariables returns settings as they are, unless their "env" has one to drop.
func withoutVariables(content []byte, drop func(name, value string) bool) ([]byte, error) {
	var settings, env map[string]json.RawMessage
	if !bytes.Contains(content, []byte(`"env"`)) {
		return content, nil
	}
	if err := json.Unmarshal(content, &settings); err != nil {
		return nil, err
	}
	_ = json.Unmarshal(settings["env"], &env) // another shape sets nothing
	before, values := len(env), texts(env)
	if maps.DeleteFunc(env, func(name string, _ json.RawMessage) bool { return drop(name, values[name]) }); len(env) == before {
		return content, nil
	}
	settings["env"], _ = json.Marshal(env) // it was just decoded
	return json.MarshalIndent(settings, "", "  ")
}

// claudePreferences keeps the answers to first-run questions. The rest of
// .claude.json is the account, keys, and other projects' history.
func claudePreferences(state []byte, project string) ([]byte, error) {
	type trust struct {
		Accepted bool `json:"hasTrustDialogAccepted"`
	}
	var kept struct {
		Onboarded    json.RawMessage  `json:"hasCompletedOnboarding,omitempty"`
		Theme        json.RawMessage  `json:"theme,omitempty"`
		EditorMode   json.RawMessage  `json:"editorMode,omitempty"`
		Bypass       json.RawMessage  `json:"bypassPermissionsModeAccepted,omitempty"`
		KeyResponses json.RawMessage  `json:"customApiKeyResponses,omitempty"`
		Projects     map[string]trust `json:"projects,omitempty"`
	}
	if err := json.Unmarshal(state, &kept); err != nil {
		return nil, err
	}
	kept.Projects = map[string]trust{project: kept.Projects[project]}
	return json.Marshal(kept)
}
