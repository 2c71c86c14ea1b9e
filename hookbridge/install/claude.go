// Package install produces the configuration that makes an agent call the bridge.
package install

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
)

// claudeDropIn lies beside the managed settings of the user's employer, and
// replaces none. Claude Code merges drop-ins in name order, so this one is last.
const claudeDropIn = "/etc/claude-code/managed-settings.d/zzz-nemesis.json"

// claudeSettings runs the bridge without a shell, and blocks the call if the
// bridge is missing, crashes or hangs.
func claudeSettings(bridge string) string {
	path, _ := json.Marshal(bridge) // a string always encodes
	hook := fmt.Sprintf(`{"type": "command", "command": %s, "args": ["claude"], "timeout": %d`, path, int(hookbridge.AgentTimeout.Seconds()))
	return fmt.Sprintf(`{
  "disableAllHooks": false,
  "hooks": {
    "PreToolUse": [{"matcher": "*", "hooks": [%[1]s, "onFailure": "block"}]}],
    "PostToolUse": [{"matcher": "*", "hooks": [%[1]s}]}],
    "PostToolUseFailure": [{"matcher": "*", "hooks": [%[1]s}]}]
  }
}
`, hook)
}

// JailFiles returns, by path, the hook configuration of every agent for a jail.
// It is at the managed level, which no project or user setting can switch off.
func JailFiles() map[string]string {
	return map[string]string{claudeDropIn: claudeSettings(hookbridge.JailBridge)}
}

// claudeUnhooking are the options and variables that replace or disable settings given as a flag.
var claudeUnhooking = []string{"--settings", "--bare", "--safe-mode", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"}

// HookCommand returns a command line that hooks one run of an agent outside a
// jail, or says why the hook would not fire.
func HookCommand(agent *agents.Agent, args, env []string, bridge string) ([]string, error) {
	at := slices.IndexFunc(args, func(arg string) bool { return agents.Launched([]string{arg}) == agent })
	if at < 0 {
		return nil, fmt.Errorf("without a jail, nemesis must start %s itself; put it first in the command", agent.Name)
	}
	for _, arg := range args[at:] {
		if option, _, _ := strings.Cut(arg, "="); slices.Contains(claudeUnhooking, option) {
			return nil, fmt.Errorf("%s would switch the hook off at this level; drop it, or use a jail", option)
		}
	}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(claudeUnhooking, name) && value != "" && value != "0" {
			return nil, fmt.Errorf("%s would switch the hook off at this level; unset it, or use a jail", name)
		}
	}
	return slices.Concat(args[:at+1], []string{"--settings", claudeSettings(bridge)}, args[at+1:]), nil
}
