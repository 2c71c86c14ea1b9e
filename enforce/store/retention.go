package store

import (
	"context"
	"errors"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

// Size is the bytes in use.
func (s *Store) Size() (int64, error) {
	return s.number("SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size")
}

// Trim removes the events that are past the age, and then the oldest until the
// file fits. It works in short transactions, so that no session waits long.
func (s *Store) Trim(ctx context.Context, limits policy.Limits) error {
	const chunk, memoryLife = 2000, 30 * 24 * time.Hour
	cutoff := time.Now().Add(-limits.Age).UnixMicro()
	for ctx.Err() == nil {
		size, sizeErr := s.Size()
		before := cutoff
		if size > limits.Bytes {
			before = time.Now().UnixMicro()
		}
		const oldest = "SELECT id FROM events WHERE time < ? ORDER BY time LIMIT ?"
		found, err := s.number(oldest, before, 1)
		if err = errors.Join(sizeErr, err); err != nil {
			return err
		}
		if found == 0 {
			break
		}
		// The index gives its pages back only as it merges.
		if err := s.exec([]any{before, chunk}, "DELETE FROM search WHERE rowid IN ("+oldest+")", "DELETE FROM events WHERE id IN ("+oldest+")"); err != nil {
			return err
		}
		if err := s.exec(nil, "INSERT INTO search (search, rank) VALUES ('merge', -200)"); err != nil {
			return err
		}
	}
	if !s.exists() || ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(
		s.exec([]any{max(cutoff, time.Now().Add(-memoryLife).UnixMicro())}, "DELETE FROM marks WHERE time < ?", "DELETE FROM memos WHERE time < ?"),
		s.exec([]any{cutoff}, "DELETE FROM sessions WHERE coalesce(ended, started) < ? AND id NOT IN (SELECT session FROM events)"),
		s.shrink())
}

func (s *Store) exec(args []any, statements ...string) error {
	return s.explain(s.commit([]write{func(b *batch) error {
		for _, statement := range statements {
			if _, err := b.exec(statement, args...); err != nil {
				return err
			}
		}
		return nil
	}}))
}

// shrink gives free pages back to the disk. The pragma frees one for each row that is read.
func (s *Store) shrink() error {
	return s.explain(s.commit([]write{func(b *batch) error {
		rows, err := b.tx.Query("PRAGMA incremental_vacuum(20000)")
		if err != nil {
			return err
		}
		defer rows.Close()
		for more := true; more; {
			more = rows.Next()
		}
		return rows.Err()
	}}))
}
