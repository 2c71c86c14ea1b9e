package store

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/sequence"
	"github.com/nemesis-sandbox/nemesis/integration/must"
)

func newStore(t *testing.T) *Store {
	return reopen(t, policy.Dirs{State: t.TempDir() + "/a ?#% state"})
}

func reopen(t *testing.T, dirs policy.Dirs) *Store {
	s := Open(dirs)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func (s *Store) logOf(id, project string) *Log {
	return s.Log(Session{ID: id, Agent: "agent-" + id, Project: project, Started: time.Now()}, []string{"A_TOKEN=known-canary"})
}

func (s *Store) subjects(f Filter) string {
	if f.Limit == 0 {
		f.Limit = 100
	}
	var subjects []string
	for _, e := range must.Get(s.Events(f)) {
		subjects = append(subjects, e.Subject)
	}
	return strings.Join(subjects, "|")
}

func TestFilters(t *testing.T) {
	s := newStore(t)
	if s.subjects(Filter{}) != "" || s.exists() {
		t.Error("reading has made a store")
	}
	one, two := s.logOf("one", "/a"), s.logOf("two", "/b")
	one.Add(Event{Kind: Action, Subject: "ls docs", Verdict: "allow", Time: time.Now().Add(-time.Hour)})
	one.Add(Event{Kind: Action, Subject: "rm -rf docs", Verdict: "ask", Rules: []string{"fs/rm-rf", "my rule"}, Reason: "Unsaved Änderung"})
	two.Add(Event{Kind: Connection, Subject: "x.invalid:8443", Verdict: "deny"})
	must.Do(s.Flush())
	for want, filters := range map[string][]Filter{
		"ls docs|rm -rf docs":        {{Project: "/a"}, {Session: "one"}, {Agent: "agent-one"}, {Search: "DOCS"}, {Search: "do*"}, {Oldest: true, Limit: 2}},
		"rm -rf docs|x.invalid:8443": {{Verdicts: []string{"ask", "deny"}}, {Since: time.Now().Add(-time.Minute)}, {Limit: 2}, {After: 1}},
		"rm -rf docs":                {{Rules: []string{"fs"}}, {Rules: []string{"my rule"}}, {Search: "rm -rf --"}, {Search: "änderung"}, {Search: "docs", Verdicts: []string{"ask"}}},
		"x.invalid:8443":             {{Kinds: []string{"connection"}}, {Search: `"x.invalid:8443`}},
		"":                           {{Search: "ls OR rm"}, {Search: `docs" OR "x`}, {Search: "facets : " + facet("verdict", "ask")}, {Search: "'; DROP TABLE events"}, {Since: time.Now().Add(time.Hour)}},
	} {
		for _, f := range filters {
			if got := s.subjects(f); got != want {
				t.Errorf("%+v: got %q, want %q", f, got, want)
			}
		}
	}
	if _, err := s.Events(Filter{Search: "--"}); err == nil {
		t.Error("a search without a word is accepted")
	}
}

func TestNoSecretReachesTheDisk(t *testing.T) {
	s := newStore(t)
	log := s.Log(Session{ID: "a", Command: "agent --token flagcanary"}, []string{"A_TOKEN=knowncanary1"})
	log.Add(Event{Subject: "echo knowncanary1 visible", Reason: "PASSWORD=reasoncanary", Dir: "/knowncanary1", Tool: "knowncanary1"})
	log.AddMarks([]sequence.Mark{{Summary: "mysql -pmarkcanary"}})
	must.Do(s.Sync())
	if disk := string(must.Get(os.ReadFile(s.path))) + string(must.Get(os.ReadFile(s.path+"-wal"))); strings.Contains(disk, "canary") || !strings.Contains(disk, "visible") {
		t.Error("the files hold a secret, or not the event")
	}
}

func TestSessionsThatWriteAtOnceLoseNothing(t *testing.T) {
	s := newStore(t)
	const sessions, each = 20, 100
	var writers sync.WaitGroup
	for i := range sessions {
		writers.Go(func() {
			own := Open(s.dirs)
			log := own.logOf(fmt.Sprint(i), "/p")
			for n := range each {
				if log.Add(Event{Subject: fmt.Sprint(n)}); n%10 == 0 {
					must.Do(own.Flush())
				}
			}
			must.Do(own.Close())
		})
	}
	writers.Wait()
	seen := map[string]int{}
	must.Do(s.Each(t.Context(), Filter{}, false, func(events []Event) error {
		for _, e := range events {
			if e.Subject == fmt.Sprint(seen[e.Session]) {
				seen[e.Session]++
			}
		}
		return nil
	}))
	for i := range sessions {
		if seen[fmt.Sprint(i)] != each {
			t.Errorf("session %d has %d events in order", i, seen[fmt.Sprint(i)])
		}
	}
}

func TestFollowing(t *testing.T) {
	s := newStore(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	time.AfterFunc(20*time.Millisecond, func() { reopen(t, s.dirs).logOf("a", "/p").Add(Event{Subject: "later"}) })
	got := ""
	must.Do(s.Each(ctx, Filter{}, true, func(events []Event) error {
		got = events[0].Subject
		cancel()
		return nil
	}))
	if got != "later" {
		t.Errorf("got %q", got)
	}
}

func TestADamagedStoreIsLeftAloneAndNothingIsLost(t *testing.T) {
	s := newStore(t)
	must.Do(s.dirs.OpenState())
	damage := strings.Repeat("not a database ", 100)
	must.Do(os.WriteFile(s.path, []byte(damage), 0o600))
	s.logOf("a", "/p").Add(Event{Subject: "kept"})
	if err := s.Flush(); err == nil || !strings.Contains(err.Error(), "move it away") || string(must.Get(os.ReadFile(s.path))) != damage {
		t.Fatalf("got %v", err)
	}
	must.Do(os.Remove(s.path))
	if must.Do(s.Flush()); s.Err() != nil || s.subjects(Filter{}) != "kept" {
		t.Errorf("got %v, %q", s.Err(), s.subjects(Filter{}))
	}
}

// testdata/store-1.db is a store as version 1 wrote it.
func TestVersions(t *testing.T) {
	s := newStore(t)
	must.Do(s.dirs.OpenState())
	must.Do(os.WriteFile(s.path, must.Get(os.ReadFile("testdata/store-1.db")), 0o600))
	released := migrations
	defer func() { migrations = released }()
	opens := func(next ...string) error {
		migrations = slices.Concat(released, next)
		defer s.Close()
		events, err := s.Events(Filter{Search: "reset", Rules: []string{"git"}, Project: "/home/dev/app", Limit: 9})
		if err == nil && (len(events) != 1 || events[0].Checkpoint != "0123456789" || events[0].Agent != "claude") {
			t.Errorf("got %+v", events)
		}
		return err
	}
	must.Do(opens())
	if opens("DELETE FROM events; nonsense") == nil {
		t.Error("a failed migration is accepted")
	}
	must.Do(opens("ALTER TABLE events ADD COLUMN later TEXT"))
	if err := opens(); err == nil || !strings.Contains(err.Error(), "newer nemesis") {
		t.Errorf("got %v", err)
	}
}

func TestRetention(t *testing.T) {
	s := newStore(t)
	longAgo := time.Now().Add(-48 * time.Hour)
	s.Log(Session{ID: "old", Started: longAgo}, nil).Add(Event{Subject: "ancient", Time: longAgo})
	log := s.logOf("new", "/p")
	for n := range 9000 {
		log.Add(Event{Subject: fmt.Sprint("event", n, strings.Repeat(" filler", 50))})
	}
	must.Do(s.Flush())
	must.Do(s.Trim(t.Context(), policy.Limits{Age: 24 * time.Hour, Bytes: 1 << 30}))
	if s.subjects(Filter{Search: "ancient"}) != "" || s.subjects(Filter{Search: "event0"}) == "" || len(must.Get(s.Sessions("", "", 9))) != 1 {
		t.Error("it has not gone by age")
	}
	const limit = 3 << 20
	must.Do(s.Trim(t.Context(), policy.Limits{Age: 24 * time.Hour, Bytes: limit}))
	if s.subjects(Filter{Search: "event0"}) != "" || s.subjects(Filter{Search: "event8999"}) == "" {
		t.Error("it has not kept the newest alone")
	}
	if must.Do(s.Close()); must.Get(os.Stat(s.path)).Size() > limit {
		t.Errorf("the file has %d bytes", must.Get(os.Stat(s.path)).Size())
	}
}
