package sqlstore

import (
	"context"
	"database/sql"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled"
	"github.com/listruns/listruns/tenant"
)

// A Tx is a [Store] inside a transaction of the host's, so that a run changes
// together with the host's own rows. It uses no other connection.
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
	batch, err := stored.Runs(runs)
	if err != nil || len(runs) == 0 {
		return err
	}
	return t.store.tables.WriteIn(ctx, t.tx, scopeOf(batch), func(w *bundled.Writer) error { return w.Put(ctx, batch) })
}

// PutAdmissions is [History.Put] on the history in the same tables, so that a
// run and its admission change together.
func (t Tx) PutAdmissions(ctx context.Context, admissions ...storage.Admission) error {
	batch, err := stored.History(admissions)
	if err != nil || len(admissions) == 0 {
		return err
	}
	put := func() error { return historyTables(t.store.db, t.store.config).Put(ctx, t.tx, batch) }
	if len(admissions) == 1 {
		return put() // one statement is atomic by itself
	}
	return bundled.Atomically(ctx, t.tx, put)
}

// Get is [Store.Get], but locks the run until the transaction ends, so that
// changing it and putting it back loses no other write. On SQLite, a transaction
// that was not begun IMMEDIATE fails instead if another writer gets in between.
func (t Tx) Get(ctx context.Context, id tenant.RunID) (storage.Run, error) {
	run, err := t.store.tables.GetForUpdate(ctx, t.tx, id)
	return run, wrap("get run", err)
}

// Update is [Store.Update].
func (t Tx) Update(ctx context.Context, id tenant.RunID, change func(*storage.Run) error) error {
	return t.store.tables.WriteIn(ctx, t.tx, bundled.OneRun, func(w *bundled.Writer) error { return w.Update(ctx, id, change) })
}

// Delete is [Store.Delete].
func (t Tx) Delete(ctx context.Context, id tenant.RunID) error {
	return t.store.tables.WriteIn(ctx, t.tx, bundled.OneStatement, func(w *bundled.Writer) error { return w.Delete(ctx, id) })
}
