package agents

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// Some revisions of Hermes ignore a request for approval, and run the tool.
var hermes = Agent{
	Name: "hermes", Title: "Hermes", Commands: []string{"hermes"},
	Home:   Folder{Path: ".hermes", Variable: "HERMES_HOME"},
	decode: decodeHermes, mcp: afterPrefix("mcp_"),
	object: func(decision action.Decision, reason string) hookbridge.Answer {
		return objecting(decision, reason, object{"action": "block", "message": reason})
	},
	tools: map[string]tool{
		"terminal":         runs("command", "workdir"),
		"execute_code":     interprets("python3 -c", "code"),
		"process":          types("data"),
		"process_manage":   types("data"),
		"write_file":       writes(wholeFile, "path"),
		"read_file":        takes(action.Read, "path"),
		"search_files":     searches("file_glob", "path"),
		"web_extract":      takes(action.Fetch, "urls"),
		"browser_navigate": takes(action.Fetch, "url"),
		"patch": func(a *action.Action, in fields) error {
			if in.text("mode") == "patch" || !in.has("path") {
				return takes(action.Patch, "patch")(a, in)
			}
			return writes(replacement, "path")(a, in)
		},
	},
	Profile: Profile{
		Hosts:        slices.Concat(anyProvider.Hosts, []string{"portal.nousresearch.com:443", "inference-api.nousresearch.com:443"}),
		Variables:    slices.Concat(anyProvider.Variables, []string{"NOUS_*", "HERMES_INFERENCE_*"}),
		URLVariables: slices.Concat(anyProvider.URLVariables, []string{"NOUS_INFERENCE_BASE_URL"}),
		EnvFile:      ".env",
		Logins:       []string{".hermes/auth.json"},
		Settings: func(v Visit) []Setting {
			// Its installer puts the program there. Its other terminals are containers and remote machines.
			return append(v.shown("SOUL.md", "hermes-agent"), v.filtered("config.yaml", func(config Document) { delete(config.At("terminal"), "backend") }, []string{"model"})...)
		},
		Configured: func(v Visit) []Provider {
			model := v.read("config.yaml").At("model")
			return []Provider{{URL: model.Text("base_url"), Keys: keysOf(strings.Replace(cmp.Or(model.Text("provider"), "custom"), "custom", "openai", 1))}}
		},
	},
}

var hermesPhases = phases{"post_tool_call": AfterTool, "post_llm_call": TurnEnd, "on_session_start": Aside, "on_session_end": Aside}

func decodeHermes(e *Event, payload fields) fields {
	input, extra := decodeEnvelope(e, payload, hermesPhases), payload.object("extra")
	e.Call, e.Said = extra.text("tool_call_id"), extra.text("assistant_response")
	e.neverRan(extra.text("status") == "blocked")
	result := extra.object("result")
	e.ended(extra.text("status") == "error" || result.exitedBadly("exit_code"), result.text("output"))
	return input
}
