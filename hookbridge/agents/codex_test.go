package agents

import (
	"os"
	"strings"
	"testing"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/integration/must"
)

func TestRecordedCodexPayloads(t *testing.T) {
	const dir = "/home/user/project"
	for tool, want := range map[string]action.Action{
		"bash":          {Kind: action.Run, Subject: "touch marker"},
		"codemode-bash": {Kind: action.Run, Subject: "touch marker"},
		"apply_patch":   {Kind: action.Patch, Subject: "*** Begin Patch\n*** Add File: b.txt"},
		"view_image":    {Kind: action.Read, Subject: dir + "/a.png"},
		"mcp":           {Kind: action.MCP, Subject: "echo"},
	} {
		got, err := codex.Decode(must.Get(os.ReadFile("testdata/codex-" + tool + ".json")))
		if err != nil || got.Kind != want.Kind || !strings.HasPrefix(got.Subject, want.Subject) || got.Dir != dir || got.Session == "" || got.Call == "" {
			t.Errorf("%s: got %+v, %v", tool, got, err)
		}
	}
}

func TestCodexIsNeverToldToAsk(t *testing.T) {
	answer := codex.Encode(action.Verdict{Findings: []action.Finding{{Rule: "r", Score: action.AskScore, Reason: "Why."}}})
	if answer.Status != hookbridge.StatusBlocked || !strings.Contains(string(answer.Stdout), `"permissionDecision":"deny"`) || !strings.Contains(string(answer.Stderr), "Why.") {
		t.Errorf("got %d, %s, %s", answer.Status, answer.Stdout, answer.Stderr)
	}
}
