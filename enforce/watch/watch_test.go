package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/quarantine"
	"github.com/nemesis-sandbox/nemesis/integration/must"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// sample is inert, and is never run.
const sample = "eval(atob(text))"

type fixture struct {
	*Watcher
	t     *testing.T
	found chan string
}

func newFixture(t *testing.T) fixture {
	f := fixture{&Watcher{Project: rootfs.RealPath(t.TempDir())}, t, make(chan string, 100)}
	f.write("old/there.js", sample)
	time.Sleep(20 * time.Millisecond)
	f.Since = time.Now().Add(-10 * time.Millisecond)
	f.Found = func(_ context.Context, s quarantine.Suspect) {
		if s.Unfinished {
			return
		}
		f.found <- fmt.Sprint(s.Name, " ", s.Info.Size())
		_ = s.Root.Remove(s.Name)
	}
	f.Failed = func(name string, err error) { t.Error(name, err) }
	return f
}

func (f fixture) write(name, content string) {
	must.Do(os.MkdirAll(filepath.Dir(filepath.Join(f.Project, name)), 0o755))
	must.Do(os.WriteFile(filepath.Join(f.Project, name), []byte(content), 0o644))
}

// run returns once the watcher has found what came before it.
func (f fixture) run() {
	f.write("early.js", sample)
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.Run(f.t.Context())
	}()
	f.t.Cleanup(func() { <-done })
	f.want("early.js")
}

func (f fixture) want(name string) {
	f.t.Helper()
	select {
	case got := <-f.found:
		if !strings.HasPrefix(got+" ", name+" ") {
			f.t.Fatalf("found %s, want %s", got, name)
		}
	case <-time.After(30 * time.Second):
		f.t.Fatalf("%s was not found", name)
	}
}

func (f fixture) drops(names ...string) {
	f.t.Helper()
	for _, name := range names {
		f.write(name, sample)
		f.want(name)
	}
}

func TestNewRenamedAndMovedInFoldersAreFollowed(t *testing.T) {
	f, outside := newFixture(t), t.TempDir()
	must.Do(os.Mkdir(outside+"/made", 0o755))
	must.Do(os.WriteFile(outside+"/made/came.js", []byte(sample), 0o644))
	must.Do(os.WriteFile(outside+"/linked.js", []byte(sample), 0o644))
	f.run()
	f.drops("a.js", "node_modules/a/b/c/index.js")
	must.Do(os.Symlink(outside, f.Project+"/link"))
	must.Do(os.Symlink(outside+"/linked.js", f.Project+"/link.js"))
	must.Do(os.Rename(f.Project+"/node_modules", f.Project+"/renamed"))
	f.drops("renamed/a/b/c/one.js", "renamed/a/b/c/two.js", "node_modules/a/b/c/again.js")
	must.Do(os.Rename(outside+"/made", f.Project+"/made"))
	f.want("made/came.js")
	f.drops("made/later.js")
}

func TestAFileIsTakenOnlyOnceItIsWhole(t *testing.T) {
	f := newFixture(t)
	f.run()
	file, err := os.Create(f.Project + "/slow.js")
	must.Do(err)
	fmt.Fprint(file, sample)
	time.Sleep(patience + 10*settle)
	fmt.Fprint(file, ";more()")
	must.Do(file.Close())
	f.want(fmt.Sprint("slow.js ", len(sample+";more()")))
}

func TestALinkMakesItsTargetAnInstructionFile(t *testing.T) {
	f := newFixture(t)
	f.run()
	for range 2 { // the link comes last, and then first
		f.write("notes.md", "Hidden\U000E0061")
		_ = os.Symlink("notes.md", f.Project+"/CLAUDE.md")
		f.want("notes.md")
		time.Sleep(2 * settle)
	}
}

func TestTheSweepFindsWhatWasWrittenThroughAMapping(t *testing.T) {
	f := newFixture(t)
	f.write("a.js", strings.Repeat(" ", 100))
	file, err := os.OpenFile(f.Project+"/a.js", os.O_RDWR, 0)
	must.Do(err)
	mapped, err := syscall.Mmap(int(file.Fd()), 0, 100, syscall.PROT_WRITE, syscall.MAP_SHARED)
	must.Do(err)
	mapped[0] = ';'
	time.Sleep(2 * settle)
	must.Do(f.Sweep(t.Context()))
	copy(mapped, sample)
	must.Do(errors.Join(syscall.Munmap(mapped), file.Close(), f.Sweep(t.Context())))
	f.want("a.js")
}

func TestPastTheLimitOfWatchesItLooks(t *testing.T) {
	f := newFixture(t)
	f.maxWatches = 1
	f.run()
	f.drops("old/a.js", "new/deep/a.js", "new/deep/b.js")
}

func TestAnOverflowLosesNothing(t *testing.T) {
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	events, _ := strconv.Atoi(strings.TrimSpace(string(limit)))
	if (err != nil || events > 1<<17) && os.Getenv("CI") == "" {
		t.Skip("needs inotify, with a queue that can be filled")
	}
	f := newFixture(t)
	f.run()
	f.write("0", "")
	f.write("1", "")
	// While the mutex is held, no event is read.
	f.mutex.Lock()
	for i := range events + 10_000 {
		must.Do(os.Chmod(fmt.Sprint(f.Project, "/", i%2), 0o644))
	}
	f.write("old/unseen.js", sample)
	f.mutex.Unlock()
	f.want("old/unseen.js")
}

func TestTheSweepNeedsNoEvents(t *testing.T) {
	f := newFixture(t)
	f.write("a/b.js", sample)
	must.Do(os.Chtimes(f.Project+"/a/b.js", time.Unix(1, 0), time.Unix(1, 0)))
	if must.Do(f.Sweep(t.Context())); len(f.found) != 1 {
		t.Fatalf("%d were found", len(f.found))
	}
	f.want("a/b.js")
}

func TestWithADescriptorForEachFileItKeepsToItsAllowance(t *testing.T) {
	descriptorPerFile = true
	t.Cleanup(func() { descriptorPerFile = runtime.GOOS != "linux" })
	f := newFixture(t)
	must.Do(os.Mkdir(f.Project+"/large", 0o700))
	for i := range allowance {
		must.Do(os.WriteFile(f.Project+"/large/"+strconv.Itoa(i), nil, 0o600))
	}
	f.run()
	f.drops("a.js", "large/b.js")
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if watched := f.notify.WatchList(); slices.Contains(watched, f.Project+"/large") || !slices.Contains(watched, f.Project) || spent.Load() > allowance {
		t.Errorf("it watches %q, with %d descriptors", watched, spent.Load())
	}
	if f.stirred = time.Now().Add(-time.Hour); f.pause(time.Millisecond) != time.Minute {
		t.Errorf("after an hour's quiet it looks every %s", f.pause(time.Millisecond))
	}
}
