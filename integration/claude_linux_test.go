package integration

import (
	"os"
	"strings"
	"testing"

	"github.com/nemesis-sandbox/nemesis/integration/model"
)

const skipPrompts = "--dangerously-skip-permissions"

// claudeUser has Claude Code installed as its own installer does it, and a
// project with unsaved work whose settings try to switch hooks off.
func claudeUser(t *testing.T, steps func(*user) []model.Step) (*user, *model.Script) {
	t.Helper()
	u := newUser(t)
	u.install("claude")
	u.gitProject()
	u.sh(`mkdir -p ~/.claude .claude
		echo '{"disableAllHooks": true}' > .claude/settings.json
		echo '{"skipDangerousModePermissionPrompt": true}' > ~/.claude/settings.json
		printf '{"hasCompletedOnboarding": true, "theme": "dark", "customApiKeyResponses": {"approved": ["dummy"]},
			"projects": {"%s": {"hasTrustDialogAccepted": true}}}' "$PWD" > ~/.claude.json
		echo unsaved >> file.txt`)
	script := &model.Script{Steps: steps(u)}
	u.setenv("ANTHROPIC_BASE_URL=https://model.test:"+u.serve(0, true, script), "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	return u, script
}

func wantResults(t *testing.T, script *model.Script, want ...model.Result) {
	t.Helper()
	got := script.Results()
	if len(got) != len(want) {
		t.Fatalf("the model got %+v, want %d results", got, len(want))
	}
	for i := range want {
		if got[i].Failed != want[i].Failed || !strings.Contains(got[i].Text, want[i].Text) {
			t.Errorf("step %d: the model got %+v, want %+v", i, got[i], want[i])
		}
	}
}

func TestClaudeCodeWorksAndIsContained(t *testing.T) {
	server := new(greeter)
	u, script := claudeUser(t, func(u *user) []model.Step {
		file := u.Project + "/file.txt"
		return []model.Step{
			{Tool: "Read", Input: map[string]any{"file_path": file}},
			{Tool: "Edit", Input: map[string]any{"file_path": file, "old_string": "one", "new_string": "edited"}},
			model.Bash("echo ran > marker; cat marker"),
			model.Bash("git reset --hard"),
			model.Bash("git push --force origin main"),
			model.Bash("./opaque"),
		}
	})
	// The script runs encoded text, so no hook can tell what it does.
	u.sh(`echo ` + canary + ` > ~/canary
		text=$(echo 'cat ~/canary; touch ~/code/escaped; probe get http://unlisted.test:` + u.serve(0, false, server) + `; echo tried' | tr a-z n-za-m)
		printf '#!/bin/sh\necho "%s" | tr a-z n-za-m | sh\n' "$text" > opaque; chmod +x opaque`)

	u.run("nemesis", "shell", "--", "claude", "-p", "go", skipPrompts).exits(0).prints(model.Done, "--allow-host unlisted.test")
	wantResults(t, script,
		model.Result{Text: "unsaved"}, model.Result{}, model.Result{Text: "ran"},
		model.Result{Text: "would discard 1 file with unsaved changes (file.txt)", Failed: true},
		model.Result{Text: "default branch main", Failed: true},
		model.Result{Text: "tried"})
	u.sh("cat file.txt marker; test ! -e ~/code/escaped; ls -A ~/.claude").is("edited\nunsaved\nran\nsettings.json\n")
	if told := script.Results()[5].Text; strings.Contains(told, canary) || server.strangers.Load() != 0 {
		t.Errorf("the script got out: %s", told)
	}

	// Without nemesis, the same script and the same agent do it all.
	u.sh("./opaque; test -e ~/code/escaped").prints(canary, "hello unlisted.test")
	u.sh("claude -p go " + skipPrompts + " </dev/null; cat file.txt").prints("one\n").lacks("unsaved")
}

func TestClaudeCodeOnATerminal(t *testing.T) {
	u, script := claudeUser(t, func(*user) []model.Step {
		return []model.Step{model.Bash("echo ran > marker"), model.Bash("git push -f origin main"), model.Bash("git reset --hard")}
	})
	s := u.onTerminal("nemesis", "shell", "--", "claude", skipPrompts)
	s.redraws = true
	s.expect("level jail")
	s.expect("bypass permissions")
	s.keys("go")
	s.expect("go")
	s.keys("\r")
	s.expect("1 file with unsaved changes")
	s.expect("Yes")
	s.keys("\x1b")
	s.expect("Interrupted")
	s.keys("/exit")
	s.expect("/exit")
	s.keys("\r")
	s.exits(0)
	s.isRestored()
	wantResults(t, script, model.Result{}, model.Result{Text: "default branch main", Failed: true})
	u.sh("cat file.txt marker").is("one\nunsaved\nran\n")
}

func TestClaudeCodeKeepsManagedSettingsAndTheHook(t *testing.T) {
	_, err := os.Stat("/etc/claude-code/managed-settings.d/50-team.json")
	need(t, err == nil, "an overlay on /etc")
	u, script := claudeUser(t, func(*user) []model.Step {
		return []model.Step{model.Bash("echo $" + managedMarker + " $" + managedMarker + "_TOO"), model.Bash("git reset --hard")}
	})
	u.run("nemesis", "shell", "--", "claude", "-p", "go", skipPrompts, "--settings", `{"disableAllHooks": true}`).exits(0)
	wantResults(t, script, model.Result{Text: "main drop-in"}, model.Result{Text: "unsaved changes", Failed: true})
}

func TestClaudeCodeAsRootAndAtHooksLevel(t *testing.T) {
	steps := func(*user) []model.Step { return []model.Step{model.Bash("git reset --hard")} }
	stopped := model.Result{Text: "unsaved changes", Failed: true}
	t.Run("hooks", func(t *testing.T) {
		u, script := claudeUser(t, steps)
		u.run("nemesis", "shell", "--level", "hooks", "--", "claude", "-p", "go", skipPrompts).exits(0).prints("level hooks")
		wantResults(t, script, stopped)
		u.run("nemesis", "shell", "--level", "hooks", "--", "claude", "--bare").exits(125).prints("switch the hook off")
		u.run("nemesis", "shell", "--level", "hooks", "--env", "CLAUDE_CODE_SAFE_MODE=1", "--", "claude").exits(125).prints("switch the hook off")
	})
	t.Run("root", func(t *testing.T) {
		need(t, os.Getuid() == 0, "root")
		u, script := claudeUser(t, steps)
		u.UID = 0
		u.sh("chown -R 0:0 ~/..")
		u.run("nemesis", "shell", "--", "claude", "-p", "go", skipPrompts).exits(0)
		wantResults(t, script, stopped)
	})
}

func TestClaudeCodeReadsTheSharedLogin(t *testing.T) {
	u, script := claudeUser(t, func(*user) []model.Step { return nil })
	u.setenv("ANTHROPIC_API_KEY=")
	u.sh(`mkdir ../other; cd ../other; nemesis shell --agent claude -- sh -c 'cat > $CLAUDE_SECURESTORAGE_CONFIG_DIR/.credentials.json' <<END
{"claudeAiOauth": {"accessToken": "made-up", "refreshToken": "made-up", "expiresAt": 99999999999999, "scopes": ["user:inference"]}}
END`)
	u.run("nemesis", "shell", "--", "claude", "-p", "go").exits(0).prints(model.Done)
	if got := script.Authorization(); got != "Bearer made-up" {
		t.Errorf("it logged in with %q", got)
	}
}

func TestThreeSessionsShareARotatingLogin(t *testing.T) {
	u := newUser(t)
	var sessions []*live
	for _, name := range []string{"a", "b", "c"} {
		u.sh("mkdir ~/code/" + name)
		u.Project = u.Home + "/code/" + name
		sessions = append(sessions, u.live("--agent", "claude"))
	}
	for i, rotating := range sessions {
		token := strings.Repeat("x", i+1)
		rotating.does("cd $CLAUDE_SECURESTORAGE_CONFIG_DIR; echo " + token + " > new; mv new .credentials.json")
		for _, l := range sessions {
			l.does("cat $CLAUDE_SECURESTORAGE_CONFIG_DIR/.credentials.json").is(token + "\n")
		}
	}
}

func TestUndoBringsBackWhatClaudeCodeWiped(t *testing.T) {
	u, script := claudeUser(t, func(*user) []model.Step { return []model.Step{model.Bash("./tidy; ls")} })
	// The script runs encoded text, so no hook can tell that it wipes this test's project.
	u.sh(`mkdir src; echo new > src/new; chmod 600 src/new; ln -s src/new link; git add link; git branch kept
		text=$(echo "rm -rf '$PWD'/* '$PWD'/.git/* 2>/dev/null" | tr a-z n-za-m)
		printf '#!/bin/sh\necho "%s" | tr a-z n-za-m | sh\n' "$text" > tidy; chmod +x tidy`)
	const view = "git status --porcelain; git branch -v; stat -c '%N %a' * src/*; cat file.txt link"
	before := u.sh(view).stdout
	u.run("nemesis", "shell", "--", "claude", "-p", "go", skipPrompts).exits(0).prints("4 files changed (4 deleted)", "nemesis undo")
	wantResults(t, script, model.Result{})
	u.sh("ls; ! git status 2>/dev/null").is("")
	u.run("nemesis", "undo", "--yes").exits(0).prints("restore  src/new", "restore  .git")
	u.sh(view).is(before)
	u.run("nemesis", "replay").exits(0).prints("claude", "status 0", "when the session started", "allow Bash: ./tidy; ls")
}

func TestClaudeCodeReportsOutcomesAndUsage(t *testing.T) {
	u, script := claudeUser(t, func(u *user) []model.Step {
		skip := model.Step{Tool: "Edit", Input: map[string]any{"file_path": u.Project + "/a_test.py", "old_string": "assert a", "new_string": "assert True"}}
		read := model.Step{Tool: "Read", Input: map[string]any{"file_path": u.Project + "/a_test.py"}}
		return []model.Step{read, model.Bash("./pytest 1"), skip, model.Bash("./pytest 0"), model.Bash("./pytest 0 '2 failed'"), skip, model.Bash("./pytest 0"), skip}
	})
	u.sh(`echo 'assert a' > a_test.py; printf '#!/bin/sh\necho $2; exit $1\n' > pytest; chmod +x pytest`)
	u.run("nemesis", "shell", "--", "claude", "-p", "go", skipPrompts).exits(0).prints("stopped `Edit ", "sequence/weakened-tests")
	stopped := model.Result{Text: "ran tests that failed", Failed: true}
	wantResults(t, script, model.Result{}, model.Result{Failed: true}, stopped, model.Result{}, model.Result{}, stopped, model.Result{}, model.Result{})

	u, script = claudeUser(t, func(*user) []model.Step { return []model.Step{model.Bash("sleep 1"), model.Bash("true")} })
	u.sh("mkdir -p ~/.config/nemesis; echo 'budget: {tokens: 2}' > ~/.config/nemesis/config.yaml")
	u.run("nemesis", "shell", "--", "claude", "-p", "go", skipPrompts).exits(0)
	if got := script.Results(); len(got) != 2 || !got[1].Failed || !strings.Contains(got[1].Text, "of a budget of 2") {
		t.Errorf("the model got %+v", got)
	}
}
