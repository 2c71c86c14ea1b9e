package policy

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nemesis-sandbox/nemesis/integration/must"
)

func editorDirs(t *testing.T) Dirs {
	t.Helper()
	home := t.TempDir()
	d := Dirs{Home: home, Config: home + "/config", State: home + "/state"}
	must.Do(os.MkdirAll(d.RuleFile(""), 0o755))
	return d
}

const twoRules = `# The team's.
rules:
  # About a.
  - id: t/a
    reason: |
      One.

      # Still the reason.
    selector: {binary: a}

  # About b.
  - id: t/b
    selector: {binary: b} # kept
`

func TestASaveKeepsAllElseAboutAFile(t *testing.T) {
	d := editorDirs(t)
	asSaved := func(text string) string { return bom + strings.ReplaceAll(text, "\n", "\r\n") }
	target := filepath.Join(d.Home, "dotfile")
	must.Do(errors.Join(os.WriteFile(target, []byte(asSaved(twoRules)), 0o640), os.Symlink(target, d.RuleFile("a.yaml"))))
	opened := must.Get(d.Open(d.RuleFile("a.yaml")))
	backup := must.Get(d.Save(t.Context(), must.Get(opened.Without(4))))

	const want = "# The team's.\nrules:\n\n  # About b.\n  - id: t/b\n    selector: {binary: b} # kept\n"
	if got := string(must.Get(os.ReadFile(target))); got != asSaved(want) || must.Get(os.Stat(target)).Mode() != 0o640 || string(must.Get(os.ReadFile(backup))) != asSaved(twoRules) {
		t.Errorf("got %q", got)
	}
	if _, err := d.Save(t.Context(), opened); !errors.Is(err, ErrStale) {
		t.Errorf("a stale draft gave %v", err)
	}
}

func TestDeletingTheLastRuleKeepsCommentsAndLinks(t *testing.T) {
	const rule = "rules:\n  - id: t/a\n    selector: {binary: a}\n"
	d := editorDirs(t)
	target := filepath.Join(d.Home, "dotfile")
	must.Do(errors.Join(os.WriteFile(target, []byte(rule), 0o644), os.Symlink(target, d.RuleFile("linked.yaml"))))
	must.Get(d.Save(t.Context(), must.Get(must.Get(d.Open(d.RuleFile("linked.yaml"))).Without(2))))
	must.Do(os.WriteFile(d.RuleFile("noted.yaml"), []byte(rule+"# - id: t/later\n"), 0o644))
	must.Get(d.Save(t.Context(), must.Get(must.Get(d.Open(d.RuleFile("noted.yaml"))).Without(2))))
	for name, want := range map[string]string{"linked.yaml": "", "noted.yaml": "rules:\n# - id: t/later\n"} {
		if got := string(must.Get(os.ReadFile(d.RuleFile(name)))); got != want {
			t.Errorf("%s has %q", name, got)
		}
	}
}

func TestOnlyWhatLoadsIsSaved(t *testing.T) {
	d := editorDirs(t)
	_, err := d.Save(t.Context(), Draft{Path: d.RuleFile("a.yaml"), Text: "rules:\n  - id: t/a\n    action: blok\n"})
	if fault, _ := errors.AsType[*FileError](err); fault == nil || fault.Line != 3 || !absent(d.RuleFile("a.yaml")) {
		t.Errorf("got %v", err)
	}
	// Nor what would make another file fail, and so deny every call.
	must.Get(d.Save(t.Context(), Draft{Path: d.RuleFile("a.yaml"), Text: twoRules}))
	must.Get(d.Save(t.Context(), Draft{Path: d.RuleFile("b.yaml"), Text: "rules: [{id: t/b, action: warn}]"}))
	if _, err := d.Save(t.Context(), must.Get(must.Get(d.Open(d.RuleFile("a.yaml"))).Without(12))); err == nil {
		t.Error("a rule was cut from under its override")
	}
	if _, err := must.Get(d.Open(d.RuleFile("b.yaml"))).Without(1); err == nil {
		t.Error("a rule was cut out of a line that it shares")
	}
}

func TestASwitchNamesWhatOutranksIt(t *testing.T) {
	d := editorDirs(t)
	must.Do(os.WriteFile(filepath.Join(d.Config, ConfigFile), []byte("rules: {git/reset-hard: deny, fs/rm-rf: off}"), 0o644))
	for id, on := range map[string]bool{"git/reset-hard": false, "fs/rm-rf": true} {
		if err := d.Switch(t.Context(), "", id, on); err == nil || !strings.Contains(err.Error(), "config.yaml:1") {
			t.Errorf("%s: got %v", id, err)
		}
	}
}

func TestOnlyATrustedProjectRefusesPrograms(t *testing.T) {
	d := editorDirs(t)
	project := filepath.Join(d.Home, "project")
	must.Do(errors.Join(os.MkdirAll(project+"/.nemesis", 0o755), os.WriteFile(project+"/.nemesis/config.yaml", []byte(bom+"# no shells\r\nrefusePrograms: sh\r\n"), 0o644)))
	for want := range 2 {
		if got := must.Get((&Loader{Dirs: d}).RefusedPrograms(project)); len(got) != want {
			t.Errorf("got %q", got)
		}
		_, _, err := d.Trust(project)
		must.Do(err)
	}
}
