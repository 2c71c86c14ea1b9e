package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Filter picks events. A field that is not set picks all, and a list any of its items.
type Filter struct {
	Session, Project, Agent string
	Kinds, Verdicts         []string
	// Rules are ids, or groups such as "git".
	Rules []string
	// Search is words that must all occur. One that ends in * is the start of a word.
	Search string
	Since  time.Time
	// After and Before are events' ids. With Oldest, Limit counts from After rather than from the newest.
	After, Before int64
	Oldest        bool
	Limit         int
}

// match is the filter in FTS5's syntax, in which the user's words are only ever quoted.
func (f Filter) match() (string, error) {
	var terms []string
	for word := range strings.FieldsSeq(strings.ReplaceAll(f.Search, "\x00", " ")) {
		if !strings.ContainsFunc(word, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }) {
			continue
		}
		term := `text : "` + strings.ReplaceAll(word, `"`, `""`) + `"`
		if strings.HasSuffix(word, "*") {
			term += " *"
		}
		terms = append(terms, term)
	}
	const maxWords = 64
	if f.Search != "" && (terms == nil || len(terms) > maxWords) {
		return "", errors.New("a search takes 1 to 64 words with a letter or digit in them")
	}
	for name, values := range map[string][]string{
		"session": {f.Session}, "project": {f.Project}, "agent": {f.Agent}, "kind": f.Kinds, "verdict": f.Verdicts, "rule": f.Rules,
	} {
		var tokens []string
		for _, value := range values {
			if value != "" {
				tokens = append(tokens, facet(name, value))
			}
		}
		if tokens != nil {
			terms = append(terms, "facets : ("+strings.Join(tokens, " OR ")+")")
		}
	}
	return strings.Join(terms, " AND "), nil
}

// Events returns those that match, oldest first.
func (s *Store) Events(f Filter) ([]Event, error) {
	match, err := f.match()
	if err != nil {
		return nil, err
	}
	from, id, conditions, args := "events e", "e.id", "", []any{}
	if match != "" {
		from, id, conditions, args = "search CROSS JOIN events e ON e.id = search.rowid", "search.rowid", "search MATCH ? AND ", []any{match}
	}
	after, order := f.After, "DESC"
	if !f.Since.IsZero() {
		// Sessions write in batches, so ids follow time only roughly.
		first, err := s.number("SELECT id FROM events WHERE time >= ? ORDER BY time LIMIT 1", f.Since.UnixMicro())
		if err != nil || first == 0 {
			return nil, err
		}
		after = max(after, first-10*maxPending)
	}
	if f.Oldest {
		order = "ASC"
	}
	events, err := query(s, scanEvent, fmt.Sprintf(`
		SELECT e.id, e.time, e.session, s.agent, s.project, e.kind, e.tool, e.call, e.dir, e.subject, e.verdict, e.score, e.rules, e.reason, e.checkpoint, e.mend
		FROM %s CROSS JOIN sessions s ON s.id = e.session WHERE %s%s > ? AND %[3]s < ? AND +e.time >= ? ORDER BY %[3]s %[4]s LIMIT ?`, from, conditions, id, order),
		append(args, after, cmp.Or(f.Before, math.MaxInt64), f.Since.UnixMicro(), f.Limit)...)
	if !f.Oldest {
		slices.Reverse(events)
	}
	return events, err
}

// Each visits every event that matches, in order and in bounded memory. With
// follow, it then waits for more until ctx ends. It ignores the filter's Limit.
func (s *Store) Each(ctx context.Context, f Filter, follow bool, visit func([]Event) error) error {
	const page, poll = 1000, 100 * time.Millisecond
	for f.Oldest, f.Limit = true, page; ctx.Err() == nil; {
		events, err := s.Events(f)
		if err == nil && len(events) > 0 {
			f.After, err = events[len(events)-1].ID, visit(events)
		}
		if err != nil || len(events) < page && !follow {
			return err
		}
		if len(events) < page {
			time.Sleep(poll)
		}
	}
	return nil
}

func scanEvent(rows *sql.Rows) (e Event, err error) {
	var rules string
	err = rows.Scan(&e.ID, timeInto{&e.Time}, &e.Session, &e.Agent, &e.Project, &e.Kind, &e.Tool, &e.Call, &e.Dir, &e.Subject, &e.Verdict, &e.Score, &rules, &e.Reason, &e.Checkpoint, &e.Mend)
	if rules != "" {
		e.Rules = strings.Split(rules, "\n")
	}
	return e, err
}

// Sessions returns the latest whose id starts with prefix, newest first. An empty project stands for all.
func (s *Store) Sessions(project, prefix string, limit int) ([]Session, error) {
	return query(s, func(rows *sql.Rows) (n Session, err error) {
		err = rows.Scan(&n.ID, &n.Agent, &n.Project, &n.Level, &n.Command, timeInto{&n.Started}, timeInto{&n.Ended}, &n.Status)
		return n, err
	}, `SELECT id, agent, project, level, command, started, ended, status FROM sessions
		WHERE ?1 IN ('', project) AND substr(id, 1, length(?2)) = ?2 ORDER BY started DESC LIMIT ?3`, project, prefix, limit)
}

// Latest lists the values of "project" or "agent" among the sessions, the most recent first.
func (s *Store) Latest(column string) ([]string, error) {
	return query(s, func(rows *sql.Rows) (value string, err error) {
		err = rows.Scan(&value)
		return value, err
	}, "SELECT iif(?1 = 'agent', agent, project) FROM sessions GROUP BY 1 ORDER BY max(started) DESC LIMIT 500", column)
}

// timeInto scans microseconds. NULL is the zero time.
type timeInto struct{ *time.Time }

func (t timeInto) Scan(value any) error {
	if microseconds, set := value.(int64); set {
		*t.Time = time.UnixMicro(microseconds)
	}
	return nil
}

// number is 0 if there is no row.
func (s *Store) number(text string, args ...any) (int64, error) {
	numbers, err := query(s, func(rows *sql.Rows) (n int64, err error) {
		err = rows.Scan(&n)
		return n, err
	}, text, args...)
	return append(numbers, 0)[0], err
}

// query finds nothing in a store that does not exist, and does not make one.
func query[T any](s *Store, scan func(*sql.Rows) (T, error), text string, args ...any) (results []T, err error) {
	if !s.exists() {
		return nil, nil
	}
	db, err := s.open()
	if err != nil {
		return nil, s.explain(err)
	}
	rows, err := db.Query(text, args...)
	if err != nil {
		return nil, s.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		result, err := scan(rows)
		if err != nil {
			return nil, s.explain(err)
		}
		results = append(results, result)
	}
	return results, s.explain(rows.Err())
}
