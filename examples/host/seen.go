package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// seenTimes finds two lines of an input that give one id different times. It
// keeps them in a temporary SQLite database, which spills to disk, so that
// memory does not grow with the input.
type seenTimes struct {
	db     *sql.DB
	tx     *sql.Tx
	insert *sql.Stmt
}

func newSeenTimes(ctx context.Context) (*seenTimes, error) {
	db, err := sql.Open("sqlite3", "file:?_pragma=temp_store(file)&_pragma=journal_mode(off)")
	if err != nil {
		return nil, err
	}
	s := &seenTimes{db: db}
	if s.tx, err = db.BeginTx(ctx, nil); err == nil {
		_, err = s.tx.ExecContext(ctx, "CREATE TABLE seen (id TEXT, time INTEGER, line INTEGER PRIMARY KEY)")
	}
	if err == nil {
		s.insert, err = s.tx.PrepareContext(ctx, "INSERT INTO seen VALUES (?, ?, ?)") // closed with its transaction
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("temporary database: %w", err)
	}
	return s, nil
}

func (s *seenTimes) add(ctx context.Context, id string, t int64, line int) error {
	_, err := s.insert.ExecContext(ctx, id, t, line)
	return err
}

// conflict returns an error that names the lines of a conflict, if there is one.
func (s *seenTimes) conflict(ctx context.Context, timeName string) error {
	var id string
	var first, second int
	err := s.tx.QueryRowContext(ctx, `
		WITH twice AS (SELECT id, min(line) AS line FROM seen GROUP BY id HAVING min(time) <> max(time) LIMIT 1)
		SELECT a.id, a.line, b.line FROM twice CROSS JOIN seen AS a CROSS JOIN seen AS b
		WHERE a.line = twice.line AND b.id = a.id AND b.time <> a.time ORDER BY b.line LIMIT 1`).Scan(&id, &first, &second)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	return fmt.Errorf("line %d: %q has another %s than on line %d, and that time cannot change", second, id, timeName, first)
}

func (s *seenTimes) close() {
	if s.tx != nil {
		_ = s.tx.Commit() // without a journal it cannot roll back, and it is about to vanish
	}
	s.db.Close()
}
