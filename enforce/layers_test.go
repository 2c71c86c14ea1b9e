package enforce

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/integration/must"
)

const (
	userRules    = ".config/nemesis/rules/a.yaml"
	projectRules = "project/.nemesis/rules/a.yaml"
)

func put(t *testing.T, g *Guard, name, content string) {
	t.Helper()
	path := filepath.Join(g.Home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func wantVerdicts(t *testing.T, g *Guard, want map[string]action.Decision) {
	t.Helper()
	for command, decision := range want {
		if got := judgeCommand(g, command); got.Decision() != decision {
			t.Errorf("%s: got %v, want %v: %s", command, got.Decision(), decision, got.Reason())
		}
	}
}

func TestTheAegisFormatAsPeopleSaveIt(t *testing.T) {
	g, clean := newGuard(t), string(must.Get(os.ReadFile("policy/testdata/aegis.yaml")))
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, content := range []string{
		clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), string(wide), "---\n" + clean + "\n\n...\n",
		strings.NewReplacer("action: block", "Action: BLOCK", "anyOf", "anyof").Replace(clean),
	} {
		put(t, g, ".aegis/rules/team.YML", content)
		wantVerdicts(t, g, map[string]action.Decision{
			"helm upgrade api -n LIVE": action.Ask, "cd x && sudo /usr/bin/helm upgrade --namespace live": action.Ask,
			"helm upgrade api -n live --dry-run": action.Allow, "helm get upgrade -n live": action.Allow,
			"ls; sync-tool -xr --force": action.Deny, "./bin/push-tool -xrf": action.Deny, "sync-tool -xr": action.Allow,
			"mover a /srv/b": action.Deny, "mover /srv/a b": action.Allow, "mover": action.Allow,
			"dumper | gzip | uploader --public": action.Warn, "dumper; uploader --public": action.Allow,
			"export AWS_PROFILE=prod": action.Ask, "AWS_PROFILE=prod": action.Ask, "AWS_PROFILE=product ls": action.Allow,
			"reporter > out": action.Ask, "reporter > out && ls": action.Allow, "reporter": action.Allow,
			"cd src; committer": action.Ask, "cd ../clean; committer": action.Allow,
			"cargo -p core clean --force": action.Deny, "cargo clean -f core --offline": action.Allow, "cargo build -f core": action.Allow,
		})
		if reason := judgeCommand(g, "helm upgrade -n live").Reason(); !strings.Contains(reason, "a live service") {
			t.Errorf("got %q", reason)
		}
		if got := judgeCommand(g, "nameless").Rules(); !slices.Equal(got, []string{"team/default/No id, so one is made from thi"}) {
			t.Errorf("got %q", got)
		}
	}
}

func TestEveryAegisIDIsARule(t *testing.T) {
	ids := strings.Fields(string(must.Get(os.ReadFile("testdata/aegis-ids.txt"))))
	rules := must.Get(policy.BuiltinRules())
	for _, id := range ids {
		if !slices.ContainsFunc(rules, func(r *policy.Rule) bool { return r.ID == id }) {
			t.Errorf("%s is missing", id)
		}
	}
	if len(ids) != 82 {
		t.Errorf("got %d ids", len(ids))
	}
}

func TestOverridesInheritAndApplyAtOnce(t *testing.T) {
	g := newGuard(t)
	for _, step := range []struct {
		file, content string
		want          action.Decision
	}{
		{".aegis/rules/example.yaml", "not: [yaml", action.Ask},
		{userRules, "rules: [{id: git/reset-hard, action: warn}]", action.Warn},
		{userRules, "rules: [{id: git/reset-hard, action: deny}]", action.Deny},
		{userRules, "rules: [{id: git/reset-hard, severity: off}]", action.Allow},
		{userRules, "rules: [{id: git/reset-hard, unless: {contextChecks: {gitBranch: main}}}]", action.Allow},
		{userRules, "# nothing yet", action.Ask},
		{".aegis/rules/.disabled.json", `["git/reset-hard"]`, action.Allow},
		{".config/nemesis/config.yaml", "rules: {git/reset-hard: Warn}", action.Warn},
		{"project/.aegis/rules/example.yaml", "rules: [{id: git/reset-hard, action: block}]", action.Deny},
	} {
		put(t, g, step.file, step.content)
		wantVerdicts(t, g, map[string]action.Decision{"git reset --hard HEAD~1": step.want, "git -C ../clean reset --hard": action.Allow})
	}
}

func TestAProjectOnlyTightensUntilItIsTrusted(t *testing.T) {
	for _, loosening := range []string{"severity: off", "action: allow", "selector: {binary: other}", "unless: {binary: terraform}"} {
		g := newGuard(t)
		content := "rules: [{id: infra/destroy, " + loosening + "}, {id: own, action: block, selector: {binary: own}}]"
		put(t, g, projectRules, content)
		g.Dir += "/src"
		wantVerdicts(t, g, map[string]action.Decision{"terraform destroy": action.Ask, "own": action.Deny})
		if _, loosened, err := dirsOf(g.Home).Trust(g.Home + "/project"); err != nil || len(loosened) != 1 {
			t.Fatal(loosened, err)
		}
		wantVerdicts(t, g, map[string]action.Decision{"terraform destroy": action.Allow, "own": action.Deny})
		put(t, g, projectRules, content+" ")
		wantVerdicts(t, g, map[string]action.Decision{"terraform destroy": action.Ask})
	}
}

func TestEffectSelectorsExceptionsAndEscalation(t *testing.T) {
	g := newGuard(t)
	put(t, g, projectRules, `rules:
- id: docs
  escalate: true
  selector: {effect: {kind: [write, delete], path: tests/*.py}}
  unless: {binary: formatter}`)
	wantVerdicts(t, g, map[string]action.Decision{
		"cd tests; echo > new.py": action.Ask, "rm -r tests": action.Ask, "cat tests/test_a.py": action.Allow, "echo > tests/a.js": action.Allow, "formatter > tests/a.py": action.Allow,
	})
	if !judgeCommand(g, "rm tests/*").Escalated() || judgeCommand(g, "git reset --hard").Escalated() {
		t.Error("only the project's rule escalates")
	}
}

func TestAFileThatDoesNotLoadDenies(t *testing.T) {
	g := newGuard(t)
	bomb := "x-0: &a0 [" + strings.Repeat("x, ", 9) + "x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	for content, says := range map[string]string{
		"rules:\n- id: a\n  action: alow":                       `a.yaml:3: action cannot be "alow"; use one of: allow`,
		"rules:\n- id: a\n  selector:\n    binry: x":            `a.yaml:4: unknown key "binry"`,
		"rules:\n- id: a\n  selector:\n    rawPattern: a(?!b)":  "a.yaml:4: the pattern is not valid",
		"rules:\n- id: a\n\tselector: {}":                       "indent with spaces",
		"rules:\n\n- id: git/reset-hrad\n  action: warn":        "a.yaml:3: there is no rule git/reset-hrad",
		"rules:\n- id: a\n  id: b":                              "a.yaml:3: the key \"id\" is given twice",
		"rules: [{id: a, selector: {effect: {all: [unsavd]}}}]": `cannot be "unsavd"`,
		"just text":                  "must be a map",
		"name: caf\xe9":              "save it as UTF-8",
		"x-a: &a [*a]":               "32 levels",
		strings.Repeat("[", 1<<20):   "not valid YAML",
		bomb:                         "4 MiB",
		strings.Repeat("#", 4<<20+1): "4 MiB",
	} {
		put(t, g, projectRules, content)
		if got := judgeCommand(g, "ls"); got.Decision() != action.Deny || !strings.Contains(got.Reason(), says) {
			t.Errorf("%.60q: got %v: %s", content, got.Decision(), got.Reason())
		}
	}
	put(t, g, projectRules, "")
	wantVerdicts(t, g, map[string]action.Decision{"ls": action.Allow})

	// Its errors would show what the file holds.
	if err := os.Symlink(g.Home+"/.aws/credentials", g.Dir+"/.nemesis/rules/link.yaml"); err != nil {
		t.Fatal(err)
	}
	if reason := judgeCommand(g, "ls").Reason(); !strings.Contains(reason, "link.yaml: cannot be read") {
		t.Errorf("got %q", reason)
	}
}
