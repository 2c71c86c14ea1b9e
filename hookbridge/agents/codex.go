package agents

import (
	"bytes"
	"encoding/json"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// Codex has no prompt that a hook could call up: it takes "ask" for a failure of the hook, and may then run the tool.
var codex = Agent{
	Name:   "codex",
	Decode: func(payload []byte) (action.Action, error) { return decodeToolUse("Codex", codexTools, payload) },
	Encode: encodeCodex,
	Usage:  codexUsage,
}

var codexTools = map[string]tool{
	"Bash":        {kind: action.Run, argument: "command"},
	"apply_patch": {kind: action.Patch, argument: "command"},
	"view_image":  {kind: action.Read, argument: "path"},
}

func encodeCodex(verdict action.Verdict) hookbridge.Answer {
	if verdict.Decision() == action.Ask {
		verdict.Refusal = "Codex cannot ask, so the user must run it."
	}
	return encodeClaude(verdict)
}

// codexUsage takes the running total for a message's name, since Codex repeats a count while nothing changes.
func codexUsage(line []byte) (message string, tokens int) {
	var entry struct {
		Payload struct {
			Info struct {
				Total json.RawMessage `json:"total_token_usage"`
				Last  struct {
					Input  uint32 `json:"input_tokens"`
					Cached uint32 `json:"cached_input_tokens"`
					Output uint32 `json:"output_tokens"`
				} `json:"last_token_usage"`
			}
		}
	}
	if bytes.Contains(line, []byte(`"token_count"`)) {
		_ = json.Unmarshal(line, &entry) // a line of another shape has none
	}
	info := entry.Payload.Info
	return string(info.Total), max(0, int(info.Last.Input)-int(info.Last.Cached)) + int(info.Last.Output)
}
