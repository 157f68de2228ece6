package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/listruns/listruns/internal/keyset"
)

// A session is a [*sql.DB], [*sql.Conn] or [*sql.Tx].
type session = HistoryTx

// A database runs statements so that the guarantees hold with any driver and
// any DSN.
type database struct {
	db      *sql.DB
	dialect Dialect

	// SQLite has one writer at a time. Queueing here is fair and wakes at once,
	// unlike polling for its lock.
	writer chan struct{}

	// Prepared statements by their text, on SQLite only: PostgreSQL's drivers
	// keep their own, and explicit ones break behind PgBouncer.
	statements sync.Map
}

func newDatabase(db *sql.DB, dialect Dialect) *database {
	return &database{db: db, dialect: dialect, writer: make(chan struct{}, 1)}
}

func (d *database) builder() keyset.Builder {
	return keyset.Builder{Dialect: keyset.Dialect(d.dialect)}
}

// opaqueBuilder is for reading the bundled tables, where one plan serves all values.
func (d *database) opaqueBuilder() keyset.Builder {
	return keyset.Builder{Dialect: keyset.Dialect(d.dialect), Opaque: true}
}

// read runs a query that is worth preparing, and calls scan for each row until
// that returns false or an error.
func (d *database) read(ctx context.Context, b *keyset.Builder, scan func(*sql.Rows) (bool, error)) error {
	text, args := b.Statement()
	return d.readWith(ctx, func() (*sql.Rows, error) { return d.query(ctx, text, args) }, scan)
}

// readWith is read for a query that is run in some other way.
func (d *database) readWith(ctx context.Context, query func() (*sql.Rows, error), scan func(*sql.Rows) (bool, error)) error {
	scanned := false
	return d.whileLocked(ctx, func() (retry bool, err error) {
		rows, err := query()
		if err == nil {
			// A driver may meet the lock only when it steps to the first row.
			err = each(rows, func(rows *sql.Rows) (bool, error) {
				scanned = true
				return scan(rows)
			})
		}
		return !scanned, err
	})
}

func (d *database) query(ctx context.Context, text string, args []any) (*sql.Rows, error) {
	if d.dialect != SQLite {
		return d.db.QueryContext(ctx, text, args...)
	}
	stmt, err := d.prepare(ctx, text)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx, args...)
}

// prepare returns the statement that is kept for text.
func (d *database) prepare(ctx context.Context, text string) (*sql.Stmt, error) {
	stmt, ok := d.statements.Load(text)
	if !ok {
		prepared, err := d.db.PrepareContext(ctx, text)
		if err != nil {
			return nil, err
		}
		if stmt, ok = d.statements.LoadOrStore(text, prepared); ok {
			_ = prepared.Close() // another goroutine's is used instead
		}
	}
	return stmt.(*sql.Stmt), nil
}

// each calls scan for each row until that returns false or an error, and
// closes rows.
func each(rows *sql.Rows, scan func(*sql.Rows) (bool, error)) error {
	defer rows.Close()
	for rows.Next() {
		if more, err := scan(rows); err != nil || !more {
			return err
		}
	}
	return rows.Err()
}

// close releases the prepared statements.
func (d *database) close() (err error) {
	for text, stmt := range d.statements.Range {
		d.statements.Delete(text)
		err = errors.Join(err, stmt.(*sql.Stmt).Close())
	}
	return err
}

// maxLockWait bounds the wait for SQLite's lock where no deadline does.
const maxLockWait = time.Minute

// whileLocked repeats try while it may be repeated and fails because another
// connection holds SQLite's lock. Some drivers do not wait for it by default,
// and SQLite itself does not for every kind of lock.
func (d *database) whileLocked(ctx context.Context, try func() (repeatable bool, err error)) error {
	for start := time.Now(); ; {
		repeatable, err := try()
		// The drivers share no error type, but all pass on SQLite's own words.
		if err == nil || !repeatable || d.dialect != SQLite ||
			!strings.Contains(err.Error(), "database is locked") || time.Since(start) > maxLockWait {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(rand.N(2 * time.Millisecond)):
		}
	}
}

// write runs fn in a transaction at the given isolation level. On SQLite that
// is always serializable: it holds the write lock from the start, and its
// commit reaches the disk.
func (d *database) write(ctx context.Context, level sql.IsolationLevel, fn func(session) error) error {
	if d.dialect == SQLite {
		return d.writeSQLite(ctx, func(tx *sql.Tx) error { return fn(tx) })
	}
	tx, err := d.db.BeginTx(ctx, &sql.TxOptions{Isolation: level})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit, and fn's error says more
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (d *database) writeSQLite(ctx context.Context, fn func(*sql.Tx) error) error {
	select {
	case d.writer <- struct{}{}:
		defer func() { <-d.writer }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return d.immediate(ctx, fn)
}

// immediate is writeSQLite for the holder of d.writer.
func (d *database) immediate(ctx context.Context, fn func(*sql.Tx) error) error {
	return d.whileLocked(ctx, func() (repeatable bool, err error) {
		conn, err := d.db.Conn(ctx)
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
