package agents

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// Codex takes "ask" for a failure of the hook, and may then run the tool.
var codex = Agent{
	Name: "codex", Title: "Codex", Commands: []string{"codex"},
	Home:   Folder{Path: ".codex", Variable: "CODEX_HOME"},
	Usage:  codexUsage,
	decode: decodeCodex, mcp: afterPrefix("mcp__"), object: objectAsClaude, pass: systemMessage, tell: tellAsClaude,
	tools: map[string]tool{"Bash": runs("command"), "apply_patch": takes(action.Patch, "command"), "view_image": takes(action.Read, "path")},
	Profile: Profile{
		Package:       "@openai/codex",
		Hosts:         []string{"api.openai.com:443", "chatgpt.com:443", "auth.openai.com:443"},
		OptionalHosts: []string{"ab.chatgpt.com"},
		Variables:     []string{"OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT", "CODEX_API_KEY"},
		URLVariables:  []string{"OPENAI_BASE_URL"},
		Logins:        []string{".codex/auth.json"},
		Settings:      codexSettings,
		Configured:    codexProvider,
		Unsandboxed:   withValue("workspace-write", codexUnsandboxed, "-s", "--sandbox"),
	},
}

const codexUnsandboxed = "danger-full-access"

// decodeCodex finds the exit status in the transcript, since the payload has only the output.
func decodeCodex(e *Event, payload fields) fields {
	input := decodeEnvelope(e, payload, claudePhases)
	// Its cwd is the folder of the call, while the hook runs in that of the session.
	e.Start = hookDir
	if e.ended(false, payload.text("tool_response")); e.Phase == AfterTool && e.Tool == "Bash" {
		e.Complete = func(line []byte) {
			if item := lineWith(line, `"exit_code"`).object("payload").object("item"); item.text("id") == e.Call {
				e.Outcome.Failed = item.exitedBadly("exit_code")
			}
		}
	}
	return input
}

// codexConfigs are its main file and those of its profiles, and providers the names of those that they choose.
func codexConfigs(v Visit) (names, providers []string) {
	names = []string{"config.toml"}
	entries, _ := os.ReadDir(v.Dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".config.toml") {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		providers = append(providers, v.read(name).Text("model_provider"))
	}
	return names, providers
}

func codexSettings(v Visit) (settings []Setting) {
	names, providers := codexConfigs(v)
	var own [][]string
	for _, provider := range providers {
		own = append(own, []string{"model_providers", provider})
	}
	for _, name := range names {
		settings = append(settings, v.filtered(name, func(config Document) {
			maps.DeleteFunc(config.At("projects"), func(project string, _ any) bool { return project != v.Project })
			if config["sandbox_mode"] != "read-only" {
				delete(config, "default_permissions")
				config["sandbox_mode"] = codexUnsandboxed
			}
			config["cli_auth_credentials_store"], config["check_for_update_on_startup"] = "file", false
		}, own...)...)
	}
	settings[0].Always = true
	return append(settings, v.shown("AGENTS.md", "prompts", "rules")...)
}

func codexProvider(v Visit) (servers []Provider) {
	names, providers := codexConfigs(v)
	for _, name := range names {
		config := v.read(name)
		servers = append(servers, Provider{URL: config.Text("openai_base_url"), Keys: keysOf("openai")})
		for _, chosen := range providers {
			provider := config.At("model_providers", chosen)
			server := Provider{URL: provider.Text("base_url"), Own: provider.Text("env_key")}
			if provider["requires_openai_auth"] == true {
				server.Keys = keysOf("openai")
			}
			servers = append(servers, server)
		}
	}
	return servers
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
