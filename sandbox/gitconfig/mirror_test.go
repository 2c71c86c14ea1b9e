package gitconfig

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
)

const origin = "[remote \"origin\"]\nurl = ../mine\n[branch \"main\"]\nremote = origin\n"

// after returns a config that was origin at launch and has become text, once act is done.
func after(t *testing.T, text string, act func(*Mirror) error) repo.Config {
	t.Helper()
	path := t.TempDir() + "/config"
	_ = os.WriteFile(path, []byte(origin), 0o600)
	m, _ := NewMirror(repo.Repo{}, path, "")
	_ = os.WriteFile(path, []byte(text), 0o600)
	if err := act(m); err != nil {
		t.Fatal(err)
	}
	text, _ = repo.ReadFile(path)
	config, _ := repo.ParseConfig(text)
	return config
}

func TestWhatAJailMayHaveWritten(t *testing.T) {
	distrust := func(m *Mirror) error {
		_, err := m.Distrust(t.Context(), repo.Git{})
		return err
	}
	for text, gone := range map[string]string{
		origin + "[remote]\npushDefault = lib":                        "remote.pushdefault",
		origin + "[remote \"origin\"]\nmirror = true":                 "remote.origin.mirror",
		origin + "[remote \"origin\"]\npushurl = https://a.invalid/x": "remote.origin.pushurl",
		origin + "[remote \"origin\"]\nfetch = +refs/*:refs/heads/*":  "remote.origin.fetch",
		origin + "[remote \"origin\"]\nnemesis-added = ../mine":       "remote.origin.nemesis-added",
		origin + "[core]\npager = x":                                  "core.pager",
		strings.Replace(origin, "url = ../mine\n", "", 1):             "branch.main.remote",
	} {
		if got := after(t, text, distrust).Get(gone); got != "" {
			t.Errorf("%s is still %s", gone, got)
		}
	}
	config := after(t, strings.ReplaceAll(origin, "origin", "renamed")+"[remote \"new\"]\nurl = https://a.invalid/x\n", distrust)
	if config.Get("branch.main.remote") != "renamed" || strings.Join(UsersAddresses(config), " ") != "../mine" || config.Get("remote.new.url") == "" || IsAdded(config, "remote.new.url") {
		t.Errorf("got %s", config)
	}
}

func TestDisowningLosesNoAddress(t *testing.T) {
	config := after(t, "[remote \"a\"]\nurl = a:1\nurl = a:2\n[remote \"b\"]\npushurl = b:1\n[branch \"x\"]\ndescription = a:1\n", func(m *Mirror) error { return m.Disown(t.Context(), repo.Git{}) })
	if len(config.All("remote.a.url")) != 2 || UsersAddresses(config) != nil {
		t.Errorf("got %s", config)
	}
}

// mirrored returns a mirror of a config with a pager of the user's, and the folder with its copy.
func mirrored(t *testing.T) (*Mirror, *os.Root) {
	t.Helper()
	const text = "[core]\npager = mine\n"
	path := t.TempDir() + "/config"
	copies, err := os.OpenRoot(t.TempDir())
	if err = cmp.Or(err, os.WriteFile(path, []byte(text), 0o600), copies.WriteFile("copy", []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	m, _ := NewMirror(repo.Repo{}, path, "copy")
	return m, copies
}

func TestAConfigThatIsNotCoveredIsNotBelieved(t *testing.T) {
	m, copies := mirrored(t)
	err := cmp.Or(os.WriteFile(m.Path+".new", []byte("[core]\nfsmonitor = planted\n"), 0o600), os.Rename(m.Path+".new", m.Path), m.Sync(t.Context(), repo.Git{}, copies))
	if undone, failure := m.Distrust(t.Context(), repo.Git{}); cmp.Or(err, failure) != nil || len(undone) != 1 {
		t.Errorf("it took back %v: %v, %v", undone, err, failure)
	}
}

func TestASpoiltCopyCostsTheUserNoSetting(t *testing.T) {
	m, copies := mirrored(t)
	err := cmp.Or(copies.WriteFile("copy", []byte("[broken"), 0o600), os.WriteFile(m.Path, []byte("[core]\npager = other\n"), 0o600), m.Sync(t.Context(), repo.Git{}, copies))
	if undone, failure := m.Distrust(t.Context(), repo.Git{}); cmp.Or(err, failure) != nil || undone != nil {
		t.Errorf("it took back %v: %v, %v", undone, err, failure)
	}
}
