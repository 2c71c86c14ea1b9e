package quarantine

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
	"github.com/nemesis-sandbox/nemesis/integration/must"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

type fixture struct {
	Shelf
	t       *testing.T
	project string
}

func newFixture(t *testing.T) fixture {
	project := rootfs.RealPath(t.TempDir())
	return fixture{Of(policy.Dirs{State: t.TempDir()}, project), t, project}
}

func (f fixture) suspect(name, content string) Suspect {
	must.Do(os.MkdirAll(filepath.Dir(filepath.Join(f.project, name)), 0o755))
	must.Do(os.WriteFile(filepath.Join(f.project, name), []byte(content), 0o750))
	root := must.Get(os.OpenRoot(f.project))
	file := must.Get(root.Open(name))
	f.t.Cleanup(func() { _, _ = file.Close(), root.Close() })
	return Suspect{Root: root, Name: name, File: file, Info: must.Get(file.Stat()), Signals: scan.Signals{{Type: scan.HiddenCode, Line: 3}}}
}

func (f fixture) hold(name, content string) Item {
	return must.Get(f.Hold(f.t.Context(), f.suspect(name, content), "s"))
}

func (f fixture) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(f.project, name))
	return string(content)
}

func TestHeldFilesAreInertAndComeBackWhole(t *testing.T) {
	f := newFixture(t)
	name, content := "a/\xff\n.js", strings.Repeat("first canary ", 100)
	f.hold(name, content)
	f.hold(name, "second")
	f.hold("b/\xff\n.js", content)
	items := must.Get(f.List())
	if len(items) != 3 || len(must.Get(os.ReadDir(f.project+"/a"))) != 0 || items[0].Signals[0].Line != 3 {
		t.Fatalf("got %+v", items)
	}
	if kept := must.Get(os.ReadFile(filepath.Join(f.dir, items[0].ID, contentFile))); strings.Contains(string(kept), content) || Cleared(f.dirs, strings.NewReader(content)) {
		t.Error("it is kept as it was, or is cleared already")
	}
	must.Do(os.Remove(f.project + "/a"))
	must.Do(f.Restore(t.Context(), items[0], ""))
	if f.read(name) != content || must.Get(os.Stat(items[0].Path)).Mode() != 0o750 || !Cleared(f.dirs, strings.NewReader(content)) {
		t.Error("it is not back, or is not remembered")
	}
	if err := f.Restore(t.Context(), items[1], ""); err == nil || f.read(name) != content || Cleared(f.dirs, strings.NewReader("second")) {
		t.Errorf("a newer file is overwritten: %v", err)
	}
	must.Do(f.Restore(t.Context(), items[1], f.project+"/beside"))
	f.suspect(items[2].Name(), content)
	if must.Do(f.Purge(t.Context(), items[2])); f.read("beside") != "second" || must.Get(f.Pending()) != 0 || f.read(items[2].Name()) != content {
		t.Error("something is left, or purging has reached into the project")
	}
}

func TestASwappedPathIsLeftAlone(t *testing.T) {
	f, outside := newFixture(t), t.TempDir()
	must.Do(os.WriteFile(outside+"/a.js", []byte("canary"), 0o644))
	for _, swap := range []func(){
		func() {
			must.Do(errors.Join(os.Remove(f.project+"/d/a.js"), os.Symlink(outside+"/a.js", f.project+"/d/a.js")))
		},
		func() { must.Do(errors.Join(os.RemoveAll(f.project+"/d"), os.Symlink(outside, f.project+"/d"))) },
		func() { must.Do(os.WriteFile(f.project+"/d/a.js", []byte("canary"), 0)) },
	} {
		must.Do(os.RemoveAll(f.project + "/d"))
		suspect := f.suspect("d/a.js", "bad")
		swap()
		if _, err := f.Hold(t.Context(), suspect, ""); !errors.Is(err, ErrChanged) || f.read("d/a.js") != "canary" || must.Get(f.Pending()) != 0 {
			t.Errorf("got %v", err)
		}
	}
	item := f.hold("e/b.js", "bad")
	must.Do(errors.Join(os.Remove(f.project+"/e"), os.Symlink(outside, f.project+"/e")))
	if err := f.Restore(t.Context(), item, ""); err == nil || len(must.Get(os.ReadDir(outside))) != 1 || must.Get(f.Pending()) != 1 {
		t.Errorf("it is restored through a link: %v", err)
	}
}

func TestSessionsDoNotHoldAFileTwice(t *testing.T) {
	f := newFixture(t)
	suspect := f.suspect("a.js", "bad")
	var sessions sync.WaitGroup
	for range 8 {
		sessions.Go(func() { _, _ = f.Hold(t.Context(), suspect, "") })
	}
	if sessions.Wait(); must.Get(f.Pending()) != 1 || f.read("a.js") != "" {
		t.Errorf("%d are held", must.Get(f.Pending()))
	}
}

// These are the states that a crash between any two steps of Hold leaves.
func TestACrashLosesNothing(t *testing.T) {
	f := newFixture(t)
	must.Do(errors.Join(os.MkdirAll(f.dir, 0o700), os.MkdirAll(f.dir+".new/half", 0o700)))
	copied, _, err := f.store(f.suspect("a.js", "bad"), "")
	if again := f.hold("a.js", "bad"); err != nil || again.ID != copied.ID || f.read("a.js") != "" {
		t.Errorf("got %v, and %+v", err, again)
	}
	for _, release := range []func(Item) error{func(i Item) error { return f.Purge(t.Context(), i) }, func(i Item) error { return f.Restore(t.Context(), i, "") }} {
		item, _, _ := f.store(f.suspect("a.js", "bad"), "")
		must.Do(os.Rename(item.Path, filepath.Join(f.project, asideName(item.ID))))
		if must.Do(release(item)); f.read(asideName(item.ID)) != "" {
			t.Error("the file is left under its other name")
		}
	}
	if f.read("a.js") != "bad" {
		t.Error("it is not back")
	}
}

// testdata/format-1 is an item as format 1 wrote it.
func TestAnItemOfFormatOneOpensWhole(t *testing.T) {
	f := newFixture(t)
	must.Do(os.CopyFS(f.dir+"/0a1b2c3d", os.DirFS("testdata/format-1")))
	item := must.Get(f.List())[0]
	if must.Do(f.Restore(t.Context(), item, f.project+"/a")); f.read("a") != "a canary\n" || item.Path != "/home/dev/app/a.js" || item.Signals[0].Type != scan.HiddenCode {
		t.Errorf("got %+v", item)
	}
}
