package runs

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/tenant"
)

// A Writer changes runs in one transaction.
type Writer struct {
	*Tables
	In  conn.Session
	due []due
}

// Single reports whether a write of so many runs is one statement.
func (t *Tables) Single(runs int) bool { return runs == 1 && t.Flavor.triggers }

// Write runs fn atomically. single says that it changes things with one statement, or
// writes one run, and that it may be called again.
func (t *Tables) Write(ctx context.Context, single bool, fn func(*Writer) error) error {
	write, w := t.DB.Write, Writer{Tables: t}
	if single && t.DB.Dialect.Traits().OneWriter {
		write = t.DB.Serializable // in which waiting writers share a commit
	} else if single {
		write = t.DB.WriteOne
	}
	err := write(ctx, func(in conn.Session) error { return w.run(ctx, in, fn) })
	if err == nil {
		t.foldApart(ctx, w.due)
	}
	return err
}

// WriteIn runs fn in a host's transaction.
func (t *Tables) WriteIn(ctx context.Context, tx conn.Session, fn func(*Writer) error) error {
	if t.Flavor.claim != "" {
		// A transaction that reads first could not wait for the lock.
		if _, err := tx.ExecContext(ctx, "UPDATE "+t.Runs+t.Flavor.claim); err != nil {
			return err
		}
	}
	w := Writer{Tables: t}
	err := w.run(ctx, tx, fn)
	if err == nil {
		t.foldBeside(ctx, w.due)
	}
	return err
}

func (w *Writer) run(ctx context.Context, in conn.Session, fn func(*Writer) error) error {
	w.In, w.due = in, nil
	if err := fn(w); err != nil || w.Flavor.tryLock != "" {
		return err
	}
	// The one writer can keep nobody waiting longer, and saves a commit.
	folds := w.due
	w.due = nil
	for _, d := range folds {
		if err := w.foldAll(ctx, in, d); err != nil {
			return err
		}
	}
	return nil
}

// Put writes a batch, or returns the error of its Check.
func (w *Writer) Put(ctx context.Context, batch stored.RunBatch) error {
	put := w.putAndIndex
	if w.Flavor.triggers {
		put = w.putGuarded
	}
	if err := put(ctx, batch); err != nil {
		return err
	}
	for rows := batch.Rows; len(rows) > 0; {
		n := slices.IndexFunc(rows, func(r stored.Row) bool { return r.ID.Tenant != rows[0].ID.Tenant })
		if n < 0 {
			n = len(rows)
		}
		w.wrote(rows[0].ID.Tenant, n)
		rows = rows[n:]
	}
	return nil
}

var finished = statusList(filter.Statuses(filter.Completed, filter.Failed, filter.Cancelled))

// putGuarded has the database pass over a row that Check would refuse, and asks why
// only then.
func (w *Writer) putGuarded(ctx context.Context, batch stored.RunBatch) error {
	guard := " WHERE old_row.created_at = excluded.created_at"
	if !batch.Rows[0].Reopens {
		guard += " AND (excluded.status IN " + finished + " OR old_row.status NOT IN " + finished + ")"
	}
	upsert := w.upsert(batch.Rows, guard)
	for attempt := range 4 { // another if what was in the way has been deleted or reopened since
		if attempt > 0 || batch.Repeats() {
			if _, err := w.Check(ctx, w.In, batch); err != nil {
				return err
			}
		}
		if n, err := upsert.Run(ctx, w.DB, w.In); err != nil || n == len(batch.Rows) {
			return err
		}
	}
	return errors.New("the database passes over a run, though nothing stored is in its way")
}

// putAndIndex writes the labels and the changes of the counts too. It is for the
// only writer.
func (w *Writer) putAndIndex(ctx context.Context, batch stored.RunBatch) error {
	olds, err := w.Check(ctx, w.In, batch)
	if err != nil {
		return err
	}
	if len(batch.Rows) >= 256 {
		restore, err := w.widenCache(ctx)
		if err != nil {
			return err
		}
		defer restore()
	}
	labels := w.newLabels()
	changes := bulk.Insert{
		Table: w.Changes, Columns: "tenant, " + changeColumns + ", n",
		Tail: "ON CONFLICT DO UPDATE SET n = old_row.n + excluded.n",
	}
	for i := range batch.Rows {
		r, old := &batch.Rows[i], olds[i]
		if old == nil || old.Status != r.Status || old.WorkflowID != r.WorkflowID || errorKey(old.Labels) != errorKey(r.Labels) {
			changes.Args = append(changes.Args, string(r.ID.Tenant), r.Created, r.WorkflowID, string(r.Status), errorKey(r.Labels), 1)
			if old != nil {
				changes.Args = append(changes.Args, string(r.ID.Tenant), r.Created, old.WorkflowID, string(old.Status), errorKey(old.Labels), -1)
			}
		}
		var had []filter.Pair
		if old != nil {
			had = old.Labels
		}
		for _, p := range had {
			if !slices.Contains(r.Labels, p) {
				if _, err := w.exec(ctx, w.In, w.statement("DELETE FROM ", w.Labels, " WHERE ", labelRow{r.ID, labelKey(p), r.Created}.is())); err != nil {
					return err
				}
			}
		}
		addLabels(labels, r, had)
	}
	for _, x := range [...]*bulk.Insert{w.upsert(batch.Rows, ""), labels, &changes} {
		if _, err := x.Run(ctx, w.DB, w.In); err != nil {
			return err
		}
	}
	return nil
}

// widenCache lets SQLite hold the last block of each list that a batch adds to, which it
// would otherwise write out and read again for nearly every run.
func (w *Writer) widenCache(ctx context.Context) (restore func(), err error) {
	const kib = 24 << 10
	var size int // in pages, or if it is negative in KiB
	if err := w.In.QueryRowContext(ctx, "PRAGMA cache_size").Scan(&size); err != nil || size > 0 || -size >= kib {
		return func() {}, err
	}
	_, err = w.In.ExecContext(ctx, "PRAGMA cache_size = -"+strconv.Itoa(kib))
	return func() {
		_, _ = w.In.ExecContext(context.WithoutCancel(ctx), "PRAGMA cache_size = "+strconv.Itoa(size)) // it reads no file
	}, err
}

// Delete removes a run, if it is there.
func (w *Writer) Delete(ctx context.Context, id tenant.RunID) error {
	if id.Validate() != nil {
		return nil // no such run can be there
	}
	n, err := w.exec(ctx, w.In, w.statement("DELETE FROM ", w.Runs, byID(id)))
	w.wrote(id.Tenant, n)
	return err
}
