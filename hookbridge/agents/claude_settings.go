package agents

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
)

func claudeSettings(v Visit) []Setting {
	state := Setting{
		From: filepath.Join(cmp.Or(v.Getenv("CLAUDE_CONFIG_DIR"), v.Home), ".claude.json"), To: ".claude.json",
		Filter: v.claudePreferences, Refreshed: []string{"mcpServers", "customApiKeyResponses"},
	}
	return slices.Concat(v.shown("keybindings.json", "CLAUDE.md", "rules", "agents", "commands", "skills", "hooks", "output-styles"), []Setting{state}, v.filtered("settings.json", nil))
}

// claudePreferences keeps the answers to first-run questions, and the MCP servers. The rest of
// .claude.json is the account, keys, and other projects' history.
func (v Visit) claudePreferences(state []byte) ([]byte, error) {
	type project struct {
		Trusted bool           `json:"hasTrustDialogAccepted"`
		Servers map[string]any `json:"mcpServers,omitempty"`
	}
	var kept struct {
		Onboarded  json.RawMessage `json:"hasCompletedOnboarding,omitempty"`
		Theme      json.RawMessage `json:"theme,omitempty"`
		EditorMode json.RawMessage `json:"editorMode,omitempty"`
		Bypass     json.RawMessage `json:"bypassPermissionsModeAccepted,omitempty"`
		// Answers are lists of the endings of keys.
		Answers  map[string][]string `json:"customApiKeyResponses,omitempty"`
		Servers  map[string]any      `json:"mcpServers,omitempty"`
		Projects map[string]project  `json:"projects,omitempty"`
	}
	if err := json.Unmarshal(state, &kept); err != nil {
		return nil, err
	}
	own, servers := kept.Projects[v.Project], map[string]any{}
	maps.Copy(servers, kept.Servers)
	maps.Copy(servers, own.Servers)
	v.carryServers(servers)
	kept.Servers, kept.Projects = servers, map[string]project{v.Project: {Trusted: own.Trusted}}

	ending := func(key string) string { return key[max(0, len(key)-20):] }
	key := cmp.Or(v.read("settings.json").At("env").Text("ANTHROPIC_API_KEY"), v.Getenv("ANTHROPIC_API_KEY"))
	for answer, endings := range kept.Answers {
		if kept.Answers[answer] = []string{}; key != "" && slices.Contains(endings, ending(key)) {
			kept.Answers[answer] = []string{ending(v.Keep("ANTHROPIC_API_KEY", key, nil))}
		}
	}
	return json.Marshal(kept)
}
