package sqlstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/runs"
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
func (t Tx) Put(ctx context.Context, batch ...storage.Run) error {
	b, err := stored.Runs(unnamed(batch))
	if err != nil || len(b.Rows) == 0 {
		return err
	}
	return t.write(ctx, len(b.Rows), func(w *runs.Writer) error { return w.Put(ctx, b) })
}

func (t Tx) write(ctx context.Context, n int, fn func(*runs.Writer) error) error {
	tables := t.store.tables
	return t.atomically(ctx, tables.Single(n), func() error { return tables.WriteIn(ctx, t.tx, fn) })
}

// PutAdmissions is [History.Put] on the history in the same tables, so that a
// run and its admission change together.
func (t Tx) PutAdmissions(ctx context.Context, admissions ...storage.Admission) error {
	batch, err := stored.History(admissions)
	if err != nil || len(admissions) == 0 {
		return err
	}
	table := admissionTable{t.store.db, t.store.config}
	return t.atomically(ctx, len(admissions) == 1, func() error { return table.putBatch(ctx, t.tx, batch) })
}

// atomically undoes a write that fails, unless that is a single statement.
func (t Tx) atomically(ctx context.Context, single bool, write func() error) error {
	if single {
		return write()
	}
	if _, err := t.tx.ExecContext(ctx, "SAVEPOINT listruns_put"); err != nil {
		return err
	}
	err := write()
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

// Get is [Store.Get], but locks the run until the transaction ends, so that
// changing it and putting it back loses no other write. On SQLite, a transaction
// that was not begun IMMEDIATE fails instead if another writer gets in between.
func (t Tx) Get(ctx context.Context, id tenant.RunID) (storage.Run, error) {
	return t.store.get(ctx, t.tx, id)
}

// Update is [Store.Update].
func (t Tx) Update(ctx context.Context, id tenant.RunID, change func(*storage.Run) error) error {
	return t.write(ctx, 1, func(w *runs.Writer) error { return t.store.update(ctx, w, id, change) })
}

// Delete is [Store.Delete].
func (t Tx) Delete(ctx context.Context, id tenant.RunID) error {
	return t.write(ctx, 1, func(w *runs.Writer) error { return w.Delete(ctx, id) })
}
