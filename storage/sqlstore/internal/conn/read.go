package conn

import (
	"context"
	"database/sql"

	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
)

// Read calls fn, which only reads, and again if it has met a lock.
func (d *DB) Read(ctx context.Context, fn func(Session) error) error {
	return d.reading(ctx, func() (bool, error) {
		if d.unbound {
			return true, d.readBound(ctx, d.pool, fn)
		}
		return true, fn(d.pool)
	})
}

// reading is whileLocked for a read that needs a connection.
func (d *DB) reading(ctx context.Context, try func() (repeatable bool, err error)) error {
	return d.readers.do(ctx, func() error {
		return d.whileLocked(ctx, func() (bool, error) {
			if d.sqlite.crowdedOut.Load() {
				return true, errGivingWay
			}
			return try()
		})
	})
}

// Snapshot calls fn once, in a transaction that sees one state of the database.
// fn only reads, and passes its session to [DB.Query].
func (d *DB) Snapshot(ctx context.Context, fn func(Session) error) error {
	return d.reading(ctx, func() (repeatable bool, err error) {
		repeatable = true
		once := func(in Session) error {
			repeatable = false
			return fn(in)
		}
		if d.traits.OneWriter {
			err = d.snapshotSQLite(ctx, once)
		} else {
			err = d.transact(ctx, d.pool, d.traits.Snapshot, func(tx *serverTx) error { return once(tx.Tx) })
		}
		return repeatable, err
	})
}

// Query runs a query that is worth preparing, and calls scan for each row until
// that returns false or an error. If in is nil, it runs by itself on the pool.
func (d *DB) Query(ctx context.Context, in fetch.Querier, text string, args []any, scan func(*sql.Rows) (bool, error)) error {
	scanned := false // a driver may meet a lock only when it steps to the first row
	each := func(rows *sql.Rows, err error) error {
		if err != nil {
			return err
		}
		return fetch.Each(rows, func(rows *sql.Rows) (bool, error) {
			scanned = true
			return scan(rows)
		})
	}
	run := func(in Session) error { return each(in.QueryContext(ctx, text, args...)) } //nolint:rowserrcheck // fetch.Each does

	pool, isPool := in.(*sql.DB)
	c, isConn := in.(*sql.Conn)
	switch {
	case in == nil || pool == d.pool:
		return d.reading(ctx, func() (repeatable bool, err error) {
			if d.unbound {
				err = d.readBound(ctx, d.pool, run)
			} else {
				err = each(d.queryPool(ctx, text, args)) //nolint:rowserrcheck // fetch.Each does
			}
			return !scanned, err
		})
	case isPool && d.traits.Bound != "": // another of the host's, of whose driver nothing is known
		return d.readBound(ctx, pool, run)
	case isConn && d.unbound:
		return readBoundOn(ctx, c, run)
	}
	return d.whileLocked(ctx, func() (bool, error) {
		err := each(in.QueryContext(ctx, text, args...)) //nolint:rowserrcheck // fetch.Each does
		return !scanned && !d.isConflict(err), err       // a conflict has ended the transaction
	})
}
