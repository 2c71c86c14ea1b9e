package agents

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
)

func claudeSettings(v Visit) []Setting {
	state := Setting{
		From: filepath.Join(cmp.Or(v.Getenv("CLAUDE_CONFIG_DIR"), v.Home), ".claude.json"), To: ".claude.json", Once: true,
		Filter: func(state []byte) ([]byte, error) { return claudePreferences(state, v.Project) },
	}
	return slices.Concat(v.shown("keybindings.json", "CLAUDE.md", "rules", "agents", "commands", "skills", "hooks", "output-styles"), []Setting{state}, v.filtered("settings.json", nil))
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
