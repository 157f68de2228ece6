package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/condition"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// A count writes the statement for a tally. That is a union, so that all its figures are of
// one moment. Each of its parts is a GROUP BY that the database plans by itself, and
// has the columns of a [group], and then the number of rows that SQL is unsure of.
type count struct {
	layout *layout
	cond   *condition.Condition
	tally  *storage.Tally
	labels []*mapping.Label
	limit  int // of the rows that each part reads, unless it is 0
}

// A part is one of a count's statement.
type part int

const (
	totalsPart     part = iota // by status, and by bucket or else workflow if that is asked for
	workflowsPart              // by workflow, if the totals are by bucket
	repeatsPart                // it is unsure of two rows that have one position, since a list shows only one
	firstLabelPart             // and one more for each further label
)

func newCount(l *layout, cond *condition.Condition, t *storage.Tally) *count {
	c := &count{layout: l, cond: cond, tally: t}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(t.Labels))) {
		c.labels = append(c.labels, l.mapping.Label(name))
	}
	return c
}

// write writes the statement for the runs that were created in a span.
func (c *count) write(b *keyset.Builder, span filter.Range) {
	m, inSpan := c.layout.mapping, c.cond.Where()
	if span != (filter.Range{}) {
		inSpan = append([]sqltext.Cond{m.Created.Within(span)}, inSpan...)
	}
	c.writeTotals(b, inSpan, span)
	if c.tally.ByWorkflow && c.hasBuckets() {
		b.Write(" UNION ALL ")
		c.writeGroups(b, grouping{part: workflowsPart, key: m.Workflow, where: inSpan})
	}
	for i, label := range c.labels {
		key := label.Value
		if label.Several() {
			key = &dialect.Column{Dialect: m.Dialect, SQL: label.Selected, Kind: dialect.Bytes}
		}
		b.Write(" UNION ALL ")
		c.writeGroups(b, grouping{part: firstLabelPart + part(i), key: key, where: inSpan})
	}
	if !c.layout.unique {
		b.Write(" UNION ALL SELECT ", strconv.Itoa(int(repeatsPart)), ", NULL, NULL, 0, 0, 0, count(*) FROM (SELECT 1 AS one FROM (")
		b.Write("SELECT ", m.Created.Key.Compared(), " AS k1, ", m.Tie.Column.SQL, m.Tie.Collate, " AS k2")
		b.From(m.From(), inSpan, []sqltext.Cond{condition.Listable(m)})
		b.Write(c.limited(), ") AS matches GROUP BY k1, k2 HAVING count(*) > 1 LIMIT 1) AS repeated")
	}
}

func (c *count) hasBuckets() bool { return len(c.tally.Edges) > 1 }

func (c *count) limited() string {
	if c.limit == 0 {
		return ""
	}
	return " LIMIT " + strconv.Itoa(c.limit)
}

// intersect returns the times that two ranges share, both of which have both ends.
func intersect(a, b filter.Range) filter.Range {
	return filter.Range{
		Since: slices.MaxFunc([]time.Time{a.Since, b.Since}, time.Time.Compare),
		Until: slices.MinFunc([]time.Time{a.Until, b.Until}, time.Time.Compare),
	}
}

// A grouping says what a part groups by.
type grouping struct {
	part     part
	where    []sqltext.Cond
	byStatus bool
	key      *dialect.Column
	bucket   *sqltext.Cond
}

// writeGroups groups by columns as they are where it can, so that an index may give their
// order, and works out a status or a text once for each group.
func (c *count) writeGroups(b *keyset.Builder, g grouping) {
	m := c.layout.mapping
	inner := []sqltext.Cond{sqltext.Wrap("CASE WHEN ", condition.Listable(m), " THEN 1 END AS placed")}
	status, key, bucket, unsure := "NULL", "NULL", "0", "0"
	var groupBy []string
	add := func(name string, value sqltext.Cond) string {
		inner, groupBy = append(inner, sqltext.Wrap("", value, " AS "+name)), append(groupBy, name)
		return name
	}
	switch column := m.Status.Column; {
	case !g.byStatus:
	case m.Status.HasRules():
		status = add("s", sqltext.Text(m.Status.Selected(column)))
	default:
		status = m.Status.Selected(column.As(add("s", sqltext.Text(column.Compared()))))
	}
	switch {
	case g.key == nil:
	case g.key.Exact:
		key = g.key.As(add("k", sqltext.Text(g.key.Compared()))).Bytes()
	default:
		key = add("k", sqltext.Text(g.key.Bytes()))
	}
	if g.bucket != nil {
		bucket = add("b", *g.bucket)
	}
	if sure := c.cond.Sure; sure != nil && g.part == totalsPart {
		inner, unsure = append(inner, sqltext.Wrap("CASE WHEN ", sqltext.Not(*sure), " THEN 1 END AS unsure")), "count(unsure)"
	}
	b.Write(fmt.Sprintf("SELECT %d, %s, %s, %s, count(placed), count(*), %s", g.part, status, key, bucket, unsure))
	b.Cond(sqltext.Join(" FROM (SELECT ", ", ", "", inner...))
	b.From(m.From(), g.where)
	b.Write(c.limited(), ") AS matches GROUP BY ", strings.Join(groupBy, ", "))
}

// writeTotals writes the first part. One pass over the rows gives the totals and the buckets,
// since the runs before the first edge and after the last get a bucket too.
func (c *count) writeTotals(b *keyset.Builder, where []sqltext.Cond, span filter.Range) {
	m := c.layout.mapping
	totals := grouping{part: totalsPart, byStatus: true, where: where}
	switch statuses, byRanges := c.rangesOfAnIndex(); {
	case byRanges:
		c.writeRanges(b, statuses, m.Created.Closed(span))
		return
	case c.hasBuckets():
		totals.bucket = new(c.bucket())
	case c.tally.ByWorkflow:
		totals.key = m.Workflow
	}
	c.writeGroups(b, totals)
}

// bucket returns how many of the tally's edges are not after a run's creation.
func (c *count) bucket() sqltext.Cond {
	m := c.layout.mapping
	var edges []any
	for _, edge := range c.tally.Edges {
		edges = append(edges, m.Created.Arg(edge))
	}
	if faster := m.Dialect.Extras().Bucket; faster != nil {
		return faster(m.Created.Key, edges)
	}
	return bisect(m.Created.Key.Compared(), edges, 0)
}

// bisect returns how many of edges an expression is not below, after first earlier ones.
func bisect(expression string, edges []any, first int) sqltext.Cond {
	if len(edges) == 0 {
		return sqltext.Text(strconv.Itoa(first))
	}
	mid := len(edges) / 2
	return sqltext.Format("CASE WHEN %s < %s THEN %s ELSE %s END",
		sqltext.Text(expression), edges[mid], bisect(expression, edges[:mid], first), bisect(expression, edges[mid+1:], first+mid+1))
}

// rangesOfAnIndex reports whether the runs of each stored status in each bucket are a range of
// an index, on a database that counts those faster. It returns the query for the stored statuses.
func (c *count) rangesOfAnIndex() (statuses keyset.Query, ok bool) {
	l, m := c.layout, c.layout.mapping
	keys := []*dialect.Column{m.Status.Column}
	for _, key := range c.cond.Keys {
		keys = append(keys, key.Column)
		if key.Others != nil && !key.Column.Same(m.Status.Column) {
			return statuses, false
		}
	}
	plain := len(c.cond.Tests) == 0 && c.limit == 0 && !m.Status.HasRules() && m.Join == "" && m.Spec.View == ""
	if !c.hasBuckets() || !m.Dialect.Extras().CountsRanges || !plain || l.pathFor(m.Created, keys) == nil {
		return statuses, false
	}
	statuses, ok = l.distinct(m.Status.Column, c.cond)
	statuses.From = m.From() // with no hint, which would fail if the index has gone
	return statuses, ok
}

// writeRanges counts each bucket's runs of each stored status, and of NULL, in a subquery.
func (c *count) writeRanges(b *keyset.Builder, statuses keyset.Query, span filter.Range) {
	m, edges := c.layout.mapping, slices.Concat([]time.Time{span.Since}, c.tally.Edges, []time.Time{span.Until})
	status, created := m.Status.Column, m.Created.Key.Compared()
	inner := []sqltext.Cond{sqltext.Text(status.Compared() + " IS seen.v AND " + created + " >= b.column2 AND " + created + " < b.column3")}
	var outer []sqltext.Cond
	for _, key := range c.cond.Keys {
		if key.Column.Same(status) && key.Column.Exact {
			key.Column = status.As("seen.v")
			outer = append(outer, key.Cond())
		} else {
			inner = append(inner, key.Cond())
		}
	}
	var buckets []sqltext.Cond
	for i := 1; i < len(edges); i++ {
		r := intersect(span, filter.Range{Since: edges[i-1], Until: edges[i]})
		buckets = append(buckets, sqltext.Format("("+strconv.Itoa(i-1)+", %s, %s)", m.Created.Arg(r.Since), m.Created.Arg(r.Until)))
	}
	b.Write(fmt.Sprintf("SELECT %d, %s, NULL, b.column1, (SELECT count(*)", totalsPart, m.Status.Selected(status.As("seen.v"))))
	b.From(m.From(), inner, c.cond.Filters, condition.Identified(m), m.Created.Valid())
	b.Write("), 0, 0 FROM ")
	b.Distinct(statuses)
	b.Cond(sqltext.Join(", (VALUES ", ", ", ") AS b WHERE ", buckets...))
	b.Cond(sqltext.And(outer...))
}
