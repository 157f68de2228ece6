// Package memory is a store that keeps its runs in the process: for tests, and
// for hosts whose runs need not outlive it.
//
// It has the indexes of the SQL store, and behaves as that does.
package memory

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A Store holds runs. It is safe for concurrent use.
type Store struct {
	mu      sync.RWMutex
	runs    map[tenant.RunID]*stored.Row // a row never changes, so it can be read without the lock
	indexes map[indexID]lists
	names   names
}

// An indexID names a tenant's part of one of [stored.Indexes].
type indexID struct {
	tenant tenant.ID
	keys   filter.Fields
}

type lists = indexes[stored.List, *stored.Row]

// keyOf returns a key as an index holds it.
func keyOf(k stored.Key) key { return keyAt(k.Time, string(k.Sort)) }

// New returns an empty store.
func New() *Store {
	return &Store{runs: map[tenant.RunID]*stored.Row{}, indexes: map[indexID]lists{}, names: names{}}
}

// Put adds runs, or replaces those with the same ids: all of them or none. A
// run must satisfy [storage.Encode], keep its creation time and tie key, and not make a
// finished run unfinished ([storage.ErrStale]). If one is refused, the error is a
// [*storage.BatchError].
func (s *Store) Put(_ context.Context, runs ...storage.Run) error {
	batch, err := stored.Runs(runs)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.put(batch)
}

// Update reads a run, calls change with it and writes it back, with no other
// write in between. Unlike Put, it can reopen a finished run, which then loses its
// finish time. If change returns an error, or the run is not there ([storage.ErrNotFound]), nothing is written.
// change must not call the store.
func (s *Store) Update(_ context.Context, id tenant.RunID, change func(*storage.Run) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	run, err := decode(id, s.runs[id])
	if err != nil {
		return err
	}
	batch, err := stored.Change(run, change)
	if err != nil {
		return err
	}
	return s.put(batch)
}

func (s *Store) put(batch stored.RunBatch) error {
	if err := batch.Check(func(i int) *stored.Row { return s.runs[batch.Rows[i].ID] }); err != nil {
		return err
	}
	for _, row := range batch.Rows {
		if old := s.runs[row.ID]; old != nil {
			row.SortKey = old.SortKey
		}
		s.remove(row.ID)
		s.runs[row.ID] = &row
		s.names.add(&row, 1)
		for _, keys := range stored.Indexes {
			id := indexID{row.ID.Tenant, keys}
			for l := range row.Lists(keys) {
				if s.indexes[id] == nil {
					s.indexes[id] = lists{}
				}
				s.indexes[id].set(l, keyOf(row.Key(stored.IndexSort(keys))), &row)
			}
		}
	}
	return nil
}

// Get returns a run, or an error that wraps [storage.ErrNotFound].
func (s *Store) Get(_ context.Context, id tenant.RunID) (storage.Run, error) {
	s.mu.RLock()
	row := s.runs[id]
	s.mu.RUnlock()
	return decode(id, row)
}

func decode(id tenant.RunID, row *stored.Row) (storage.Run, error) {
	if row == nil {
		return storage.Run{}, fmt.Errorf("%w: %q", storage.ErrNotFound, id)
	}
	run, err := storage.Decode(row.Encoded)
	run.TieKey = row.SortKey.TieKey()
	return run, err
}

// Delete removes a run, if it is there.
func (s *Store) Delete(_ context.Context, id tenant.RunID) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(id)
	return nil
}

func (s *Store) remove(id tenant.RunID) {
	row := s.runs[id]
	if row == nil {
		return
	}
	delete(s.runs, id)
	s.names.add(row, -1)
	for _, keys := range stored.Indexes {
		index := indexID{id.Tenant, keys}
		for l := range row.Lists(keys) {
			s.indexes[index].delete(l, keyOf(row.Key(stored.IndexSort(keys))))
		}
		if len(s.indexes[index]) == 0 {
			delete(s.indexes, index)
		}
	}
}

// Prune deletes t's runs that are completed, failed or cancelled, were created
// before a time, and did not finish after it. It returns how many, and lets
// other callers in as it goes.
func (s *Store) Prune(ctx context.Context, t tenant.ID, before time.Time) (int, error) {
	return s.prune(ctx, t, before, func(r *stored.Row) bool { return r.Expired(before) })
}

// PruneAll is [Store.Prune] for all the runs that were created before the time,
// finished or not.
func (s *Store) PruneAll(ctx context.Context, t tenant.ID, before time.Time) (int, error) {
	return s.prune(ctx, t, before, func(*stored.Row) bool { return true })
}

func (s *Store) prune(ctx context.Context, t tenant.ID, before time.Time, goes func(*stored.Row) bool) (deleted int, err error) {
	if _, err := tenant.Parse(string(t)); err != nil {
		return 0, err
	}
	var rows []*stored.Row
	for after := keyAt(before, ""); ctx.Err() == nil; {
		s.mu.Lock()
		old := s.indexes[indexID{tenant: t}][stored.List{}].all(false)
		old.beyond(after)
		for rows = rows[:0]; len(rows) < 256 && old.item() != nil; old.next() {
			after, rows = old.item().key, append(rows, old.item().value)
		}
		for _, row := range slices.DeleteFunc(rows, func(r *stored.Row) bool { return !goes(r) }) {
			s.remove(row.ID)
			deleted++
		}
		s.mu.Unlock()
		if old.len() == 0 {
			return deleted, nil
		}
	}
	return deleted, ctx.Err()
}
