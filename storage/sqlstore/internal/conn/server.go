package conn

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
)

// checkBinding finds out whether a statement needs a transaction around it.
//
// Some drivers send a statement's text, without a name, in one round trip and
// its arguments in the next. A pooler such as PgBouncer may change the server in
// between, and the arguments then reach whatever was last sent there. Nothing
// tells a client that there is a pooler. But a transaction stays on one server,
// and its end clears the unnamed statement, so no other client can run ours.
func (d *DB) checkBinding(ctx context.Context) error {
	if !d.unbound {
		return nil
	}
	var bound bool
	err := d.ask(ctx, &bound, d.traits.Bound, "1")
	d.unbound = !bound
	return err
}

// readBound runs statements that need no common snapshot, each inside a transaction.
func (d *DB) readBound(ctx context.Context, pool *sql.DB, fn func(Session) error) error {
	return d.transact(ctx, pool, plainRead, func(tx *serverTx) error { return fn(tx) })
}

var plainRead = sql.TxOptions{ReadOnly: true, Isolation: sql.LevelReadCommitted}

// readBoundOn is readBound on a connection of the host's, which may be in a
// transaction already.
func readBoundOn(ctx context.Context, c *sql.Conn, fn func(Session) error) error {
	// These are equal only in a transaction's first statement. Both drivers send
	// an Exec without arguments in one round trip.
	result, err := c.ExecContext(ctx, "SELECT WHERE transaction_timestamp() = statement_timestamp()")
	if err != nil {
		return err
	}
	if outside, err := result.RowsAffected(); err != nil {
		return err
	} else if outside == 0 {
		return fn(c)
	}
	tx, err := c.BeginTx(ctx, &plainRead)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it wrote nothing
	return fn(tx)
}

// A serverTx is a transaction that can be begun anew on its connection.
type serverTx struct {
	*sql.Tx
	begin func() (*sql.Tx, error)
}

// QueryContext lets a reader go on after a query has failed, as it could outside
// a transaction.
func (tx *serverTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := tx.Tx.QueryContext(ctx, query, args...)
	if err != nil && tx.Rollback() == nil {
		if next, err := tx.begin(); err == nil {
			tx.Tx = next
		}
	}
	return rows, err
}

// transact calls fn in a transaction, and rolls back what fn has not committed.
func (d *DB) transact(ctx context.Context, pool *sql.DB, options sql.TxOptions, fn func(*serverTx) error) (err error) {
	// After a server's restart, each idle connection fails once.
	for range pool.Stats().Idle + 1 {
		begun := false
		err = withConn(ctx, pool, d.unbound || pool != d.pool, func(c *sql.Conn) (err error) {
			txCtx := transactionContext(ctx, c)
			tx := serverTx{begin: func() (*sql.Tx, error) { return c.BeginTx(txCtx, &options) }}
			if tx.Tx, err = tx.begin(); err != nil {
				return err
			}
			defer func() { _ = tx.Rollback() }() // it does nothing after Commit, and fn's error says more
			begun = true
			return fn(&tx)
		})
		if err != nil && ctx.Err() != nil && !errors.Is(err, ctx.Err()) {
			return fmt.Errorf("%w: %w", ctx.Err(), err) // lib/pq names only the effect
		}
		if begun || !errors.Is(err, driver.ErrBadConn) {
			break
		}
	}
	return err
}
