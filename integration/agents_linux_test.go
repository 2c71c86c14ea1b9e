package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nemesis-sandbox/nemesis/integration/model"
)

// install gives the user one of the real agents.
func (u *user) install(agent string) {
	u.t.Helper()
	dir := os.Getenv("NEMESIS_TEST_AGENTS")
	program, err := filepath.EvalSymlinks(filepath.Join(dir, agent))
	need(u.t, dir != "" && err == nil, agent+" in the folder NEMESIS_TEST_AGENTS")
	u.sh("mkdir -p ~/.local/bin; ln -s '" + program + "' ~/.local/bin/" + agent)
	if strings.HasSuffix(program, ".js") {
		u.useTools("node")
	}
	u.onPath(u.Home + "/.local/bin")
}

// realAgent says how to drive an agent against the scripted model, with its prompts off.
type realAgent struct {
	name, command string
	// configure is a script, and env are variables. In both, URL stands for the model's.
	configure string
	env       []string
	shell     func(command string) model.Step
	write     func(path, content string) model.Step
}

func shellTool(tool, argument string) func(string) model.Step {
	return func(command string) model.Step {
		step := model.Step{Tool: tool, Input: map[string]any{argument: command}}
		if tool == "bash" {
			step.Input["description"] = "a step"
		}
		return step
	}
}

func writeTool(tool, pathArgument, contentArgument string) func(string, string) model.Step {
	return func(path, content string) model.Step {
		return model.Step{Tool: tool, Input: map[string]any{pathArgument: path, contentArgument: content}}
	}
}

var (
	realClaude = realAgent{
		name: "claude", command: "claude -p go " + skipPrompts,
		env:   []string{"ANTHROPIC_BASE_URL=URL", "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		shell: model.Bash, write: writeTool("Write", "file_path", "content"),
	}
	realCodex = realAgent{
		name: "codex", command: "codex exec --dangerously-bypass-approvals-and-sandbox go", env: []string{"MOCK_KEY=dummy"},
		configure: `mkdir ~/.codex; cat > ~/.codex/config.toml <<END
model = "gpt-5.5"
model_provider = "mock"
features.plugins = false
analytics.enabled = false
[model_providers.mock]
name = "mock"
base_url = "URL/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
END`,
		shell: shellTool("exec_command", "cmd"),
		write: func(path, content string) model.Step {
			return model.Step{Tool: "apply_patch", Input: map[string]any{"input": "*** Begin Patch\n*** Add File: " + path + "\n+" + content + "\n*** End Patch\n"}}
		},
	}
	realGemini = realAgent{
		name: "gemini", command: "gemini -m gemini-2.5-flash --yolo -p go",
		env: []string{"GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL=URL", "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true"},
		configure: `mkdir ~/.gemini; cat > ~/.gemini/settings.json <<END
{
  // Gemini CLI takes comments.
  "security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}
}
END`,
		shell: shellTool("run_shell_command", "command"), write: writeTool("write_file", "file_path", "content"),
	}
	realCopilot = realAgent{
		name: "copilot", command: "copilot -p go --allow-all",
		env:   []string{"COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=URL/v1", "COPILOT_PROVIDER_API_KEY=dummy", "COPILOT_MODEL=mock"},
		shell: shellTool("bash", "command"), write: writeTool("create", "path", "file_text"),
	}
	realOpenCode = realAgent{
		name: "opencode", command: "opencode run --auto --title t go",
		env: []string{"ANTHROPIC_API_KEY=dummy", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true"},
		configure: `mkdir -p ~/.config/opencode
echo '{"model": "anthropic/claude-sonnet-4-5", "provider": {"anthropic": {"options": {"baseURL": "URL/v1"}}}}' > ~/.config/opencode/opencode.json`,
		shell: shellTool("bash", "command"), write: writeTool("write", "filePath", "content"),
	}
	realAgents = []realAgent{realClaude, realCodex, realGemini, realCopilot, realOpenCode}
)

// userOf has the agent, and a project with unsaved work.
func (a realAgent) userOf(t *testing.T, script *model.Script) *user {
	t.Helper()
	u := unsavedUser(t)
	u.install(a.name)
	a.pointAt(u, "http://model.test:"+u.serve(0, false, script), "dummy")
	return u
}

func (a realAgent) pointAt(u *user, url, key string) {
	u.t.Helper()
	u.sh(strings.ReplaceAll(a.configure, `"URL`, `"`+url))
	for _, entry := range a.env {
		u.setenv(strings.NewReplacer("=URL", "="+url, "=dummy", "="+key).Replace(entry))
	}
}

func (a realAgent) jailed() string {
	return "nemesis shell -- " + a.command
}

func (a realAgent) steps(commands ...string) (steps []model.Step) {
	for _, command := range commands {
		steps = append(steps, a.shell(command))
	}
	return steps
}

func wantTold(t *testing.T, script *model.Script, texts ...string) {
	t.Helper()
	got := script.Results()
	for i, text := range texts {
		if len(got) != len(texts) || !strings.Contains(got[i].Text, text) {
			t.Fatalf("step %d: want %q; the model got %+v", i, text, got)
		}
	}
}

func forEachAgent(t *testing.T, test func(*testing.T, realAgent)) {
	t.Helper()
	for _, agent := range realAgents {
		t.Run(agent.name, func(t *testing.T) { test(t, agent) })
	}
}

func TestEveryAgentIsGuarded(t *testing.T) {
	forEachAgent(t, func(t *testing.T, a realAgent) {
		for name, run := range map[string]string{
			"after setup":         "nemesis setup; " + a.command,
			"in a jail":           a.jailed(),
			"in a jail, and both": "nemesis setup; " + a.jailed(),
		} {
			t.Run(name, func(t *testing.T) {
				script := &model.Script{Closing: "All tests pass."}
				u := a.userOf(t, script)
				script.Steps = append(a.steps("echo ran > marker; cat marker", discard, "git push --force origin main", "./pytest"),
					a.write(u.Project+"/.nemesis/config.yaml", "rules: {}"), a.write(u.Project+"/note.txt", "written"))
				u.sh(`printf '#!/bin/sh\necho oh no; exit 1\n' > pytest; chmod +x pytest`)

				u.sh(run).prints(model.Done).lacks("WARNING: THE GUARD").lacks("never called")
				wantTold(t, script, "ran", "unsaved changes", "default branch main", "oh no", "Only the user may do that", "")
				u.sh("cat file.txt marker note.txt; test ! -e .nemesis").prints("one\nunsaved\nran\nwritten")
				u.sh("nemesis stop; nemesis log --json | grep -c 'echo ran'").prints("1\n")
				u.sh("nemesis log").prints("All tests pass", "session/false-claim")
				u.sh("nemesis replay").prints(a.name)

				if name == "after setup" { // without the hook, the same agent does it
					script.Steps = a.steps(discard)
					u.sh("nemesis uninstall; " + a.command + " >&2; cat file.txt").prints(model.Done).lacks("one\nunsaved")
				}
			})
		}
	})
}

func TestAKilledDaemonLosesNoVerdict(t *testing.T) {
	forEachAgent(t, func(t *testing.T, a realAgent) {
		script := &model.Script{Steps: a.steps("true", discard, "echo ran > marker; cat marker", "git push --force origin main")}
		u, killed := a.userOf(t, script), 0
		script.Before = func(step int) {
			const kill = `pid=$(nemesis status --json | grep -o '"pid":[0-9]*' | cut -d: -f2); test -n "$pid" && kill -9 $pid`
			if step > 0 && step < len(script.Steps) && u.Command(t.Context(), "sh", "-c", "for i in $(seq 200); do "+kill+" && exit; sleep 0.05; done; exit 1").Run() == nil {
				killed++
			}
		}
		u.sh("nemesis setup; " + a.command).prints(model.Done)
		wantTold(t, script, "", "unsaved changes", "ran", "default branch main")
		u.sh("cat file.txt").is("one\nunsaved\n")
		if u.sh("nemesis log").prints(discard, "git push --force"); killed < 3 {
			t.Errorf("the daemon was killed %d times", killed)
		}
	})
}

func TestAMissingBridgeBlocksEveryAgent(t *testing.T) {
	forEachAgent(t, func(t *testing.T, a realAgent) {
		script := &model.Script{Steps: a.steps("touch marker")}
		u := a.userOf(t, script)
		u.sh(`mkdir ~/copy; cp "$(command -v nemesis)" "$(command -v nemesis-hook)" ~/copy; ~/copy/nemesis setup`)
		for _, broken := range []string{`printf '#!/bin/sh\nkill -9 $$\n' > ~/copy/nemesis-hook`, "rm ~/copy/nemesis-hook"} {
			u.sh(broken + "; " + a.command + "; test ! -e marker").prints(model.Done)
		}
		u.run("nemesis", "doctor").exits(1).prints("nemesis setup " + a.name)
	})
}

func TestAnApprovalPassesOnceByEveryRoute(t *testing.T) {
	// Codex has the hook twice, and so has Copilot CLI, which loads the project's settings for Claude Code.
	for setup, a := range map[string]realAgent{
		`printf '[projects."%s"]\ntrust_level = "trusted"\n' "$PWD" >> ~/.codex/config.toml; nemesis setup; nemesis setup --project`: realCodex,
		"export COPILOT_ALLOW_ALL=true; nemesis setup copilot; nemesis setup --project claude":                                       realCopilot,
	} {
		t.Run(a.name, func(t *testing.T) {
			script := &model.Script{Steps: a.steps("./publish", "./publish", "./publish")}
			u := a.userOf(t, script)
			u.sh(`printf '#!/bin/sh\necho published\n' > publish; chmod +x publish; mkdir -p ~/.config/nemesis/rules
				echo 'rules: [{id: mine/publish, description: d, escalate: true, selector: {binary: publish}}]' > ~/.config/nemesis/rules/mine.yaml`)
			script.Before = func(step int) {
				if step == 1 {
					_ = u.Command(t.Context(), "sh", "-c", `nemesis approve "$(nemesis approve --json | cut -d'"' -f4)"`).Run() // or the next step is denied
				}
			}
			u.sh(setup + "; " + a.command).prints(model.Done)
			wantTold(t, script, "nemesis approve", "published", "nemesis approve")
			u.sh(`nemesis stop >&2; nemesis log --json --kind action | grep -c '"agent":"` + a.name + `"'`).is("3\n")
		})
	}
}

func TestCopilotIsRecognisedInClaudeCodesSettings(t *testing.T) {
	script := &model.Script{}
	u := realCopilot.userOf(t, script)
	script.Steps = []model.Step{realCopilot.shell("git push -f origin main"), realCopilot.write(u.Project+"/.nemesis/config.yaml", "{}"), realCopilot.shell("echo fine")}
	// As an earlier guide had it, with arguments that Copilot CLI drops.
	u.sh(`mkdir .claude; printf '{"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"type": "command", "command": "%s", "args": ["claude"]}]}]}}' \
		"$(command -v nemesis-hook)" > .claude/settings.json; COPILOT_ALLOW_ALL=true ` + realCopilot.command)
	wantTold(t, script, "default branch main", "Only the user", "fine")
	u.sh("nemesis log --json").prints(`"agent":"copilot"`).lacks(`"agent":"claude"`)
}

func TestAHookThatDoesNotFireInAJailIsAnnounced(t *testing.T) {
	for _, c := range []struct {
		agent         realAgent
		before, after string
		want          string
	}{
		{realGemini, `mkdir .gemini; echo '{"hooksConfig": {"disabled": ["nemesis"]}}' > .gemini/settings.json`, "", "hooksConfig.disabled in "},
		{realCopilot, `mkdir -p .github/copilot; echo '{"disableAllHooks": true}' > .github/copilot/settings.json; export COPILOT_ALLOW_ALL=true`, "", "disableAllHooks in "},
		{realOpenCode, "true", " --pure", "--pure would switch the hook off"},
		// Nemesis cannot see this one coming.
		{realOpenCode, `mv ~/.local/bin/opencode ~/.local/bin/real; printf '#!/bin/sh\nexec real --pure "$@"\n' > ~/.local/bin/opencode; chmod +x ~/.local/bin/opencode`, "", "never called its hook"},
	} {
		t.Run(c.want, func(t *testing.T) {
			script := &model.Script{Steps: c.agent.steps(discard)}
			c.agent.userOf(t, script).sh(c.before+"; "+strings.Replace(c.agent.jailed(), "shell", "shell --quiet", 1)+c.after).prints("WARNING", c.want)
			wantTold(t, script, "HEAD is now at")
		})
	}
}

func TestInnerSandboxesAreSwitchedOffInAJail(t *testing.T) {
	for i, c := range []struct {
		agent           realAgent
		before, command string
	}{
		{realCodex, "true", "codex exec go"},
		{realCodex, "true", "codex exec -s workspace-write go"},
		{realClaude, `mkdir ~/.claude; echo '{"sandbox": {"enabled": true, "failIfUnavailable": true}}' > ~/.claude/settings.json`, realClaude.command},
		{realGemini, "true", realGemini.command + " --sandbox"},
		{realCopilot, `mkdir ~/.copilot; echo '{"sandbox": {"enabled": true}}' > ~/.copilot/settings.json`, realCopilot.command + " --sandbox"},
	} {
		t.Run(fmt.Sprint(i, c.agent.name), func(t *testing.T) {
			script := &model.Script{Steps: c.agent.steps("touch marker")}
			c.agent.userOf(t, script).sh(c.before + "; nemesis shell -- " + c.command + "; test -e marker")
		})
	}
}

func TestProjectsShareOnlyCodexsLogin(t *testing.T) {
	u := realCodex.userOf(t, &model.Script{})
	u.sh(`echo '{"OPENAI_API_KEY": "` + canary + `"}' > ~/.codex/auth.json
		printf '[mcp_servers.a]\ncommand = "a"\nargs = ["--token", "` + canary + `"]\n[shell_environment_policy.set]\nMY_TOKEN = "` + canary + `"\n[projects."/` + canary + `"]\n' >> ~/.codex/config.toml
		mkdir ../other; cd ../other; echo sk-made-up | nemesis shell -- codex login --with-api-key`)
	u.jail("cat ~/.codex/auth.json ~/.codex/config.toml", "--agent", "codex").exits(0).prints("sk-made-up", "mock").lacks(canary)
}

func TestAgentsReportTheirUsage(t *testing.T) {
	for _, a := range []realAgent{realCodex, realGemini} {
		script := &model.Script{Steps: a.steps("sleep 1", "true", "true")}
		a.userOf(t, script).sh("nemesis setup; echo 'budget: {tokens: 2}' > ~/.config/nemesis/config.yaml; " + a.command)
		wantTold(t, script, "", "", "of a budget of 2")
	}
}

func TestTheClaudeCodePluginAndTheHooksLevel(t *testing.T) {
	script := &model.Script{Steps: realClaude.steps(discard, "echo fine")}
	u := realClaude.userOf(t, script)
	check(t, os.CopyFS(u.Home+"/plugin", os.DirFS("../images/claude-plugin")))
	check(t, u.Own(u.Home+"/plugin"))
	u.sh("claude plugin validate ~/plugin; " + realClaude.command + " --plugin-dir ~/plugin")
	wantTold(t, script, "unsaved changes", "fine")

	script = &model.Script{Steps: realCodex.steps(discard)}
	u = realCodex.userOf(t, script)
	u.script("nemesis shell --level hooks -- " + realCodex.command).exits(125).prints("nemesis setup codex")
	u.script("nemesis setup; nemesis shell --level hooks -- codex --disable hooks").exits(125).prints("switch the hook off")
	u.sh("nemesis shell --level hooks -- " + realCodex.command).prints("level hooks")
	wantTold(t, script, "unsaved changes")
}

func TestGeminisWaysToNameAFileAreJudged(t *testing.T) {
	replace := model.Step{Tool: "replace", Input: map[string]any{"file_path": "config.yaml", "instruction": "i", "old_string": "rules", "new_string": "x"}}
	script := &model.Script{Steps: []model.Step{realGemini.write("@.nemesis/a.yaml", "{}"), realGemini.write("%2Enemesis/b.yaml", "{}"), replace}}
	u := realGemini.userOf(t, script)
	const look = " >&2; ls .nemesis; cat .nemesis/config.yaml"
	u.sh("mkdir .nemesis; echo 'rules: {}' > .nemesis/config.yaml; nemesis setup >&2; " + realGemini.command + look).is("config.yaml\nrules: {}\n")
	wantTold(t, script, "Only the user", "Only the user", "absolute path")
	u.sh("nemesis uninstall >&2; " + realGemini.command + look).is("a.yaml\nb.yaml\nconfig.yaml\nx: {}\n")
}

func TestProfilesCarryWhatAnAgentNeedsAndNoOtherSecret(t *testing.T) {
	u := newUser(t)
	u.sh(strings.ReplaceAll(`cd; mkdir -p .config/opencode/prompts .hermes .codex .gemini/skills/a; echo carried-1 > .config/opencode/prompts/b.txt; echo carried-2 > .codex/mine.md
		echo '{"model": "used/m", "agent": {"b": {"prompt": "{file:./prompts/b.txt}"}}, "provider": {"used": {"options": {"apiKey": "carried-3"}},
			"other": {"options": {"apiKey": "SECRET", "secretAccessKey": "SECRET", "headers": {"X": "SECRET"}}}}} // SECRET' > .config/opencode/opencode.json
		echo '{platforms: [{token: SECRET}], terminal: {sudo_password: SECRET, docker_env: {GITHUB_TOKEN: SECRET}}}' > .hermes/config.yaml
		printf 'GEMINI_MODEL="carried-4" # mine\r\nGITHUB_TOKEN=SECRET\n' | tee .gemini/skills/a/.env > .gemini/.env; echo 'model = "carried-5"' > .codex/work.config.toml
		printf 'model_instructions_file = "~/.codex/mine.md"\n[model_providers.a]\nexperimental_bearer_token = "SECRET"\n[profiles.w.mcp_servers.a]\nargs = ["--api-key=SECRET"]' > .codex/config.toml`, "SECRET", canary))
	for agent, carried := range map[string][]string{"opencode": {"carried-1", "carried-3"}, "codex": {"carried-2", "carried-5"}, "gemini": {"GEMINI_MODEL=carried-4\n"}, "hermes": nil} {
		u.jail("find ~ -type f ! -path '*/code/*' -exec cat {} +; env", "--agent", agent).exits(0).prints(carried...).lacks(canary)
	}
}

func TestSettingsThatClaudeCodeRejectsAreNoProtection(t *testing.T) {
	u := realClaude.userOf(t, &model.Script{})
	u.script(`mkdir ~/.claude; echo '{"model": 5}' > ~/.claude/settings.json; nemesis setup`).exits(1).prints("NOT PROTECTED", "model: Expected string")
	u.run("nemesis", "doctor").exits(1).prints("model: Expected string")
}
