package sqlstore

import (
	"context"
	"database/sql"
	"time"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// Delete removes a run, if it is there.
func (s *Store) Delete(ctx context.Context, id tenant.RunID) error {
	return change(ctx, s.db, true, func(in conn.Session) error { return s.delete(ctx, in, id) })
}

func (s *Store) delete(ctx context.Context, in conn.Session, id tenant.RunID) error {
	if id.Validate() != nil {
		return nil // no such run can be there
	}
	text, args := s.byIDs("DELETE", id.Tenant, id.Opaque).Statement()
	_, err := in.ExecContext(ctx, text, args...)
	return err
}

// Prune deletes t's runs that were created before a time, whatever their
// status, and returns how many. It commits in short batches, so other writers
// get their turn; after an error, what it has counted stays deleted.
func (s *Store) Prune(ctx context.Context, t tenant.ID, before time.Time) (int, error) {
	const batch = 512
	deleted, after := 0, storage.Position{CreatedAt: before}
	for {
		query := s.listQuery(storage.Query{Tenant: t, After: &after, Limit: batch}, "created_at", "id")
		b := opaque(s.db)
		b.Select(&query)
		var ids []string
		err := read(ctx, s.db, &b, func(rows *sql.Rows) (bool, error) {
			var created int64
			err := rows.Scan(&created, &after.TieKey)
			after.CreatedAt, ids = time.Unix(0, created), append(ids, after.TieKey)
			return true, err
		})
		if err != nil || len(ids) == 0 {
			return deleted, wrap("prune", err)
		}
		var n int64
		err = change(ctx, s.db, true, func(in conn.Session) error {
			// The time is tested again, in case an id has been deleted and reused.
			// Adding 0 keeps the planner on the primary key.
			b := s.byIDs("DELETE", t, ids...)
			b.Write(" AND ")
			b.Cond(sqltext.Compare("created_at + 0", "<", stored.Nanos(before)))
			text, args := b.Statement()
			result, err := in.ExecContext(ctx, text, args...)
			if err == nil {
				n, err = result.RowsAffected()
			}
			return err
		})
		if err != nil {
			return deleted, err
		}
		deleted += int(n)
	}
}
