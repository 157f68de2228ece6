package bundled

import (
	"cmp"
	"context"
	"hash/maphash"
	"strings"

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

// A countedKind is what the root of a tree counts runs by.
type countedKind struct {
	tenant tenant.ID
	change rollup.Change // without a time or a number
}

// A verifying holds what the runs say less what the other tables say.
type verifying struct {
	tables *Tables
	in     conn.Session
	rooted map[tenant.ID]bool // the tenants that have a tree; the changes of others are of no use
	labels checksum[labelRow]
	counts checksum[countedKind]
}

// verify reads the whole tables in one snapshot, but decodes no run as Repair does. It returns
// one of the errors above unless the labels are those of the runs, and each root and its pending
// changes add up to them.
func (t *Tables) verify(ctx context.Context, in conn.Session) error {
	v := verifying{tables: t, in: in, rooted: map[tenant.ID]bool{}}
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

func (v *verifying) count(owner tenant.ID, c rollup.Change, times int64) {
	if v.rooted[owner] && c.Usable() {
		c.Created, c.N = 0, 0
		v.counts.add(countedKind{owner, c}, times)
	}
}

func (v *verifying) readRoots(ctx context.Context) error {
	var owner tenant.ID
	var root rollup.Node
	var damage error
	b := v.tables.statement("SELECT tenant, workflows FROM {counts} WHERE node = %s AND tenant <> ''", int64(rollup.Root))
	err := v.tables.each(ctx, v.in, b, []any{&owner, &root.Workflows}, func() {
		v.rooted[owner] = true
		if root.EachKind(func(c rollup.Change) { v.count(owner, c, -c.N) }) != nil {
			damage = errCountsDisagree
		}
	})
	return cmp.Or(err, damage)
}

func (v *verifying) readChanges(ctx context.Context) error {
	var owner tenant.ID
	var c rollup.Change
	b := v.tables.statement("SELECT " + countedColumns + ", delta, tenant FROM {changes}")
	return v.tables.each(ctx, v.in, b, append(changeDest(&c, &c.N), &owner), func() { v.count(owner, c, -c.N) })
}

func (v *verifying) readLabels(ctx context.Context) error {
	var l labelRow
	b := v.tables.statement("SELECT " + labelColumns + " FROM {labels}")
	return v.tables.each(ctx, v.in, b, []any{(*string)(&l.tenant), &l.key, &l.created, &l.sortKey}, func() { v.labels.add(l, -1) })
}

func (v *verifying) readRuns(ctx context.Context) error {
	var l labelRow
	var c rollup.Change
	var labels string
	b := v.tables.statement("SELECT " + countedColumns + ", labels, tenant, sort_key FROM {runs}")
	return v.tables.each(ctx, v.in, b, append(changeDest(&c, &labels), (*string)(&l.tenant), &l.sortKey), func() {
		v.count(l.tenant, c, 1)
		l.created = c.Created
		for l.key = range strings.FieldsSeq(labels) {
			v.labels.add(l, 1)
		}
	})
}
