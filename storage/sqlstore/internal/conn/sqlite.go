package conn

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// errGivingWay stands for the lock that a writer is about to take; see crowdedOut.
var errGivingWay = errors.New("database table is locked: a writer is waiting")

// snapshotSQLite never asks for the write lock. ctx ends fn's statements and not
// the transaction, for which database/sql might close the connection.
func (d *DB) snapshotSQLite(ctx context.Context, fn func(Session) error) error {
	d.prepareWanted(ctx)
	return withConn(ctx, d.pool, false, func(c *sql.Conn) error {
		if d.sqlite.beginLocks {
			if _, err := c.ExecContext(context.WithoutCancel(ctx), "BEGIN"); err != nil {
				return err
			}
			defer rollBack(ctx, c)
			return fn(c)
		}
		tx, err := c.BeginTx(context.WithoutCancel(ctx), &d.traits.Snapshot)
		if err != nil {
			return err
		}
		defer release(ctx, c, tx)
		return fn(d.session(tx))
	})
}

// writeAlone runs fn under the write lock of SQLite.
func (d *DB) writeAlone(ctx context.Context, fn func(*sql.Tx) error) error {
	return d.writers.do(ctx, func() error { return d.immediate(ctx, fn) })
}

// immediate is writeAlone for the holder of the place in d.writers.
func (d *DB) immediate(ctx context.Context, fn func(*sql.Tx) error) error {
	d.prepareWanted(ctx)
	defer d.sqlite.crowdedOut.Store(false)
	return d.whileLocked(ctx, func() (repeatable bool, err error) {
		c, err := d.pool.Conn(ctx)
		if err != nil {
			return true, err
		}
		// ctx may end the wait for the lock, but must not end the transaction,
		// which other callers may come to share.
		txCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		detach := context.AfterFunc(ctx, func() {
			if !d.sqlite.fileless {
				cancel()
			}
		})
		tx, err := c.BeginTx(txCtx, nil)
		end := func() {
			if tx != nil {
				release(ctx, c, tx)
			}
			cancel()
			c.Close()
		}
		panicking := false
		defer func() {
			if panicking {
				go end() // after a driver's own panic it never returns, and would hide that
			} else {
				end()
			}
		}()
		if !detach() && !d.sqlite.fileless {
			tx = nil // database/sql rolls it back
			cancel()
			return false, errors.Join(err, ctx.Err())
		} else if err != nil {
			return d.mayRetry(err)
		}
		// Only a Tx can run the pool's prepared statements on one connection.
		if _, err := tx.ExecContext(ctx, d.sqlite.beginWrite); err != nil {
			return d.mayRetry(err)
		}
		panicking = true
		err = fn(tx)
		panicking = false
		if err != nil {
			return false, err
		}
		return false, d.commit(ctx, tx)
	})
}

// mayRetry is for a writer who could not begin. In a shared cache, readers who
// overlap would keep it out for good, so new ones wait until it has had its turn.
func (d *DB) mayRetry(err error) (bool, error) {
	if strings.Contains(err.Error(), "table is locked") {
		d.sqlite.crowdedOut.Store(true)
	}
	return true, err
}

// commit is not interrupted once it has begun, so that its outcome is known.
// Tx.Commit could not be repeated.
func (d *DB) commit(ctx context.Context, tx *sql.Tx) error {
	steady := context.WithoutCancel(ctx)
	err := d.whileLocked(ctx, func() (bool, error) {
		_, err := tx.ExecContext(steady, "COMMIT")
		return true, err
	})
	if err == nil {
		// The driver must find a transaction to end, or a tracer records a failure.
		_, _ = tx.ExecContext(steady, "BEGIN")
	}
	return err
}

// release ends tx, and any transaction that is left on c.
func release(ctx context.Context, c *sql.Conn, tx *sql.Tx) {
	if tx.Rollback() != nil {
		rollBack(ctx, c)
	}
}

// rollBack ends conn's transaction, if SQLite has not, or else keeps conn out
// of the pool, where it would hold the write lock for good.
func rollBack(ctx context.Context, conn *sql.Conn) {
	_, err := conn.ExecContext(context.WithoutCancel(ctx), "ROLLBACK")
	if err != nil && !strings.Contains(err.Error(), "no transaction is active") {
		discard(conn)
	}
}
