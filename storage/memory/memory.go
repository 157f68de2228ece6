// Package memory is a store that keeps its runs in the process: for tests, and
// for hosts whose runs need not outlive it.
//
// Like the SQL store, it reads limit+1 runs for a page at any depth and under
// any filter.
package memory

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A Store holds runs. It is safe for concurrent use.
type Store struct {
	mu    sync.RWMutex
	runs  map[tenant.RunID]*stored.Row
	lists indexes[list, []byte]
}

// A list is a filter with at most one status. Each run is in four.
type list struct {
	tenant   tenant.ID
	workflow string
	status   filter.Status
}

func listsOf(r *stored.Row) [4]list {
	t := r.ID.Tenant
	return [...]list{{t, "", ""}, {t, r.Workflow, ""}, {t, "", r.Status}, {t, r.Workflow, r.Status}}
}

// New returns an empty store.
func New() *Store {
	return &Store{runs: map[tenant.RunID]*stored.Row{}, lists: indexes[list, []byte]{}}
}

// Put adds runs, or replaces those with the same ids: all of them or none. A
// run must satisfy [storage.Encode] and keep its creation time; if one does
// not, the error is a [*storage.BatchError].
func (s *Store) Put(_ context.Context, runs ...storage.Run) error {
	rows, err := stored.Rows(runs)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.put(rows)
}

// Update reads a run, calls change with it and writes it back, with no other
// write in between. If change returns an error, or the run is not there
// ([storage.ErrNotFound]), nothing is written. change must not call the store.
func (s *Store) Update(_ context.Context, id tenant.RunID, change func(*storage.Run) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	run, err := decode(id, s.runs[id])
	if err != nil {
		return err
	}
	rows, err := stored.Changed(run, change)
	if err != nil {
		return err
	}
	return s.put(rows)
}

func (s *Store) put(rows []stored.Row) error {
	for i := range rows {
		if old := s.runs[rows[i].ID]; old != nil {
			if err := rows[i].Replaces(old.Created); err != nil {
				return err
			}
		}
	}
	for _, row := range rows {
		s.remove(row.ID)
		s.runs[row.ID] = &row
		for _, l := range listsOf(&row) {
			s.lists.set(l, key{row.Created, row.ID.Opaque}, row.Encoded)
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

// decode needs no lock, since a row never changes.
func decode(id tenant.RunID, row *stored.Row) (storage.Run, error) {
	if row == nil {
		return storage.Run{}, fmt.Errorf("%w: %q", storage.ErrNotFound, id)
	}
	return storage.Decode(row.Encoded)
}

// Delete removes a run, if it is there.
func (s *Store) Delete(_ context.Context, id tenant.RunID) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(id)
	return nil
}

// Prune deletes t's runs that were created before a time, whatever their
// status, and returns how many. It lets other callers in between runs.
func (s *Store) Prune(ctx context.Context, t tenant.ID, before time.Time) (int, error) {
	n := 0
	for ; ctx.Err() == nil; n++ {
		if !s.removeOldest(t, stored.Nanos(before)) {
			return n, nil
		}
	}
	return n, ctx.Err()
}

func (s *Store) removeOldest(t tenant.ID, before int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.lists[list{tenant: t}].walk(nil, true)
	oldest := w.item()
	if oldest == nil || oldest.time >= before {
		return false
	}
	s.remove(tenant.RunID{Tenant: t, Opaque: oldest.id})
	return true
}

func (s *Store) remove(id tenant.RunID) {
	if row := s.runs[id]; row != nil {
		delete(s.runs, id)
		for _, l := range listsOf(row) {
			s.lists.delete(l, key{row.Created, id.Opaque})
		}
	}
}
