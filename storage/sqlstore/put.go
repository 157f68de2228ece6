package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"math/bits"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
)

// Put adds runs, or replaces those with the same ids: all of them or none, and
// durably. A run must satisfy [storage.Encode] and keep its creation time; if
// one does not, the error is a [*storage.BatchError].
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
func (s *Store) change(ctx context.Context, single bool, fn func(session) error) error {
	var err error
	if single && s.dialect == PostgreSQL {
		err = fn(s.db)
	} else {
		err = s.write(ctx, sql.LevelReadCommitted, fn)
	}
	if _, refused := errors.AsType[*storage.BatchError](err); refused {
		return err
	}
	return wrap("write", err)
}

func (s *Store) put(ctx context.Context, in session, rows []stored.Row) error {
	// PostgreSQL gains from many rows to a statement. SQLite has no round trips
	// to save, and gains from one statement that is compiled once.
	exec, most := in.ExecContext, maxChunk
	if s.dialect == SQLite {
		stmt, err := in.PrepareContext(ctx, s.upsert(1))
		if err != nil {
			return err
		}
		defer stmt.Close()
		most = 1
		exec = func(ctx context.Context, _ string, args ...any) (sql.Result, error) {
			return stmt.ExecContext(ctx, args...)
		}
	}
	var args []any
	var text string
	for chunk := range chunks(rows, most) {
		if len(args) != 6*len(chunk) {
			text = s.upsert(len(chunk))
		}
		args = args[:0]
		for _, r := range chunk {
			args = append(args, string(r.ID.Tenant), r.ID.Opaque, r.Created, r.Workflow, string(r.Status), r.Encoded)
		}
		result, err := exec(ctx, text, args...)
		if err != nil {
			return err
		}
		if n, err := result.RowsAffected(); err != nil {
			return err
		} else if n < int64(len(chunk)) {
			if err := s.checkTimes(ctx, in, chunk); err != nil {
				return err
			}
			// The run that stood in the way has been deleted since.
			return storage.ErrCreatedAtChanged
		}
	}
	return nil
}

// upsert returns the statement for n rows. It passes over a row whose creation
// time would change.
func (s *Store) upsert(n int) string {
	b := s.builder()
	b.Write("INSERT INTO ", s.table, " AS old_run (tenant, id, created_at, workflow_id, status, run) VALUES ")
	for i := range 6 * n {
		switch {
		case i == 0:
			b.Write("(")
		case i%6 == 0:
			b.Write("), (")
		default:
			b.Write(", ")
		}
		b.Bind(nil)
	}
	b.Write(`) ON CONFLICT (tenant, id) DO UPDATE
		SET workflow_id = excluded.workflow_id, status = excluded.status, run = excluded.run
		WHERE old_run.created_at = excluded.created_at`)
	text, _ := b.Statement()
	return text
}

// checkTimes returns an error for a row that would change a stored creation
// time. The rows are sorted by id.
func (s *Store) checkTimes(ctx context.Context, in session, rows []stored.Row) error {
	for len(rows) > 0 {
		t := rows[0].ID.Tenant
		byID := map[string]*stored.Row{}
		var ids []string
		for ; len(rows) > 0 && rows[0].ID.Tenant == t; rows = rows[1:] {
			byID[rows[0].ID.Opaque] = &rows[0]
			ids = append(ids, rows[0].ID.Opaque)
		}
		for chunk := range chunks(ids, maxChunk) {
			text, args := s.byIDs("SELECT id, created_at", t, chunk...).Statement()
			found, err := in.QueryContext(ctx, text, args...)
			if err != nil {
				return err
			}
			err = each(found, func(found *sql.Rows) (bool, error) {
				var id string
				var created int64
				if err := found.Scan(&id, &created); err != nil {
					return false, err
				}
				return true, byID[id].Replaces(created)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// maxChunk is the most runs in one statement. At 8 MiB each they stay under
// PostgreSQL's limit of 1 GiB for a message.
const maxChunk = 32

// chunks cuts s into lengths that are powers of two, up to most, so that only
// a few distinct statements fill a driver's cache.
func chunks[T any](s []T, most int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(s) > 0 {
			n := min(most, 1<<(bits.Len(uint(len(s)))-1))
			if !yield(s[:n]) {
				return
			}
			s = s[n:]
		}
	}
}
