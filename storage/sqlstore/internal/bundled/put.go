package bundled

import (
	"context"
	"errors"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/schema"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
)

// Put writes a batch, or returns the error of its Check.
func (w *Writer) Put(ctx context.Context, batch stored.RunBatch) error {
	put := w.putAndIndex
	if w.tables.flavor.server {
		put = w.putGuarded
	}
	if err := put(ctx, batch); err != nil {
		return err
	}
	first := 0 // of a tenant's rows, which lie side by side
	for i, r := range batch.Rows {
		if i+1 == len(batch.Rows) || batch.Rows[i+1].ID.Tenant != r.ID.Tenant {
			w.wrote(r.ID.Tenant, i+1-first)
			first = i + 1
		}
	}
	return nil
}

var replaceRun = bulk.Replace("tenant, id", mainColumns+", "+largeColumns)

// upsert returns the insert of rows that replaces a stored one if a condition holds. That
// one keeps its tie key.
func (t *Tables) upsert(rows []stored.Row, condition string) *bulk.Insert {
	insert := &bulk.Insert{
		Table: t.schema.Qualify(schema.Runs), Columns: fixedColumns + ", " + mainColumns,
		Tail: schema.WriteMark + " " + replaceRun + " WHERE " + condition,
		Args: make([]any, 0, 14*len(rows)),
	}
	large := slices.ContainsFunc(rows, isLarge)
	if large {
		insert.Columns += ", " + largeColumns
	}
	for i := range rows {
		insert.Args = appendValues(insert.Args, &rows[i])
		if large {
			insert.Args = appendLarge(insert.Args, &rows[i])
		}
	}
	return insert
}

// mayReplace returns [stored.Row.Follows] in SQL.
func mayReplace(reopens bool) string {
	const samePosition = "old_row.created_at = excluded.created_at AND coalesce(old_row.tie_key = excluded.tie_key, true)"
	if reopens {
		return samePosition
	}
	return samePosition + " AND (excluded.status IN " + finishedStatuses + " OR old_row.status NOT IN " + finishedStatuses + ")"
}

// putGuarded has the database pass over a row that Check would refuse, and asks why only
// then. Its triggers do the rest.
func (w *Writer) putGuarded(ctx context.Context, batch stored.RunBatch) error {
	t := w.tables
	upsert := t.upsert(batch.Rows, mayReplace(batch.Rows[0].Reopens))
	if w.impatient {
		upsert.FirstValue = "(SELECT %s::text WHERE " + conn.LimitLockWait + " IS NOT NULL)"
	}
	for attempt := range 4 { // another if what was in the way has been deleted or reopened since
		if attempt > 0 || batch.Repeats() {
			if _, err := t.check(ctx, w.in, batch); err != nil {
				return err
			}
		}
		written, err := upsert.Run(ctx, t.db, w.in)
		if err != nil || written == len(batch.Rows) {
			return err
		}
	}
	return errors.New("the database passes over a run, though nothing stored is in its way")
}

// putAndIndex writes the labels and the changes of the counts too. It is for the only writer.
func (w *Writer) putAndIndex(ctx context.Context, batch stored.RunBatch) error {
	t := w.tables
	olds, err := t.check(ctx, w.in, batch)
	if err != nil {
		return err
	}
	if slices.Contains(olds, nil) {
		if err := t.breakSealAfterRestore(ctx, w.in); err != nil {
			return err
		}
	}
	labels := t.newLabels()
	changes := &bulk.Insert{
		Table: schema.Changes, Columns: "tenant, " + countedColumns + ", delta",
		Tail: "ON CONFLICT DO UPDATE SET delta = old_row.delta + excluded.delta",
	}
	for i, old := range olds {
		r := batch.Rows[i]
		if old == nil {
			addLabels(labels, &r, nil)
			addChange(changes, &r, 1)
			continue
		}
		r.SortKey = old.SortKey
		if err := w.deleteLabels(ctx, old, r.Labels); err != nil {
			return err
		}
		if r.Status == old.Status {
			addLabels(labels, &r, old.Labels)
		} else {
			addLabels(labels, &r, nil)
		}
		if !slices.Equal(appendCounted(nil, old), appendCounted(nil, &r)) {
			addChange(changes, old, -1)
			addChange(changes, &r, 1)
		}
	}
	for _, insert := range []*bulk.Insert{t.upsert(batch.Rows, "true"), labels, changes} {
		if _, err := insert.Run(ctx, t.db, w.in); err != nil {
			return err
		}
	}
	return nil
}

func addChange(changes *bulk.Insert, r *stored.Row, delta int) {
	changes.Args = append(changes.Args, string(r.ID.Tenant))
	changes.Args = append(appendCounted(changes.Args, r), delta)
}

// labelColumns are the key of a label's row. run_id holds the run's sort key.
const labelColumns = "run_tenant, label, run_created_at, run_id"

// labelWidth is how many values [addLabels] adds for each row: labelColumns, and the status.
const labelWidth = 5

// newLabels returns an insert of labels, to which [addLabels] adds. A row that is there gets the status.
func (t *Tables) newLabels() *bulk.Insert {
	insert := &bulk.Insert{
		Table: t.schema.Qualify(schema.Labels), Columns: labelColumns + ", run_status",
		Tail: bulk.Replace(labelColumns, "run_status") + " WHERE old_row.run_status <> excluded.run_status",
	}
	if !t.flavor.server {
		insert.Columns += ", run_row"
		insert.Row = "(?1, ?2, ?3, ?4, ?5, (SELECT rowid FROM listruns_runs WHERE tenant = ?1 AND id = substr(?4, instr(?4, ' ') + 1)))"
		insert.Width = labelWidth
	}
	return insert
}

// addLabels adds those of a run, but for some whose rows are right.
func addLabels(labels *bulk.Insert, r *stored.Row, right []filter.Pair) {
	for _, p := range r.Labels {
		if !slices.Contains(right, p) {
			labels.Args = append(labels.Args, string(r.ID.Tenant), labelKey(p), r.Created, string(r.SortKey), string(r.Status))
		}
	}
}

// deleteLabels deletes those of a run that it does not keep.
func (w *Writer) deleteLabels(ctx context.Context, r *stored.Row, kept []filter.Pair) error {
	for _, p := range r.Labels {
		if slices.Contains(kept, p) {
			continue
		}
		b := w.tables.statement("DELETE FROM {labels} WHERE ("+labelColumns+") = (%s, %s, %s, %s)", r.ID.Tenant, labelKey(p), r.Created, string(r.SortKey))
		if _, err := w.tables.exec(ctx, w.in, b); err != nil {
			return err
		}
	}
	return nil
}
