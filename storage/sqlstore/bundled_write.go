package sqlstore

import (
	"context"
	"errors"
	"time"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled"
	"github.com/listruns/listruns/tenant"
)

// Put adds runs, or replaces those with the same ids: all of them or none. A run
// must satisfy [storage.Encode], keep its creation time and tie key, and not make
// a finished run unfinished ([storage.ErrStale]). If one is refused, the error is a
// [*storage.BatchError]. The commit is durable, unless a PostgreSQL host has turned
// synchronous_commit off.
//
// A batch is much faster than its runs one by one, but SQLite admits no other
// writer meanwhile; about a thousand runs is a good size.
func (s *Store) Put(ctx context.Context, runs ...storage.Run) error {
	batch, err := stored.Runs(runs)
	if err != nil || len(runs) == 0 {
		return err
	}
	err = s.tables.Write(ctx, scopeOf(batch), func(w *bundled.Writer) error { return w.Put(ctx, batch) })
	return wrapWrite(err)
}

func scopeOf(batch stored.RunBatch) bundled.Scope {
	if len(batch.Rows) == 1 {
		return bundled.OneStatement
	}
	return bundled.ManyRuns
}

// CheckPut returns the error with which [Store.Put] would now refuse runs, but
// writes nothing. An importer calls it on all its input before the first write.
func (s *Store) CheckPut(ctx context.Context, runs ...storage.Run) error {
	batch, err := stored.Runs(runs)
	if err != nil {
		return err
	}
	return wrapWrite(s.tables.Check(ctx, batch))
}

// Get returns a run, or an error that wraps [storage.ErrNotFound].
func (s *Store) Get(ctx context.Context, id tenant.RunID) (storage.Run, error) {
	run, err := s.tables.Get(ctx, id)
	return run, wrap("get run", err)
}

// Update reads a run, calls change with it and writes it back, with no other
// write to it in between. Unlike Put, it can reopen a finished run, which then
// loses its finish time. If change returns an error, or the run is not there
// ([storage.ErrNotFound]), nothing is written. change holds a lock, on SQLite
// the only one, so it must be quick and must not call the store.
func (s *Store) Update(ctx context.Context, id tenant.RunID, change func(*storage.Run) error) error {
	var refused error // by change, whose error is returned as it is
	err := s.tables.Write(ctx, bundled.OneRun, func(w *bundled.Writer) error {
		return w.Update(ctx, id, func(r *storage.Run) error {
			refused = change(r)
			return refused
		})
	})
	if refused != nil {
		return refused
	}
	return wrapWrite(err)
}

// Delete removes a run, if it is there.
func (s *Store) Delete(ctx context.Context, id tenant.RunID) error {
	err := s.tables.Write(ctx, bundled.OneStatement, func(w *bundled.Writer) error { return w.Delete(ctx, id) })
	return wrapWrite(err)
}

// Prune deletes t's runs that are completed, failed or cancelled, were created
// before a time, and did not finish after it. It returns how many. It commits in short
// batches, so other writers get their turn; after an error, what it has counted stays
// deleted.
func (s *Store) Prune(ctx context.Context, t tenant.ID, before time.Time) (int, error) {
	n, err := s.tables.Prune(ctx, t, before)
	return n, wrap("prune", err)
}

// PruneAll is [Store.Prune] for all the runs that were created before the time,
// finished or not.
func (s *Store) PruneAll(ctx context.Context, t tenant.ID, before time.Time) (int, error) {
	n, err := s.tables.PruneAll(ctx, t, before)
	return n, wrap("prune", err)
}

func wrapWrite(err error) error {
	if _, refused := errors.AsType[*storage.BatchError](err); refused {
		return err
	}
	return wrap("write", err)
}
