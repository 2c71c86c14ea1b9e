package watch

import (
	"context"
	"os"
	"path"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/enforce/quarantine"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// scanners scan files side by side, so that a large one holds no other up.
type scanners struct {
	files   chan queued
	start   func()
	running sync.WaitGroup
}

type queued struct {
	name string
	change
}

func startScanners(ctx context.Context, w *Watcher, root *os.Root) *scanners {
	s := &scanners{files: make(chan queued, 64)}
	s.start = sync.OnceFunc(func() {
		for range max(2, runtime.GOMAXPROCS(0)/2) {
			s.running.Go(func() {
				for file := range s.files {
					if ctx.Err() == nil {
						w.scan(ctx, root, file)
					}
				}
			})
		}
	})
	return s
}

func (s *scanners) add(name string, c change) {
	s.start()
	s.files <- queued{name, c}
}

func (s *scanners) close() {
	close(s.files)
	s.running.Wait()
}

func (w *Watcher) scan(ctx context.Context, root *os.Root, q queued) {
	if w.Changed != nil {
		w.Changed(q.name)
	}
	file, info, err := rootfs.OpenAndStat(func(flag int) (*os.File, error) { return root.OpenFile(q.name, flag, 0) })
	if err != nil {
		if info, statErr := root.Lstat(q.name); statErr == nil && info.Mode().IsRegular() {
			w.fail(q.name, err)
		}
		return
	}
	defer file.Close()
	var st unix.Stat_t
	started, alias := time.Now(), w.alias(q.name)
	if unix.Fstat(int(file.Fd()), &st) != nil || w.hasScanned(versionOf(q.name+alias, &st)) {
		return
	}
	open := BeingWritten(file)
	signals, err := scan.File(ctx, path.Join(w.Project, q.name), file, info.Size())
	if alias != "" && err == nil && signals.Severity() != scan.Malicious {
		var asInstructions scan.Signals
		if asInstructions, err = scan.File(ctx, path.Join(w.Project, alias), file, info.Size()); asInstructions != nil {
			signals = asInstructions
		}
	}
	if w.Inspect != nil && err == nil && signals.Severity() != scan.Malicious {
		signals = append(w.Inspect(q.name, file, info), signals...)
	}
	suspect := quarantine.Suspect{Root: root, Name: q.name, File: file, Info: info, Signals: signals, Unfinished: open}
	switch {
	case ctx.Err() != nil:
		return
	case err != nil:
		w.Failed(q.name, err)
	case signals.Severity() == scan.Malicious && open: // what is written after it has been moved would be lost
		if started.Sub(q.first) >= patience {
			w.Found(ctx, suspect)
		}
		time.AfterFunc(max(2*settle, 5*time.Since(started)), func() { w.postpone(q.name, q.first) })
	case signals != nil:
		w.Found(ctx, suspect)
	}
	// Within one tick of the kernel's clock, a second write leaves the times as they are. So does one through a mapping.
	const tick = 10 * time.Millisecond
	if started.UnixNano()-st.Ctim.Nano() > int64(tick) && !open && ctx.Err() == nil {
		w.markScanned(versionOf(q.name+alias, &st))
	}
}
