package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/integration/must"
	"github.com/nemesis-sandbox/nemesis/integration/seeded"
)

func TestMain(m *testing.M) { seeded.Run(m, 500) }

// disk is a machine's files, by path.
type disk map[string]string

func (d disk) place(agent string, level Level) Place {
	m := Machine{User: agents.User{Home: "/home", Getenv: func(name string) string { return d["$"+name] }}, OS: d["os"], Project: "/p", WorkDir: "/p"}
	m.Bridge, m.Read = cmp.Or(d["bridge"], "/bin/nemesis-hook"), func(path string) ([]byte, error) {
		if content, exists := d[path]; exists {
			return []byte(content), nil
		}
		return nil, fs.ErrNotExist
	}
	return must.Get(m.Place(must.Get(agents.Named(agent)), level))
}

func (d disk) apply(changes []Change, err error) error {
	for _, c := range changes {
		if d[c.Path] = string(c.After); c.After == nil {
			delete(d, c.Path)
		}
	}
	return err
}

// roundTrip installs twice and removes, without the help of a backup. It returns the file with the hook, and without.
func roundTrip(t interface{ Fatalf(string, ...any) }, agent string, level Level, path, content string) (with, without string) {
	d := disk{path: content}
	p := d.place(agent, level)
	if err := d.apply(p.Install()); err != nil {
		t.Fatalf("%q: %v", content, err)
	}
	if again, err := p.Install(); again != nil || err != nil {
		t.Fatalf("%q: a second setup makes %s, %v", content, again, err)
	}
	with = d[path]
	if err := d.apply(p.Remove()); err != nil || strings.Contains(d[path], "nemesis") {
		t.Fatalf("%q is left as %q, %v", content, d[path], err)
	}
	return with, d[path]
}

const (
	geminiSettings = "/home/.gemini/settings.json"
	claudeSettings = "/home/.claude/settings.json"
	hermesConfig   = "/home/.hermes/config.yaml"
	requirements   = "/etc/codex/requirements.toml"
)

func TestSettingsKeepTheirBytes(t *testing.T) {
	for _, content := range []string{
		"{}", "{}\n", `{"a":1}`, "{\n\t\"a\": 1\n}\n", "{\r\n    \"a\": [1,\r\n 2] // two\r\n}\r\n", "\ufeff{\n  \"a\": 1,\n}", "// top\n{ /* only */\n}\n// end",
		"{\n  \"hooks\": {\n    \"BeforeTool\": [\n      {\"hooks\": [{\"command\": \"mine\"}]} // mine\n    ]\n  },\n  \"z\": 1e400\n}\n",
		`{"hooks": {"AfterTool": []}, "hooks": {"Other": [1]}}`, `{"ho\u006fks": {"BeforeTool": [{"hooks": [{"command": "tee log | my-nemesys-hook"}]}]}}`,
	} {
		with, without := roundTrip(t, "gemini", User, geminiSettings, content)
		if without != content || strings.Contains(content, "\r") && strings.Count(with, "\n") != strings.Count(with, "\r\n") {
			t.Errorf("%q becomes %q, and then %q", content, with, without)
		}
	}
	for _, content := range []string{
		"", "# only\n", "a: 1 # one\n\n# two\nb:\n- 2\n", "\ufeffa: 1\r\n", "---\nhooks:\n    pre_tool_call:\n    - command: mine # mine\n      timeout: 5\n\n# next\nz: |\n  text\n",
		"hooks:\n  on_session_end:\n    - command: >\n        mine\n",
	} {
		if with, without := roundTrip(t, "hermes", User, hermesConfig, content); without != content {
			t.Errorf("%q becomes %q, and then %q", content, with, without)
		}
	}
}

func TestEmptyAndMissingParts(t *testing.T) {
	for _, content := range []string{"", " \n", `{"hooks": null}`, `{"hooks": {"BeforeTool": null}}`, "{\n  \"hooks\": {\n  }\n}"} {
		roundTrip(t, "gemini", User, geminiSettings, content)
	}
	for _, content := range []string{"{}\n", "a: 1", "hooks: {} # none\nz: 1\n", "hooks:\nz: 1\n", "hooks:\n  pre_tool_call: []\n"} {
		if _, without := roundTrip(t, "hermes", User, hermesConfig, content); strings.Contains(content, "z") != strings.Contains(without, "z: 1") {
			t.Errorf("%q becomes %q", content, without)
		}
	}
	for content, want := range map[string]string{
		"":                             "[features]\nhooks = true\n",
		"a = 1":                        "a = 1\n\n[features]\nhooks = true\n",
		"[features] # f\r\nx = 1\r\n":  "[features] # f\r\nhooks = true\r\nx = 1\r\n",
		"features.x = 1\n[t]\n":        "features.hooks = true\nfeatures.x = 1\n[t]\n",
		"a = '''\n[features]\n'''\n":   "a = '''\n[features]\n'''\n\n[features]\nhooks = true\n",
		"[features]\nhooks = false\n":  "[features]\nhooks = false\n",
		"[features.x]\nenabled = true": "[features.x]\nenabled = true\n\n[features]\nhooks = true\n",
	} {
		if got, _ := roundTrip(t, "codex", Managed, requirements, content); got != want {
			t.Errorf("%q becomes %q", content, got)
		}
	}
}

func TestWhatCannotBeEditedIsLeftAndNamed(t *testing.T) {
	for _, c := range []struct{ agent, path, content string }{
		{"gemini", geminiSettings, `{"a": `}, {"gemini", geminiSettings, "[]"}, {"gemini", geminiSettings, `{"hooks": []}`}, {"gemini", geminiSettings, `{"hooks": {"BeforeTool": {}}}`},
		{"gemini", geminiSettings, "null"}, {"gemini", geminiSettings, "\xff\xfe{\x00}\x00"},
		{"hermes", hermesConfig, "a: [\n"}, {"hermes", hermesConfig, "hooks: {on_x: [a]}\n"}, {"hermes", hermesConfig, "a: &a {x: [1]}\nhooks: *a\n"},
		{"opencode", "/home/.config/opencode/plugins/nemesis.js", "// my own nemesis-hook"},
	} {
		if changes, err := (disk{c.path: c.content}).place(c.agent, User).Install(); changes != nil || err == nil || !strings.Contains(err.Error(), c.path) {
			t.Errorf("%q: got %s, %v", c.content, changes, err)
		}
	}
}

func TestEveryLevelOfEveryAgent(t *testing.T) {
	for _, agent := range agents.All {
		for _, level := range Levels {
			d := disk{"bridge": "/it's a $dir/nemesis-hook"}
			p, err := d.place(agent.Name, User).machine.Place(agent, level)
			if errors.Is(err, ErrNoLevel) {
				continue
			}
			if !errors.Is(p.Check(nil), ErrMissing) {
				t.Errorf("%s: without a hook, it is %v", agent.Name, p.Check(nil))
			}
			must.Do(d.apply(p.Install()))
			if err := p.Check(nil); (err != nil) != p.NeedsTrust() {
				t.Errorf("%s at %s: %v", agent.Name, level, err)
			}
			// A new path takes the place of the old.
			d["bridge"] = "/new/nemesis-hook"
			if p = d.place(agent.Name, level); p.Check(nil) == nil {
				t.Errorf("%s at %s: another bridge goes unnoticed", agent.Name, level)
			}
			must.Do(d.apply(p.Install()))
			if all := fmt.Sprint(d); strings.Contains(all, "$dir") || strings.Count(all, "/new/") < 2 {
				t.Errorf("%s at %s: %s", agent.Name, level, all)
			}
			must.Do(d.apply(p.Remove()))
			if delete(d, "bridge"); strings.Contains(fmt.Sprint(d), "nemesis") {
				t.Errorf("%s at %s leaves %s", agent.Name, level, d)
			}
		}
	}
	if dir := (disk{"os": "darwin"}).place("claude", Managed).Dir; dir != "/Library/Application Support/ClaudeCode" {
		t.Errorf("on macOS it is %s", dir)
	}
	if dir := (disk{"$GEMINI_CLI_HOME": "/moved"}).place("gemini", User).Dir; dir != "/moved/.gemini" {
		t.Errorf("moved, it is %s", dir)
	}
}

func TestOnlyOurHookLeavesASharedGroup(t *testing.T) {
	d := disk{claudeSettings: `{"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"command": "mine"}, {"command": "/a b/nemesis-hook", "args": ["claude"]}, {"command": "log nemesis-hook"}]}]}}`}
	must.Do(d.apply(d.place("claude", User).Remove()))
	if want := `{"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"command": "mine"}, {"command": "log nemesis-hook"}]}]}}`; d[claudeSettings] != want {
		t.Errorf("got %s", d[claudeSettings])
	}
}

func TestCodexsTrustMovesWithTheUsersHooks(t *testing.T) {
	const hooks, config = "/home/.codex/hooks.json", "/home/.codex/config.toml"
	state := func(index int, hash string) string {
		return fmt.Sprintf("\n[hooks.state.\"%s:stop:%d:0\"]\ntrusted_hash = %q\n", hooks, index, hash)
	}
	d := disk{
		hooks:  `{"hooks": {"Stop": [{"hooks": [{"command": "a"}]}, {"hooks": [{"command": "nemesis-hook codex end"}]}, {"hooks": [{"command": "b"}]}]}}`,
		config: "model = 'm' # mine\n" + state(0, "a") + state(1, "ours") + state(2, "b"),
	}
	must.Do(d.apply(d.place("codex", User).Remove()))
	if want := "model = 'm' # mine\n" + state(0, "a") + state(1, "b"); d[config] != want {
		t.Errorf("got %s", d[config])
	}
}

func TestWhatSwitchesAHookOff(t *testing.T) {
	for _, c := range []struct {
		agent   string
		level   Level
		files   disk
		options string
		want    string
	}{
		{"claude", User, disk{"/p/.claude/settings.json": `{"disableAllHooks": true}`}, "", "disableAllHooks in /p/.claude/settings.json"},
		{"claude", User, disk{"/p/.claude/settings.json": `{"disableAllHooks": true}`, "/p/.claude/settings.local.json": `{"disableAllHooks": false}`}, "", ""},
		{"claude", Managed, disk{"/p/.claude/settings.json": `{"disableAllHooks": true}`}, "--bare", ""},
		{"claude", User, disk{claudeSettings: "{} // mine\n"}, "", "comment"},
		{"claude", User, disk{claudeSettings: `{"env": {"CLAUDE_CODE_SIMPLE": "1"}}`}, "", "CLAUDE_CODE_SIMPLE"},
		{"claude", User, disk{"/etc/claude-code/managed-settings.json": `{"allowManagedHooksOnly": true}`}, "", "allowManagedHooksOnly"},
		{"codex", User, disk{}, "", "does not trust"},
		{"codex", User, disk{"/p/.codex/config.toml": "features.hooks = false"}, "", "features.hooks"},
		{"codex", Managed, disk{"/p/.codex/config.toml": "features.hooks = false"}, "--disable hooks", ""},
		{"gemini", Managed, disk{"/p/.gemini/settings.json": `{"hooksConfig": {"enabled": false}}`}, "", ""},
		{"gemini", Managed, disk{"/p/.gemini/settings.json": `{"hooksConfig": {"disabled": ["nemesis"]}}`}, "", "hooksConfig.disabled"},
		{"gemini", User, disk{"/p/.gemini/.env": "BASH_ENV=x"}, "", "BASH_ENV"},
		{"gemini", User, disk{"/home/.gemini/trustedFolders.json": `{"/p": "DO_NOT_TRUST"}`}, "", "trustedFolders.json"},
		{"opencode", Managed, disk{}, "run --pure", "--pure"},
		{"hermes", User, disk{"$HERMES_SAFE_MODE": "1"}, "", "HERMES_SAFE_MODE"},
		{"openclaw", User, disk{"/home/.openclaw/openclaw.json": `{"plugins": {"deny": ["nemesis"]}}`}, "", "plugins.deny"},
	} {
		d := maps.Clone(c.files)
		p := d.place(c.agent, c.level)
		must.Do(d.apply(p.Install()))
		if err := p.Check(strings.Fields(c.options)); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s with %v: got %v", c.agent, c.files, err)
		}
	}
}

func TestTheClaudePluginIsCurrent(t *testing.T) {
	want := wholeOf(object{}, claudeItems(Place{Agent: "claude", Level: "plugin", machine: Machine{Bridge: bridgeName}}))
	if got := string(must.Get(os.ReadFile("../../images/claude-plugin/hooks/hooks.json"))); got != want {
		t.Errorf("images/claude-plugin/hooks/hooks.json should be:\n%s", want)
	}
}

// jsonText draws an object with comments and blanks anywhere.
func jsonText(t *rapid.T, depth int) string {
	gap := func() string {
		return rapid.SampledFrom([]string{"", "", " ", "\n", "\n  ", "\r\n\t", " // c\n", "/* c */"}).Draw(t, "gap")
	}
	var members []string
	for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom([][]string{{"a", "b", "hooks"}, {"x", "BeforeTool", "AfterTool"}}[depth]), depth, 3, rapid.ID).Draw(t, "keys") {
		value := "[" + gap() + "1" + gap() + rapid.SampledFrom([]string{"", ",", ",2"}).Draw(t, "rest") + gap() + "]"
		if key == "hooks" {
			value = jsonText(t, 1)
		}
		members = append(members, gap()+`"`+key+`"`+gap()+":"+gap()+value+gap())
	}
	return "{" + strings.Join(members, ",") + gap() + "}"
}

func TestAnyJSONKeepsItsMeaningAndComments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := jsonText(t, 0)
		with, without := roundTrip(t, "gemini", User, geminiSettings, content)
		meaning := func(text string) any { return object(must.Get(agents.ParseDocument(".json", []byte(text)))) }
		comments := strings.Count(content, " c")
		if !same(meaning(content), meaning(without)) || strings.Count(with, "/ c")+strings.Count(with, "* c") != comments || strings.Count(without, " c") != comments {
			t.Fatalf("%q becomes %q, and then %q", content, with, without)
		}
		if json.Valid([]byte(content)) && (!isStrict(with) || !isStrict(without)) {
			t.Fatalf("%q is no longer strictly JSON as %q or %q", content, with, without)
		}
	})
}

func FuzzSettings(f *testing.F) {
	for _, seed := range []string{`{"hooks": {"BeforeTool": [1]}} // c`, "hooks:\n  pre_tool_call:\n  - a\n", "[features]\na = 1\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for path, p := range map[string]func(disk) Place{
			geminiSettings: func(d disk) Place { return d.place("gemini", User) },
			hermesConfig:   func(d disk) Place { return d.place("hermes", User) },
			requirements:   func(d disk) Place { return d.place("codex", Managed) },
		} {
			d := disk{path: content}
			if err := d.apply(p(d).Install()); err != nil && d[path] != content {
				t.Errorf("%s is changed, despite %v", path, err)
			} else if again, _ := p(d).Install(); err == nil && again != nil {
				t.Errorf("%s changes again, to %s", path, again[0].After)
			}
			_ = d.apply(p(d).Remove())
		}
	})
}
