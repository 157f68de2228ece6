package runs

import (
	"context"
	"database/sql"
	"hash/maphash"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/rollup"
	"github.com/listruns/listruns/tenant"
)

// Repairs is sqlstore.Repairs.
type Repairs struct {
	Runs, Labels, Counts, Damaged int
}

// within runs fn in tx, or if that is nil in a transaction of its own.
func (t *Tables) within(ctx context.Context, tx conn.Session, fn func(conn.Session) error) error {
	if tx != nil {
		return fn(tx)
	}
	return t.DB.Write(ctx, fn)
}

// RepairRuns derives all the other columns of each run, and its labels, from its
// encoded value. It does so a part at a time, in bounded memory. If tx is nil, it
// locks only the parts in which it has seen a fault.
func (t *Tables) RepairRuns(ctx context.Context, tx conn.Session, r *Repairs) error {
	for after := (tenant.RunID{}); ; {
		keys, err := t.keysAfter(ctx, tx, &after)
		if err != nil || len(keys) == 0 {
			return err
		}
		var f findings
		sound := false
		if tx == nil {
			if f, err = t.examine(ctx, nil, keys, ""); err == nil && f.wrong == nil {
				sound, err = t.hasLabels(ctx, f.labels)
			}
		}
		if err == nil && !sound {
			err = t.within(ctx, tx, func(in conn.Session) (err error) {
				if f, err = t.examine(ctx, in, keys, t.Flavor.forUpdate); err == nil {
					_, err = t.upsert(f.wrong, "").Run(ctx, t.DB, in)
				}
				if err != nil {
					return err
				}
				missing, err := f.labels.Run(ctx, t.DB, in)
				r.Runs, r.Labels = r.Runs+len(f.wrong), r.Labels+missing
				return err
			})
		}
		if r.Damaged += f.damaged; err != nil {
			return err
		}
	}
}

// keysAfter returns those of as many runs as are worth holding at once, and moves after on.
func (t *Tables) keysAfter(ctx context.Context, in conn.Session, after *tenant.RunID) (keys [][]any, err error) {
	const maxBytes = 4 << 20
	b := t.statement("SELECT tenant, id, length(run) FROM ", t.Runs, " WHERE (tenant, id) > (", text(after.Tenant), ", ", text(after.Opaque),
		") ORDER BY tenant, id LIMIT 512")
	var owner, id string
	var size, total int
	err = t.each(ctx, in, b, []any{&owner, &id, &size}, func() {
		if total < maxBytes {
			keys, total = append(keys, []any{owner, id}), total+size
			*after = tenant.RunID{Tenant: tenant.ID(owner), Opaque: id}
		}
	})
	return keys, err
}

// findings are about some runs.
type findings struct {
	wrong   []stored.Row // as they should be
	labels  *bulk.Insert // of all that they should have
	damaged int
}

func (t *Tables) examine(ctx context.Context, in conn.Session, keys [][]any, lock string) (f findings, err error) {
	var key stored.Row
	var rest [11]any // from the column error on
	f.labels = t.newLabels()
	dest := []any{
		&key.ID.Tenant, &key.ID.Opaque, &key.Created, &key.WorkflowID, &key.Status,
		&rest[0], &rest[1], &rest[2], &rest[3], &key.Encoded, &rest[5], &rest[6], &rest[7], &rest[8], &rest[9], &rest[10],
	}
	b := t.statement("SELECT "+keyColumns+", "+mainColumns+", "+largeColumns+" FROM ", t.byKeys(keys, lock))
	err = t.each(ctx, in, b, dest, func() {
		row, sound := derive(&key)
		if !sound {
			if f.damaged++; rest[2] != nil { // it has labels
				return // its columns may be all that is left of it
			}
		}
		rest[4] = key.Encoded
		have := append([]any{string(key.ID.Tenant), key.ID.Opaque, key.Created, key.WorkflowID, string(key.Status)}, rest[:]...)
		if !reflect.DeepEqual(have, appendValues(nil, &row, true)) {
			f.wrong = append(f.wrong, row)
		}
		addLabels(f.labels, &row, nil)
	})
	return f, err
}

// hasLabels reports whether an insert of labels would add none.
func (t *Tables) hasLabels(ctx context.Context, labels *bulk.Insert) (bool, error) {
	rows, found := slices.Collect(slices.Chunk(labels.Args, 4)), 0
	_, err := t.one(ctx, nil, t.statement("SELECT count(*) FROM ", t.list(rows), t.lookUp(t.Labels, "("+labelColumns+") = (",
		t.field(0, "text"), ", ", t.field(1, "text"), ", ", t.field(2, "bigint"), ", ", t.field(3, "text"), ")")), &found)
	return found == len(rows), err
}

// derive returns the row that an encoded run should have. If that is damaged, the
// row rests on the keys.
func derive(key *stored.Row) (row stored.Row, sound bool) {
	var rec record.Record
	if rec.Parse(key.Encoded) == nil {
		if row = stored.RowOf(&rec, ""); row.ID == key.ID {
			return row, true
		}
	}
	row = *key
	row.Facts.ID, row.CreatedAt = row.ID.Opaque, time.Unix(0, row.Created)
	row.Text, row.Encoded = row.AppendText(nil), append([]byte{}, row.Encoded...)
	return row, false
}

// RepairLabels deletes the labels that no run has.
func (t *Tables) RepairLabels(ctx context.Context, r *Repairs) error {
	stray := sqlOf("(SELECT 1 FROM ", t.Runs, " WHERE tenant = run_tenant AND id = run_id AND created_at = run_created_at AND ",
		t.Flavor.position, "(labels, ' ' || label || ' ') > 0) IS NULL")
	for l, more := (labelRow{created: math.MinInt64}), true; more; {
		var strays []labelRow
		var isStray bool
		more = false
		b := t.statement("SELECT "+labelColumns+", ", stray, " FROM ", t.Labels, " WHERE ("+labelColumns+") > ", l.values(),
			" ORDER BY "+labelColumns+" LIMIT 2048")
		err := t.each(ctx, nil, b, []any{&l.run.Tenant, &l.key, &l.created, &l.run.Opaque, &isStray}, func() {
			if more = true; isStray {
				strays = append(strays, l)
			}
		})
		if err == nil && strays != nil {
			err = t.DB.Write(ctx, func(in conn.Session) error {
				for _, l := range strays {
					n, err := t.exec(ctx, in, t.statement("DELETE FROM ", t.Labels, " WHERE ", l.is(), " AND ", stray))
					if r.Labels += n; err != nil {
						return err
					}
				}
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// RepairCounts counts each tenant's runs anew. tx may be nil.
func (t *Tables) RepairCounts(ctx context.Context, tx conn.Session, r *Repairs) (err error) {
	for next := (sql.NullString{Valid: true}); next.Valid && err == nil; {
		err = t.within(ctx, tx, func(in conn.Session) error {
			if _, err := t.lockCounts(ctx, in, t.Flavor.lock); err != nil {
				return err
			}
			first := func(table string) any {
				return sqlOf("SELECT min(tenant) AS tenant FROM ", table, " WHERE tenant > ", text(next.String))
			}
			b := t.statement("SELECT min(tenant) FROM (", first(t.Runs), " UNION ALL ", first(t.Counts), " UNION ALL ", first(t.Changes), ") AS next")
			if _, err := t.one(ctx, in, b, &next); err != nil || !next.Valid {
				return err
			}
			wrong, err := (&tree{Tables: t, in: in, tenant: tenant.ID(next.String)}).repair(ctx)
			if wrong {
				r.Counts++
			}
			return err
		})
	}
	return err
}

// repair reports whether the tree was wrong. Its shape follows from the runs alone,
// so a right one is the same when it is rebuilt. Having none is always right.
func (t *tree) repair(ctx context.Context) (wrong bool, err error) {
	seed := maphash.MakeSeed()
	digest := func() (sum uint64, err error) {
		var node struct {
			key                 int64
			statuses, workflows string
		}
		b := t.statement("SELECT node, statuses, workflows FROM ", t.Counts, " WHERE ", t.owns())
		err = t.each(ctx, t.in, b, []any{&node.key, &node.statuses, &node.workflows}, func() { sum += maphash.Comparable(seed, node) })
		return sum, err
	}
	before, err := digest()
	if err == nil && before != 0 {
		var after uint64
		if err = rollup.Rebuild(ctx, t); err == nil {
			after, err = digest()
		}
		if after == before {
			return false, err
		}
	}
	// The fault may lie in the pending changes, so the tree is built without them.
	for more := true; more && err == nil; {
		_, more, err = t.take(ctx)
	}
	if err != nil {
		return false, err
	}
	return before != 0, rollup.Rebuild(ctx, t)
}
