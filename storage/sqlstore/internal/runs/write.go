package runs

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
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

const finished = "('" + string(filter.Completed) + "', '" + string(filter.Failed) + "', '" + string(filter.Cancelled) + "')"

// putGuarded has the database pass over a row that Check would refuse, and asks why
// only then.
func (w *Writer) putGuarded(ctx context.Context, batch stored.RunBatch) error {
	guard := " WHERE old_row.created_at = excluded.created_at"
	if !batch.Rows[0].Reopens {
		guard += " AND (excluded.status IN " + finished + " OR old_row.status NOT IN " + finished + ")"
	}
	upsert := w.upsert(batch.Rows, guard)
	for check := batch.Repeats(); ; check = true { // again if what was in the way has gone since
		if check {
			if _, err := w.Check(ctx, w.In, batch); err != nil {
				return err
			}
		}
		if n, err := upsert.Run(ctx, w.DB, w.In); err != nil || n == len(batch.Rows) {
			return err
		}
	}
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

// A labelRow says that a run has a label.
type labelRow struct {
	run     tenant.RunID
	key     string
	created int64
}

const labelColumns = "run_tenant, label, run_created_at, run_id"

func (l labelRow) values() sqltext.Cond {
	return sqlOf("(", text(l.run.Tenant), ", ", text(l.key), ", ", l.created, ", ", text(l.run.Opaque), ")")
}

func (l labelRow) is() sqltext.Cond { return sqlOf("("+labelColumns+") = ", l.values()) }

func (t *Tables) newLabels() *bulk.Insert {
	x := &bulk.Insert{Table: t.Labels, Columns: labelColumns, Tail: "ON CONFLICT DO NOTHING"}
	if t.Flavor.labelRow != "" {
		x.Columns, x.Row, x.Width = labelColumns+", run_row", t.Flavor.labelRow, 4
	}
	return x
}

// addLabels adds those of a run that it did not have.
func addLabels(labels *bulk.Insert, r *stored.Row, had []filter.Pair) {
	for _, p := range r.Labels {
		if !slices.Contains(had, p) {
			labels.Args = append(labels.Args, string(r.ID.Tenant), labelKey(p), r.Created, r.ID.Opaque)
		}
	}
}

// Check returns the error with which a batch would be refused, and for each of
// its rows the keys and labels of the one that it would replace, or nil.
func (t *Tables) Check(ctx context.Context, in conn.Session, batch stored.RunBatch) ([]*stored.Row, error) {
	olds := make([]*stored.Row, len(batch.Rows))
	for from := 0; from < len(olds); from += 1024 {
		var keys [][]any
		for i := from; i < min(from+1024, len(olds)); i++ {
			keys = append(keys, []any{batch.Rows[i].ID.Tenant, batch.Rows[i].ID.Opaque, i})
		}
		var i int
		var old stored.Row
		var labels string
		b := t.statement("SELECT ", t.field(2, "bigint"), ", created_at, workflow_id, status, labels FROM ", t.byKeys(keys, ""))
		err := t.each(ctx, in, b, []any{&i, &old.Created, &old.WorkflowID, &old.Status, &labels}, func() {
			olds[i] = new(old)
			for key := range strings.FieldsSeq(labels) {
				olds[i].Labels = append(olds[i].Labels, labelOf(key))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return olds, batch.Check(func(i int) *stored.Row { return olds[i] })
}

// byKeys returns for FROM the runs of tuples that begin with a tenant and an id.
// lock may be Flavor.forUpdate.
func (t *Tables) byKeys(tuples [][]any, lock string) sqltext.Cond {
	return sqlOf(t.list(tuples), t.lookUp(t.Runs, "tenant = ", t.field(0, "text"), " AND id = ", t.field(1, "text"), lock))
}

func byID(id tenant.RunID) sqltext.Cond {
	return sqlOf(" WHERE tenant = ", text(id.Tenant), " AND id = ", text(id.Opaque))
}

// Get returns an encoded run, if it is there. Unless in is nil, it keeps others
// from writing it until the transaction ends.
func (t *Tables) Get(ctx context.Context, in conn.Session, id tenant.RunID) (encoded []byte, found bool, err error) {
	b := t.statement("SELECT run FROM ", t.Runs, byID(id))
	if in != nil {
		b.Write(t.Flavor.forUpdate)
	}
	found, err = t.one(ctx, in, b, &encoded)
	return encoded, found, err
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
