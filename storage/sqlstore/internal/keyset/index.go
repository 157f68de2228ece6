package keyset

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// An Index describes the ordinary index that a query is meant to use: some
// keys, which the query pins to one value each, then its time and its tie.
type Index struct {
	Keys         []dialect.Key
	TieCollation string // such as ` COLLATE "C"`, or empty
	Partitioned  bool
}

// steered writes one seek as a subquery, under the ballast. Its limit cuts nothing,
// but the planner can see it. Without it, a large table's page would seem costly
// enough to be compiled just in time, on every request.
func (b *Builder) steered(q *Query, columns []string, branch []sqltext.Cond) {
	b.Write("(")
	b.seek(q, columns, branch)
	b.order(q, q.keys(), q.Time, q.orderedTie())
	b.Write(b.Dialect.Traits().Ballast, q.visibleLimit(), ")")
}

func (q *Query) visibleLimit() string {
	return " LIMIT " + strconv.Itoa(1<<bits.Len(uint(q.Limit|127)))
}

// Pin returns the name of the i'th key in Query.Pinned.
func Pin(i int) string { return "p" + strconv.Itoa(i) }

// pinned is steered for a branch of a merge. A steered seek hides from the planner that
// its keys have one value each. Said again outside it, that shows the rows to be in the
// order of the merge, which would otherwise read every branch to its limit and sort.
func (b *Builder) pinned(q *Query, columns []string, branch []sqltext.Cond, equal sqltext.Cond) {
	columns, keys := slices.Clip(columns), slices.Clone(q.keys())
	for i, key := range keys {
		columns, keys[i].Column = append(columns, key.Column+" AS "+Pin(i)), Pin(i)
	}
	b.Write("(SELECT * FROM ")
	b.steered(q, columns, branch)
	b.Cond(sqltext.Wrap(" AS seek WHERE ", equal, ""))
	b.order(q, keys, "k1", q.mergedTie())
	b.Write(q.visibleLimit(), ")")
}

func (q *Query) keys() []dialect.Key {
	if q.Index == nil {
		return nil
	}
	return q.Index.Keys
}

func (q *Query) tieCollation() string {
	if q.Index == nil || q.Tie == "" {
		return ""
	}
	return q.Index.TieCollation
}

func (q *Query) orderedTie() string { return q.Tie + q.tieCollation() }

// Distinct writes the statement that returns, as column, up to q.Limit values
// of the last of q.Index.Keys that are not NULL and meet cond. Both call that
// value v. It reads one row for each value that there is. It needs Traits.Skips.
func (b *Builder) Distinct(q *Query, column string, cond sqltext.Cond) {
	key := q.Index.Keys[len(q.Index.Keys)-1]
	next := *q
	next.Columns, next.Limit, next.Ascending = []string{key.Column}, 1, !key.Reversed
	b.Write("WITH RECURSIVE listruns_seen(v) AS (SELECT (")
	next.Branches = []sqltext.Cond{sqltext.Text(key.Column + " IS NOT NULL")}
	b.Select(&next)
	b.Write(") UNION ALL SELECT (")
	next.Branches = []sqltext.Cond{sqltext.Text(key.Column + " > listruns_seen.v")}
	b.Select(&next)
	b.Write(") FROM listruns_seen WHERE v IS NOT NULL) SELECT ", column, " FROM listruns_seen WHERE v IS NOT NULL AND ")
	b.Cond(cond)
	b.limit(q)
}
