// Package keyset writes the SQL for one page of a list that is ordered by
// (time, tie key), in the form that each database can answer with a seek.
package keyset

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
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

	// Pinned, if set, says for each branch that Index.Keys equal their values, and
	// calls them by [Pin]. It lets a steered merge stop reading when the page is full.
	Pinned []sqltext.Cond

	// Merged, if set, is selected in place of Columns once several branches have
	// been merged. It calls them c0, c1 and so on.
	Merged string

	Time, Tie string // the expressions that order the list after Index.Keys; Tie, or both, may be empty
	MergeTime string // if set, it stands for Time where branches are merged
	After     *Position
	Since     any // for Count: the least Time, if not nil
	Ascending bool
	Limit     int

	// Keep, if set, is a condition that most rows are thought to meet. The statement
	// tests it on twice Limit rows at most, so fewer rows do not end the list. It needs
	// a query without several Branches.
	Keep string

	// Unless, if set, writes a subquery. The statement has no rows if that has one.
	Unless func(*Builder)

	// Sifts says that some condition is tested row by row, so that the next row
	// may be far off.
	Sifts bool

	// Free leaves the choice of an index to the database, and lets it sort.
	Free bool

	Index *Index // nil if the query can only be served by the right index
}

// Skims reports whether a list of some statuses is best begun with Query.Keep: they
// are several, and most runs have completed.
func Skims(statuses filter.StatusSet) bool {
	return statuses.Len() > 1 && statuses.Has(filter.Completed)
}

// A Position holds the values of Query.Time and Query.Tie to go beyond. A nil
// Tie sorts below every row of that time.
type Position struct {
	Time, Tie any
}

// Rows is Select for a whole statement whose rows are scanned into dest. It returns
// what to scan into instead: a merge may have further columns, since a subquery that
// hid them would copy each row.
func (b *Builder) Rows(q *Query, dest []any) []any {
	if len(q.Branches) <= 1 || q.Tie == "" || q.Merged != "" || q.Sifts || b.Dialect.Traits().Merge != dialect.MergePlain {
		b.Select(q)
		return dest
	}
	b.union(q)
	return append(slices.Clip(dest), unread{}, unread{})
}

type unread struct{}

func (unread) Scan(any) error { return nil }

// Select writes the statement that returns q's rows in order.
func (b *Builder) Select(q *Query) {
	traits := b.Dialect.Traits()
	if q.Sifts {
		b.Write(traits.Sifted[0])
		defer b.Write(traits.Sifted[1])
	}
	switch {
	case len(q.Branches) > 1:
		b.merge(q)
	case q.Keep != "":
		b.skim(q)
	default:
		b.branch(q, q.Columns, q.Branches)
	}
}

// aliased returns columns as a subquery selects them, and their names outside it.
func aliased(columns []string) (inner, outer []string) {
	for i, column := range columns {
		alias := "c" + strconv.Itoa(i)
		inner, outer = append(inner, column+" AS "+alias), append(outer, alias)
	}
	return inner, outer
}

func (b *Builder) skim(q *Query) {
	inner, outer := aliased(q.Columns)
	// A database that stores a subquery's rows may give them back in any order.
	stores := b.Dialect.Traits().Merge == dialect.MergeLimited
	if stores {
		inner = q.withOrder(inner)
	}
	ahead := *q
	ahead.Limit = 2*q.Limit + 8
	b.Write("SELECT ", strings.Join(outer, ", "), " FROM (")
	b.branch(&ahead, append(inner, q.Keep+" AS kept"), q.Branches)
	b.Write(") AS skimmed WHERE kept")
	if stores {
		b.order(q, nil, "k1", q.mergedTie())
	}
	b.limit(q)
}

// withOrder appends the time and the tie to columns, as k1 and k2.
func (q *Query) withOrder(columns []string) []string {
	columns = append(columns, cmp.Or(q.MergeTime, q.Time)+" AS k1")
	if q.Tie != "" {
		columns = append(columns, q.orderedTie()+" AS k2")
	}
	return columns
}

func (b *Builder) merge(q *Query) {
	_, outer := aliased(q.Columns)
	b.Write("SELECT ", cmp.Or(q.Merged, strings.Join(outer, ", ")), " FROM (")
	b.union(q)
	if b.Write(") AS merged"); b.Dialect.Traits().Merge != dialect.MergePlain { // whose rows keep their order
		b.orderMerged(q)
	}
}

// union writes the branches, with the time and the tie after their columns.
func (b *Builder) union(q *Query) {
	columns, _ := aliased(q.Columns)
	columns = q.withOrder(columns)
	plain := b.Dialect.Traits().Merge == dialect.MergePlain
	for i := range q.Branches {
		if i > 0 {
			b.Write(" UNION ALL ")
		}
		switch branch := q.Branches[i : i+1]; {
		case plain:
			b.seek(q, columns, branch)
		case b.mergesLazily(q) && q.Index == nil:
			b.steered(q, columns, branch)
		case b.mergesLazily(q):
			b.pinned(q, columns, branch, q.Pinned[i])
		default:
			b.Write("(")
			b.branch(q, columns, branch)
			b.Write(")")
		}
	}
	if plain {
		b.orderMerged(q)
	}
}

func (b *Builder) mergesLazily(q *Query) bool {
	return b.Dialect.Traits().Merge == dialect.MergeSteered && !q.Free && (q.Index == nil || q.Pinned != nil)
}

func (b *Builder) orderMerged(q *Query) {
	if b.order(q, nil, "k1", q.mergedTie()); b.mergesLazily(q) {
		b.Write(b.Dialect.Traits().Ballast)
	}
	b.limit(q)
}

func (q *Query) mergedTie() string {
	if q.Tie == "" {
		return ""
	}
	return "k2"
}

// Count writes the statement that counts q's rows and stops reading at q.Limit.
// q must be descending.
func (b *Builder) Count(q *Query) {
	seek, afterwards := *q, q.Since != nil && b.Dialect.EndsInRange(q.keys())
	if q.Since != nil && !afterwards {
		seek.Where = append(slices.Clip(q.Where), sqltext.Compare(q.Time, ">=", q.Since))
	}
	from := func(branch []sqltext.Cond) {
		// The order is not needed, but it keeps the planner on the index.
		b.Write(" FROM (")
		b.branch(&seek, []string{q.Time + " AS k1"}, branch)
		b.Write(") AS branch")
		if afterwards {
			b.Cond(sqltext.Compare(" WHERE k1", ">=", q.Since))
		}
	}
	if b.Write("SELECT count(*)"); len(q.Branches) <= 1 {
		from(q.Branches)
		return
	}
	separator := " FROM ("
	for i := range q.Branches {
		b.Write(separator, "SELECT 1 AS one")
		from(q.Branches[i : i+1])
		separator = " UNION ALL "
	}
	b.limit(q)
	b.Write(") AS counted")
}

// branch writes one seek, ordered and limited.
func (b *Builder) branch(q *Query, columns []string, branch []sqltext.Cond) {
	if b.Dialect.Traits().Ballast != "" && !q.Free {
		b.Write("SELECT * FROM ")
		b.steered(q, columns, branch)
		b.Write(" AS seek")
	} else {
		b.seek(q, columns, branch)
		b.order(q, q.keys(), q.Time, q.orderedTie())
	}
	b.limit(q)
}

func (b *Builder) seek(q *Query, columns []string, branch []sqltext.Cond) {
	b.Write("SELECT ", columns[0])
	for _, column := range columns[1:] {
		b.Write(", ", column)
	}
	if keyword := b.From(q.From, q.Where, branch); q.After != nil {
		b.Write(keyword)
		b.beyond(q)
	}
}

// From writes the clauses FROM and WHERE, and returns the keyword for a further condition.
func (b *Builder) From(from string, where ...[]sqltext.Cond) (keyword string) {
	b.Write(" FROM ", from)
	keyword = " WHERE "
	for _, conds := range where {
		for _, c := range conds {
			b.Write(keyword)
			b.Cond(c)
			keyword = " AND "
		}
	}
	return keyword
}

func (b *Builder) beyond(q *Query) {
	op := "<"
	if q.Ascending {
		op = ">"
	}
	switch {
	case q.After.Tie == nil && q.Ascending:
		b.Cond(sqltext.Compare(q.Time, ">=", q.After.Time))
	case q.After.Tie == nil:
		b.Cond(sqltext.Compare(q.Time, "<", q.After.Time))
	default:
		b.Cond(b.Dialect.Beyond(dialect.Bound{
			Time: q.Time, Tie: q.Tie, Op: op, AtTime: q.After.Time, AtTie: q.After.Tie,
			TieCollation: q.tieCollation(), TimeAlone: q.Index != nil && q.Index.Partitioned,
		}))
	}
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

func (b *Builder) limit(q *Query) {
	n := b.Dialect.Limit(int64(q.Limit), b.Opaque)
	if q.Unless == nil {
		b.Write(" LIMIT ")
		b.Bind(n)
		return
	}
	b.Write(" LIMIT CASE WHEN EXISTS (")
	q.Unless(b)
	b.Cond(sqltext.Wrap(") THEN 0 ELSE ", n, " END"))
}
