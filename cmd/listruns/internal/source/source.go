// Package source reads a host's database for map and peek: its catalogue, and a
// bounded sample of one table. It never writes.
package source

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/listruns/listruns/cmd/listruns/internal/sqlitefile"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// A DB is a database that is only read.
type DB struct {
	pool    *sql.DB
	dialect *dialect
	schema  string // in which a table's name is looked for first, if the URL names one
}

// Open connects to a SQLite file, or to the URL of a PostgreSQL or MySQL database, as
// an application's settings have it.
func Open(ctx context.Context, address string) (db *DB, err error) {
	dialect, rest, err := splitAddress(address)
	if err != nil {
		return nil, err
	}
	db = new(DB)
	switch dialect {
	case sqlstore.SQLite:
		db.dialect = &sqliteDialect
		db.pool, err = openSQLite(rest)
	case sqlstore.PostgreSQL:
		db.dialect = &postgresDialect
		db.pool, db.schema, err = openPostgres(rest)
	default:
		db.dialect = &mysqlDialect
		db.pool, err = openMySQL(rest)
	}
	if err != nil {
		return nil, err
	}
	db.pool.SetMaxOpenConns(4) // the database may be a busy host's
	db.pool.SetMaxIdleConns(4)
	if err := db.pool.PingContext(ctx); err != nil {
		db.Close()
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	return db, nil
}

// Close closes the connections.
func (db *DB) Close() { db.pool.Close() }

// OpenTable opens a store whose every read is in a read-only transaction.
func (db *DB) OpenTable(ctx context.Context, t sqlstore.Table) (*sqlstore.TableStore, error) {
	t.Within = func(ctx context.Context, _ tenant.ID, read func(sqlstore.Querier) error) error {
		return db.readOnly(ctx, read)
	}
	return sqlstore.OpenTable(ctx, db.pool, t)
}

// readOnly runs read in a transaction that cannot write. A setting of the
// session would not do: a pooler would pass it on to the host's own clients.
func (db *DB) readOnly(ctx context.Context, read func(sqlstore.Querier) error) error {
	tx, err := db.pool.BeginTx(ctx, &sql.TxOptions{Isolation: db.dialect.snapshot, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // there is nothing to undo
	err = read(tx)
	if errors.Is(err, sqlitefile.ErrChanged) {
		return errChanged
	}
	return err
}

var errChanged = errors.New("another program opened and rewrote the database while it was being read; try again")

// query calls row after it has scanned each row into dest.
func (db *DB) query(ctx context.Context, query string, args, dest []any, row func()) error {
	mark := newMark()
	err := db.readOnly(ctx, func(q sqlstore.Querier) error {
		rows, err := q.QueryContext(ctx, mark+query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if err := rows.Scan(dest...); err != nil {
				return err
			}
			row()
		}
		return rows.Err()
	})
	if err != nil && ctx.Err() != nil && db.dialect.Dialect == sqlstore.MySQL {
		return errors.Join(err, db.killMySQL(ctx, mark))
	}
	return err
}
