package bundled

import (
	"context"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// Prune deletes a tenant's runs that were [stored.Row.Expired] at a time, and returns how many.
func (t *Tables) Prune(ctx context.Context, owner tenant.ID, before time.Time) (int, error) {
	expired := t.sql("status IN "+finishedStatuses+" AND (finished_at IS NULL OR finished_at <= %s)", finishKey(before))
	return t.prune(ctx, owner, before, expired)
}

// PruneAll is Prune for all the runs that were created before the time.
func (t *Tables) PruneAll(ctx context.Context, owner tenant.ID, before time.Time) (int, error) {
	return t.prune(ctx, owner, before, sqltext.Text("true"))
}

// prune goes back from a time, with a transaction for each batch of runs.
func (t *Tables) prune(ctx context.Context, owner tenant.ID, before time.Time, goes sqltext.Cond) (deleted int, err error) {
	const batch = 512
	if _, err := tenant.Parse(string(owner)); err != nil {
		return 0, err
	}
	for after := (&stored.Key{Time: before}); after != nil; {
		s := seek{tenant: owner, path: &stored.Path{}, after: after}
		ends, err := t.ahead(ctx, nil, []seek{s}, batch)
		if err != nil {
			return deleted, err
		}
		s.until = ends[0]
		q := t.entries(s, nil, 0)
		runs := t.sql("%s WHERE %s AND (created_at, sort_key) < (%s, %s) AND %s",
			sqltext.Text(q.From), sqltext.And(q.Where...), q.After.Time, q.After.Tie, goes)
		n := 0
		err = t.Write(ctx, ManyRuns, func(w *Writer) (err error) {
			n, err = w.deleteAll(ctx, runs)
			w.wrote(owner, n)
			return err
		})
		if err != nil {
			return deleted, err
		}
		deleted += n
		after = s.until
	}
	return deleted, nil
}

// deleteAll deletes the runs of a table and a condition, as they follow FROM.
//
// Where rows are locked, it takes the locks in the order in which a batch does, and then
// deletes just those rows. One that came in between would be locked out of order.
func (w *Writer) deleteAll(ctx context.Context, runs sqltext.Cond) (int, error) {
	t := w.tables
	if !t.flavor.server {
		return t.exec(ctx, w.in, t.statement("DELETE FROM %s", runs))
	}
	if err := t.useIndexes(ctx, w.in); err != nil {
		return 0, err
	}
	var row string
	var rows []string
	b := t.statement("SELECT CAST(ctid AS text) FROM %s ORDER BY id FOR UPDATE", runs)
	err := t.each(ctx, w.in, b, []any{&row}, func() { rows = append(rows, row) })
	if err != nil || rows == nil {
		return 0, err
	}
	return t.exec(ctx, w.in, t.statement("DELETE FROM {runs} WHERE ctid = ANY (string_to_array(%s, ' ')::tid[])", strings.Join(rows, " ")))
}
