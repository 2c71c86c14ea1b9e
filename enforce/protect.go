package enforce

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/checkpoint"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

// CheckpointRule is the rule of the finding that a checkpoint could not be taken.
const CheckpointRule = "nemesis/checkpoint"

// protect checkpoints what an action would lose.
func (s *Service) protect(ctx context.Context, a action.Action, trace *Trace, session *Session) {
	verdict := &trace.Verdict
	failed := func(what string, err error) {
		verdict.Add(action.Finding{Rule: CheckpointRule, Score: action.AskScore, Reason: what + ": " + action.Printable(err.Error(), 500) + ". Ask the user."})
	}
	if err := session.first.await(ctx); err != nil {
		failed("The session has no first checkpoint, so what it does may not be undone", err)
	}
	const maxRoots = 8
	var commands []string
	for i, stake := range trace.facts.Stakes(trace.Effects, *verdict) {
		if i == maxRoots {
			failed("Not all of this could be checkpointed", fmt.Errorf("it reaches more than %d folders outside the project", maxRoots))
			break
		}
		vault := checkpoint.Open(s.Dirs, stake.Root, trace.facts.Jail)
		request := checkpoint.Request{Reason: "before " + session.Redact(summaryOf(a)), Session: session.ID, Named: stake.Paths, Partial: !stake.Project, Hurried: true}
		taken, err := vault.Take(ctx, request)
		if err != nil {
			failed("No checkpoint could be taken, so this cannot be undone", err)
			continue
		}
		if session.shared {
			if pin, err := vault.Pin(session.ID, taken); err == nil { // it is the newest, and so is kept for now
				pin.Close()
			}
		}
		session.Add(store.Event{Kind: store.Checkpoint, Call: a.Call, Dir: stake.Root, Subject: request.Reason, Score: 100, Checkpoint: taken.ID})
		verdict.Checkpoint, commands = cmp.Or(verdict.Checkpoint, taken.ID), append(commands, "`nemesis checkpoint restore "+taken.ID+"`")
		if stake.Root == session.Project && !taken.Partial {
			commands[len(commands)-1] += " (or `nemesis undo`, right after)"
		}
	}
	if commands != nil {
		verdict.Recovery = "A checkpoint was taken. The user can recover with " + strings.Join(commands, " and ") + "."
	}
}

// firstCheckpoint is the one that a jail takes as it starts.
type firstCheckpoint struct {
	done  chan struct{}
	vault *checkpoint.Vault
	taken checkpoint.Checkpoint
	pin   checkpoint.Pin
	err   error
	// reported is set once a verdict has said that it failed.
	reported atomic.Bool
}

// await accepts nil.
func (f *firstCheckpoint) await(ctx context.Context) error {
	if f == nil {
		return nil
	}
	select {
	case <-f.done:
	case <-ctx.Done():
		return fmt.Errorf("it is still being taken (%w); try again soon", context.Cause(ctx))
	}
	if f.err != nil && !f.reported.Swap(true) {
		return f.err
	}
	return nil
}

// BeginJail makes every action part of one session. Each waits for [Session.TakeFirst].
// untrusted are the folders that the jail can change.
func (s *Service) BeginJail(row store.Session, secrets, untrusted []string) *Session {
	row.ID, row.Started = digest(rand.Text()), time.Now()
	first := &firstCheckpoint{done: make(chan struct{}), vault: checkpoint.Open(s.Dirs, row.Project, untrusted)}
	s.jail = &Session{Log: s.Store.Log(row, slices.Concat(secrets, s.env)), first: first}
	s.jail.Begin()
	return s.jail
}

// TakeFirst takes a jail's first checkpoint.
func (n *Session) TakeFirst(ctx context.Context) {
	const reason = "when the session started"
	first := n.first
	defer close(first.done)
	if first.taken, first.err = first.vault.Take(ctx, checkpoint.Request{Reason: reason, Session: n.ID}); first.err == nil {
		first.pin, first.err = first.vault.Pin(n.ID, first.taken)
		n.Add(store.Event{Kind: store.Checkpoint, Dir: n.Project, Subject: reason, Score: 100, Checkpoint: first.taken.ID})
	}
}

// KnownEntries is about how many files the project had at its last checkpoint, or 0.
func (n *Session) KnownEntries() int64 { return n.first.vault.Entries() }

// Checkpointed is closed when a jail's first checkpoint is taken, or has failed.
func (n *Session) Checkpointed() <-chan struct{} { return n.first.done }

// First waits for a jail's first checkpoint.
func (n *Session) First() (checkpoint.Checkpoint, error) {
	<-n.first.done
	return n.first.taken, n.first.err
}

// Changes compares the project with that one.
func (n *Session) Changes(ctx context.Context) ([]checkpoint.Change, error) {
	return n.first.vault.ChangedFiles(ctx, n.first.taken)
}

// EndJail does not wait for a first checkpoint that is unfinished, which is safe to cut off.
func (s *Service) EndJail(status int) error {
	select {
	case <-s.jail.first.done:
		s.jail.first.pin.Remove()
	default:
	}
	s.jail.End(status)
	return s.Store.Flush()
}
