// Package store is the record: one SQLite file that every session of a user
// writes to. Text is redacted on its way in.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

// Store is safe for concurrent use, by any number of processes.
type Store struct {
	dirs policy.Dirs
	path string

	opening sync.Mutex
	db      *sql.DB

	// flushing keeps writes in order.
	flushing sync.Mutex
	mutex    sync.Mutex
	pending  []write
	timer    *time.Timer
	err      error
}

// Open touches nothing yet.
func Open(dirs policy.Dirs) *Store {
	return &Store{dirs: dirs, path: filepath.Join(dirs.State, "store.db")}
}

// lockWait is short enough for the answer to an ask to come in time without the record.
const lockWait = 5 * time.Second

// lock makes writers queue. SQLite's own lock makes them sleep and retry, which starves some.
func (s *Store) lock() (unlock func(), err error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), lockWait, errors.New("another process keeps it locked"))
	defer cancel()
	return policy.Lock(ctx, s.path+".lock")
}

func (s *Store) open() (*sql.DB, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.db != nil {
		return s.db, nil
	}
	if err := s.dirs.OpenState(); err != nil {
		return nil, err
	}
	// A process leaves the log behind when it ends, and the next one reads all of it, so it is kept short.
	const options = "_txlock=immediate&_pragma=busy_timeout(3000)&_pragma=synchronous(normal)&_pragma=wal_autocheckpoint(200)&_pragma=journal_size_limit(0)"
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: s.path, RawQuery: options}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	// Two processes that make the file at once would refuse each other.
	n := 0
	if s.exists() {
		n, err = version(db)
	}
	if !errors.Is(err, errNewer) && n < len(migrations) {
		var unlock func()
		if unlock, err = s.lock(); err == nil {
			err = migrate(db)
			unlock()
		}
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.db = db
	return db, nil
}

func (s *Store) exists() bool {
	_, err := os.Lstat(s.path)
	return err == nil
}

// explain names the file and the mend.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	mend := "check that its disk has room, and that you may write to it"
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && (failure.Code()&0xff == sqlite3.SQLITE_CORRUPT || failure.Code() == sqlite3.SQLITE_NOTADB) {
		mend = "move it away, with the files whose names start like it, and a new one is made"
	} else if errors.Is(err, errNewer) {
		mend = "upgrade this one"
	}
	return fmt.Errorf("the record %s cannot be used (%w); %s", s.path, err, mend)
}

// Close writes what is pending. A process that is about to end needs only [Store.Flush].
func (s *Store) Close() error {
	err := s.Flush()
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.db != nil {
		err = errors.Join(err, s.db.Close())
		s.db = nil
	}
	return err
}
