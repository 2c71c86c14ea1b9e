package install

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
)

// Codex skips a hook of the user's or a project's, without a word, until its config.toml
// has that hook's hash under the key FILE:EVENT:GROUP:HOOK. Only Codex knows the hash.

var codexKeys = map[string]string{"PreToolUse": "pre_tool_use", "PostToolUse": "post_tool_use", "Stop": "stop", "SessionStart": "session_start"}

type codexHook struct {
	Key, Command, CurrentHash, SourcePath string
	Enabled                               bool
}

// NeedsTrust reports whether [Place.Trust] must follow the installation.
func (p Place) NeedsTrust() bool { return p.Agent == "codex" && p.Level != Managed }

// Trust plans to make Codex trust our hooks, which are installed, and no others.
func (p Place) Trust(ctx context.Context) ([]Change, error) {
	hooks, err := p.codexHooks(ctx)
	if err != nil {
		return nil, fmt.Errorf("the hook is not trusted, since %w; trust it with /hooks in Codex", err)
	}
	config := file{name: filepath.Join(p.Home, "config.toml")}
	for _, hook := range hooks {
		if isOurs(object{"command": hook.Command}) && samePath(hook.SourcePath, p.path("hooks.json")) {
			if config.owned = append(config.owned, at(hook.CurrentHash, "hooks", "state", hook.Key, "trusted_hash")); !hook.Enabled {
				config.owned = append(config.owned, at(true, "hooks", "state", hook.Key, "enabled"))
			}
		}
	}
	if config.owned == nil && p.Level == Project {
		return nil, errors.New("it loads no hooks from this project; start Codex here once to trust the project, and try again")
	} else if config.owned == nil {
		return nil, errors.New("it does not load " + p.path("hooks.json") + "; see /hooks in Codex")
	}
	return p.plan([]file{config}, file.add)
}

// unread says why Codex would not even read the hook.
func (p Place) unread() error {
	if why := p.ignored("hooks.json", ""); why != "" {
		return errors.New(why)
	}
	return nil
}

func samePath(a, b string) bool {
	realA, errA := filepath.EvalSymlinks(a)
	realB, errB := filepath.EvalSymlinks(b)
	return a == b || errA == nil && errB == nil && realA == realB
}

func (p Place) codexHooks(ctx context.Context) ([]codexHook, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	// With plugins, it would go to the network.
	cmd := exec.CommandContext(ctx, "codex", "app-server", "--disable", "plugins")
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = p.machine.Home, &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // npm's wrapper has a child
	requests, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, fmt.Errorf("`codex app-server` does not start (%w)", err)
	}
	defer func() { _, _ = requests.Close(), cmd.Wait() }() // it ends with its input
	dir := p.machine.Home
	if p.Level == Project {
		dir = filepath.Dir(p.Dir)
	}
	_, _ = io.WriteString(requests, `{"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "nemesis", "version": "1"}}}
{"method": "initialized"}
{"id": 2, "method": "hooks/list", "params": {"cwds": [`+encode(dir, "", "")+"]}}\n") // or no answer comes
	for lines := json.NewDecoder(bufio.NewReader(answers)); ; {
		var answer struct {
			ID     json.RawMessage
			Result struct{ Data []struct{ Hooks []codexHook } }
		}
		if err := lines.Decode(&answer); err != nil || string(answer.ID) == "2" && len(answer.Result.Data) == 0 {
			return nil, errors.New("`codex app-server` does not list its hooks")
		} else if string(answer.ID) == "2" {
			return answer.Result.Data[0].Hooks, nil
		}
	}
}

// codexStates yields the keys in config.toml that are about a place's hooks for an event, with their group's index.
func codexStates(p Place, event string) (states agents.Document, groups map[string]int) {
	states, groups = p.document(filepath.Join(p.Home, "config.toml")).At("hooks", "state"), map[string]int{}
	for key := range states {
		if source, position, found := strings.Cut(key, ":"+codexKeys[event]+":"); found && samePath(source, p.path("hooks.json")) {
			index, _, _ := strings.Cut(position, ":")
			groups[key], _ = strconv.Atoi(index) // Codex wrote it
		}
	}
	return states, groups
}

// ourCodexGroup returns the index of the group that is ours alone, or -1.
func ourCodexGroup(p Place, event string) int {
	return slices.IndexFunc(p.document("hooks.json").At("hooks").List(event), func(item any) bool {
		group, _ := item.(object)
		hooks := agents.Document(group).List("hooks")
		return len(hooks) == 1 && isOurs(hooks[0])
	})
}

// codexDistrust forgets our hooks. The user's later ones move up in their list, and their trust moves with them.
func codexDistrust(p Place) file {
	config := file{name: filepath.Join(p.Home, "config.toml")}
	for event, name := range codexKeys {
		states, groups := codexStates(p, event)
		ours := ourCodexGroup(p, event)
		for _, key := range slices.Sorted(maps.Keys(groups)) {
			if ours < 0 || groups[key] < ours {
				continue
			}
			config.owned = append(config.owned, at(nil, "hooks", "state", key))
			moved := strings.Replace(key, fmt.Sprintf(":%s:%d:", name, groups[key]), fmt.Sprintf(":%s:%d:", name, groups[key]-1), 1)
			for setting, value := range states.At(key) {
				if groups[key] > ours {
					config.restored = append(config.restored, at(value, "hooks", "state", moved, setting))
				}
			}
		}
	}
	return config
}

// codexTrusts goes by the files alone, and does not check the hash.
func codexTrusts(p Place) bool {
	states, groups := codexStates(p, "PreToolUse")
	for key, index := range groups {
		if index == ourCodexGroup(p, "PreToolUse") {
			return states.At(key).Text("trusted_hash") != "" && states.At(key)["enabled"] != false
		}
	}
	return false
}
