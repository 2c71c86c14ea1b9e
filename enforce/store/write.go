package store

import (
	"database/sql"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/redact"
)

// Session is one jail, or one of an agent's own sessions outside a jail.
type Session struct {
	ID      string    `json:"id"`
	Agent   string    `json:"agent"`
	Project string    `json:"project"`
	Level   string    `json:"level"`
	Command string    `json:"command,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Status  *int      `json:"status,omitempty"`
}

// Kind is a sort of event.
type Kind string

// The kinds.
const (
	Action     Kind = "action"     // a tool call, and its verdict
	Connection Kind = "connection" // one that the jail refused
	Checkpoint Kind = "checkpoint" // one was taken
	Restore    Kind = "restore"    // one was restored
	File       Kind = "file"       // the defender found something in one
	Approval   Kind = "approval"   // the answer to a request; or, with no verdict, a call that ran after the agent's own prompt
	Kernel     Kind = "kernel"     // the kernel refused a file, or enforced a limit
)

// Kinds lists them.
var Kinds = []string{string(Action), string(Connection), string(Checkpoint), string(Restore), string(File), string(Approval), string(Kernel)}

// Event is one row of the record.
type Event struct {
	ID      int64     `json:"id"`
	Time    time.Time `json:"time"`
	Session string    `json:"session"`
	Agent   string    `json:"agent"`
	Project string    `json:"project"`
	Kind    Kind      `json:"kind"`
	Tool    string    `json:"tool,omitempty"`
	// Call is the agent's own id for the tool call.
	Call    string   `json:"call,omitempty"`
	Dir     string   `json:"dir,omitempty"`
	Subject string   `json:"subject"`
	Verdict string   `json:"verdict,omitempty"`
	Score   int      `json:"score"`
	Rules   []string `json:"rules,omitempty"`
	Reason  string   `json:"reason,omitempty"`
	// Checkpoint is the one taken for it.
	Checkpoint string `json:"checkpoint,omitempty"`
	// Mend is the command that would allow it.
	Mend string `json:"mend,omitempty"`
}

// write is one change. It may be tried again.
type write func(*batch) error

// batch is a transaction that prepares each statement once.
type batch struct {
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
	sessions map[*Log]bool
}

func (b *batch) exec(query string, args ...any) (result sql.Result, err error) {
	if b.prepared[query] == nil {
		if b.prepared[query], err = b.tx.Prepare(query); err != nil {
			return nil, err
		}
	}
	return b.prepared[query].Exec(args...)
}

const (
	// writeDelay keeps the work away from the answer to a hook, and gathers a burst into one transaction.
	writeDelay = 10 * time.Millisecond
	// maxPending is where a caller starts to wait for the disk. While writing fails, twice as many are kept.
	maxPending = 2000
)

func (s *Store) add(w write) {
	s.mutex.Lock()
	if len(s.pending) < 2*maxPending || s.err == nil {
		s.pending = append(s.pending, w)
	}
	if s.timer == nil {
		s.timer = time.AfterFunc(writeDelay, func() { _ = s.Flush() }) // Err has it
	}
	behind := len(s.pending) >= maxPending && s.err == nil
	if s.mutex.Unlock(); behind {
		_ = s.Flush()
	}
}

// Err is why the last write failed. What it held is tried again with the next.
func (s *Store) Err() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.err
}

// Flush writes what is pending, so that it survives this process.
func (s *Store) Flush() error { return s.flush(false) }

// Sync is Flush for what must also survive a power cut.
func (s *Store) Sync() error { return s.flush(true) }

func (s *Store) flush(durable bool) error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	s.mutex.Lock()
	writes, failing := s.pending, s.err != nil
	if s.pending = nil; s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	s.mutex.Unlock()
	if len(writes) == 0 && !durable && !failing {
		return nil
	}
	err := s.explain(s.commit(writes))
	s.mutex.Lock()
	if s.err = err; err != nil {
		s.pending = slices.Concat(writes, s.pending)
	}
	if s.mutex.Unlock(); err == nil && durable {
		// The log is synced here rather than by SQLite, so that other writers do not wait for the disk.
		err = s.explain(policy.SyncFile(s.path + "-wal"))
	}
	return err
}

func (s *Store) commit(writes []write) error {
	db, err := s.open()
	if err != nil {
		return err
	}
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	return transact(db, func(tx *sql.Tx) error {
		b := &batch{tx, map[string]*sql.Stmt{}, map[*Log]bool{}}
		for _, w := range writes {
			if err := w(b); err != nil {
				return err
			}
		}
		return nil
	})
}

// Log writes for one session. Its methods return at once.
type Log struct {
	Session
	store *Store

	mutex sync.Mutex
	known redact.Redactor
	// unread are environments that known does not cover yet.
	unread [][]string
}

// Log returns a session's writer. The secrets among env, and the project's, are known by their values.
func (s *Store) Log(session Session, env []string) *Log {
	return &Log{Session: session, store: s, unread: [][]string{env}}
}

// Learn adds the secrets among env, and those that the project has now. They are read when a text next needs them.
func (l *Log) Learn(env []string) {
	const maxUnread = 8
	l.mutex.Lock()
	if !slices.ContainsFunc(l.unread, func(other []string) bool { return slices.Equal(env, other) }) {
		l.unread = append(l.unread, env)
	}
	full := len(l.unread) >= maxUnread
	if l.mutex.Unlock(); full {
		l.redactor()
	}
}

func (l *Log) redactor() redact.Redactor {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, env := range l.unread {
		l.known = l.known.With(redact.For(env, l.Project))
	}
	l.unread = nil
	return l.known
}

// The most that is kept of a text, in bytes.
const (
	maxText  = 16 << 10
	maxLabel = 1 << 10
)

// Redact is for text of the session that is kept, or sent, elsewhere.
func (l *Log) Redact(text string) string { return l.redactor().Text(text, maxText) }

// RedactWords is for text that the user is asked to approve, and says whether some is left out.
func (l *Log) RedactWords(text string, limit int) (shown string, cut bool) {
	r := l.redactor()
	r.ByWord = true
	shown = r.Text(text, limit)
	return shown, len(text) > limit || len(shown) > limit
}

func (l *Log) label(text string) string { return l.redactor().Text(text, maxLabel) }

// add makes sure of the session's row, which retention may have removed.
func (l *Log) add(w write) {
	l.store.add(func(b *batch) error {
		if !b.sessions[l] {
			const insert = "INSERT OR IGNORE INTO sessions (id, agent, project, level, command, started) VALUES (?, ?, ?, ?, ?, ?)"
			if _, err := b.exec(insert, l.ID, l.Agent, l.Project, l.Level, l.Redact(l.Command), l.Started.UnixMicro()); err != nil {
				return err
			}
			b.sessions[l] = true
		}
		return w(b)
	})
}

// Begin records the session before anything has happened in it.
func (l *Log) Begin() { l.add(func(*batch) error { return nil }) }

// SetLevel corrects the level that the session was begun with.
func (l *Log) SetLevel(level string) {
	l.add(func(b *batch) error {
		_, err := b.exec("UPDATE sessions SET level = ? WHERE id = ?", level, l.ID)
		return err
	})
}

// End records how the session ended.
func (l *Log) End(status int) {
	now := time.Now()
	l.add(func(b *batch) error {
		_, err := b.exec("UPDATE sessions SET ended = ?, status = ? WHERE id = ?", now.UnixMicro(), status, l.ID)
		return err
	})
}

// Add records an event.
func (l *Log) Add(e Event) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	// So that a queue of them holds no more memory than it must.
	for _, text := range []*string{&e.Subject, &e.Tool, &e.Call, &e.Dir} {
		*text = strings.Clone((*text)[:min(len(*text), 4*maxText)])
	}
	l.add(func(b *batch) error {
		subject, reason, rules, tool := l.Redact(e.Subject), l.Redact(e.Reason), strings.Join(e.Rules, "\n"), l.label(e.Tool)
		result, err := b.exec(`INSERT INTO events (time, session, kind, tool, call, dir, subject, verdict, score, rules, reason, checkpoint, mend)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			e.Time.UnixMicro(), l.ID, e.Kind, tool, action.Printable(e.Call, 100), l.label(e.Dir), subject, e.Verdict, e.Score, rules, reason, e.Checkpoint, e.Mend)
		if err != nil {
			return err
		}
		id, _ := result.LastInsertId() // SQLite always has one
		facets := []string{facet("session", l.ID), facet("project", l.Project), facet("agent", l.Agent), facet("kind", string(e.Kind)), facet("verdict", e.Verdict)}
		for _, rule := range e.Rules {
			group, _, _ := strings.Cut(rule, "/")
			facets = append(facets, facet("rule", rule), facet("rule", group))
		}
		text := strings.Join([]string{subject, tool, rules, reason, e.Checkpoint}, "\n")
		_, err = b.exec("INSERT INTO search (rowid, text, facets) VALUES (?, ?, ?)", id, text, strings.Join(facets, " "))
		return err
	})
}

func facet(name, value string) string {
	h := fnv.New64a()
	h.Write([]byte(name + "\x00" + value))
	return fmt.Sprintf("f%016x", h.Sum64())
}
