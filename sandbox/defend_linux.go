package sandbox

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/quarantine"
)

func (s *session) noticeQuarantine() {
	if pending, _ := quarantine.Of(s.dirs, s.project).Pending(); pending > 0 { // the guard reports a failure
		s.warn("this project has %d in quarantine, so an agent's commands and writes are denied; review with `nemesis quarantine list`", pending)
	}
}

// defend leaves the processors to the command as it starts. What changes meanwhile is found by its times.
func (s *session) defend(ctx context.Context) {
	select {
	case <-time.After(25 * time.Millisecond):
		s.defender.Run(ctx)
	case <-ctx.Done():
	}
}

// sweep scans what the watcher has not, once nothing is left that could change it. Ctrl-C gives that up.
func (s *session) sweep(signals <-chan os.Signal) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	swept := make(chan error, 1)
	go func() { swept <- s.defender.Sweep(ctx) }()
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
