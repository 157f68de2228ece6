package keyset

import (
	"math/bits"
	"strconv"
)

// An Index describes the ordinary index that a query is meant to use: some
// keys, which the query pins to one value each, then its time and its tie.
//
// PostgreSQL has no hints, and when its statistics are missing or stale, or do
// not know a value, it will sort or filter a whole tenant instead. So its
// queries are steered: only this index gives the order that they ask for, and
// the plan that starts soonest looks cheapest. For that, each value must be a
// subquery, which the planner cannot see into.
type Index struct {
	Keys         []Key
	TieCollation string // such as ` COLLATE "C"`, or empty
	Partitioned  bool   // on PostgreSQL
}

// A Key is a column of an index that comes before the time.
type Key struct {
	Column   string
	Reversed bool // its direction is not that of the time
}

// Pin returns the condition that x.Keys[i] equals value, for a query in the
// given direction.
//
// PostgreSQL drops a column from ORDER BY once it equals a constant, and an
// index without it then serves as well. So the first key is compared with an
// array, and the last with a range. Before version 17 neither works elsewhere:
// an array loses the order, and no later column can end a scan after a range.
func (x *Index) Pin(d Dialect, i int, value any, ascending bool) Cond {
	key := x.Keys[i]
	switch {
	case d == PostgreSQL && i == len(x.Keys)-1:
		start, end := " <= ", " >= "
		if ascending != key.Reversed {
			start, end = end, start
		}
		// Two plain bounds would be taken to match so few rows that any plan is
		// as good as another.
		pair := "(" + key.Column + ", " + key.Column + ")"
		return Cond{[]string{key.Column + start, " AND " + pair + end + "(", ", ", ")"}, []any{value, value, value}}
	case d == PostgreSQL && i == 0:
		return Wrap(key.Column+" = ANY(ARRAY[", value, "])")
	}
	return Compare(key.Column, "=", value)
}

func (b *Builder) steers(q *Query) bool { return b.Dialect == PostgreSQL && q.Index != nil }

// steered writes one seek for PostgreSQL. The series has one row, but is taken
// for 1,000, so that the limit seems to want a small part of even a tiny result.
// The outer limit cuts nothing. It keeps the estimated cost low, or a large
// table's page would be compiled just in time, on every request.
func (b *Builder) steered(q *Query, outer, inner string, branch []Cond) {
	b.Write("SELECT ", outer, " FROM (")
	b.seek(q, inner+", generate_series(1, (SELECT 1)) AS once", branch)
	b.order(q, q.keys(), q.Time, q.orderedTie())
	b.Write(") AS seek LIMIT ", strconv.Itoa(1<<bits.Len(uint(q.Limit|1023))))
}

func (q *Query) keys() []Key {
	if q.Index == nil {
		return nil
	}
	return q.Index.Keys
}

func (q *Query) tieCollation() string {
	if q.Index == nil {
		return ""
	}
	return q.Index.TieCollation
}

func (q *Query) orderedTie() string { return q.Tie + q.tieCollation() }

// Distinct writes the statement that returns, as column, up to q.Limit values
// of the last of q.Index.Keys that are not NULL and meet cond. Both call that
// value v. It reads one row for each value that there is. It is not for MySQL.
func (b *Builder) Distinct(q *Query, column string, cond string) {
	key := q.Index.Keys[len(q.Index.Keys)-1]
	next := *q
	next.Columns, next.Limit, next.Ascending = []string{key.Column}, 1, !key.Reversed
	b.Write("WITH RECURSIVE listruns_seen(v) AS (SELECT (")
	next.Branches = []Cond{Text(key.Column + " IS NOT NULL")}
	b.Select(&next)
	b.Write(") UNION ALL SELECT (")
	next.Branches = []Cond{Text(key.Column + " > listruns_seen.v")}
	b.Select(&next)
	b.Write(") FROM listruns_seen WHERE v IS NOT NULL) SELECT ", column, " FROM listruns_seen WHERE v IS NOT NULL AND ", cond)
	b.limit(q.Limit)
}
