package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/runs"
	"github.com/listruns/listruns/tenant"
)

// Get returns a run, or an error that wraps [storage.ErrNotFound].
func (s *Store) Get(ctx context.Context, id tenant.RunID) (storage.Run, error) {
	return s.get(ctx, nil, id)
}

// Update reads a run, calls change with it and writes it back, with no other
// write to it in between. Unlike Put, it can reopen a finished run. If change returns
// an error, or the run is not there ([storage.ErrNotFound]), nothing is written. change
// holds a lock, on SQLite the only one, so it must be quick and must not call the store.
func (s *Store) Update(ctx context.Context, id tenant.RunID, change func(*storage.Run) error) error {
	var refused error // by change, whose error is returned as it is
	err := s.tables.Write(ctx, false, func(w *runs.Writer) error {
		return s.update(ctx, w, id, func(r *storage.Run) error {
			refused = change(r)
			r.TieKey, r.WorkflowName = "", ""
			return refused
		})
	})
	return cmp.Or(refused, wrapWrite(err))
}

func (s *Store) update(ctx context.Context, w *runs.Writer, id tenant.RunID, change func(*storage.Run) error) error {
	run, err := s.get(ctx, w.In, id)
	if err != nil {
		return err
	}
	batch, err := stored.Change(run, change)
	if err != nil {
		return err
	}
	return w.Put(ctx, batch)
}

// get locks the run, unless tx is nil.
func (s *Store) get(ctx context.Context, tx conn.Session, id tenant.RunID) (storage.Run, error) {
	if err := id.Validate(); err != nil {
		return storage.Run{}, fmt.Errorf("%w: %w", storage.ErrNotFound, err)
	}
	encoded, found, err := s.tables.Get(ctx, tx, id)
	if err != nil {
		return storage.Run{}, wrap("get run", err)
	} else if !found {
		return storage.Run{}, fmt.Errorf("%w: %q", storage.ErrNotFound, id)
	}
	run, err := storage.Decode(encoded)
	if err == nil && run.ID != id {
		err = errors.New("its row holds another run")
	}
	if err != nil {
		return storage.Run{}, fmt.Errorf("sqlstore: get run %q: %w", id, err)
	}
	return run, nil
}
