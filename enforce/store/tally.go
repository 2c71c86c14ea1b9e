package store

import (
	"context"
	"database/sql"
	"maps"
	"strings"
	"sync"
	"time"
)

// Counts has a number for each dimension and value.
type Counts map[[2]string]int

// The dimensions.
const (
	ByVerdict = "verdict" // of tool calls
	ByAnswer  = "answer"  // granted, refused or unanswered
	ByRule    = "rule"
	ByHost    = "host" // refused
	ByKind    = "kind"
)

// Slot is the shortest span that a [Tally] tells apart, and TallyReach how far back it does.
const (
	Slot       = 5 * time.Minute
	TallyReach = 32 * 24 * time.Hour
)

// Tally counts the record in memory, so that a chart costs the same however
// large that is. It reads each event once, newest first.
type Tally struct {
	store *Store

	mutex sync.Mutex
	// The events above low, up to high, are counted.
	low, high int64
	begun     bool
	slots     map[int64]Counts
	totals    Counts
}

// Tally counts nothing yet.
func (s *Store) Tally() *Tally { return &Tally{store: s, slots: map[int64]Counts{}, totals: Counts{}} }

// Newest is the id of the last event, or 0.
func (s *Store) Newest() (int64, error) { return s.number("SELECT coalesce(max(id), 0) FROM events") }

// Advance counts what is new, and then what is older until ctx ends. It reports whether all is counted.
func (t *Tally) Advance(ctx context.Context) (complete bool, err error) {
	const chunk = 10_000
	t.mutex.Lock()
	defer t.mutex.Unlock()
	newest, err := t.store.Newest()
	if err == nil && !t.begun {
		t.low, t.high, t.begun = newest, newest, true
	}
	for first := true; err == nil && (t.high < newest || t.low > 0) && (first || ctx.Err() == nil); first = false {
		if t.high < newest {
			to := min(newest, t.high+chunk)
			if err = t.count(t.high, to); err == nil {
				t.high = to
			}
			continue
		}
		var last int64
		if last, err = t.store.number("SELECT coalesce(max(id), 0) FROM events WHERE id <= ?", t.low); err == nil {
			if err = t.count(max(0, last-chunk), last); err == nil {
				t.low = max(0, last-chunk)
			}
		}
	}
	maps.DeleteFunc(t.slots, func(slot int64, _ Counts) bool {
		return time.Since(time.UnixMicro(slot*Slot.Microseconds())) > TallyReach
	})
	return t.low == 0 && t.high >= newest, err
}

func (t *Tally) count(after, last int64) error {
	type group struct {
		slot                       int64
		kind, verdict, rules, host string
		n                          int
	}
	groups, err := query(t.store, func(rows *sql.Rows) (g group, err error) {
		err = rows.Scan(&g.slot, &g.kind, &g.verdict, &g.rules, &g.host, &g.n)
		return g, err
	}, `SELECT time / ?, kind, verdict, rules, iif(kind = 'connection', subject, ''), count(*) FROM events WHERE id > ? AND id <= ? GROUP BY 1, 2, 3, 4, 5`,
		Slot.Microseconds(), after, last)
	for _, g := range groups {
		if err != nil {
			break
		}
		add := func(dimension, value string) {
			if t.slots[g.slot] == nil {
				t.slots[g.slot] = Counts{}
			}
			if t.slots[g.slot][[2]string{dimension, value}] += g.n; dimension != ByHost { // those are as many as a jail likes
				t.totals[[2]string{dimension, value}] += g.n
			}
		}
		add(ByKind, g.kind)
		switch Kind(g.kind) {
		case Action:
			add(ByVerdict, g.verdict)
		case Approval:
			add(ByAnswer, AnswerOf(g.verdict))
			continue
		case Connection:
			if g.verdict == "deny" {
				add(ByHost, g.host)
			}
			continue
		}
		for rule := range strings.SplitSeq(g.rules, "\n") {
			if rule != "" && g.verdict != "allow" {
				add(ByRule, rule)
			}
		}
	}
	return err
}

// The answers.
const (
	Granted    = "granted"
	Refused    = "refused"
	Unanswered = "unanswered"
)

// AnswerOf reads the verdict of an event of kind [Approval].
func AnswerOf(verdict string) string {
	switch verdict {
	case "deny":
		return Refused
	case "ask":
		return Unanswered
	}
	return Granted
}

// Totals counts every event that has been read, and so only grows.
func (t *Tally) Totals() Counts {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return maps.Clone(t.totals)
}

// Spans returns the counts of n spans in a row.
func (t *Tally) Spans(start time.Time, span time.Duration, n int) []Counts {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	spans := make([]Counts, n)
	for i := range spans {
		spans[i] = Counts{}
	}
	for slot, counts := range t.slots {
		if since := time.UnixMicro(slot * Slot.Microseconds()).Sub(start); since >= 0 && int(since/span) < n {
			for key, count := range counts {
				spans[since/span][key] += count
			}
		}
	}
	return spans
}
