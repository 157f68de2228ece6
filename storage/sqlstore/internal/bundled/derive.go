package bundled

import (
	"context"
	"reflect"
	"time"

	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/tenant"
)

// eachBatch calls do with the keys of all the runs, as tuples of a tenant and
// an id. Each batch is small enough to hold in memory. in may be nil.
func (t *Tables) eachBatch(ctx context.Context, in conn.Session, do func(keys [][]any) error) error {
	const maxBytes = 4 << 20
	var last tenant.RunID
	for {
		b := t.statement("SELECT tenant, id, length(run) FROM {runs} WHERE (tenant, id) > (%s, %s) ORDER BY tenant, id LIMIT 512", last.Tenant, last.Opaque)
		var keys [][]any
		var id tenant.RunID
		var size, total int
		err := t.each(ctx, in, b, []any{&id.Tenant, &id.Opaque, &size}, func() {
			if total < maxBytes {
				keys = append(keys, []any{id.Tenant, id.Opaque})
				total += size
				last = id
			}
		})
		if err != nil || keys == nil {
			return err
		}
		if err := do(keys); err != nil {
			return err
		}
	}
}

// A derivation is what some runs' rows should be, going by their encoded values.
type derivation struct {
	wrong   []stored.Row // those whose columns differ, as they should be
	labels  *bulk.Insert // all that they should have
	damaged int
}

// derive reads some runs and works out their rows. It takes the members in drop out of each
// that is unfinished.
func (t *Tables) derive(ctx context.Context, in conn.Session, keys [][]any, drop uint32) (derivation, error) {
	d := derivation{labels: t.newLabels()}
	columns := make([]any, len(appendLarge(appendValues(nil, new(stored.Row)), new(stored.Row))))
	var have stored.Row // the columns that can stand for a damaged run
	var labels string
	dest := []any{&have.ID.Tenant, &have.ID.Opaque, &have.SortKey, &have.Created, &have.WorkflowID, &have.Status, &labels}
	for i := range columns {
		dest = append(dest, &columns[i])
	}
	b := t.statement("SELECT tenant, id, sort_key, created_at, workflow_id, status, labels, "+
		fixedColumns+", "+mainColumns+", "+largeColumns+" FROM %s", t.runsOf(keys))
	err := t.each(ctx, in, b, dest, func() {
		have.Encoded, _ = columns[encodedColumn].([]byte)
		want, sound := rowOf(&have, drop)
		if !sound {
			d.damaged++
		}
		if !sound && labels != "" {
			want.Labels = splitLabels(labels) // its columns may be all that is left of it
		} else if !reflect.DeepEqual(columns, appendLarge(appendValues(nil, &want), &want)) {
			d.wrong = append(d.wrong, want)
		}
		addLabels(d.labels, &want, nil)
	})
	return d, err
}

// encodedColumn is the place of the column run in fixedColumns and mainColumns, of which it is the last.
var encodedColumn = len(appendValues(nil, new(stored.Row))) - 1

// rowOf returns the row that an encoded run should have. If that is damaged, the row rests
// on the columns that it has.
func rowOf(have *stored.Row, drop uint32) (row stored.Row, sound bool) {
	var rec record.Record
	if rec.Parse(have.Encoded) == nil {
		if rec.Present()&drop != 0 && !rec.KnownStatus().Finished() {
			_ = rec.ParseBuilt(rec.Trim(nil, drop, 0)) // Trim has built it
		}
		row = stored.RowOf(&rec, have.SortKey.TieKey())
		if row.ID == have.ID {
			return row, true
		}
	}
	row = *have
	row.Facts.ID = row.ID.Opaque
	row.CreatedAt = time.Unix(0, row.Created)
	row.Text = row.AppendText(nil)
	row.Encoded = append([]byte{}, row.Encoded...) // never nil
	return row, false
}

// save writes the rows that were wrong, and returns how many labels were missing.
func (t *Tables) save(ctx context.Context, in conn.Session, d derivation) (missingLabels int, err error) {
	if _, err := t.upsert(d.wrong, "true").Run(ctx, t.db, in); err != nil {
		return 0, err
	}
	return d.labels.Run(ctx, t.db, in)
}
