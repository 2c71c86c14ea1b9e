package store

import (
	"database/sql"
	"slices"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/sequence"
)

// AddMarks keeps what the sequence monitor has noted, for the process that judges the session's next call.
func (l *Log) AddMarks(marks []sequence.Mark) {
	for _, m := range marks {
		l.add(func(b *batch) error {
			_, err := b.exec("INSERT INTO marks (time, session, rule, step, key, call, summary) VALUES (?, ?, ?, ?, ?, ?, ?)",
				m.Time.UnixMicro(), l.ID, m.Rule, m.Step, m.Key, m.Call, l.label(m.Summary))
			return err
		})
	}
}

// Marks returns the session's latest, oldest first. A failure also shows in [Store.Err].
func (l *Log) Marks() ([]sequence.Mark, error) {
	marks, err := query(l.store, func(rows *sql.Rows) (m sequence.Mark, err error) {
		err = rows.Scan(timeInto{&m.Time}, &m.Rule, &m.Step, &m.Key, &m.Call, &m.Summary)
		return m, err
	}, "SELECT time, rule, step, key, call, summary FROM marks WHERE session = ? ORDER BY id DESC LIMIT ?", l.ID, sequence.MaxMarks)
	if slices.Reverse(marks); err != nil {
		l.store.mutex.Lock()
		defer l.store.mutex.Unlock()
		l.store.err = err
	}
	return marks, err
}

// Remember keeps a value that can be worked out again. It must hold no secret.
func (s *Store) Remember(key, value string) {
	now := time.Now()
	s.add(func(b *batch) error {
		_, err := b.exec("INSERT OR REPLACE INTO memos (key, time, value) VALUES (?, ?, ?)", key, now.UnixMicro(), value)
		return err
	})
}

// Recall returns "" for a key that it does not know, or cannot read.
func (s *Store) Recall(key string) string {
	values, err := query(s, func(rows *sql.Rows) (value string, err error) {
		err = rows.Scan(&value)
		return value, err
	}, "SELECT value FROM memos WHERE key = ?", key)
	if err != nil || len(values) == 0 {
		return ""
	}
	return values[0]
}
