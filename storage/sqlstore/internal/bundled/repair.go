package bundled

import (
	"context"
	"database/sql"
	"errors"
	"hash/maphash"
	"math"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/rollup"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// Repairs is sqlstore.Repairs.
type Repairs struct {
	Runs, Labels, Counts, Damaged int
}

// Repair checks all that is derived from the runs, and rebuilds what is wrong, while others
// go on writing. It holds no lock for long while it waits for another, so it cannot deadlock.
func (t *Tables) Repair(ctx context.Context) (found Repairs, err error) {
	err = t.eachBatch(ctx, nil, func(keys [][]any) error { return t.repairRuns(ctx, keys, &found) })
	if err != nil {
		return found, err
	}
	if err := t.deleteStrayLabels(ctx, &found); err != nil {
		return found, err
	}
	err = t.eachTenant(ctx, nil, []string{"{runs}", "{counts}", "{changes}"}, func(owner tenant.ID) error {
		return t.db.Write(ctx, func(in conn.Session) error {
			wrong, err := t.tree(in, owner).repair(ctx)
			if wrong {
				found.Counts++
			}
			return err
		})
	})
	return found, err
}

// repairRuns mends the columns of some runs, and adds their missing labels. It locks them only
// if it has seen a fault.
func (t *Tables) repairRuns(ctx context.Context, keys [][]any, found *Repairs) error {
	d, err := t.derive(ctx, nil, keys, 0)
	if err != nil {
		return err
	}
	found.Damaged += d.damaged
	labelled, err := t.hasLabels(ctx, nil, slices.Collect(slices.Chunk(d.labels.Args, labelWidth)))
	if err != nil || labelled && d.wrong == nil {
		return err
	}
	missing := 0
	err = t.Write(ctx, ManyRuns, func(w *Writer) error {
		if err := w.lockRuns(ctx, keys); err != nil {
			return err
		}
		d, err = t.derive(ctx, w.in, keys, 0)
		if err != nil {
			return err
		}
		missing, err = t.save(ctx, w.in, d)
		return err
	})
	if err == nil {
		found.Runs += len(d.wrong)
		found.Labels += missing
	}
	return err
}

func (w *Writer) lockRuns(ctx context.Context, keys [][]any) error {
	t := w.tables
	if !t.flavor.server {
		return nil
	}
	on := t.sql("tenant = %s AND id = %s FOR UPDATE", t.field(0, "text"), t.field(1, "text"))
	_, err := t.exec(ctx, w.in, t.statement("SELECT FROM %s%s", t.tuples(keys), t.lookUp(t.sql("{runs}"), on)))
	return err
}

// A labelRow is a row of the labels.
type labelRow struct {
	tenant  tenant.ID
	key     string
	created int64
	sortKey string
	status  filter.Status
}

// deleteStrayLabels deletes those that no run has.
func (t *Tables) deleteStrayLabels(ctx context.Context, found *Repairs) error {
	position := t.flavor.position
	isStray := t.sql(`(SELECT 1 FROM {runs} WHERE tenant = run_tenant AND id = substr(run_id, ` + position + `(run_id, ' ') + 1)
		AND sort_key = run_id AND created_at = run_created_at AND ` + position + `(labels, ' ' || label || ' ') > 0) IS NULL`)
	values := func(l labelRow) sqltext.Cond { return t.sql("(%s, %s, %s, %s)", l.tenant, l.key, l.created, l.sortKey) }
	last := labelRow{created: math.MinInt64}
	for more := true; more; {
		more = false
		var strays []labelRow
		var stray bool
		b := t.statement("SELECT "+labelColumns+", %s FROM {labels} WHERE ("+labelColumns+") > %s ORDER BY "+labelColumns+" LIMIT 2048",
			isStray, values(last))
		err := t.each(ctx, nil, b, []any{&last.tenant, &last.key, &last.created, &last.sortKey, &stray}, func() {
			more = true
			if stray {
				strays = append(strays, last)
			}
		})
		if err != nil {
			return err
		}
		if strays == nil {
			continue
		}
		deleted := 0
		err = t.Write(ctx, ManyRuns, func(w *Writer) error {
			deleted = 0
			for _, l := range strays {
				n, err := t.exec(ctx, w.in, t.statement("DELETE FROM {labels} WHERE ("+labelColumns+") = %s AND %s", values(l), isStray))
				if err != nil {
					return err
				}
				deleted += n
			}
			return nil
		})
		if err != nil {
			return err
		}
		found.Labels += deleted
	}
	return nil
}

// eachTenant calls do for each that has a row in any of some tables. in may be nil.
func (t *Tables) eachTenant(ctx context.Context, in conn.Session, tables []string, do func(tenant.ID) error) error {
	var last sql.NullString
	for {
		var firsts []sqltext.Cond
		for _, table := range tables {
			firsts = append(firsts, t.sql("SELECT min(tenant) AS tenant FROM "+table+" WHERE tenant > %s", last.String))
		}
		b := t.statement("SELECT min(tenant) FROM %s AS firsts", sqltext.Join("(", " UNION ALL ", ")", firsts...))
		if _, err := t.one(ctx, in, b, &last); err != nil || !last.Valid {
			return err
		}
		if err := do(tenant.ID(last.String)); err != nil {
			return err
		}
	}
}

// repair builds the tree anew, and reports whether it was wrong. Its shape follows from the
// runs and its legend, so a right one is the same when it is rebuilt. Having none is always right.
func (r *tree) repair(ctx context.Context) (wrong bool, err error) {
	if err := r.lock(ctx); err != nil {
		return false, err
	}
	if err := r.tables.useIndexes(ctx, r.in); err != nil {
		return false, err
	}
	seed := maphash.MakeSeed()
	before, err := r.digest(ctx, seed)
	if err != nil {
		return false, err
	}
	if before == 0 {
		return false, r.rebuild(ctx)
	}
	legend, err := rollup.LoadLegend(ctx, r)
	if err != nil && !errors.Is(err, rollup.ErrDamaged) {
		return false, err
	}
	if legend == nil {
		return true, r.rebuild(ctx)
	}
	if err := rollup.Rebuild(ctx, r, legend); err != nil {
		return false, err
	}
	after, err := r.digest(ctx, seed)
	if err != nil {
		return false, err
	}
	// The fault may lie in the pending changes, so the tree is built without them.
	return after != before, r.rebuild(ctx)
}

// digest returns 0 if there are no nodes.
func (r *tree) digest(ctx context.Context, seed maphash.Seed) (sum uint64, err error) {
	var node struct {
		key                 int64
		statuses, workflows string
	}
	b := r.tables.statement("SELECT node, statuses, workflows FROM {counts} WHERE tenant = %s", r.tenant)
	err = r.tables.each(ctx, r.in, b, []any{&node.key, &node.statuses, &node.workflows}, func() { sum += maphash.Comparable(seed, node) })
	return sum, err
}
