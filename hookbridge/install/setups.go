package install

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// setup is how one agent is hooked.
type setup struct {
	// project is its folder in a project, and managed its folder on the machine. "" is none.
	project, managed, managedOnMac string
	// managedInJail says that it obeys managed files which root does not own.
	managedInJail bool
	// signs, beside its folder for the user, show that it is installed.
	signs []string
	// files come in the order in which they are written.
	files func(Place) []file
	// probe is a payload, with a place for a command.
	probe string
	// off says why an installed hook would not run, or returns "".
	off func(Place) string
	// offOptions and offVariables switch it off for one run, at all levels or below the managed one.
	offOptions, offVariables []string
	managedResists           bool
}

const (
	after = hookbridge.AfterTool
	end   = hookbridge.TurnEnd
	start = hookbridge.SessionStart

	macSupport  = "/Library/Application Support/"
	claudeProbe = `{"hook_event_name": "PreToolUse", "cwd": "/", "tool_name": "Bash", "tool_input": {"command": %q}}`
)

// setups is filled at start, since its functions refer to it.
var setups map[string]setup

func init() {
	setups = map[string]setup{
		"claude": {
			project: ".claude", managed: "/etc/claude-code", managedOnMac: macSupport + "ClaudeCode", managedInJail: true, signs: []string{"../.claude.json"},
			files: claudeFiles, probe: claudeProbe, off: claudeOff, managedResists: true,
			offOptions: []string{"--bare", "--safe-mode"}, offVariables: claudeOffVariables,
		},
		"codex": {
			project: ".codex", managed: "/etc/codex", managedInJail: true,
			files: codexFiles, probe: claudeProbe, off: codexOff, managedResists: true,
			offOptions: []string{"--disable=hooks", "-c=features.hooks=false", "--config=features.hooks=false", "--ignore-user-config"},
		},
		"gemini": {
			project: ".gemini", managed: "/etc/gemini-cli", managedOnMac: macSupport + "GeminiCli",
			files: geminiFiles, off: geminiOff,
			probe: `{"hook_event_name": "BeforeTool", "tool_name": "run_shell_command", "tool_input": {"command": %q}}`,
		},
		"copilot": {
			project: ".github/hooks", managed: "/etc/github-copilot/policy.d",
			files: copilotFiles, probe: `{"toolName": "bash", "toolArgs": {"command": %q}}`, off: copilotOff,
		},
		"opencode": {
			project: ".opencode", managed: "/etc/opencode", managedOnMac: macSupport + "opencode", managedInJail: true,
			files: openCodeFiles, probe: `{"input": {"tool": "bash"}, "output": {"args": {"command": %q}}}`,
			offOptions: []string{"--pure"}, offVariables: []string{"OPENCODE_PURE"},
		},
		"cursor": {
			project: ".cursor", managed: "/etc/cursor", managedOnMac: macSupport + "Cursor",
			files: cursorFiles, probe: `{"hook_event_name": "preToolUse", "tool_name": "Shell", "tool_input": {"command": %q}}`,
		},
		"hermes": {
			files: hermesFiles, probe: `{"hook_event_name": "pre_tool_call", "tool_name": "terminal", "tool_input": {"command": %q}}`,
			offOptions: []string{"--safe-mode", "--ignore-user-config"}, offVariables: []string{"HERMES_SAFE_MODE"},
		},
		"windsurf": {
			project: ".windsurf", managed: "/etc/windsurf", managedOnMac: macSupport + "Windsurf",
			files: windsurfFiles, probe: `{"agent_action_name": "pre_run_command", "tool_info": {"command_line": %q}}`,
		},
		"devin": {
			project: ".devin",
			files:   devinFiles, probe: `{"hook_event_name": "PreToolUse", "tool_name": "exec", "tool_input": {"command": %q}}`, offOptions: []string{"--config"},
		},
		"antigravity": {
			project: ".agents", signs: []string{"../antigravity", "../antigravity-cli", "../antigravity-ide"},
			files: antigravityFiles, probe: `{"toolCall": {"name": "run_command", "args": {"CommandLine": %q}}}`,
		},
		"openclaw": {files: openClawFiles, probe: `{"toolName": "exec", "params": {"command": %q}}`, off: openClawOff},
	}
}

// events maps an agent's names to ours, where "" is the call itself.
type events map[string]string

// items makes one item for each event, in a list below the given keys. The call's comes first.
func (all events) items(item func(event string) object, keys ...string) (items []entry) {
	names := slices.Sorted(maps.Keys(all))
	slices.SortStableFunc(names, func(a, b string) int { return min(1, len(all[a])) - min(1, len(all[b])) })
	for _, name := range names {
		items = append(items, at(item(all[name]), append(slices.Clone(keys), name)...))
	}
	return items
}

// group is the nesting that several agents have taken over from Claude Code. Without a matcher, it is for every tool.
func group(hook object) object { return object{"hooks": []any{hook}} }

// failingClosed sets an agent's switch for that, on the hook that awaits a verdict.
func failingClosed(event string, hook object, key string, value any) object {
	if event == "" {
		hook[key] = value
	}
	return hook
}

func claudeItems(p Place) []entry {
	return events{"PreToolUse": "", "PostToolUse": after, "PostToolUseFailure": after, "Stop": end, "SessionStart": start}.items(func(event string) object {
		hook := object{"type": "command", "command": p.command(event), "timeout": timeout}
		// With "args" it starts no shell. Other agents that read the file drop those, and run the command in one.
		if bridge := p.machine.Bridge; quote(bridge) == bridge && p.Level != Project && (event == "" || event == after) {
			hook["command"], hook["args"] = bridge, steps(p.args(event))
		}
		return group(failingClosed(event, hook, "onFailure", "block"))
	}, "hooks")
}

// claudeDropIn lies beside the managed settings of the user's employer, and
// replaces none. Claude Code merges drop-ins in name order, so this one is last.
const claudeDropIn = "managed-settings.d/zzz-nemesis.json"

// wholeOf spells a document that is all ours.
func wholeOf(base object, items []entry) string {
	var document any = base
	for _, e := range items {
		document, _ = inserted(document, e.path, e.value, true)
	}
	return encode(document, "", "  ") + "\n"
}

func claudeFiles(p Place) []file {
	if p.Level != Managed {
		return []file{{name: "settings.json", items: claudeItems(p)}}
	}
	settings := object{"disableAllHooks": false}
	if p.machine.Bridge == hookbridge.JailBridge { // where its own sandbox cannot start
		settings["sandbox"] = object{"enabled": false}
	}
	return []file{{name: claudeDropIn, whole: wholeOf(settings, claudeItems(p))}}
}

var codexEvents = events{"PreToolUse": "", "PostToolUse": after, "Stop": end, "SessionStart": start}

func codexFiles(p Place) []file {
	files := []file{{name: "hooks.json", items: codexEvents.items(func(event string) object {
		return group(failingClosed(event, object{"type": "command", "command": p.command(event), "timeout": timeout}, "onFailure", "block"))
	}, "hooks")}}
	if p.Level == Managed {
		files = append(files, file{name: "requirements.toml", needed: []entry{at(true, "features", "hooks")}})
	}
	return files
}

func geminiFiles(p Place) []file {
	f := file{name: "settings.json", items: events{"BeforeTool": "", "AfterTool": after, "AfterAgent": end, "SessionStart": start}.items(func(event string) object {
		return group(object{"type": "command", "name": pluginName, "command": p.guarded(event), "timeout": 1000 * timeout})
	}, "hooks")}
	if p.Level == Managed {
		f.needed = []entry{at(true, "hooksConfig", "enabled")}
	}
	return []file{f}
}

func copilotFiles(p Place) []file {
	items := events{"preToolUse": "", "postToolUse": after, "agentStop": end, "sessionStart": start}.items(func(event string) object {
		return object{"type": "command", "bash": p.command(event), "timeoutSec": timeout}
	}, "hooks")
	name := "nemesis.json"
	if p.Level == User {
		name = "hooks/" + name
	}
	return []file{{name: name, needed: []entry{at(1, "version")}, items: items}}
}

func openCodeFiles(p Place) []file {
	if p.Level != Managed {
		return []file{{name: "plugins/nemesis.js", whole: p.plugin("opencode.js")}}
	}
	return []file{
		{name: "nemesis.js", whole: p.plugin("opencode.js")},
		{name: "opencode.json", items: []entry{at("file://"+p.path("nemesis.js"), "plugin")}},
	}
}

// cursorFiles hooks only the events for all tools, since those for one kind would repeat them.
func cursorFiles(p Place) []file {
	items := events{"preToolUse": "", "postToolUse": after, "postToolUseFailure": after, "afterAgentResponse": end}.items(func(event string) object {
		return failingClosed(event, object{"command": p.command(event), "timeout": timeout}, "failClosed", true)
	}, "hooks")
	return []file{{name: "hooks.json", needed: []entry{at(1, "version")}, items: items}}
}

// hermesFiles also gives the consent that Hermes asks for each pair of event and command.
func hermesFiles(p Place) []file {
	items := events{"pre_tool_call": "", "post_tool_call": after, "post_llm_call": end}.items(func(event string) object {
		command := p.words(event)
		if event == "" {
			command = inShell + quote(p.guarded(event))
		}
		return failingClosed(event, object{"command": command, "timeout": timeout}, "fail_closed", true)
	}, "hooks")
	var consents []entry
	for _, e := range items {
		hook, _ := e.value.(object)
		consents = append(consents, at(object{"event": e.path[1], "command": hook["command"]}, "approvals"))
	}
	return []file{{name: "config.yaml", items: items}, {name: "shell-hooks-allowlist.json", items: consents}}
}

func windsurfFiles(p Place) []file {
	all := events{"post_run_command": after, "post_write_code": after, "post_cascade_response": end}
	for _, tool := range []string{"run_command", "write_code", "read_code", "mcp_tool_use"} {
		all["pre_"+tool] = ""
	}
	f := file{name: "hooks.json", items: all.items(func(event string) object { return object{"command": p.guarded(event), "show_output": event == ""} }, "hooks")}
	// Newer builds read Windsurf's file only where Devin's is absent.
	newer := f
	if newer.name = map[Level]string{Project: filepath.Join(p.Dir, "../.devin/hooks.json"), Managed: "/etc/devin/hooks.json"}[p.Level]; newer.name != "" && p.exists(newer.name) {
		return []file{f, newer}
	}
	return []file{f}
}

func devinFiles(p Place) []file {
	name, keys := "config.json", []string{"hooks"}
	if p.Level == Project {
		name, keys = "hooks.v1.json", nil
	}
	return []file{{name: name, items: events{"PreToolUse": "", "PostToolUse": after, "Stop": end}.items(func(event string) object {
		return group(failingClosed(event, object{"type": "command", "command": p.guarded(event), "timeout": timeout}, "fail_closed", true))
	}, keys...)}}
}

func antigravityFiles(p Place) []file {
	hook := func(command string) object { return object{"type": "command", "command": command, "timeout": timeout} }
	forAll := func(command string) []any { return []any{object{"matcher": "*", "hooks": []any{hook(command)}}} }
	return []file{{name: "hooks.json", owned: []entry{at(object{
		"PreToolUse":  forAll(p.command("") + " || echo " + quote(encode(object{"decision": "deny", "reason": failureText}, "", ""))),
		"PostToolUse": forAll(p.command(after)),
		"Stop":        []any{hook(p.command(end))},
	}, pluginName)}}}
}

func openClawConfig(p Place) string {
	if moved := p.machine.Getenv("OPENCLAW_CONFIG_PATH"); filepath.IsAbs(moved) {
		return moved
	}
	return "openclaw.json"
}

// openClawFiles puts the plugin where OpenClaw finds it by itself.
func openClawFiles(p Place) []file {
	const dir = "extensions/nemesis/"
	manifest := object{"id": pluginName, "activation": object{"onStartup": true}, "configSchema": object{"type": "object", "additionalProperties": false}}
	config := file{name: openClawConfig(p), owned: []entry{at(object{"enabled": true, "hooks": object{"allowConversationAccess": true}}, "plugins", "entries", pluginName)}}
	// An empty list allows every plugin.
	if len(p.document(config.name).At("plugins").List("allow")) > 0 {
		config.items = []entry{at(pluginName, "plugins", "allow")}
	}
	return []file{
		{name: dir + "index.js", whole: p.plugin("openclaw.js")},
		{name: dir + "package.json", whole: wholeOf(object{"name": pluginName, "private": true, "type": "module", "openclaw": object{"extensions": []any{"./index.js"}}}, nil)},
		{name: dir + "openclaw.plugin.json", whole: wholeOf(manifest, nil)},
		config,
	}
}
