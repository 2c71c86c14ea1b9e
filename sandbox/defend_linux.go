package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/quarantine"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
)

func (s *session) noticeQuarantine() {
	shelf := quarantine.Of(s.dirs, s.project)
	if pending, _ := shelf.Pending(); pending > 0 { // the guard reports a failure
		s.warn("this project has %d in quarantine%s; review with `nemesis quarantine list`", pending, map[bool]string{true: ", so an agent's commands and writes are denied"}[shelf.HoldsMalware()])
	}
}

// newDefenders makes the project's watcher, and one for its git folder if that lies outside it.
func (s *session) newDefenders(ctx context.Context) {
	for _, dir := range []string{s.project, s.outerGit} {
		if dir == "" {
			continue
		}
		w := s.service.Defender(func() *enforce.Session { return s.record }, s.writable)
		if w.Project = dir; dir == s.outerGit {
			w.Skipped = []string{"objects", "refs", "logs", "lfs"}
		}
		w.Changed = func(name string) {
			s.walls.reconsider(filepath.Join(dir, name))
			s.checkHeard()
			s.recover(ctx, filepath.Join(dir, name))
		}
		w.Inspect = func(name string, file *os.File, info os.FileInfo) scan.Signals {
			return s.inspect(ctx, filepath.Join(dir, name), file, info)
		}
		w.Linked = func(watching context.Context, root *os.Root, name string) {
			if s.linkRuns(ctx, filepath.Join(dir, name)) {
				s.service.Unlink(watching, s.record, root, name, s.writable)
			}
		}
		s.defenders = append(s.defenders, w)
	}
}

// defend leaves the processors to the command as it starts. What changes meanwhile is found by its times.
func (s *session) defend(ctx context.Context) {
	select {
	case <-time.After(25 * time.Millisecond):
		var running sync.WaitGroup
		for _, w := range s.defenders {
			running.Go(func() { w.Run(ctx) })
		}
		running.Wait()
	case <-ctx.Done():
	}
}

// sweep scans what the watcher has not, once nothing is left that could change it. Ctrl-C gives that up.
func (s *session) sweep(signals <-chan os.Signal) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	swept := make(chan error, 1)
	go func() {
		var err error
		for _, w := range s.defenders {
			err = errors.Join(err, w.Sweep(ctx))
		}
		swept <- err
	}()
	// A signal in the first moment was meant for the command.
	slow, impatient := time.After(time.Second), false
	for {
		select {
		case <-slow:
			impatient = true
			s.notice("scanning what has changed; Ctrl-C skips that")
		case signal := <-signals:
			if impatient && (signal == unix.SIGINT || signal == unix.SIGTERM) {
				cancel()
			}
		case err := <-swept:
			if err != nil {
				s.warn("not every changed file was scanned (%v); run `nemesis scan`", err)
			}
			return
		}
	}
}

func (s *session) reportSightings() {
	listed, suspicious := 0, 0
	for _, sighting := range s.record.Sightings() {
		if sighting.Fate == enforce.Noted {
			suspicious++
		} else if listed++; listed <= maxListed {
			verb := ""
			if sighting.Fate == enforce.Quarantined {
				verb = "quarantined "
			}
			s.warn("%s%s: %s", verb, action.Printable(sighting.Name, 200), sighting.Reason)
		}
	}
	if listed > maxListed {
		s.warn("and %d more; see `nemesis log --kind file`", listed-maxListed)
	}
	if suspicious > 0 {
		s.notice("suspicious files, left in place: %d; see `nemesis log --kind file`", suspicious)
	}
}
