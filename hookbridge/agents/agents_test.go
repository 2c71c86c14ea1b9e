package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/integration/must"
)

func decode(args, payload string) (*Event, error) {
	return Decode(hookbridge.HookOf(strings.Fields(args)), []byte(payload), "/hook", func(name string) string {
		return map[string]string{"DEVIN_PROJECT_DIR": "/devin"}[name]
	})
}

func TestRecordedPayloads(t *testing.T) {
	kinds := map[action.Kind]string{
		action.Run: "bash codemode-bash run_shell_command", action.Write: "write edit notebookedit create replace write_file", action.Patch: "apply_patch",
		action.Read: "read view view_image read_file", action.Search: "grep grep_search", action.Fetch: "webfetch web_fetch", action.MCP: "mcp", action.Other: "glob list_directory",
	}
	subjects := map[action.Kind]string{action.Run: "touch marker", action.Write: ".", action.Patch: "*** Add File", action.Read: ".", action.Fetch: "http://127.0.0.1:8080/page", action.MCP: "echo"}
	files := must.Get(filepath.Glob("testdata/*.json"))
	for _, file := range files {
		agent, tool, _ := strings.Cut(strings.TrimSuffix(filepath.Base(file), ".json"), "-")
		tool, borrowed := strings.CutPrefix(tool, "pascal-")
		hooks := []string{agent}
		if borrowed {
			hooks = append(hooks, "claude")
		}
		for _, hook := range hooks {
			e, err := decode(hook, string(must.Get(os.ReadFile(file))))
			if err != nil || e.Agent != agent || e.Phase != BeforeTool || e.Session == "" || agent != "opencode" && e.Dir != "/home/user/project" ||
				!strings.Contains(" "+kinds[e.Kind]+" ", " "+tool+" ") || !strings.Contains(e.Subject, subjects[e.Kind]) ||
				e.Kind == action.Write && tool != "notebookedit" && e.Edits[0].New != "hello\n" && e.Edits[0] != (action.Edit{Old: "one", New: "two"}) {
				t.Errorf("%s as %s: got %+v, %v", file, hook, e, err)
			}
		}
	}
	if len(files) < 44 {
		t.Errorf("found %d payloads", len(files))
	}
}

func documented() (byHook map[string][]struct{ Payload, Is string }) {
	must.Do(yaml.Unmarshal(must.Get(os.ReadFile("testdata/documented.yaml")), &byHook))
	return byHook
}

func TestDocumentedPayloads(t *testing.T) {
	for hook, cases := range documented() {
		for _, c := range cases {
			e, err := decode(hook, c.Payload)
			parts := []any{e.Agent, []string{"before", "after", "end", "aside"}[e.Phase], e.Kind, e.Dir, append([]string{e.Subject}, e.Others...)}
			if e.Edits != nil {
				parts = append(parts, e.Edits)
			}
			if len(e.Arguments) > 0 {
				parts = append(parts, e.Arguments)
			}
			if e.Outcome != nil {
				parts = append(parts, *e.Outcome)
			}
			if got := strings.TrimSpace(fmt.Sprintln(append(parts, e.Said)...)); err != nil || got != c.Is || e.Session != "s" {
				t.Errorf("%s: %s\ngot  %s, %v\nwant %s", hook, c.Payload, got, err, c.Is)
			}
		}
	}
}

func TestBadPayloads(t *testing.T) {
	for _, agent := range All {
		for _, payload := range []string{"", "null", "[]", "{}", `{"a": 1} x`} {
			if e, err := decode(agent.Name, payload); err == nil || e.Phase != BeforeTool {
				t.Errorf("%s: %s is accepted as %+v", agent.Name, payload, e)
			}
		}
	}
	for _, input := range []string{"null", `{"command": null}`, `{"command": ["ls"]}`, `{"Command": "ls"}`} {
		if e, err := decode("claude", `{"cwd": "/", "tool_name": "Bash", "tool_input": `+input+`}`); err == nil {
			t.Errorf("%s is accepted as %+v", input, e)
		}
	}
}

func TestAnswers(t *testing.T) {
	const claudeDenial = `2 {"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":R}}`
	// An empty ask is the denial.
	for name, want := range map[string]struct{ pass, ask, deny string }{
		"claude":      {"0", `0 {"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask","permissionDecisionReason":R}}`, claudeDenial},
		"codex":       {"0", "", claudeDenial},
		"gemini":      {"0", "", `2 {"decision":"deny","reason":R}`},
		"copilot":     {"0", `0 {"permissionDecision":"ask","permissionDecisionReason":R}`, `2 {"permissionDecision":"deny","permissionDecisionReason":R}`},
		"opencode":    {"0", "", "2"},
		"cursor":      {`0 {"permission":"allow"}`, "", `2 {"agent_message":R,"permission":"deny","user_message":R}`},
		"hermes":      {"0", "", `2 {"action":"block","message":R}`},
		"windsurf":    {"0", "", "2"},
		"devin":       {"0", "", `2 {"decision":"block","reason":R}`},
		"antigravity": {`0 {"decision":"allow"}`, `0 {"decision":"force_ask","reason":R}`, `0 {"decision":"deny","reason":R}`},
		"openclaw":    {"0", `0 {"requireApproval":{"allowedDecisions":["allow-once","deny"],"description":R,"title":"nemesis asks"}}`, `2 {"block":true,"blockReason":R}`},
	} {
		agent := must.Get(Named(name))
		for i, finding := range []action.Finding{{Score: 100}, {Score: action.WarnScore}, {Score: action.AskScore}, {Score: action.AskScore, Escalate: true}, {}} {
			finding.Rule, finding.Reason = "r", "Why."
			answer := (&Event{Sender: agent}).Answer(action.Verdict{Findings: []action.Finding{finding}})
			got := strings.TrimSpace(fmt.Sprint(answer.Status, " ", regexp.MustCompile(`"nemesis: Why\.[^"]*"`).ReplaceAllString(string(answer.Stdout), "R")))
			if got != []string{want.pass, want.pass, cmp.Or(want.ask, want.deny), want.deny, want.deny}[i] || (answer.Status == 2) != strings.Contains(string(answer.Stderr), "Why.") {
				t.Errorf("%s, %+v: got %s, and %q", name, finding, got, answer.Stderr)
			}
		}
		for _, phase := range []Phase{AfterTool, TurnEnd, Aside} {
			answer := (&Event{Sender: agent, Phase: phase}).Answer(action.Failure(os.ErrClosed))
			if answer.Status != 0 || len(answer.Stdout) > 0 && !json.Valid(answer.Stdout) || strings.Contains(string(answer.Stdout), "closed") {
				t.Errorf("%s is told %+v after the fact", name, answer)
			}
		}
	}
}

func TestLaunched(t *testing.T) {
	for command, want := range map[string]string{
		"claude": "claude", "/opt/x/claude -p": "claude", "npx -y @anthropic-ai/claude-code@latest": "claude", "cursor-agent": "cursor", "agy": "antigravity",
		"node /x/node_modules/@google/gemini-cli/bundle/gemini.js": "gemini", "bunx opencode-ai": "opencode",
		"bash": "", "echo claude": "", "cat node_modules/@anthropic-ai/claude-code/x": "", "npm install @anthropic-ai/claude-code": "",
		"node scripts/openclaw-report.js": "", "cursor .": "", "windsurf": "",
	} {
		if got := Launched(strings.Fields(command)); got == nil && want != "" || got != nil && got.Name != want {
			t.Errorf("%s: got %+v", command, got)
		}
	}
}

func FuzzPayload(f *testing.F) {
	for _, cases := range documented() {
		for _, c := range cases {
			f.Add(c.Payload, false)
		}
	}
	f.Fuzz(func(t *testing.T, payload string, reports bool) {
		for _, agent := range All {
			e, err := decode(agent.Name+map[bool]string{true: " after"}[reports], payload)
			if err == nil && (e.Kind == "" || e.Outcome != nil && e.Phase == BeforeTool || e.Outcome == nil && e.Phase == AfterTool) {
				t.Errorf("%s decodes it as %+v", agent.Name, e)
			}
			if answer := e.Answer(action.Failure(os.ErrClosed)); e.Phase == BeforeTool && answer.Status != hookbridge.StatusBlocked && !strings.Contains(string(answer.Stdout), `"deny"`) {
				t.Errorf("%s is told %+v", agent.Name, answer)
			}
		}
	})
}
