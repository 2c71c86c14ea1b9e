package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/checkpoint"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

const maxEvents = 1000

func number(r *http.Request, name string, otherwise int64) (int64, error) {
	text := r.URL.Query().Get(name)
	n, err := strconv.ParseUint(text, 10, 63)
	if text == "" {
		return otherwise, nil
	} else if err != nil {
		return 0, statusError{http.StatusBadRequest, errors.New(name + " must be a whole number")}
	}
	return int64(n), nil
}

func (d *Dashboard) events(_ http.ResponseWriter, r *http.Request) (any, error) {
	query := r.URL.Query()
	list := func(name string) []string {
		return strings.FieldsFunc(query.Get(name), func(c rune) bool { return c == ',' })
	}
	after, afterErr := number(r, "after", 0)
	before, beforeErr := number(r, "before", 0)
	limit, err := number(r, "limit", 100)
	if err = errors.Join(afterErr, beforeErr, err); err != nil {
		return nil, err
	}
	events, err := d.record.Events(store.Filter{
		Session: query.Get("session"), Project: query.Get("project"), Agent: query.Get("agent"), Search: strings.TrimSpace(query.Get("search")),
		Kinds: list("kind"), Verdicts: list("verdict"), Rules: list("rule"),
		After: after, Before: before, Oldest: query.Get("from") == "oldest", Limit: int(min(limit, maxEvents)),
	})
	return listOf(events), err
}

func (d *Dashboard) sessions(_ http.ResponseWriter, r *http.Request) (any, error) {
	const latest = 200
	sessions, err := d.record.Sessions(r.URL.Query().Get("project"), r.URL.Query().Get("id"), latest)
	return listOf(sessions), err
}

// projects lists the latest first, and the agents that have worked in them.
func (d *Dashboard) projects(http.ResponseWriter, *http.Request) (any, error) {
	projects, projectsErr := d.record.Latest("project")
	agents, err := d.record.Latest("agent")
	for _, vault := range checkpoint.All(d.Dirs) {
		if !slices.Contains(projects, vault.Project) {
			projects = append(projects, vault.Project)
		}
	}
	return object{"projects": listOf(projects), "agents": listOf(agents)}, errors.Join(projectsErr, err)
}

// attend makes asks come to the dashboard while any tab is connected.
func (d *Dashboard) attend(ctx context.Context) (leave func()) {
	d.attending.Lock()
	defer d.attending.Unlock()
	if d.tabs++; d.leave == nil {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		d.leave, _ = d.Desk.Attend(ctx) // or another daemon's tab attends the same desk
	}
	return func() {
		d.attending.Lock()
		defer d.attending.Unlock()
		if d.tabs--; d.tabs == 0 && d.leave != nil {
			d.leave()
			d.leave = nil
		}
	}
}

// stream sends server-sent events. Other processes write most of them, so it polls.
func (d *Dashboard) stream(w http.ResponseWriter, r *http.Request) (any, error) {
	const poll, beat = 30 * time.Millisecond, time.Second
	newest, _ := d.record.Newest() // approvals work without the record
	last, err := number(r, "after", newest)
	if err != nil {
		return nil, err
	}
	if r.URL.Query().Get("attend") == "true" {
		defer d.attend(r.Context())()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	out := http.NewResponseController(w)
	emit := func(name string, data any) error {
		encoded, _ := json.Marshal(data) // plain values always encode
		// A tab that reads nothing must not count as someone looking.
		_ = out.SetWriteDeadline(time.Now().Add(10 * time.Second))
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, encoded)
		return out.Flush()
	}
	var shown []approval.Request
	var version, checked time.Time
	for first := true; err == nil; first = false {
		// The folder's time is coarse, and a deadline passes without changing it.
		if now := d.Desk.Version(); !now.Equal(version) || time.Since(now) < 3*poll || time.Since(checked) > beat {
			version, checked = now, time.Now()
			waiting := d.Desk.Waiting()
			if first || !slices.EqualFunc(waiting, shown, func(a, b approval.Request) bool { return a.ID == b.ID && a.Deadline.Equal(b.Deadline) }) {
				shown, err = waiting, emit("approvals", listOf(waiting))
			}
		}
		if newest, _ := d.record.Newest(); newest > last && err == nil { // the page's own requests say what is wrong
			if events, _ := d.record.Events(store.Filter{After: last, Oldest: true, Limit: maxEvents}); len(events) > 0 {
				last, err = events[len(events)-1].ID, emit("events", events)
			}
		}
		select {
		case <-time.After(poll):
		case <-r.Context().Done():
			err = r.Context().Err()
		}
	}
	return answered, nil
}
