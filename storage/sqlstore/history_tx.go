package sqlstore

import (
	"context"
	"database/sql"
	"slices"
)

// A sharedTx is a SQLite transaction that callers use in turn. It runs their
// queries as prepared statements, since compiling them would take a third of a
// page's time, and closes the results that they leave open.
type sharedTx struct {
	session
	tx      *sql.Tx
	sharer  *sharer
	used    []string // the statements of this turn
	closers []func() // of its results

	ended     chan struct{}
	committed bool // valid once ended is closed
}

func (s *sharer) newTx(tx *sql.Tx) *sharedTx {
	return &sharedTx{session: tx, tx: tx, sharer: s, ended: make(chan struct{})}
}

// run is one caller's turn.
func (tx *sharedTx) run(ctx context.Context, fn func(session) error) error {
	defer func() {
		for _, closeResult := range tx.closers {
			closeResult()
		}
		tx.used, tx.closers = tx.used[:0], tx.closers[:0]
	}()
	if err := fn(tx); err != nil {
		return err
	}
	// The host's code may have overlooked that a statement was interrupted.
	return ctx.Err()
}

// prepared returns nil for a query that is to be run directly: one that has not
// been prepared, or whose statement may still be in the middle of a result.
func (tx *sharedTx) prepared(ctx context.Context, query string) *sql.Stmt {
	const maxStatements = 64 // the host's queries may differ every time
	s := tx.sharer
	stmt, ok := s.statements.Load(query)
	if !ok && !s.seen[query] && len(s.seen) < maxStatements {
		s.seen[query], s.unprepared = true, append(s.unprepared, query)
	}
	if !ok || slices.Contains(tx.used, query) {
		return nil
	}
	tx.used = append(tx.used, query)
	return tx.tx.StmtContext(ctx, stmt.(*sql.Stmt))
}

// prepareSeen is called between transactions, since preparing needs a connection
// and the pool may have only one. A text that fails is noted again when next run.
func (s *sharer) prepareSeen(ctx context.Context) {
	for _, text := range s.unprepared {
		if _, err := s.prepare(ctx, text); err != nil {
			delete(s.seen, text)
		}
	}
	s.unprepared = nil
}

func (tx *sharedTx) QueryContext(ctx context.Context, query string, args ...any) (rows *sql.Rows, err error) {
	if stmt := tx.prepared(ctx, query); stmt != nil {
		rows, err = stmt.QueryContext(ctx, args...)
	} else {
		rows, err = tx.session.QueryContext(ctx, query, args...)
	}
	if err == nil {
		tx.closers = append(tx.closers, func() { rows.Close() })
	}
	return rows, err
}

func (tx *sharedTx) QueryRowContext(ctx context.Context, query string, args ...any) (row *sql.Row) {
	if stmt := tx.prepared(ctx, query); stmt != nil {
		row = stmt.QueryRowContext(ctx, args...)
	} else {
		row = tx.session.QueryRowContext(ctx, query, args...)
	}
	tx.closers = append(tx.closers, func() { _ = row.Scan() }) // nothing else closes a Row
	return row
}

// execSingle runs a text that is known to be one statement. ExecContext prepares
// nothing: the host's text may hold several, and some drivers would drop all but
// the first.
func execSingle(ctx context.Context, in session, statement string, args ...any) (sql.Result, error) {
	if tx, ok := in.(*sharedTx); ok {
		if stmt := tx.prepared(ctx, statement); stmt != nil {
			return stmt.ExecContext(ctx, args...)
		}
	}
	return in.ExecContext(ctx, statement, args...)
}
