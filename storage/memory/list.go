package memory

import (
	"context"
	"slices"
	"sync"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// Features implements [storage.Describer]: the store supports all of browse.
func (*Store) Features() storage.Features { return stored.Features }

// ListRuns implements [storage.Storage].
func (s *Store) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var after *key
	if q.After != nil {
		after = &key{stored.Nanos(q.After.CreatedAt), q.After.TieKey}
	}
	// Stored bytes never change, so the page can take them after the lock is released.
	runs := batches.Get().(*[][]byte)
	defer func() {
		clear(*runs)
		*runs = (*runs)[:0]
		batches.Put(runs)
	}()
	s.scan(q.Tenant, q.Filter, after, q.Ascending, q.Limit, func(it *item[[]byte]) bool {
		*runs = append(*runs, it.value)
		return true
	})
	for few := range slices.Chunk(*runs, 32) {
		prefetch(few)
		for _, run := range few {
			if !page.AddEncoded(run, "") {
				return nil
			}
		}
	}
	return nil
}

var batches = sync.Pool{New: func() any { return new([][]byte) }}

// prefetch reads a byte of each cache line at the start of some runs. In a large
// store they are cold, and this way the misses overlap instead of queueing.
//
//go:noinline
func prefetch(runs [][]byte) (sum byte) {
	for _, run := range runs {
		for i := 0; i < min(len(run), 1024); i += 64 {
			sum += run[i]
		}
	}
	return sum
}

// CountRuns implements [storage.Counter].
func (s *Store) CountRuns(ctx context.Context, q storage.CountQuery) (int, error) {
	var after *key
	if !q.Created.Until.IsZero() {
		after = &key{time: stored.Nanos(q.Created.Until)}
	}
	n, since := 0, stored.Nanos(q.Created.Since)
	s.scan(q.Tenant, q.Filter, after, false, q.Limit, func(it *item[[]byte]) bool {
		if it.time >= since {
			n++
		}
		return it.time >= since
	})
	return n, ctx.Err()
}

// scan visits up to limit runs in order, merging one index for each status.
func (s *Store) scan(t tenant.ID, f filter.Filter, after *key, ascending bool, limit int, visit func(*item[[]byte]) bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	walkers := make([]walker[[]byte], 0, 10)
	if f.Statuses == 0 {
		walkers = append(walkers, s.lists[list{t, f.WorkflowID, ""}].walk(after, ascending))
	}
	for status := range f.Statuses.All() {
		walkers = append(walkers, s.lists[list{t, f.WorkflowID, status}].walk(after, ascending))
	}
	for range limit {
		var first *item[[]byte]
		var from int
		for i := range walkers {
			if it := walkers[i].item(); it != nil && (first == nil || (it.compare(first.key) < 0) == ascending) {
				first, from = it, i
			}
		}
		if first == nil || !visit(first) {
			return
		}
		walkers[from].next()
	}
}
