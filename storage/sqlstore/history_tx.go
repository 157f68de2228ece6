package sqlstore

import (
	"context"
	"database/sql"
	"slices"
)

// A sharedTx is a SQLite transaction that callers use in turn. It compiles each
// of their queries once, and closes the results that they leave open, which
// would keep the connection from ever being released.
type sharedTx struct {
	session
	statements map[string]*sql.Stmt
	used       []*sql.Stmt // in this turn
	closers    []func()    // of this turn's results

	ended     chan struct{}
	committed bool // valid once ended is closed
}

func newSharedTx(in session) *sharedTx {
	return &sharedTx{session: in, statements: map[string]*sql.Stmt{}, ended: make(chan struct{})}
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

// prepared returns nil for a query that is to be run directly: one that does not
// compile, and so gives its error again, or one whose statement may still be in
// the middle of a result.
func (tx *sharedTx) prepared(ctx context.Context, query string) *sql.Stmt {
	stmt := tx.statements[query]
	if stmt == nil {
		var err error
		if stmt, err = tx.PrepareContext(ctx, query); err != nil {
			return nil
		}
		tx.statements[query] = stmt
	}
	if slices.Contains(tx.used, stmt) {
		return nil
	}
	tx.used = append(tx.used, stmt)
	return stmt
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

// execSingle runs a text that is known to be one statement. ExecContext does
// not compile its text only once, since the host's may hold several, of which
// some drivers would prepare just the first.
func execSingle(ctx context.Context, in session, statement string, args ...any) (sql.Result, error) {
	if tx, ok := in.(*sharedTx); ok {
		if stmt := tx.prepared(ctx, statement); stmt != nil {
			return stmt.ExecContext(ctx, args...)
		}
	}
	return in.ExecContext(ctx, statement, args...)
}

func (tx *sharedTx) close() {
	for _, stmt := range tx.statements {
		stmt.Close()
	}
}
