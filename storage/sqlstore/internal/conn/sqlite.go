package conn

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
)

// writeAlone runs fn under the write lock of SQLite.
func (d *DB) writeAlone(ctx context.Context, fn func(*sql.Tx) error) error {
	select {
	case d.writer <- struct{}{}:
		defer func() { <-d.writer }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return d.immediate(ctx, fn)
}

// immediate is writeAlone for the holder of d.writer.
func (d *DB) immediate(ctx context.Context, fn func(*sql.Tx) error) error {
	d.prepareWanted(ctx)
	return d.whileLocked(ctx, func() (repeatable bool, err error) {
		conn, err := d.pool.Conn(ctx)
		if err != nil {
			return true, err
		}
		defer conn.Close()
		// ctx may end the wait for the lock, but must not end the transaction,
		// which other callers may come to share.
		txCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		detach := context.AfterFunc(ctx, cancel)
		tx, err := conn.BeginTx(txCtx, nil)
		if !detach() {
			return false, errors.Join(err, ctx.Err()) // and database/sql rolls back
		} else if err != nil {
			return true, err
		}
		committed := false
		defer func() {
			if _ = tx.Rollback(); !committed { // after COMMIT, that only releases tx
				rollBack(ctx, conn)
			}
		}()
		// Only a Tx can run the pool's prepared statements on one connection. But
		// the transaction that it began is replaced: most drivers defer the lock, and
		// so fail instead of waiting when another writer gets in first, and under WAL
		// the default of some loses commits when power fails.
		if _, err := tx.ExecContext(ctx, "ROLLBACK; PRAGMA synchronous = FULL; BEGIN IMMEDIATE"); err != nil {
			return true, err
		}
		if err := fn(tx); err != nil {
			return false, err
		}
		// Once begun, a commit is not interrupted, so that its outcome is known.
		// Tx.Commit could not be repeated.
		err = d.whileLocked(ctx, func() (bool, error) {
			_, err := tx.ExecContext(context.WithoutCancel(ctx), "COMMIT")
			return true, err
		})
		committed = err == nil
		return false, err
	})
}

// rollBack ends conn's transaction, if SQLite has not, or else keeps conn out
// of the pool, where it would hold the write lock for good.
func rollBack(ctx context.Context, conn *sql.Conn) {
	_, err := conn.ExecContext(context.WithoutCancel(ctx), "ROLLBACK")
	if err != nil && !strings.Contains(err.Error(), "no transaction is active") {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}
