package sqlstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A Tx is a [Store] inside a transaction of the host's, so that a run changes
// together with the host's own rows.
type Tx struct {
	store *Store
	tx    *sql.Tx
}

// In returns the store as seen from tx, a transaction on the store's database.
// Beginning, committing and their durability are the host's.
func (s *Store) In(tx *sql.Tx) Tx { return Tx{s, tx} }

// Put is [Store.Put]. If it refuses a run, the transaction is as it was and can
// go on.
func (t Tx) Put(ctx context.Context, runs ...storage.Run) error {
	rows, err := stored.Rows(runs)
	if err != nil || len(rows) == 0 {
		return err
	}
	if len(rows) == 1 {
		return t.store.put(ctx, t.tx, rows)
	}
	if _, err := t.tx.ExecContext(ctx, "SAVEPOINT listruns_put"); err != nil {
		return err
	}
	err = t.store.put(ctx, t.tx, rows)
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		if _, undo := t.tx.ExecContext(ctx, "ROLLBACK TO SAVEPOINT listruns_put"); undo != nil {
			return errors.Join(err, undo)
		}
	}
	if _, release := t.tx.ExecContext(ctx, "RELEASE SAVEPOINT listruns_put"); release != nil {
		return errors.Join(err, release)
	}
	return err
}

// Get is [Store.Get]. It does not lock the run.
func (t Tx) Get(ctx context.Context, id tenant.RunID) (storage.Run, error) {
	return t.store.get(ctx, t.tx, id)
}

// Delete is [Store.Delete].
func (t Tx) Delete(ctx context.Context, id tenant.RunID) error {
	return t.store.delete(ctx, t.tx, id)
}
