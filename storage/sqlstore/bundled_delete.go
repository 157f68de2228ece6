package sqlstore

import (
	"context"
	"time"

	"github.com/listruns/listruns/storage/sqlstore/internal/runs"
	"github.com/listruns/listruns/tenant"
)

// Delete removes a run, if it is there.
func (s *Store) Delete(ctx context.Context, id tenant.RunID) error {
	return wrapWrite(s.tables.Write(ctx, true, func(w *runs.Writer) error { return w.Delete(ctx, id) }))
}

// Prune deletes t's runs that are completed, failed or cancelled, were created
// before a time, and did not finish after it. It returns how many. It commits in short
// batches, so other writers get their turn; after an error, what it has counted stays
// deleted.
func (s *Store) Prune(ctx context.Context, t tenant.ID, before time.Time) (int, error) {
	n, err := s.tables.Prune(ctx, t, before, false)
	return n, wrap("prune", err)
}

// PruneAll is [Store.Prune] for all the runs that were created before the time,
// finished or not.
func (s *Store) PruneAll(ctx context.Context, t tenant.ID, before time.Time) (int, error) {
	n, err := s.tables.Prune(ctx, t, before, true)
	return n, wrap("prune", err)
}
