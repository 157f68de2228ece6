package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/tenant"
)

// Get returns a run, or an error that wraps [storage.ErrNotFound].
func (s *Store) Get(ctx context.Context, id tenant.RunID) (run storage.Run, err error) {
	err = s.db.Read(ctx, func(in conn.Session) error {
		run, err = s.get(ctx, in, id, false)
		return err
	})
	return run, err
}

// Update reads a run, calls change with it and writes it back, with no other
// write to it in between. If change returns an error, or the run is not there
// ([storage.ErrNotFound]), nothing is written. change holds a lock, on SQLite the
// only one, so it must be quick and must not call the store.
func (s *Store) Update(ctx context.Context, id tenant.RunID, change func(*storage.Run) error) error {
	return wrapWrite(s.db.Write(ctx, func(in conn.Session) error {
		run, err := s.get(ctx, in, id, true)
		if err != nil {
			return err
		}
		rows, err := stored.Changed(run, change)
		if err != nil {
			return err
		}
		return s.put(ctx, in, rows)
	}))
}

func (s *Store) get(ctx context.Context, in conn.Session, id tenant.RunID, lock bool) (storage.Run, error) {
	if err := id.Validate(); err != nil {
		return storage.Run{}, fmt.Errorf("%w: %w", storage.ErrNotFound, err)
	}
	text, args := s.byIDs("SELECT run", id.Tenant, id.Opaque).Statement()
	if lock {
		text += s.config.flavor().forUpdate
	}
	var encoded []byte
	if err := in.QueryRowContext(ctx, text, args...).Scan(&encoded); errors.Is(err, sql.ErrNoRows) {
		return storage.Run{}, fmt.Errorf("%w: %q", storage.ErrNotFound, id)
	} else if err != nil {
		return storage.Run{}, wrap("get run", err)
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

// byIDs completes a statement, such as "DELETE", for some runs of a tenant.
func (s *Store) byIDs(verb string, t tenant.ID, ids ...string) *keyset.Builder {
	return s.runKeys().statement(s.db, verb, string(t), ids...)
}
