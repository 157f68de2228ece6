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
// sorting looks ruinous. Each value should be a subquery, which the planner
// cannot see into, so that one cached plan serves them all.
type Index struct {
	Keys         []Key
	TieCollation string // such as ` COLLATE "C"`, or empty
	Partitioned  bool   // on PostgreSQL
	Version      int    // PostgreSQL's major one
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
// index without it then serves as well. So keys are compared with an array of
// one value. Before version 17 that keeps the order only on the first column.
// There the last key gets a range, which would not end a scan anywhere else,
// and which version 18 does not seek beyond.
func (x *Index) Pin(d Dialect, i int, value any, ascending bool) Cond {
	key := x.Keys[i]
	switch {
	case d == PostgreSQL && (i == 0 || !x.endsInRange()):
		return Wrap(key.Column+" = ANY(ARRAY[", value, "])")
	case d == PostgreSQL && i == len(x.Keys)-1:
		start, end := " <= ", " >= "
		if ascending != key.Reversed {
			start, end = end, start
		}
		// Two plain bounds would be taken to match so few rows that an index
		// without one of the middle keys would seem as good.
		pair := "(" + key.Column + ", " + key.Column + ")"
		return Cond{[]string{key.Column + start, " AND " + pair + end + "(", ", ", ")"}, []any{value, value, value}}
	case d == PostgreSQL:
		// Nothing in the order demands this key, so it must seem selective, also
		// to statistics that have seen only one value. The bounds see to that.
		return Cond{[]string{key.Column + " = ", " AND " + key.Column + " BETWEEN ", " AND ", ""}, []any{value, value, value}}
	}
	return Compare(key.Column, "=", value)
}

func (x *Index) endsInRange() bool { return x.Version < 17 && len(x.Keys) > 1 }

// ballast ends an ORDER BY. Constants change no order and cost nothing, but the
// planner takes these for 320 MB a row, which no sort could hold in memory. It
// does the work of enable_sort = off without a transaction or a round trip.
var ballast = func() (s string) {
	const longest = 10485760
	for i := range 8 {
		s += ", NULL::char(" + strconv.Itoa(longest-i) + ")"
	}
	return s
}()

// steered writes one seek for PostgreSQL, as a subquery. Its limit cuts nothing,
// but the planner can see it. Without it, a large table's page would seem costly
// enough to be compiled just in time, on every request.
func (b *Builder) steered(q *Query, columns []string, branch []Cond) {
	b.Write("(")
	b.seek(q, columns, branch)
	b.order(q, q.keys(), q.Time, q.orderedTie())
	b.Write(ballast, " LIMIT ", strconv.Itoa(1<<bits.Len(uint(q.Limit|127))), ")")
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
