package store

import (
	"database/sql"
	"errors"
	"fmt"
)

// migrations lead from each version to the next. A released one is never edited.
var migrations = []string{`
CREATE TABLE sessions (
	id      TEXT PRIMARY KEY,
	agent   TEXT NOT NULL,
	project TEXT NOT NULL,
	level   TEXT NOT NULL,
	command TEXT NOT NULL,
	started INTEGER NOT NULL, -- every time is in microseconds since 1970
	ended   INTEGER,
	status  INTEGER
) WITHOUT ROWID;
CREATE INDEX sessions_by_project ON sessions (project, started);

CREATE TABLE events (
	id         INTEGER PRIMARY KEY AUTOINCREMENT,
	time       INTEGER NOT NULL,
	session    TEXT NOT NULL REFERENCES sessions,
	kind       TEXT NOT NULL,
	tool       TEXT NOT NULL,
	call       TEXT NOT NULL,
	dir        TEXT NOT NULL,
	subject    TEXT NOT NULL,
	verdict    TEXT NOT NULL,
	score      INTEGER NOT NULL,
	rules      TEXT NOT NULL, -- one a line
	reason     TEXT NOT NULL,
	checkpoint TEXT NOT NULL,
	mend       TEXT NOT NULL
);
CREATE INDEX events_by_time ON events (time);

-- facets has a token for each value that can be filtered by, so that any mix of filters and words is one lookup.
CREATE VIRTUAL TABLE search USING fts5 (text, facets, content = '', contentless_delete = 1);

CREATE TABLE marks (
	id      INTEGER PRIMARY KEY,
	time    INTEGER NOT NULL,
	session TEXT NOT NULL,
	rule    TEXT NOT NULL,
	step    INTEGER NOT NULL,
	key     TEXT NOT NULL,
	call    TEXT NOT NULL,
	summary TEXT NOT NULL
);
CREATE INDEX marks_by_session ON marks (session, id);

CREATE TABLE memos (key TEXT PRIMARY KEY, time INTEGER NOT NULL, value TEXT NOT NULL) WITHOUT ROWID;
`}

var errNewer = errors.New("it is from a newer nemesis")

func version(db *sql.DB) (n int, err error) {
	if err = db.QueryRow("PRAGMA user_version").Scan(&n); err == nil && n > len(migrations) {
		err = errNewer
	}
	return n, err
}

// migrate needs the writers' lock.
func migrate(db *sql.DB) error {
	from, err := version(db)
	if err == nil && from == 0 {
		_, err = db.Exec("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
	}
	for n := from; n < len(migrations) && err == nil; n++ {
		err = transact(db, func(tx *sql.Tx) error {
			_, err := tx.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", migrations[n], n+1))
			return err
		})
	}
	return err
}

func transact(db *sql.DB, body func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := body(tx); err != nil {
		_ = tx.Rollback() // SQLite may have done so already
		return err
	}
	return tx.Commit()
}
