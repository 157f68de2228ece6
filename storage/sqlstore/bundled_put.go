package sqlstore

import (
	"context"
	"errors"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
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
	return change(ctx, s.db, len(rows) == 1, func(in conn.Session) error { return s.put(ctx, in, rows) })
}

// CheckPut returns the error with which [Store.Put] would now refuse runs, but
// writes nothing. An importer calls it on all its input before the first write.
func (s *Store) CheckPut(ctx context.Context, runs ...storage.Run) error {
	rows, err := stored.Rows(runs)
	if err != nil {
		return err
	}
	return s.db.Read(ctx, func(in conn.Session) error { return s.checkTimes(ctx, in, rows) })
}

// change runs fn atomically. single says that it changes things with one statement.
func change(ctx context.Context, db *conn.DB, single bool, fn func(conn.Session) error) error {
	write := db.Write
	if single {
		write = db.WriteOne
	}
	return wrapWrite(write(ctx, fn))
}

func wrapWrite(err error) error {
	if _, refused := errors.AsType[*storage.BatchError](err); refused {
		return err
	}
	return wrap("write", err)
}

func (s *Store) put(ctx context.Context, in conn.Session, rows []stored.Row) error {
	u := upsert[stored.Row]{
		table: s.table, chunk: s.config.flavor().chunk,
		columns: []string{"tenant", "id", "created_at", "workflow_id", "status", "run"},
		values: func(args []any, r *stored.Row) []any {
			return append(args, string(r.ID.Tenant), r.ID.Opaque, r.Created, r.Workflow, string(r.Status), r.Encoded)
		},
		checkTimes: s.checkTimes, timeChanged: storage.ErrCreatedAtChanged,
	}
	return u.run(ctx, s.db, in, rows)
}

func (s *Store) checkTimes(ctx context.Context, in conn.Session, rows []stored.Row) error {
	return checkTimes(ctx, s.db, in, s.runKeys(), rows,
		func(r *stored.Row) (string, string) { return string(r.ID.Tenant), r.ID.Opaque }, (*stored.Row).Replaces)
}

func (s *Store) runKeys() keyedTable { return keyedTable{s.table, "tenant", "id", "created_at"} }
