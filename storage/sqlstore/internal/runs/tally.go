package runs

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/rollup"
)

// Count is [storage.Counter.CountRuns].
func (t *Tables) Count(ctx context.Context, q storage.CountQuery) (n int, err error) {
	selection := stored.Select(&storage.Query{Filter: q.Filter, Terms: filter.Terms{filter.Created{Until: q.Created.Until}}})
	s := seek{Tables: t, tenant: q.Tenant, path: selection.Path(q.Filter.Fields())}
	b, query := t.statement(), s.query(nil, q.Limit)
	if !q.Created.Since.IsZero() {
		query.Since = stored.Nanos(q.Created.Since)
	}
	b.Count(query)
	_, err = t.one(ctx, nil, b, &n)
	return n, err
}

// A tallying counts the runs of a walk.
type tallying struct {
	*walk
	tally    *storage.Tally
	labels   []string // those of the tally that are yet to be counted
	deadline time.Time
}

// Tally adds the counts of q's runs to a tally, all from one snapshot.
func (t *Tables) Tally(ctx context.Context, q *storage.Query, tally *storage.Tally) error {
	w := t.newWalk(nil, q, 1024)
	if w == nil {
		return nil
	}
	counts := &tree{Tables: t, tenant: q.Tenant}
	err := t.DB.Snapshot(ctx, func(in conn.Session) error {
		w.in, counts.in = in, in
		return (&tallying{w, tally, slices.Compact(slices.Sorted(slices.Values(tally.Labels))), q.Deadline}).count(ctx, counts)
	})
	if err == nil && counts.pending > backlog && t.Flavor.tryLock != "" {
		// A host's long transaction has left them, and no write may follow.
		t.foldBeside(ctx, []due{{q.Tenant, math.Inf(1)}})
	}
	return err
}

func (t *tallying) count(ctx context.Context, counts *tree) error {
	s := &t.selection
	if !s.Countable() {
		return t.scan(ctx, t.tally.AddRun)
	}
	switch err := rollup.Count(ctx, counts, s, t.tally); {
	case errors.Is(err, rollup.ErrDamaged):
		return t.scan(ctx, t.tally.AddRun)
	case err != nil:
		return err
	}
	if t.labels = slices.DeleteFunc(t.labels, func(name string) bool { return name == filter.LabelError }); len(t.labels) == 0 {
		return nil
	}
	total := 0
	for _, n := range t.tally.Counts.Statuses {
		total += n
	}
	// The index of labels is much quicker to read than the runs, but is read whole.
	const many = 200_000
	if fields := s.Fields(); fields == 0 || fields == filter.ByCreated && total > many {
		return t.groupLabels(ctx)
	}
	return t.scan(ctx, func(run *filter.Facts) {
		for _, p := range run.Labels {
			t.tally.AddLabel(p.Name, p.Value, 1)
		}
	})
}

// late stops the tally if its time is up.
func (t *tallying) late() bool {
	late := paging.Overdue(t.deadline)
	if late {
		t.tally.Stop()
	}
	return late
}

// scan visits the runs, each with the labels that the tally asks for.
func (t *tallying) scan(ctx context.Context, visit func(*filter.Facts)) error {
	// Any order will do, and that of finish times has an index only for itself.
	t.byFinish = t.selection.HasFinished && t.selection.Fields()&^(filter.ByFinished|filter.ByText) == 0
	var run filter.Facts
	var created int64
	var id, finishedAt, labels, lastID sql.RawBytes
	columns, dest := []string{"id", "created_at", "workflow_id", "status"}, []any{&id, &created, &run.WorkflowID, (*string)(&run.Status)}
	if len(t.labels) > 0 {
		columns, dest = append(columns, "labels"), append(dest, &labels)
	}
	if t.byFinish {
		columns, dest = append(columns, "finished_at"), append(dest, &finishedAt)
	}
	for {
		if err := t.step(ctx, maxStride); err != nil {
			return err
		}
		n, lastFinished := 0, ""
		b, dest := t.runs(maxStride, dest, columns...)
		err := t.each(ctx, t.in, b, dest, func() {
			if n++; n == maxStride {
				lastFinished = string(finishedAt)
			}
			if string(id) != string(lastID) && filter.AllStatuses.Has(run.Status) && filter.ValidateWorkflowID(run.WorkflowID) == nil {
				run.CreatedAt, run.Labels = time.Unix(0, created), t.appendLabels(run.Labels[:0], labels)
				visit(&run)
			}
			lastID = append(lastID[:0], id...)
		})
		if n == maxStride && err == nil {
			t.until = &storage.Position{CreatedAt: time.Unix(0, created), TieKey: string(lastID)}
			if t.byFinish {
				t.until.CreatedAt, err = finishTime(lastFinished)
			}
		}
		if err != nil || t.until == nil || t.late() {
			return err
		}
	}
}

// appendLabels appends those in a run's column that the tally asks for.
func (t *tallying) appendLabels(pairs []filter.Pair, column []byte) []filter.Pair {
	for key := range strings.FieldsSeq(string(column)) {
		for _, name := range t.labels {
			if len(key) > len(name) && key[len(name)] == ':' && key[:len(name)] == name {
				pairs = append(pairs, labelOf(key))
				break
			}
		}
	}
	return pairs
}

const labelStretch = 65536

// groupLabels counts by label in the index of labels, a stretch at a time.
func (t *tallying) groupLabels(ctx context.Context) error {
	if err := t.steady(ctx, t.in); err != nil {
		return err
	}
	times := rollup.Times(t.selection.Created)
	for _, name := range t.labels {
		end := name + ";" // the character after the colon
		for key, created := name+":", int64(math.MinInt64); key != end; {
			from := sqlOf(" FROM ", t.Labels, " WHERE run_tenant = ", text(t.tenant))
			beyond := sqlOf(from, " AND (label, run_created_at) > (", text(key), ", ", created, ")")
			first, since := key, created
			key = end
			_, err := t.one(ctx, t.in, t.statement("SELECT label, run_created_at", beyond, " AND label < ", text(end),
				" ORDER BY label, run_created_at LIMIT 1 OFFSET "+strconv.Itoa(labelStretch)), &key, &created)
			if err != nil {
				return err
			}
			if key != first {
				since = math.MinInt64
			}
			// The last value has a range of its own. PostgreSQL would read past a bound on
			// both columns to the end of that value, once for each stretch.
			const counts = "SELECT label, count(*)"
			group := sqlOf(" AND run_created_at + 0 BETWEEN ", times.First, " AND ", times.Last, " GROUP BY label")
			b := t.statement(counts, beyond, " AND label < ", text(key), group, " UNION ALL ",
				counts, from, " AND label = ", text(key), " AND run_created_at > ", since, " AND run_created_at <= ", created, group)
			var label string
			var n int
			err = t.each(ctx, t.in, b, []any{&label, &n}, func() {
				p := labelOf(label)
				t.tally.AddLabel(p.Name, p.Value, n)
			})
			if err != nil || key != end && t.late() {
				return err
			}
		}
	}
	return nil
}
