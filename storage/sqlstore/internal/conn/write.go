package conn

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"slices"
	"time"
)

// Write runs fn in a transaction at READ COMMITTED. On SQLite it is
// serializable: it holds the write lock from the start, and its commit reaches
// the disk.
func (d *DB) Write(ctx context.Context, fn func(Session) error) error {
	if d.traits.OneWriter {
		return d.writeAlone(ctx, func(tx *sql.Tx) error { return fn(d.session(tx)) })
	}
	if err := d.transact(ctx, sql.LevelReadCommitted, fn); err != nil {
		return err
	}
	// Cancelling a commit that waits for a synchronous standby makes it report
	// success, though a failover would lose it.
	return ctx.Err()
}

// WriteOne is Write for an fn that changes things with a single statement. A
// server needs no transaction for that, which saves two round trips.
func (d *DB) WriteOne(ctx context.Context, fn func(Session) error) error {
	if d.traits.OneWriter {
		return d.Write(ctx, fn)
	}
	return cmp.Or(fn(d.pool), ctx.Err())
}

// Serializable runs fn in a serializable transaction, perhaps more than once.
// fn sees all that was committed before this call: on SQLite it runs under the
// write lock, and PostgreSQL takes its snapshot at fn's first statement.
func (d *DB) Serializable(ctx context.Context, fn func(Session) error) error {
	if d.traits.OneWriter {
		return d.share(ctx, fn) // a server shares the flush among commits by itself
	}
	const attempts = 5
	for attempt := 1; ; attempt++ {
		err := d.transact(ctx, sql.LevelSerializable, fn)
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

func (d *DB) isConflict(err error) bool {
	var coded interface{ SQLState() string }
	return errors.As(err, &coded) && slices.Contains(d.traits.Conflicts, coded.SQLState())
}

func (d *DB) transact(ctx context.Context, level sql.IsolationLevel, fn func(Session) error) error {
	tx, err := d.pool.BeginTx(ctx, &sql.TxOptions{Isolation: level})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit, and fn's error says more
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit()
}
