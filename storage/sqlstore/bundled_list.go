package sqlstore

import (
	"context"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
)

// Features implements [storage.Describer]: the store does all of browse and the
// summary by itself.
func (*Store) Features() storage.Features {
	f := stored.Features()
	f.ObeysDrop = true
	return f
}

// ListRuns implements [storage.Storage].
func (s *Store) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	if tally := storage.TallyOf(page); tally != nil {
		return wrap("count runs", s.tables.Tally(ctx, &q, tally))
	}
	return wrap("list runs", s.tables.List(ctx, &q, page))
}

// CountRuns implements [storage.Counter].
func (s *Store) CountRuns(ctx context.Context, q storage.CountQuery) (int, error) {
	n, err := s.tables.Count(ctx, q)
	return n, wrap("count runs", err)
}
