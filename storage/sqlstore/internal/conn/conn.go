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
	"sync"
	"time"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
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

	// A call holds a place in one of these. Where there is one writer at a time,
	// queueing for it is fair and wakes at once, unlike polling for the lock.
	readers, writers queue

	queueing sync.Mutex // held by the one write that waits for a row; see [DB.WhileRowIsLocked]

	unbound bool // see [DB.checkBinding]
	sqlite  sqlite
	sharing
}

// The most calls at a time on a pool that has no limit of its own, of the 100
// connections that PostgreSQL allows by default. Readers outnumber the calls
// that an engine admits, which it shares fairly and which may call a store again.
const maxReaders, maxWriters = 40, 16

// Open returns pool, once it has shown to be a usable database of the dialect.
func Open(ctx context.Context, pool *sql.DB, of dialect.Dialect) (*DB, error) {
	d := &DB{traits: of.Traits(), pool: pool, unbound: of.Traits().Bound != "", sharing: sharing{turns: make(chan turn)}}
	d.statements.kept = map[string]*sql.Stmt{}
	if pool.Stats().MaxOpenConnections == 0 {
		d.readers, d.writers = make(queue, maxReaders), make(queue, maxWriters)
	}
	err := d.ask(ctx, &d.Version, d.traits.Version)
	if err != nil {
		return nil, d.blameDialect(ctx, err)
	}
	if d.Dialect, err = of.At(d.Version); err != nil {
		return nil, err
	}
	if d.traits.OneWriter {
		d.writers = make(queue, 1)
		return d, d.inspectSQLite(ctx)
	}
	return d, d.checkBinding(ctx)
}

// ask reads the one value of a query into dest.
func (d *DB) ask(ctx context.Context, dest any, query string, args ...any) error {
	return d.Read(ctx, func(in Session) error { return in.QueryRowContext(ctx, query, args...).Scan(dest) })
}

// blameDialect explains err if the database is of another dialect, which would
// otherwise show only as a syntax error.
func (d *DB) blameDialect(ctx context.Context, err error) error {
	for _, other := range dialect.All {
		t := other.Traits()
		probe := func(c *sql.Conn) error { return c.QueryRowContext(ctx, t.Version).Scan(new(string)) }
		if t != d.traits && d.onConn(ctx, probe) == nil {
			return fmt.Errorf("%w: the database is %s, but Dialect names another", err, t.Name)
		}
	}
	return err
}

// Builder returns one for d's dialect.
func (d *DB) Builder() keyset.Builder { return keyset.Builder{Dialect: d.Dialect} }

// Spare reports whether the pool can give one more connection without a wait.
func (d *DB) Spare() bool {
	stats := d.pool.Stats()
	return stats.MaxOpenConnections == 0 || stats.InUse < stats.MaxOpenConnections
}

// A queue admits as many callers as it has room for. A nil one admits all.
type queue chan struct{}

func (q queue) do(ctx context.Context, fn func() error) error {
	if q != nil {
		select {
		case q <- struct{}{}:
			defer func() { <-q }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return fn()
}

// maxLockWait bounds the wait for a lock where no deadline does.
const maxLockWait = time.Minute

// whileLocked repeats try while it may be repeated and fails because another
// connection holds a lock. Some drivers for SQLite do not wait by default,
// and SQLite itself does not for every kind of lock. Where transactions are
// serializable by default, even a read can meet a conflict, which counts as one.
func (d *DB) whileLocked(ctx context.Context, try func() (repeatable bool, err error)) error {
	for start := time.Now(); ; {
		repeatable, err := try()
		if err == nil || !repeatable || !d.isLocked(err) && !d.isConflict(err) || time.Since(start) > maxLockWait {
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

func (d *DB) isConflict(err error) bool {
	return slices.ContainsFunc(d.traits.Conflicts, func(state string) bool { return hasState(err, state) })
}
