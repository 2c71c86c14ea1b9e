package approval

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

const (
	format = 1
	// maxPerSession keeps one agent from burying the requests of the others.
	maxPerSession = 50
	maxRequests   = 500
	poll          = 20 * time.Millisecond
)

// ErrUnknown is the error for an id that no request has.
var ErrUnknown = errors.New("there is no such request")

// Desk is a user's requests. Any number of processes may use it at once.
type Desk struct {
	dirs policy.Dirs
	dir  string
}

// Of touches nothing yet.
func Of(dirs policy.Dirs) Desk { return Desk{dirs, filepath.Join(dirs.State, "approvals")} }

// record is a request on disk, in the file ID.KIND.KEY. JSON would spoil a path that is not UTF-8.
type record struct {
	Format int `json:"format"`
	Request
	RawProject []byte `json:"rawProject"`
	Always     string `json:"always,omitempty"`
}

func (d Desk) path(r Request) string { return filepath.Join(d.dir, r.ID+"."+r.Kind+"."+r.Key) }

// read passes over what it cannot understand, which therefore approves nothing.
func (d Desk) read(wanted func(id, kind, key string) bool) (found []Request) {
	entries, _ := os.ReadDir(d.dir) // then there are none
	for _, entry := range entries {
		name := strings.Split(entry.Name(), ".")
		if len(name) != 3 || !wanted(name[0], name[1], name[2]) {
			continue
		}
		var r record
		content, err := os.ReadFile(filepath.Join(d.dir, entry.Name()))
		if err != nil || json.Unmarshal(content, &r) != nil || r.Format != format {
			continue
		}
		r.ID, r.Kind, r.Key, r.Project, r.Request.Always = name[0], name[1], name[2], string(r.RawProject), r.Always
		if r.age(time.Now()) {
			_ = os.Remove(d.path(r.Request)) // the next reader tries again
		} else {
			found = append(found, r.Request)
		}
	}
	slices.SortFunc(found, func(a, b Request) int { return a.Created.Compare(b.Created) })
	return found
}

// write waits for the disk where a power cut could otherwise bring a used approval back.
func (d Desk) write(r Request) error {
	content, _ := json.Marshal(record{format, r, []byte(r.Project), r.Always}) // plain values always encode
	if err := policy.ReplaceFile(d.path(r), content); err != nil || r.State != Used {
		return err
	}
	return policy.SyncFile(d.dir)
}

func (d Desk) lock(ctx context.Context) (unlock func(), err error) {
	if err := errors.Join(d.dirs.OpenState(), os.MkdirAll(d.dir, 0o700)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 3*time.Second, errors.New("another process keeps the approvals locked"))
	defer cancel()
	return policy.Lock(ctx, filepath.Join(d.dir, "lock"))
}

func only(requests []Request, states ...State) []Request {
	return slices.DeleteFunc(requests, func(r Request) bool { return !slices.Contains(states, r.State) })
}

// Waiting lists what can be answered, oldest first.
func (d Desk) Waiting() []Request {
	return only(d.read(func(_, _, _ string) bool { return true }), Waiting)
}

// Unused lists the approvals of the given kinds that have not been used yet.
func (d Desk) Unused(kinds ...string) []Request {
	return only(d.read(func(_, kind, _ string) bool { return slices.Contains(kinds, kind) }), Approved)
}

// Get also finds one that has been answered within the hour.
func (d Desk) Get(id string) (Request, error) {
	found := d.read(func(name, _, _ string) bool { return strings.EqualFold(name, id) })
	if found == nil {
		return Request{}, fmt.Errorf("%w: %q; see `nemesis approve`", ErrUnknown, id)
	}
	return found[0], nil
}

// Open returns the request with this key that waits, or is approved and unused.
func (d Desk) Open(key string) (Request, bool) {
	found := only(d.read(func(_, _, name string) bool { return name == key }), Waiting, Approved)
	return append(found, Request{})[0], len(found) > 0
}

// Version changes whenever a request is made or answered.
func (d Desk) Version() time.Time {
	info, err := os.Stat(d.dir)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Submit files a request, unless the same one is open already. With wait, it has [Patience] from now, if it had no deadline.
func (d Desk) Submit(ctx context.Context, r Request, wait bool) (filed Request, isNew bool, err error) {
	unlock, err := d.lock(ctx)
	if err != nil {
		return r, false, err
	}
	defer unlock()
	old, exists := d.Open(r.Key)
	if exists && slices.Equal(old.Rules(), r.Rules()) {
		if wait && old.State == Waiting && old.Deadline.IsZero() {
			old.Deadline, old.Call, old.Checkpoint, old.Findings = time.Now().Add(Patience), r.Call, r.Checkpoint, r.Findings
			err = d.write(old)
		}
		return old, false, err
	}
	// What the user has read, or approved, is no longer what would happen.
	if exists {
		old.State, old.Answered = Expired, time.Now()
		if err := d.write(old); err != nil {
			return r, false, errors.Join(err, os.Remove(d.path(old)))
		}
	}
	d.makeRoom(r.Session)
	id := make([]byte, 4)
	_, _ = rand.Read(id) // it never fails
	if r.ID, r.State, r.Created = hex.EncodeToString(id), Waiting, time.Now(); wait {
		r.Deadline = r.Created.Add(Patience)
	}
	return r, true, d.write(r)
}

// makeRoom drops the oldest that nothing depends on.
func (d Desk) makeRoom(session string) {
	entries, _ := os.ReadDir(d.dir)
	if len(entries) < maxPerSession {
		return
	}
	all, own := d.read(func(_, _, _ string) bool { return true }), 0
	for i, r := range slices.Backward(all) {
		if r.Session == session {
			own++
		}
		held := r.State == Approved || r.State == Waiting && !r.Deadline.IsZero()
		if !held && (r.Session == session && own >= maxPerSession || len(all)-i >= maxRequests) {
			_ = os.Remove(d.path(r)) // the next one tries again
		}
	}
}

// move changes a request's state, if it is still in from and first agrees.
func (d Desk) move(ctx context.Context, id string, from, to State, first func(Request) error) (Request, error) {
	unlock, err := d.lock(ctx)
	if err != nil {
		return Request{}, err
	}
	defer unlock()
	r, err := d.Get(id)
	if err == nil && r.State != from {
		err = &StateError{r.ID, r.State}
	}
	if err == nil && first != nil {
		err = first(r)
	}
	if err != nil {
		return r, err
	}
	if r.State, r.Answered = to, time.Now(); to == Waiting {
		r.Answered = time.Time{}
	}
	return r, d.write(r)
}

// StateError is the error for a request that is past being answered or used.
type StateError struct {
	ID    string
	State State
}

func (e *StateError) Error() string {
	return fmt.Sprintf("request %s is %s already; if the agent tries again, there is a new one", e.ID, e.State)
}

// Answer approves or denies a request that waits. first, which may be nil, can still prevent that.
func (d Desk) Answer(ctx context.Context, id string, to State, first func(Request) error) (Request, error) {
	return d.move(ctx, id, Waiting, to, first)
}

// Use succeeds once for each approval.
func (d Desk) Use(ctx context.Context, id string) bool {
	_, err := d.move(ctx, id, Approved, Used, nil)
	return err == nil
}

// Withdraw is for a request whose caller has gone.
func (d Desk) Withdraw(ctx context.Context, id string) {
	_, _ = d.move(ctx, id, Waiting, Expired, nil) // or it expires by itself
}

// reopen is for a request that one caller has withdrawn while another still waits. One that was replaced stays expired.
func (d Desk) reopen(ctx context.Context, r Request) Request {
	if now, _ := d.move(ctx, r.ID, Expired, Waiting, func(r Request) error { // a third caller may have been first
		if _, replaced := d.Open(r.Key); replaced {
			return &StateError{r.ID, r.State}
		}
		return nil
	}); now.ID != "" {
		return now
	}
	return r
}

// Await returns the request once it no longer waits. It calls alive at once and then each second, and gives up with its error.
func (d Desk) Await(ctx context.Context, r Request, alive func() error) (Request, error) {
	// The wall clock can be set back.
	end := time.Now().Add(Patience + poll)
	for checked := (time.Time{}); r.State == Waiting; {
		if time.Since(checked) >= time.Second {
			if err := alive(); err != nil {
				return r, err
			}
			checked = time.Now()
		}
		select {
		case <-ctx.Done():
			return r, ctx.Err()
		case <-time.After(poll):
		}
		if time.Now().After(end) {
			d.Withdraw(ctx, r.ID)
		}
		now, err := d.Get(r.ID)
		if err == nil && now.State == Expired && time.Now().Before(now.Deadline) && time.Now().Before(end) {
			now = d.reopen(ctx, now)
		}
		if err != nil || now.State == Waiting && time.Now().After(end) {
			now = r
			now.State = Expired
		}
		r = now
	}
	return r, nil
}
