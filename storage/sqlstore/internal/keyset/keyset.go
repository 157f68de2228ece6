// Package keyset writes the SQL for one page of a list that is ordered by
// (time, tie key), in the form that each database can answer with a seek.
package keyset

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A Query selects consecutive rows of a list.
type Query struct {
	Columns []string
	From    string         // with any index hint
	Where   []sqltext.Cond // joined by AND, so one that holds an OR needs parentheses

	// Branches, if any, are alternatives that no row meets two of, such as one
	// for each status. An IN list would make the database sort all that match;
	// each branch is a seek of its own, and one statement merges them, so they
	// all see the same snapshot.
	Branches []sqltext.Cond

	// Index is for a table on which several indexes might serve the query. Values then
	// holds those that each of its keys may have, and each combination is a branch.
	Index  Index
	Values [][]Value

	Time, Tie string // the expressions that order the list after Index.Keys; Tie may be empty
	MergeTime string // if set, it stands for Time where branches are merged
	After     *Position
	Ascending bool
	Limit     int
	Offset    int

	// MaySort leaves the choice of an index to a planner that would else be steered.
	MaySort bool

	// RowID, if set, is a key of the table, and the query has no branches. A subquery then picks the rows by it.
	// SQLite would else work out Columns for nearly every row that it sorts.
	RowID string
}

// A Position holds the values of Query.Time and Query.Tie to go beyond. A nil
// Tie sorts below every row of that time.
type Position struct {
	Time, Tie any
}

// Select writes the statement that returns q's rows in order.
func (b *Builder) Select(q *Query) {
	branches := b.branches(q)
	switch {
	case q.RowID != "":
		b.Write("SELECT ", strings.Join(q.Columns, ", "), " FROM ", q.From, " WHERE ", q.RowID, " IN (")
		b.ordered(q, []string{q.RowID}, branches[0])
		b.limit(q, q.Limit, q.Offset)
		b.Write(")")
		b.order(q, nil, q.Time, q.orderedTie())
	case len(branches) == 1:
		b.ordered(q, q.Columns, branches[0])
		b.limit(q, q.Limit, q.Offset)
	default:
		b.merge(q, aliases(q.Columns), branches)
	}
}

// SelectUnless is Select if a subquery, which has one value or none, gives NULL. Each
// row has two more columns: one that is not NULL, and that value. If q has no rows, or
// the value is not NULL, there is one row that has only the value.
func (b *Builder) SelectUnless(q *Query, subquery func(*Builder)) {
	b.Write("SELECT ", aliases(q.Columns), ", found, v FROM (SELECT (")
	subquery(b)
	b.Write(") AS v LIMIT 1) AS unless LEFT JOIN (") // the limit has it worked out once
	if branches := b.branches(q); len(branches) == 1 {
		b.ordered(q, append(q.withOrder(), "1 AS found"), branches[0])
		b.limit(q, q.Limit, q.Offset)
	} else {
		b.merge(q, "merged.*, 1 AS found", branches)
	}
	b.Write(") AS page ON v IS NULL")
	b.order(q, nil, "k1", q.mergedTie())
}

// aliases returns the names that columns have outside a subquery.
func aliases(columns []string) string {
	names := make([]string, len(columns))
	for i := range names {
		names[i] = "c" + strconv.Itoa(i)
	}
	return strings.Join(names, ", ")
}

// withOrder returns q's columns under their aliases, and then its time and tie as k1 and k2.
func (q *Query) withOrder() (columns []string) {
	for i, column := range q.Columns {
		columns = append(columns, column+" AS c"+strconv.Itoa(i))
	}
	columns = append(columns, cmp.Or(q.MergeTime, q.Time)+" AS k1")
	if q.Tie != "" {
		columns = append(columns, q.orderedTie()+" AS k2")
	}
	return columns
}

func (q *Query) orderedTie() string {
	if q.Tie == "" {
		return ""
	}
	return q.Tie + q.Index.TieCollation
}

func (q *Query) mergedTie() string {
	if q.Tie == "" {
		return ""
	}
	return "k2"
}

// merge writes the statement that selects from the ordered union of the branches.
func (b *Builder) merge(q *Query, selected string, branches []branch) {
	columns, mergesUnions, steering := q.withOrder(), b.Dialect.Extras().MergesUnions, b.steering(q)
	b.Write("SELECT ", selected, " FROM (")
	for i, branch := range branches {
		if i > 0 {
			b.Write(" UNION ALL ")
		}
		switch {
		case mergesUnions:
			b.unordered(q, columns, branch)
		case steering != nil:
			b.steeredBranch(q, columns, branch)
		default:
			b.limitedBranch(q, columns, branch)
		}
	}
	if !mergesUnions {
		b.Write(") AS merged")
	}
	b.order(q, nil, "k1", q.mergedTie())
	if steering != nil {
		b.Write(steering.NoSort)
	}
	b.limit(q, q.Limit, q.Offset)
	if mergesUnions {
		b.Write(") AS merged")
	}
}

func (b *Builder) limitedBranch(q *Query, columns []string, of branch) {
	before, after := "SELECT * FROM (", ") AS branch"
	if b.Dialect.Extras().LimitsBranches {
		before, after = "(", ")"
	}
	b.Write(before)
	b.ordered(q, columns, of)
	b.limit(q, q.Limit+q.Offset, 0)
	b.Write(after)
}

// ordered writes one branch in order, ready for its limit.
func (b *Builder) ordered(q *Query, columns []string, of branch) {
	if b.steering(q) == nil {
		b.unordered(q, columns, of)
		b.order(q, q.Index.Keys, q.Time, q.orderedTie())
		return
	}
	b.Write("SELECT * FROM ")
	b.steered(q, columns, of)
	b.Write(" AS seek")
}

func (b *Builder) unordered(q *Query, columns []string, of branch) {
	b.Write("SELECT ", strings.Join(columns, ", "))
	where := of.where
	if q.After != nil {
		where = append(slices.Clip(where), b.beyond(q))
	}
	b.From(q.From, q.Where, where)
}

// beyond returns the condition that a row lies beyond q.After.
func (b *Builder) beyond(q *Query) sqltext.Cond {
	op, at := "<", q.After
	if q.Ascending {
		op = ">"
	}
	switch {
	case at.Tie == nil && q.Ascending:
		return sqltext.Compare(q.Time, ">=", at.Time)
	case at.Tie == nil:
		return sqltext.Compare(q.Time, "<", at.Time)
	}
	return q.Beyond(b.Dialect, sqltext.Text(q.Time), op, at, q.Index.Partitioned)
}

// Beyond returns the condition that (time, q.Tie) is to a position as op says, which is
// < or >. timeAlone compares the time by itself too, for what cannot seek on the pair.
func (q *Query) Beyond(d dialect.Dialect, time sqltext.Cond, op string, at *Position, timeAlone bool) sqltext.Cond {
	tie := sqltext.Text(q.Tie)
	if !d.Extras().RowValues {
		return sqltext.Format("%s "+op+"= %s AND (%s "+op+" %s OR %s = %s AND %s "+op+" %s)", time, at.Time, time, at.Time, time, at.Time, tie, at.Tie)
	}
	// The collation is on the right, since SQLite does not seek on a left side that has one.
	pair := sqltext.Format("(%s, %s) "+op+" (%s, %s"+q.Index.TieCollation+")", time, tie, at.Time, at.Tie)
	if timeAlone {
		return sqltext.Format("%s "+op+"= %s AND %s", time, at.Time, pair)
	}
	return pair
}

func (b *Builder) order(q *Query, keys []dialect.Key, time, tie string) {
	direction := func(reversed bool) string {
		if q.Ascending == reversed {
			return " DESC"
		}
		return ""
	}
	separator := " ORDER BY "
	for _, key := range keys {
		b.Write(separator, key.Column, direction(key.Reversed))
		separator = ", "
	}
	if time != "" {
		b.Write(separator, time, direction(false))
	}
	if tie != "" {
		b.Write(", ", tie, direction(false))
	}
}

// limit hides its number from a steered planner. When that expects fewer rows than a
// limit that it can see, it fetches them all and sorts, however many there turn out to be.
func (b *Builder) limit(q *Query, limit, offset int) {
	bind := b.Bind
	if b.steering(q) != nil {
		bind = b.bindOpaque
	}
	b.Write(" LIMIT ")
	bind(int64(limit))
	if offset > 0 {
		b.Write(" OFFSET ")
		bind(int64(offset))
	}
}
