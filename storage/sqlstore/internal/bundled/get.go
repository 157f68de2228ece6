package bundled

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/tenant"
)

// Get returns a run, or an error that wraps [storage.ErrNotFound].
func (t *Tables) Get(ctx context.Context, id tenant.RunID) (storage.Run, error) {
	return t.get(ctx, nil, id, "")
}

// GetForUpdate is Get in a transaction, and keeps others from writing the run until that ends.
func (t *Tables) GetForUpdate(ctx context.Context, tx *sql.Tx, id tenant.RunID) (storage.Run, error) {
	return t.get(ctx, tx, id, t.flavor.forUpdate)
}

func (t *Tables) get(ctx context.Context, in conn.Session, id tenant.RunID, lock string) (storage.Run, error) {
	if err := id.Validate(); err != nil {
		return storage.Run{}, fmt.Errorf("%w: %w", storage.ErrNotFound, err)
	}
	var encoded []byte
	var sortKey stored.SortKey
	b := t.statement("SELECT run, sort_key FROM {runs} WHERE tenant = %s AND id = %s"+lock, id.Tenant, id.Opaque)
	found, err := t.one(ctx, in, b, &encoded, &sortKey)
	if err != nil {
		return storage.Run{}, err
	}
	if !found {
		return storage.Run{}, fmt.Errorf("%w: %q", storage.ErrNotFound, id)
	}
	run, err := storage.Decode(encoded)
	if err == nil && run.ID != id {
		err = errors.New("its row holds another run")
	}
	if err != nil {
		return storage.Run{}, fmt.Errorf("run %q: %w", id, err)
	}
	run.TieKey = sortKey.TieKey()
	return run, nil
}

// Update reads a run, calls change with it and writes it back.
func (w *Writer) Update(ctx context.Context, id tenant.RunID, change func(*storage.Run) error) error {
	run, err := w.tables.get(ctx, w.in, id, w.tables.flavor.forUpdate)
	if err != nil {
		return err
	}
	batch, err := stored.Change(run, change)
	if err != nil {
		return err
	}
	return w.Put(ctx, batch)
}

// Check returns the error with which a batch would be refused.
func (t *Tables) Check(ctx context.Context, batch stored.RunBatch) error {
	_, err := t.check(ctx, nil, batch)
	return err
}

// check also returns, for each row of the batch, the keys and counted columns of the one
// that it would replace, or nil.
func (t *Tables) check(ctx context.Context, in conn.Session, batch stored.RunBatch) ([]*stored.Row, error) {
	const perStatement = 1024
	olds := make([]*stored.Row, len(batch.Rows))
	for from := 0; from < len(olds); from += perStatement {
		var keys [][]any
		for i := from; i < min(from+perStatement, len(olds)); i++ {
			keys = append(keys, []any{batch.Rows[i].ID.Tenant, batch.Rows[i].ID.Opaque, i})
		}
		var i int
		var old stored.Row
		var finished sql.NullString
		b := t.statement("SELECT %s, sort_key, "+countedColumns+" FROM %s", t.field(2, "bigint"), t.runsOf(keys))
		dest := []any{
			&i, &old.SortKey, &old.Created, &old.WorkflowID, decoded(&old.WorkflowName, fromASCII), &old.Status,
			decoded(&old.HasError, isSet), decoded(&old.Labels, splitLabels), &finished,
		}
		err := t.each(ctx, in, b, dest, func() {
			old.ID = batch.Rows[i].ID
			old.CompletedAt, _ = parseTime(paging.ByFinish, finished.String) // zero if it has none
			olds[i] = new(old)
		})
		if err != nil {
			return nil, err
		}
	}
	return olds, batch.Check(func(i int) *stored.Row { return olds[i] })
}
