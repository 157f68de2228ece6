package sqlstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
)

// Put adds runs, or replaces those with the same ids: all of them or none. A
// run must satisfy [storage.Encode] and keep its creation time; if one does not,
// the error is a [*storage.BatchError]. The commit is durable, unless a
// PostgreSQL host has turned synchronous_commit off.
//
// A batch is much faster than its runs one by one, but SQLite admits no other
// writer meanwhile; about a thousand runs is a good size.
func (s *Store) Put(ctx context.Context, runs ...storage.Run) error {
	rows, err := stored.Rows(runs)
	if err != nil || len(rows) == 0 {
		return err
	}
	return s.change(ctx, len(rows) == 1, func(in session) error { return s.put(ctx, in, rows) })
}

// CheckPut returns the error with which [Store.Put] would now refuse runs, but
// writes nothing. An importer calls it on all its input before the first write.
func (s *Store) CheckPut(ctx context.Context, runs ...storage.Run) error {
	rows, err := stored.Rows(runs)
	if err != nil {
		return err
	}
	return s.whileLocked(ctx, func() (bool, error) { return true, s.checkTimes(ctx, s.db, rows) })
}

// change runs fn atomically. If fn changes things with a single statement,
// PostgreSQL needs no transaction for that, which saves two round trips.
func (d *database) change(ctx context.Context, single bool, fn func(session) error) error {
	var err error
	if single && d.dialect == PostgreSQL {
		err = fn(d.db)
	} else {
		err = d.write(ctx, sql.LevelReadCommitted, fn)
	}
	if err == nil && d.dialect == PostgreSQL {
		// Cancelling a commit that waits for a synchronous standby makes it report
		// success, though a failover would lose it.
		err = ctx.Err()
	}
	if _, refused := errors.AsType[*storage.BatchError](err); refused {
		return err
	}
	return wrap("write", err)
}

func (s *Store) put(ctx context.Context, in session, rows []stored.Row) error {
	u := upsert[stored.Row]{
		table:   s.table,
		columns: []string{"tenant", "id", "created_at", "workflow_id", "status", "run"},
		values: func(args []any, r *stored.Row) []any {
			return append(args, string(r.ID.Tenant), r.ID.Opaque, r.Created, r.Workflow, string(r.Status), r.Encoded)
		},
		checkTimes: s.checkTimes, timeChanged: storage.ErrCreatedAtChanged,
	}
	return u.run(ctx, s.database, in, rows)
}

func (s *Store) checkTimes(ctx context.Context, in session, rows []stored.Row) error {
	return checkTimes(ctx, s.database, in, s.runKeys(), rows,
		func(r *stored.Row) (string, string) { return string(r.ID.Tenant), r.ID.Opaque }, (*stored.Row).Replaces)
}

func (s *Store) runKeys() keyedTable { return keyedTable{s.table, "tenant", "id", "created_at"} }
