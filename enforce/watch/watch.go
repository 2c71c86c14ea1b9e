// Package watch scans the files of a project as they change.
//
// Events only make it quick. What makes it complete is the sweep, which finds
// every changed file by its times, and runs whenever events may have been lost.
package watch

import (
	"context"
	"errors"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/nemesis-sandbox/nemesis/enforce/quarantine"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Watcher serves one project. Its fields are set before its first use.
type Watcher struct {
	// Project is a real path.
	Project string
	// Since is the time from which changes count.
	Since time.Time
	// Found gets each file that is not clean, and Failed each that cannot be scanned. Calls may overlap.
	Found  func(context.Context, quarantine.Suspect)
	Failed func(name string, err error)
	// Changed, if set, gets each regular file before it is scanned.
	Changed func(name string)
	// Linked, if set, gets each new link.
	Linked func(ctx context.Context, root *os.Root, name string)
	// Skipped are folders that are left alone.
	Skipped []string
	// Inspect, if set, may find fault with a file that the scanner does not find malicious.
	Inspect func(name string, file *os.File, info os.FileInfo) scan.Signals

	mutex sync.Mutex
	// folders has the inode of each that has been seen, and scanned a digest of each version of a file.
	folders map[string]uint64
	scanned map[uint64]struct{}
	// aliases has the instruction file that links to a file, whose name decides how that is read.
	aliases map[string]string
	// listed is set once every folder has been seen, so that an unknown one is new.
	listed bool
	// notify is nil while nothing is watched.
	notify *fsnotify.Watcher
	// blind says that some folder has no watch, and stale that events were lost.
	blind, stale bool
	waiting      map[string]change
	wake         chan struct{}
	// maxWatches, if set, stands in for the kernel's limit.
	maxWatches int
	// descriptors is its part of the allowance, and stirred when an agent was last at work.
	descriptors int
	stirred     time.Time
}

// change is a path that waits to be looked at.
type change struct{ first, last time.Time }

const (
	// settle is how long a file must have been left alone, and patience how long one is waited for that never is, or that stays open.
	settle, patience = 15 * time.Millisecond, 2 * time.Second
	maxWaiting       = 100_000
)

// Run watches until ctx ends. It starts with what has changed so far.
func (w *Watcher) Run(ctx context.Context) {
	root, err := os.OpenRoot(w.Project)
	if err != nil {
		w.Failed(".", err)
		return
	}
	defer root.Close()
	notify, err := fsnotify.NewWatcher()
	w.mutex.Lock()
	w.waiting, w.wake, w.stale, w.blind = map[string]change{}, make(chan struct{}, 1), true, err != nil
	w.stirred = time.Now()
	if err == nil {
		w.notify = notify
		go w.listen(notify)
		// Closing waits for the kernel, and nobody need wait with it.
		defer func() { go notify.Close() }()
	}
	w.mutex.Unlock()
	queue := startScanners(ctx, w, root)
	defer queue.close()
	var swept time.Time
	for took := time.Duration(0); ctx.Err() == nil; {
		due, sweep, wait := w.take(swept, took)
		if start := time.Now(); sweep {
			w.walk(ctx, root, ".", func(name string) { w.note(name) })
			swept, took = time.Now(), time.Since(start)
			continue
		}
		for name, c := range due {
			if info, err := root.Lstat(name); err == nil && info.IsDir() {
				w.walkIfNew(ctx, root, name, info, func(name string) { queue.add(name, c) })
			} else if err == nil && info.Mode().IsRegular() {
				queue.add(name, c)
			} else if err == nil {
				if w.Linked != nil {
					w.Linked(ctx, root, name)
				}
				if target, isAlias := w.follow(name); isAlias {
					queue.add(target, c)
				}
			}
		}
		select {
		case <-w.wake:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	spent.Add(-int64(w.descriptors))
	w.notify, w.descriptors = nil, 0
}

func (w *Watcher) listen(notify *fsnotify.Watcher) {
	for {
		select {
		case event, open := <-notify.Events:
			if !open {
				return
			}
			name := path.Clean("." + strings.TrimPrefix(event.Name, w.Project))
			if event.Has(fsnotify.Rename) || event.Has(fsnotify.Remove) {
				w.forget(notify, name, event.Has(fsnotify.Rename))
				continue
			}
			if w.note(name); event.Has(fsnotify.Create) && !w.affordFile() {
				_ = notify.Remove(path.Dir(event.Name)) // an earlier event may have
			}
		case err := <-notify.Errors: // an overflow, or anything else that may have lost events
			w.mutex.Lock()
			w.stale = w.stale || err != nil
			w.mutex.Unlock()
			w.nudge()
		}
	}
}

func (w *Watcher) nudge() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *Watcher) note(name string) { w.postpone(name, time.Now()) }

func (w *Watcher) postpone(name string, first time.Time) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.waiting == nil { // only a sweep has run
		return
	}
	if earlier, waits := w.waiting[name]; waits && earlier.first.Before(first) {
		first = earlier.first
	}
	if len(w.waiting) == 0 {
		w.nudge()
	}
	if len(w.waiting) < maxWaiting {
		w.waiting[name] = change{first, time.Now()}
	} else {
		w.stale = true
	}
}

// take returns the paths that have settled, or that a sweep is due, and how long to wait next.
func (w *Watcher) take(swept time.Time, took time.Duration) (due map[string]change, sweep bool, wait time.Duration) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	now, due, wait := time.Now(), map[string]change{}, time.Hour
	if (w.stale || w.blind) && len(w.waiting) < maxWaiting/2 {
		if wait = swept.Add(w.pause(took)).Sub(now); wait <= 0 {
			w.stale = false
			return nil, true, 0
		}
	}
	for name, c := range w.waiting {
		if now.Sub(c.last) >= settle || now.Sub(c.first) >= patience {
			due[name] = c
			delete(w.waiting, name)
		}
	}
	if len(w.waiting) > 0 || len(due) > 0 {
		wait = min(wait, settle/3)
	}
	return due, false, wait
}

// forget drops a folder that is gone. The watches below a renamed one would go on reporting its old name.
func (w *Watcher) forget(notify *fsnotify.Watcher, name string, renamed bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if _, isFolder := w.folders[name]; !isFolder {
		return
	}
	delete(w.folders, name)
	// Events are in order, so another folder of this name is reported after this.
	if renamed {
		_ = notify.Remove(path.Join(w.Project, name)) // the kernel may have been first
		for below := range w.folders {
			if rootfs.Within(below, name) {
				delete(w.folders, below)
				_ = notify.Remove(path.Join(w.Project, below))
			}
		}
	}
}

// Sweep scans whatever has changed and has not been scanned since, without waiting for anyone. It may follow Run.
func (w *Watcher) Sweep(ctx context.Context) error {
	root, err := os.OpenRoot(w.Project)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	queue := startScanners(ctx, w, root)
	w.walk(ctx, root, ".", func(name string) { queue.add(name, change{}) })
	queue.close()
	return context.Cause(ctx)
}

// Scan scans the named files at once. Run need not have been called.
func (w *Watcher) Scan(ctx context.Context, names []string) {
	root, err := os.OpenRoot(w.Project)
	if err != nil {
		return
	}
	defer root.Close()
	for _, name := range names {
		w.scan(ctx, root, queued{name, change{first: time.Now()}})
	}
}
