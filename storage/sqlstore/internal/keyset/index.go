package keyset

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// An Index describes the ordinary index that a query is meant to use: some
// keys, then its time and its tie.
type Index struct {
	Keys         []dialect.Key
	TieCollation string // such as ` COLLATE "C"`, or empty
	Partitioned  bool
}

// A Value is one that a key may have.
type Value struct {
	Arg  any            // the right side of the comparison, or nil for NULL
	Also []sqltext.Cond // must hold too
}

// None is a value that no row has.
var None = Value{Also: []sqltext.Cond{sqltext.Or()}}

// A branch is one seek.
type branch struct {
	where []sqltext.Cond
	args  []any // of each of the index's keys
}

// branches returns those of q, of which there is at least one.
func (b *Builder) branches(q *Query) []branch {
	all := []branch{{}}
	if q.Branches != nil {
		all = make([]branch, len(q.Branches))
		for i := range all {
			all[i].where = q.Branches[i : i+1]
		}
	}
	for i, values := range q.Values {
		var longer []branch
		for _, before := range all {
			for _, v := range values {
				where := append(slices.Clip(before.where), b.equal(q, i, v.Arg))
				longer = append(longer, branch{append(where, v.Also...), append(slices.Clip(before.args), v.Arg)})
			}
		}
		all = longer
	}
	return all
}

// equal returns the condition that key i has a value.
func (b *Builder) equal(q *Query, i int, arg any) sqltext.Cond {
	if steering := b.steering(q); steering != nil && arg != nil {
		return steering.Equal(q.Index.Keys, i, Hide(b.Dialect, arg), q.Ascending)
	}
	return is(q.Index.Keys[i].Column, arg)
}

func is(column string, arg any) sqltext.Cond {
	if arg == nil {
		return sqltext.Text(column + " IS NULL")
	}
	return sqltext.Compare(column, "=", arg)
}

// steering returns how q is steered, or nil.
func (b *Builder) steering(q *Query) *dialect.Steering {
	if q.MaySort {
		return nil
	}
	return b.Dialect.Extras().Steering
}

// steered writes one seek as a subquery that cannot be sorted. Its limit cuts nothing,
// but the planner can see it. Without it, a large table's page would seem costly
// enough to be compiled just in time, on every request.
func (b *Builder) steered(q *Query, columns []string, of branch) {
	b.Write("(")
	b.unordered(q, columns, of)
	b.order(q, q.Index.Keys, q.Time, q.orderedTie())
	b.Write(b.steering(q).NoSort, q.visibleLimit(), ")")
}

func (q *Query) visibleLimit() string {
	return " LIMIT " + strconv.Itoa(1<<bits.Len(uint((q.Limit+q.Offset)|127)))
}

// steeredBranch is steered for a branch of a merge. Steering hides from the planner that
// the keys have one value each. Said again outside, that shows the rows to be in the
// order of the merge, which would otherwise read every branch to its limit and sort.
func (b *Builder) steeredBranch(q *Query, columns []string, of branch) {
	if of.args == nil {
		b.steered(q, columns, of)
		return
	}
	columns, keys := slices.Clip(columns), slices.Clone(q.Index.Keys)
	var known []sqltext.Cond
	for i, arg := range of.args {
		name := "p" + strconv.Itoa(i)
		columns, keys[i].Column = append(columns, keys[i].Column+" AS "+name), name
		if arg != nil {
			arg = Hide(b.Dialect, arg)
		}
		known = append(known, is(name, arg))
	}
	b.Write("(SELECT * FROM ")
	b.steered(q, columns, of)
	b.Cond(sqltext.Wrap(" AS seek WHERE ", sqltext.And(known...), ""))
	b.order(q, keys, "k1", q.mergedTie())
	b.Write(q.visibleLimit(), ")")
}

// Distinct writes a table with one column, v, for the values of the last of q.Index.Keys
// and perhaps NULL. q.Values has one for each key before it. If the database can, it seeks
// from one value to the next. Otherwise values repeat, and it makes ranges of a condition on v.
func (b *Builder) Distinct(q Query) {
	key := q.Index.Keys[len(q.Index.Keys)-1]
	q.Columns, q.Limit, q.Ascending = []string{key.Column}, 1, !key.Reversed
	if !b.Dialect.Extras().Recursive {
		b.Write("(")
		b.unordered(&q, []string{key.Column + " AS v"}, b.branches(&q)[0])
		b.Write(") AS seen")
		return
	}
	b.Write("(WITH RECURSIVE listruns_seen(v) AS (SELECT (")
	q.Branches = []sqltext.Cond{sqltext.Text(key.Column + " IS NOT NULL")}
	b.Select(&q)
	b.Write(") UNION ALL SELECT (")
	q.Branches = []sqltext.Cond{sqltext.Text(key.Column + " > listruns_seen.v")}
	b.Select(&q)
	b.Write(") FROM listruns_seen WHERE v IS NOT NULL) SELECT v FROM listruns_seen) AS seen")
}
