package agents

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

func TestRecordedClaudePayloads(t *testing.T) {
	const dir = "/home/user/project"
	for tool, want := range map[string]action.Action{
		"bash":         {Kind: action.Run, Subject: "touch marker"},
		"write":        {Kind: action.Write, Subject: dir + "/b.txt"},
		"edit":         {Kind: action.Write, Subject: dir + "/a.txt"},
		"notebookedit": {Kind: action.Write, Subject: dir + "/n.ipynb"},
		"read":         {Kind: action.Read, Subject: dir + "/a.txt"},
		"glob":         {Kind: action.Other},
		"grep":         {Kind: action.Search, Subject: dir},
		"webfetch":     {Kind: action.Fetch, Subject: "http://127.0.0.1:8080/page"},
		"mcp":          {Kind: action.MCP, Subject: "echo"},
	} {
		payload, err := os.ReadFile("testdata/claude-" + tool + ".json")
		if err != nil {
			t.Fatal(err)
		}
		got, err := claude.Decode(payload)
		if err != nil || got.Kind != want.Kind || got.Subject != want.Subject || got.Dir != dir || got.Session == "" {
			t.Errorf("%s: got %+v, %v", tool, got, err)
		}
	}
}

func TestBadClaudePayloads(t *testing.T) {
	for _, payload := range []string{
		"", "null", "[]", "{}", `{"tool_name":"Bash"}`, `{"tool_name":"Bash","tool_input":{"command":null}}`,
		`{"tool_name":"Bash","tool_input":{"command":["ls"]}}`, `{"tool_name":"Bash","tool_input":{"command":"ls"}} x`,
	} {
		if got, err := claude.Decode([]byte(payload)); err == nil {
			t.Errorf("%s: accepted as %+v", payload, got)
		}
	}
	got, _ := claude.Decode([]byte(`{"tool_name":"Bash","tool_input":{"command":"real","Command":"decoy"}}`))
	if got.Subject != "real" {
		t.Errorf("judged %q", got.Subject)
	}
}

func TestClaudeAnswers(t *testing.T) {
	for score, want := range map[action.Score]struct {
		decision string
		status   byte
	}{100: {}, 60: {}, 30: {"ask", 0}, 0: {"deny", 2}} {
		answer := claude.Encode(action.Verdict{Findings: []action.Finding{{Rule: "r", Score: score, Reason: `a "reason"`}}})
		var output struct{ HookSpecificOutput map[string]string }
		_ = json.Unmarshal(answer.Stdout, &output) // silence leaves it empty
		fields := output.HookSpecificOutput
		if answer.Status != want.status || fields["permissionDecision"] != want.decision || (len(answer.Stdout) == 0) != (want.decision == "") {
			t.Errorf("score %d: status %d, %s", score, answer.Status, answer.Stdout)
		}
		if want.decision != "" && (fields["hookEventName"] != "PreToolUse" || !strings.Contains(fields["permissionDecisionReason"], `a "reason"`)) {
			t.Errorf("score %d: %s", score, answer.Stdout)
		}
	}
}

func TestLaunched(t *testing.T) {
	for command, want := range map[string]bool{
		"claude": true, "/opt/x/claude -p": true, "npx -y @anthropic-ai/claude-code@latest": true,
		"bash": false, "echo claude": false, "cat node_modules/@anthropic-ai/claude-code/x": false,
		"npm install @anthropic-ai/claude-code": false,
	} {
		if got := Launched(strings.Fields(command)) != nil; got != want {
			t.Errorf("%s: got %v", command, got)
		}
	}
}

func FuzzClaudePayload(f *testing.F) {
	f.Add([]byte(`{"cwd":"/","tool_name":"Bash","tool_input":{"command":"ls"}}`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if a, err := claude.Decode(payload); err == nil && (a.Kind == "" || a.Tool == "Bash" && a.Kind != action.Run) {
			t.Errorf("decoded as %+v", a)
		}
	})
}
