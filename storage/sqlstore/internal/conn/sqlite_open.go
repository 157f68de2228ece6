package conn

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync/atomic"
)

// sqlite is what a DSN has made of a SQLite database.
type sqlite struct {
	fileless   bool   // it may end with a connection, so none must be lost
	beginWrite string // replaces the transaction that the driver began
	beginLocks bool   // the driver begins a transaction with the write lock

	log writeAheadLog

	crowdedOut atomic.Bool // readers of a shared cache are keeping a writer out
}

func (d *DB) inspectSQLite(ctx context.Context) error {
	s := &d.sqlite
	var journal string
	if err := cmp.Or(d.ask(ctx, &s.fileless, d.traits.Fileless), d.ask(ctx, &journal, "PRAGMA journal_mode")); err != nil {
		return err
	}
	if err := d.inspectLog(ctx); err != nil {
		return err
	}
	// Most drivers defer the lock, and so fail instead of waiting when another
	// writer gets in first. Only EXTRA survives a power failure without WAL; with
	// it, that costs no more than FULL.
	s.beginWrite = "ROLLBACK; PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE"
	if journal == "wal" || s.fileless {
		// This differs only in a shared cache, where a statement could otherwise
		// meet a reader's lock on its table in the middle of the transaction.
		s.beginWrite = strings.Replace(s.beginWrite, "IMMEDIATE", "EXCLUSIVE", 1)
	}
	return d.onConn(ctx, func(c *sql.Conn) (err error) {
		if s.fileless && d.pool.Stats().MaxOpenConnections != 1 {
			if err := d.checkShared(ctx, c); err != nil {
				return err
			}
		}
		s.beginLocks, err = d.beginLocks(ctx, c)
		return err
	})
}

// checkShared refuses a database that another connection than c does not see.
func (d *DB) checkShared(ctx context.Context, c *sql.Conn) error {
	const query = "SELECT count(*) FROM sqlite_master"
	var here, there int
	if err := cmp.Or(c.QueryRowContext(ctx, query).Scan(&here), d.ask(ctx, &there, query)); err != nil || here == there {
		return err
	}
	return errors.New("the database has no file, as with :memory:, so each connection of the pool has an empty one of its own; " +
		"use a file, or call SetMaxOpenConns(1) right after sql.Open")
}

// beginLocks tries a transaction where writing is forbidden, so that asking for
// the write lock fails at once. Drivers ask under _txlock=immediate.
func (d *DB) beginLocks(ctx context.Context, c *sql.Conn) (locks bool, err error) {
	ctx = context.WithoutCancel(ctx) // nothing here waits
	var was string
	if err := c.QueryRowContext(ctx, "PRAGMA query_only").Scan(&was); err != nil {
		return false, err
	}
	if _, err := c.ExecContext(ctx, "PRAGMA query_only = 1"); err != nil {
		return false, err
	}
	tx, refused := c.BeginTx(ctx, &d.traits.Snapshot)
	if refused == nil {
		err = tx.Rollback()
	}
	if _, restore := c.ExecContext(ctx, "PRAGMA query_only = "+was); restore != nil {
		discard(c)
		return false, restore
	}
	return refused != nil, err
}
