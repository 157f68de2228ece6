package memory

import (
	"context"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

// CountRuns implements [storage.Counter], as the total of a tally.
func (s *Store) CountRuns(ctx context.Context, q storage.CountQuery) (int, error) {
	w := s.newWalk(&storage.Query{Tenant: q.Tenant, Filter: q.Filter, Terms: filter.Terms{filter.Created(q.Created)}})
	defer w.release()
	var tally storage.Tally
	err := w.tally(ctx, &tally, time.Time{})
	runs := 0
	for _, n := range tally.Counts.Statuses {
		runs += n
	}
	return min(runs, q.Limit), err
}
