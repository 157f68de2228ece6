package bundled

import (
	"cmp"
	"context"
	"hash/maphash"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/rollup"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/schema"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/tenant"
)

var (
	errLabelsDisagree = schema.NeedsMigration("the labels do not agree with the runs, as after a restore of some tables only")
	errCountsDisagree = schema.NeedsMigration("the counts do not agree with the runs, as after a restore of some tables only")
)

// A checksum is the sum of the hashes of some rows, in any order. It is zero once each row
// that was added has been taken away.
type checksum[Row comparable] struct {
	seed maphash.Seed
	sum  uint64
}

func (c *checksum[Row]) add(row Row, times int64) {
	c.sum += maphash.Comparable(c.seed, row) * uint64(times)
}

// A rootSum is one of those in the root of a tree.
type rootSum struct {
	tenant tenant.ID
	cell   rollup.Cell
	status filter.Status
}

// A verifying holds what the runs say less what the other tables say.
type verifying struct {
	tables  *Tables
	in      conn.Session
	legends map[tenant.ID]*rollup.Legend // of the tenants that have a tree; the changes of others are of no use
	labels  checksum[labelRow]
	counts  checksum[rootSum]
}

// verify reads the whole tables in one snapshot, but decodes no run as Repair does. It returns
// one of the errors above unless the labels are those of the runs, and each root and its pending
// changes add up to them.
func (t *Tables) verify(ctx context.Context, in conn.Session) error {
	v := verifying{tables: t, in: in, legends: map[tenant.ID]*rollup.Legend{}}
	v.labels.seed, v.counts.seed = maphash.MakeSeed(), maphash.MakeSeed()
	for _, read := range []func(context.Context) error{v.readRoots, v.readChanges, v.readLabels, v.readRuns} {
		if err := read(ctx); err != nil {
			return err
		}
	}
	switch {
	case v.labels.sum != 0:
		return errLabelsDisagree
	case v.counts.sum != 0:
		return errCountsDisagree
	}
	return nil
}

func (v *verifying) count(owner tenant.ID, c *rollup.Change, times int64) {
	if legend := v.legends[owner]; legend != nil && c.Usable() {
		v.counts.add(rootSum{owner, legend.Cell(c), c.Status}, times)
	}
}

func (v *verifying) readRoots(ctx context.Context) error {
	var owner tenant.ID
	var root, legend rollup.Node
	var damage error
	b := v.tables.statement(`SELECT tenant, workflows, (SELECT workflows FROM {counts} WHERE tenant = root.tenant AND node = %s)
		FROM {counts} AS root WHERE node = %s AND tenant <> ''`, int64(rollup.LegendKey), int64(rollup.Root))
	err := v.tables.each(ctx, v.in, b, []any{&owner, &root.Workflows, &legend.Workflows}, func() {
		var err error
		v.legends[owner], err = legend.Legend()
		if err == nil {
			err = root.EachCell(func(cell rollup.Cell, status filter.Status, n int64) { v.counts.add(rootSum{owner, cell, status}, -n) })
		}
		if err != nil {
			damage = errCountsDisagree
		}
	})
	return cmp.Or(err, damage)
}

func (v *verifying) readChanges(ctx context.Context) error {
	var owner tenant.ID
	var c rollup.Change
	b := v.tables.statement("SELECT " + countedColumns + ", delta, tenant FROM {changes}")
	return v.tables.each(ctx, v.in, b, append(changeDest(&c, &c.N), &owner), func() { v.count(owner, &c, -c.N) })
}

func (v *verifying) readLabels(ctx context.Context) error {
	var l labelRow
	b := v.tables.statement("SELECT " + labelColumns + ", run_status FROM {labels}")
	return v.tables.each(ctx, v.in, b, []any{(*string)(&l.tenant), &l.key, &l.created, &l.sortKey, (*string)(&l.status)}, func() { v.labels.add(l, -1) })
}

func (v *verifying) readRuns(ctx context.Context) error {
	var l labelRow
	var c rollup.Change
	b := v.tables.statement("SELECT " + countedColumns + ", tenant, sort_key FROM {runs}")
	return v.tables.each(ctx, v.in, b, append(changeDest(&c, (*string)(&l.tenant)), &l.sortKey), func() {
		v.count(l.tenant, &c, 1)
		l.created, l.status = c.Created, c.Status
		for _, label := range c.Labels {
			l.key = labelKey(label)
			v.labels.add(l, 1)
		}
	})
}
