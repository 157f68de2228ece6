// Package conn runs statements so that the guarantees hold with any driver and
// any DSN. No statement reaches the host's pool but through a [DB].
package conn

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
)

// A Session runs statements, as a [*sql.Tx] does.
type Session interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// A DB is a host's pool. It is safe for concurrent use.
type DB struct {
	Dialect dialect.Dialect
	Version string // the server's

	traits     *dialect.Traits
	pool       *sql.DB
	statements statements

	// Where there is one writer at a time, queueing here is fair and wakes at
	// once, unlike polling for the lock.
	writer chan struct{}
	sharing
}

// Open returns pool, once it has shown to be a database of the dialect.
func Open(ctx context.Context, pool *sql.DB, of dialect.Dialect) (*DB, error) {
	d := &DB{traits: of.Traits(), pool: pool, writer: make(chan struct{}, 1), sharing: sharing{turns: make(chan turn)}}
	d.statements.kept = map[string]*sql.Stmt{}
	err := d.Read(ctx, func(in Session) error { return in.QueryRowContext(ctx, d.traits.Version).Scan(&d.Version) })
	if err == nil {
		d.Dialect, err = of.At(d.Version)
		return d, err
	}
	for _, other := range dialect.All {
		if other != of && pool.QueryRowContext(ctx, other.Traits().Version).Scan(new(string)) == nil {
			return nil, fmt.Errorf("%w: the database is %s, but Dialect names another", err, other.Traits().Name)
		}
	}
	return nil, err
}

// Builder returns one for d's dialect.
func (d *DB) Builder() keyset.Builder { return keyset.Builder{Dialect: d.Dialect} }

// Read calls fn, which only reads, and again if it has met a lock.
func (d *DB) Read(ctx context.Context, fn func(Session) error) error {
	return d.whileLocked(ctx, func() (bool, error) { return true, fn(d.pool) })
}

// Setup is Read on one connection and outside any transaction, for settings.
func (d *DB) Setup(ctx context.Context, fn func(Session) error) error {
	return d.whileLocked(ctx, func() (bool, error) {
		c, err := d.pool.Conn(ctx)
		if err != nil {
			return true, err
		}
		defer c.Close()
		return true, fn(c)
	})
}

// Snapshot calls fn once, in a read-only transaction that sees one state of the
// database. fn passes its session to [DB.Query].
func (d *DB) Snapshot(ctx context.Context, fn func(Session) error) error {
	d.prepareWanted(ctx)
	tx, err := d.pool.BeginTx(ctx, &d.traits.Snapshot)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it wrote nothing
	return fn(d.session(tx))
}

// Query runs a query that is worth preparing, and calls scan for each row until
// that returns false or an error. If in is nil, it runs by itself on the pool.
func (d *DB) Query(ctx context.Context, in fetch.Querier, text string, args []any, scan func(*sql.Rows) (bool, error)) error {
	scanned := false
	return d.whileLocked(ctx, func() (retry bool, err error) {
		rows, err := d.query(ctx, in, text, args)
		if err == nil {
			// A driver may meet the lock only when it steps to the first row.
			err = fetch.Each(rows, func(rows *sql.Rows) (bool, error) {
				scanned = true
				return scan(rows)
			})
		}
		return !scanned, err
	})
}

func (d *DB) query(ctx context.Context, in fetch.Querier, text string, args []any) (*sql.Rows, error) {
	if in != nil {
		return in.QueryContext(ctx, text, args...)
	}
	if stmt := d.prepared(ctx, text); stmt != nil {
		return stmt.QueryContext(ctx, args...)
	}
	return d.pool.QueryContext(ctx, text, args...)
}

// maxLockWait bounds the wait for a lock where no deadline does.
const maxLockWait = time.Minute

// whileLocked repeats try while it may be repeated and fails because another
// connection holds a lock. Some drivers for SQLite do not wait by default,
// and SQLite itself does not for every kind of lock.
func (d *DB) whileLocked(ctx context.Context, try func() (repeatable bool, err error)) error {
	for start := time.Now(); ; {
		repeatable, err := try()
		if err == nil || !repeatable || !d.isLocked(err) || time.Since(start) > maxLockWait {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(rand.N(2 * time.Millisecond)):
		}
	}
}

func (d *DB) isLocked(err error) bool {
	return slices.ContainsFunc(d.traits.Locked, func(words string) bool { return strings.Contains(err.Error(), words) })
}
