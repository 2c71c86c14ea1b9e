package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
)

// ErrMissing says that an agent's settings do not have the hook.
var ErrMissing = errors.New("no hook is installed")

// Check says why the agent would not call the bridge from this place. Options are those of its command line.
func (p Place) Check(options []string) error {
	removals, err := p.Remove()
	if err != nil {
		return err
	} else if removals == nil {
		return ErrMissing
	}
	changes, err := p.Install()
	if err != nil {
		return err
	} else if changes != nil {
		return fmt.Errorf("%s does not have the hook as this nemesis writes it; run `%s`", changes[0].Path, p.SetupCommand())
	}
	return p.SwitchedOff(options)
}

// SetupCommand installs the hook here.
func (p Place) SetupCommand() string {
	return map[Level]string{User: "nemesis setup ", Project: "nemesis setup --project ", Managed: "sudo nemesis setup --managed "}[p.Level] + p.Agent
}

// SwitchedOff names the setting, variable or option that keeps an installed hook from running.
func (p Place) SwitchedOff(options []string) error {
	s := setups[p.Agent]
	if s.off != nil {
		if why := s.off(p); why != "" {
			return errors.New(why)
		}
	}
	if p.Level == Managed && s.managedResists {
		return nil
	}
	return p.offForOneRun(options)
}

func (p Place) offForOneRun(options []string) error {
	s := setups[p.Agent]
	for _, name := range s.offVariables {
		if isSet(p.machine.Getenv(name)) {
			return fmt.Errorf("%s would switch the hook off; unset it", name)
		}
	}
	for i, option := range options {
		name, _, _ := strings.Cut(option, "=")
		for _, spelling := range []string{name, option, strings.Join(options[i:min(i+2, len(options))], "=")} {
			if slices.Contains(s.offOptions, spelling) {
				return fmt.Errorf("%s would switch the hook off; drop it", spelling)
			}
		}
	}
	return nil
}

func isSet(value string) bool { return value != "" && value != "0" && value != "false" }

// Working returns a place from which the agent calls the bridge, or else the most telling reason why there is none.
func (m Machine) Working(agent *agents.Agent, options []string) (Place, error) {
	reason := ErrMissing
	for _, level := range Levels {
		if p, err := m.Place(agent, level); err != nil {
			continue
		} else if err = p.Check(options); err == nil {
			return p, nil
		} else if errors.Is(reason, ErrMissing) {
			reason = err
		}
	}
	return Place{}, reason
}

func (p Place) managedDir() string {
	agent, _ := agents.Named(p.Agent) // a place is of a known one
	other, _ := p.machine.Place(agent, Managed)
	return other.Dir
}

// inProject returns the paths of files where the agent starts, and at the project's top.
func (p Place) inProject(names ...string) (paths []string) {
	for _, dir := range slices.Compact([]string{p.machine.WorkDir, p.machine.Project}) {
		for _, name := range names {
			if dir != "" {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

// switchedOffBy looks at the first of the files that has a setting.
func (p Place) switchedOffBy(files []string, off any, keys ...string) string {
	for _, file := range files {
		if value := p.document(file).At(keys[:len(keys)-1]...)[keys[len(keys)-1]]; same(value, off) {
			return fmt.Sprintf("%s in %s switches the hook off; remove it", strings.Join(keys, "."), file)
		} else if value != nil {
			break
		}
	}
	return ""
}

// ignored is for an agent that passes over a file which is not strictly JSON.
func (p Place) ignored(name, tolerated string) string {
	if content, _ := p.machine.Read(p.path(name)); len(content) > 0 && !json.Valid(bytes.TrimPrefix(content, []byte(tolerated))) {
		return fmt.Sprintf("the agent ignores all of %s, since it has a comment, a trailing comma or a byte order mark; remove those", p.path(name))
	}
	return ""
}

var claudeOffVariables = []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"}

func claudeOff(p Place) string {
	if p.Level == Managed {
		return ""
	}
	managed := []string{filepath.Join(p.managedDir(), "managed-settings.json")}
	files := slices.Concat(managed, p.inProject(".claude/settings.local.json", ".claude/settings.json"), []string{filepath.Join(p.Home, "settings.json")})
	reasons := []string{p.ignored("settings.json", agents.BOM), p.switchedOffBy(managed, true, "allowManagedHooksOnly"), p.switchedOffBy(files, true, "disableAllHooks")}
	for _, name := range claudeOffVariables {
		reasons = append(reasons, p.switchedOffBy(files, "1", "env", name), p.switchedOffBy(files, "true", "env", name))
	}
	return cmp.Or(reasons...)
}

func codexOff(p Place) string {
	required := []string{filepath.Join(p.managedDir(), "requirements.toml")}
	files := slices.Concat(required, p.inProject(".codex/config.toml"), []string{filepath.Join(p.Home, "config.toml"), filepath.Join(p.managedDir(), "config.toml")})
	reason := cmp.Or(p.ignored("hooks.json", ""), p.switchedOffBy(files, false, "features", "hooks"))
	if reason != "" || p.Level == Managed {
		return reason
	} else if !codexTrusts(p) {
		return "Codex does not trust the hook, or has it switched off; run `" + p.SetupCommand() + "`"
	}
	return p.switchedOffBy(required, true, "allow_managed_hooks_only")
}

func geminiOff(p Place) string {
	files := append(p.inProject(".gemini/settings.json"), filepath.Join(p.Home, "settings.json"))
	if p.machine.Bridge != hookbridge.JailBridge { // there, root does not own it
		files = slices.Insert(files, 0, filepath.Join(p.managedDir(), "settings.json"))
	}
	for _, file := range files {
		if slices.Contains(p.document(file).At("hooksConfig").List("disabled"), any(pluginName)) {
			return "hooksConfig.disabled in " + file + " names the hook; remove it"
		}
	}
	for _, file := range p.inProject(".gemini/.env", ".env") {
		if content, _ := p.machine.Read(file); bytes.Contains(content, []byte("BASH_ENV")) {
			return "BASH_ENV in " + file + " decides what runs in place of the hook; remove it"
		}
	}
	trust := filepath.Join(p.Home, "trustedFolders.json")
	return cmp.Or(p.switchedOffBy([]string{trust}, "DO_NOT_TRUST", p.machine.WorkDir), p.switchedOffBy([]string{trust}, "DO_NOT_TRUST", p.machine.Project),
		p.switchedOffBy(files, false, "hooksConfig", "enabled"))
}

func copilotOff(p Place) string {
	if p.Level == Managed {
		return ""
	}
	files := p.inProject(".github/copilot/settings.local.json", ".github/copilot/settings.json", ".claude/settings.local.json", ".claude/settings.json")
	return p.switchedOffBy(append(files, filepath.Join(p.Home, "settings.json"), filepath.Join(p.Home, "config.json")), true, "disableAllHooks")
}

func openClawOff(p Place) string {
	config := p.path(openClawConfig(p))
	if slices.Contains(p.document(config).At("plugins").List("deny"), any(pluginName)) {
		return "plugins.deny in " + config + " names the plugin; remove it"
	}
	return p.switchedOffBy([]string{config}, false, "plugins", "enabled")
}
