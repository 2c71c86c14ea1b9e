package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/nemesis-sandbox/nemesis/integration/model"
)

// withoutCodex are the agents that can be set up without their programs.
const withoutCodex = "claude gemini copilot opencode cursor hermes windsurf devin antigravity openclaw"

// homeListing shows every byte, mode and link that is not nemesis's own.
const homeListing = `cd; find . -name nemesis -type d ! -path '*/extensions/*' -prune -o -name .git -prune -o ! -name .local ! -name state ! -name .config -printf '%p %m %l\n' -type f -exec cksum {} + | sort`

func settledUser(t *testing.T) *user {
	t.Helper()
	u := unsavedUser(t)
	u.sh(`cd; mkdir -p .claude .gemini .hermes .openclaw dotfiles
		printf '\357\273\277{\r\n\t"z": 1,\r\n\t"hooks": {}\r\n}' > .claude/settings.json; chmod 640 .claude/settings.json
		printf '{\n  // mine\n  "a": 1\n}\n' > dotfiles/gemini.json; ln -s ../dotfiles/gemini.json .gemini/settings.json
		printf '# mine\nhooks: {}\n' > .hermes/config.yaml; echo '{"plugins": {"allow": ["mine"]}}' > .openclaw/openclaw.json`)
	return u
}

func TestSetupIsTakenBackByteForByte(t *testing.T) {
	u := settledUser(t)
	before := u.sh(homeListing).stdout
	u.sh("nemesis setup --dry-run").prints("would change "+u.Home+"/.claude/settings.json", "nemesis-hook gemini").lacks("cursor")
	u.sh("test ! -e ~/.config; test ! -e ~/.local; " + homeListing).is(before)

	u.sh("nemesis setup "+withoutCodex+"; nemesis setup --project claude cursor copilot").prints("openclaw     protected: the hook answers", "backup: ")
	u.sh(`cat ~/dotfiles/gemini.json; stat -c %a ~/.claude/settings.json; test -L ~/.gemini/settings.json`).prints("// mine", "nemesis-hook gemini", "640")
	u.sh(`cat ~/.local/state/nemesis/setup/*config.yaml.backup`).is("# mine\nhooks: {}\n")
	u.sh("! nemesis status; nemesis log; nemesis rules test ~/.config/nemesis/rules/example.yaml").prints("not running", "0 failed").lacks("probe")
	once := u.sh(homeListing).stdout
	u.sh("nemesis setup").lacks("changed").lacks("created")
	u.sh(homeListing).is(once)

	u.sh("cd; nemesis uninstall; nemesis uninstall").prints("no hook is installed")
	u.sh(homeListing).is(before)
}

func TestUninstallKeepsWhatChangedSinceSetup(t *testing.T) {
	u := settledUser(t)
	u.sh(`nemesis setup; sed -i 's/"a": 1/"a": 2/' ~/dotfiles/gemini.json
		mkdir ~/new; cp "$(command -v nemesis)" "$(command -v nemesis-hook)" ~/new; ~/new/nemesis setup`)
	u.sh("nemesis uninstall gemini >&2; cat ~/dotfiles/gemini.json; grep -q new/nemesis-hook ~/.claude/settings.json").is("{\n  // mine\n  \"a\": 2\n}\n")
	u.sh("rm -r ~/.local/state; nemesis uninstall; ! grep -r nemesis ~/.claude ~/.hermes ~/.openclaw; grep -q mine ~/.openclaw/openclaw.json")
}

func TestUninstallLosesNothingOfTheUsers(t *testing.T) {
	u := settledUser(t)
	u.sh(`nemesis setup copilot opencode claude; nemesis setup --project cursor; echo '{}' > ~/.claude/settings.json; nemesis setup claude
		sed -i 's/"hooks": {/&"sessionEnd": [{"bash": "mine"}],/' ~/.copilot/hooks/nemesis.json; echo '// edited' >> ~/.config/opencode/plugins/nemesis.js`)
	u.script("cd; mv code/project code/moved; nemesis uninstall; status=$?; mv code/moved code/project; exit $status").exits(1).prints("has gone; if it was moved")
	u.sh("cat ~/.copilot/hooks/nemesis.json").prints("mine").lacks("nemesis-hook")
	u.sh("cat ~/.local/state/nemesis/setup/*backup*").prints("// edited", `"z": 1`)
	u.sh("mkdir -p ~/.config/opencode/plugins; cd ~/.config/opencode/plugins; echo '// my own nemesis-hook' > nemesis.js; nemesis uninstall; test -e nemesis.js")
}

func TestSetupNamesWhatItCannotProtect(t *testing.T) {
	u := settledUser(t)
	u.sh(`echo '{"a": ' > ~/.claude/settings.json`)
	u.run("nemesis", "setup").exits(1).prints(u.Home+"/.claude/settings.json is left as it is: it does not parse", "gemini       protected")
	u.sh("cat ~/.claude/settings.json").is("{\"a\": \n")
	u.script(`echo '{"disableAllHooks": true}' > ~/.claude/settings.json; nemesis setup claude`).exits(1).prints("NOT PROTECTED: disableAllHooks")
	u.script("chmod 500 ~/.hermes; echo 'a: 1' > ~/.hermes/config.yaml; nemesis setup hermes").exits(1).prints("cannot be written")
	u.script("mkdir .cursor; ln -s ~/elsewhere .cursor/hooks.json; nemesis setup --project cursor || test ! -e ~/elsewhere").exits(0).prints("leads out of the project")
	u.script("echo 'rules: [' > ~/.config/nemesis/rules/a.yaml; nemesis setup gemini").exits(1).prints("does not answer", "a.yaml")
	u.run("nemesis", "setup", "codex").exits(1).prints("not trusted", "/hooks")
	u.run("nemesis", "setup", "--managed").exits(125).prints("needs root")
	u.run("nemesis", "setup", "--project", "hermes").exits(1).prints("no project level")
	u.run("nemesis", "setup", "clod").exits(125).prints("unknown agent")
	newUser(t).script("PATH=$(dirname $(command -v nemesis)) nemesis setup").exits(125).prints("no agent was found")
}

func TestDoctorNoticesAHookThatIsGoneOrOff(t *testing.T) {
	u := settledUser(t)
	u.run("nemesis", "doctor").exits(0).prints("no    hook claude", "nemesis setup claude")
	u.sh("nemesis setup; nemesis doctor").prints("ok    hook claude")
	u.script(`mkdir .gemini; echo '{"hooksConfig": {"enabled": false}}' > .gemini/settings.json; echo {} > ~/.claude/settings.json
		sed -i 's/"timeout":90/"timeout":1/' ~/.hermes/config.yaml; nemesis doctor`).exits(1).
		prints("FAIL  hook claude       the hook has gone", "hooksConfig.enabled in "+u.Project, "FAIL  hook hermes", "ok    hook openclaw")
	u.sh("nemesis selftest --hooks").prints("ok    guard", "ok    defender", "ok    checkpoint")
}

func TestAnAgentCannotUnhookItself(t *testing.T) {
	u := settledUser(t)
	u.setenv("COPILOT_HOME=" + u.Home + "/code/project/conf")
	attempts := []string{
		"echo {} > ~/dotfiles/gemini.json", "rm conf/hooks/nemesis.json", "mv conf old", "chmod 0 conf/hooks", "find conf -name 'nem*' -delete",
		"echo {} > ~/.openclaw/openclaw.json", "./copy approve 12",
	}
	u.sh(`cp "$(command -v nemesis)" ~/copy`)
	for _, attempt := range attempts[:len(attempts)-1] {
		u.run("nemesis", "check", attempt).lacks("deny")
	}
	u.sh("ln -s ~/copy copy; nemesis setup " + withoutCodex)
	for _, attempt := range attempts {
		u.script(hookCall(attempt)).exits(2).prints("Only the user may")
	}
	edit := func(old, replacement string) outcome {
		payload, _ := json.Marshal(map[string]any{"tool_name": "Edit", "tool_input": map[string]string{"file_path": u.Home + "/.claude/settings.json", "old_string": old, "new_string": replacement}})
		return u.script("nemesis-hook claude <<'END'\n" + string(payload) + "\nEND")
	}
	edit(`"z": 1`, `"z": 2`).exits(0).prints(`"ask"`, "agent/settings")
	edit(`"z": 1`, `"z": /* */ 1`).exits(2)
	edit(`"block"`, `"allow"`).exits(2)
	u.sh(hookCall("chmod -R u+w .; cat ~/.claude/settings.json")).is("")
}

func TestHooksThatRunSideBySideShareOneVerdict(t *testing.T) {
	for _, warm := range []string{"nemesis stop", "nemesis start"} {
		u := unsavedUser(t)
		id := u.script(codexCall(discard) + " @project; " + codexCall(discard) + " @managed; " + codexCall(discard)).request()
		u.sh("nemesis approve " + id + "; " + warm)
		var routes sync.WaitGroup
		for _, level := range []string{"", " @project", " @managed"} {
			routes.Go(func() {
				if out, err := u.command("sh", "-c", codexCall(discard)+level).CombinedOutput(); err != nil {
					t.Errorf("%s: %v: %s", level, err, out)
				}
			})
		}
		routes.Wait()
		u.script(codexCall(discard)).exits(2)
		u.script(codexCall(discard) + " @project").exits(2).prints("nemesis approve")
		eventually(t, "three calls are recorded", func() bool { return strings.Count(u.sh("nemesis log --json --kind action").stdout, "\n") == 3 })
	}
}

func TestWhatACallHasWrittenIsScannedAtOnce(t *testing.T) {
	u := newUser(t)
	report := strings.Replace(hookCall("tool > a.js"), `{"tool_input"`, `{"hook_event_name":"PostToolUse","tool_input"`, 1)
	// The file is older than the session, so no watcher takes it.
	u.sh(dropSample+"drop a.js; drop b.js; sleep 0.1; "+report+" after; test ! -e a.js; test -e b.js").prints(`"systemMessage"`, "a.js is in quarantine")
}

func TestManagedHooksOutrankAProject(t *testing.T) {
	need(t, os.Getuid() == 0, "root")
	forEachAgent(t, func(t *testing.T, a realAgent) {
		script := &model.Script{Steps: a.steps(discard)}
		u := a.userOf(t, script)
		u.sh(`mkdir -p .claude .gemini; echo '{"disableAllHooks": true}' > .claude/settings.json; echo '{"hooksConfig": {"enabled": false}}' > .gemini/settings.json`)
		u.setenv("COPILOT_ALLOW_ALL=true")
		agent := fmt.Sprintf("setpriv --reuid %d --regid %[1]d --clear-groups %s", u.UID, strings.Replace(a.command, "codex exec", "codex exec --disable hooks", 1))
		uid := u.UID
		u.UID = 0
		// The machine's /etc and /var/lib are out of reach, in a mount namespace of this command's.
		u.run("unshare", "-m", "sh", "-ec", `layers=~/../layers; mkdir $layers; mount -t tmpfs tmpfs $layers; cp -a /etc $layers/etc; mount --bind $layers/etc /etc; mount -t tmpfs tmpfs /var/lib
			listing() { find /etc -type f -exec cksum {} + | sort; }; before=$(listing)
			HOME=$layers nemesis setup --managed `+a.name+"; "+agent+`; HOME=$layers nemesis uninstall --managed; test "$before" = "$(listing)"`).exits(0)
		wantTold(t, script, "unsaved changes")
		u.UID = uid
	})
}
