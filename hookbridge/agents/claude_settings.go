package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
)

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
