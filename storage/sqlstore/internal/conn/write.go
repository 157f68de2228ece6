package conn

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"time"
)

// Write runs fn in a transaction at READ COMMITTED. On SQLite it is
// serializable: it holds the write lock from the start, and its commit reaches
// the disk.
func (d *DB) Write(ctx context.Context, fn func(Session) error) error {
	if d.traits.OneWriter {
		return d.writeAlone(ctx, func(tx *sql.Tx) error { return fn(d.session(tx)) })
	}
	// Cancelling a commit that waits for a synchronous standby makes it report
	// success, though a failover would lose it.
	return cmp.Or(d.writeAt(ctx, sql.LevelReadCommitted, fn), ctx.Err())
}

// WriteOne is Write for an fn that changes things with a single statement. A
// server needs no transaction for that, which saves two round trips. fn may be
// called again.
func (d *DB) WriteOne(ctx context.Context, fn func(Session) error) error {
	if d.traits.OneWriter || d.unbound {
		return d.Write(ctx, fn)
	}
	err := d.writers.do(ctx, func() error { return fn(d.pool) })
	if d.isConflict(err) { // the session's default is stricter than READ COMMITTED
		return d.Write(ctx, fn)
	}
	return cmp.Or(err, ctx.Err())
}

// Serializable runs fn in a serializable transaction, perhaps more than once.
// fn sees all that was committed before this call: on SQLite it runs under the
// write lock, and PostgreSQL takes its snapshot at fn's first statement.
func (d *DB) Serializable(ctx context.Context, fn func(Session) error) error {
	if d.traits.OneWriter {
		return d.share(ctx, fn) // a server shares the flush among commits by itself
	}
	return d.whileInConflict(ctx, func() error { return d.writeAt(ctx, sql.LevelSerializable, fn) })
}

// WriteDespiteConflicts is Write, but calls fn again if the server ends it to break a deadlock.
func (d *DB) WriteDespiteConflicts(ctx context.Context, fn func(Session) error) error {
	return d.whileInConflict(ctx, func() error { return d.Write(ctx, fn) })
}

func (d *DB) whileInConflict(ctx context.Context, write func() error) error {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		err := write()
		if attempt == attempts || !d.isConflict(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(rand.N(time.Millisecond << attempt)):
		}
	}
}

func (d *DB) writeAt(ctx context.Context, level sql.IsolationLevel, fn func(Session) error) error {
	return d.writers.do(ctx, func() error {
		return d.transact(ctx, d.pool, sql.TxOptions{Isolation: level}, func(tx *serverTx) error {
			if err := cmp.Or(fn(tx.Tx), ctx.Err()); err != nil {
				return err
			}
			return tx.Commit()
		})
	})
}

// Setup runs fn, perhaps again, on one connection and outside any transaction, for settings.
func (d *DB) Setup(ctx context.Context, fn func(Session) error) error {
	return d.onConn(ctx, func(c *sql.Conn) error { return fn(c) })
}

func (d *DB) onConn(ctx context.Context, fn func(*sql.Conn) error) error {
	return d.whileLocked(ctx, func() (bool, error) { return true, withConn(ctx, d.pool, d.unbound, fn) })
}
