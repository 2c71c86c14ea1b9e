package store

import (
	"context"
	"testing"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/integration/must"
)

func TestATallyCountsEachEventOnce(t *testing.T) {
	s := Open(policy.Dirs{State: t.TempDir()})
	defer s.Close()
	log, start := s.Log(Session{ID: "s"}, nil), time.Now().Add(-2*time.Hour).Truncate(time.Hour)
	add := func(n int, at time.Time) {
		for range n {
			log.Add(Event{Kind: Action, Time: at, Verdict: "ask", Rules: []string{"a", "b"}})
		}
		must.Do(s.Flush())
	}
	add(10_500, start)
	tally := s.Tally()
	hurried, cancel := context.WithCancel(t.Context())
	if cancel(); must.Get(tally.Advance(hurried)) {
		t.Error("it counted all without time for it")
	}
	add(7, start.Add(time.Hour))
	must.Get(tally.Advance(t.Context()))
	spans, asks := tally.Spans(start, time.Hour, 2), [2]string{ByVerdict, "ask"}
	if !must.Get(tally.Advance(t.Context())) || spans[0][asks] != 10_500 || spans[1][asks] != 7 || tally.Totals()[[2]string{ByRule, "b"}] != 10_507 {
		t.Errorf("got %v", spans)
	}
}
