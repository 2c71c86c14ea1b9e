package sandbox

import (
	"context"
	"errors"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

// begin opens the session's record, and starts its first checkpoint: beside the
// launcher, or in a project that is known to be large, once the command has started.
func (s *session) begin(ctx context.Context) {
	row := store.Session{Project: s.project, Level: Jail.String(), Agent: "shell", Command: strings.Join(s.Command, " ")}
	if s.Agent != nil {
		row.Agent = s.Agent.Name
	}
	s.service = enforce.NewService(s.dirs, nil)
	s.record = s.service.BeginJail(row, s.Env, s.writable)
	const quick = 30_000 // so many files are looked at in about the time that the launcher takes
	entries := s.record.KnownEntries()
	s.large = entries > quick || entries == 0 && s.protector.knownLarge()
	go func() {
		if s.large {
			const headStart = 10 * time.Millisecond
			<-s.started
			time.Sleep(headStart)
		}
		s.record.TakeFirst(ctx)
	}()
}

// awaitCheckpoint holds a command back that no hook will, if the project is
// small. That costs time only when much has changed.
func (s *session) awaitCheckpoint() {
	const patience = 3 * time.Second
	if s.Agent == nil && !s.large && (s.protector.complete || s.record.KnownEntries() > 0) {
		select {
		case <-s.record.Checkpointed():
		case <-time.After(patience):
		}
	}
	// Files are stamped by a coarse clock.
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // every kernel has it
	select {
	case <-s.record.Checkpointed():
	default:
		s.outrunSince = time.Unix(now.Unix())
	}
}

// tidy leaves a short session alone.
func (s *session) tidy(ctx context.Context) {
	select {
	case <-s.record.Checkpointed():
	case <-ctx.Done():
	}
	for wait := 500 * time.Millisecond; ; wait = time.Hour {
		select {
		case <-time.After(wait):
			_ = s.service.Tidy(ctx, s.project) // the next one tries again
			s.book().Ring()
			debug.FreeOSMemory()
		case <-ctx.Done():
			return
		}
	}
}

func (s *session) end(status int, err error) {
	if failure, ok := errors.AsType[*jail.CommandError](err); ok {
		status = failure.Status
	} else if err != nil {
		status = StatusCannotStart
	}
	if err := s.service.EndJail(status); err != nil {
		s.warn("part of this session is not recorded: %s", action.Printable(err.Error(), 1000))
	}
}

const egressRule = "network/egress"

func (s *session) recordRefusal(refusal egress.Refusal) {
	event := store.Event{Kind: store.Connection, Tool: refusal.By, Subject: refusal.Grant.String(), Verdict: action.Deny.String(), Rules: []string{egressRule}, Reason: "The jail does not allow it."}
	switch {
	case refusal.Allowed:
		event.Verdict, event.Score, event.Rules, event.Reason = action.Warn.String(), action.WarnScore, nil, "It is allowed, but could not be reached: "+refusal.Why+"."
	case refusal.Aimed:
		event.Verdict, event.Score, event.Reason = action.Warn.String(), action.WarnScore, "A datagram socket may not be connected to it. Programs often do that only to learn their own address."
	case s.unmentioned.Resolves(refusal.Grant.Host):
		event.Verdict, event.Score, event.Reason = action.Warn.String(), action.WarnScore, "It was refused. The agent works without it."
	case refusal.Why != "":
		event.Reason = "The jail refused it: " + refusal.Why + "."
	}
	if kind, value := refusal.Grant.Words(); !refusal.Final {
		event.Mend = "nemesis allow " + kind + " " + value
		if s.hosts.list(refusal.Grant); event.Verdict == action.Deny.String() {
			s.tellRefusal("a connection to "+refusal.Grant.String(), event.Mend)
		}
	}
	s.record.Add(event)
}
