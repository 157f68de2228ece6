package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"math/bits"
	"slices"
	"strconv"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// Where the indexes hold all that a count asks about, it can do without GROUP BY,
// which costs two to five times as much for each row. The runs of one stored
// status and one workflow, or of one stored status in one bucket, are then a range
// of an index: a cell.

// An axis is the values of one column that cells are counted for.
type axis struct {
	*column
	values []any   // to compare it with
	groups []group // what each value, and then NULL, says of a cell's runs
	null   bool
}

// maxAxis is how many values an axis may have.
const maxAxis = 1000

// countCells counts in those ways that it can, and returns the others. timed is
// what the creation times must meet, if anything.
func (c *counter) countCells(ctx context.Context, timed []sqltext.Cond) (left ways, err error) {
	if left = inTotals; c.edges != nil {
		left |= inBuckets
	}
	pinned := c.pins[len(c.owner):]
	if !c.traits.Skips || !c.indexesTell() || c.counted != nil && c.edges == nil || !c.mayCountBy(c.status.column) {
		return left, nil
	}
	if ok, err := c.dialect.CountsRanges(ctx, c.in, c.table.Table); !ok || err != nil {
		return left, err
	}
	statuses, ok, err := c.statusAxis(ctx)
	if !ok || err != nil {
		return left, err
	}
	axes, filters := []axis{statuses}, filter.ByStatus
	if len(pinned) > 0 {
		if !c.mayCountBy(c.workflow) {
			return left, nil
		}
		axes, filters = append(axes, workflowAxis(pinned[0])), plainFilters
	}
	if x := c.cellIndex(filters, true); x != nil && left&inBuckets != 0 {
		if left &^= inBuckets; len(c.edges) > 1 {
			err = c.countIn(ctx, x, axes, c.buckets(), nil)
		}
	}
	if err != nil || c.counted != nil {
		return left, err
	}
	if c.tally.ByWorkflow && len(pinned) == 0 {
		if filters = plainFilters; !c.mayCountBy(c.workflow) || c.cellIndex(filters, timed != nil) == nil {
			return left, nil
		}
		workflows, ok, err := c.axis(ctx, c.workflow, func(v *column) (string, sqltext.Cond) { return v.Text(), sqltext.Text("1 = 1") },
			func(text []byte) group { return group{workflow: sql.NullString{String: string(text), Valid: true}} })
		if axes = append(axes, workflows); !ok || err != nil {
			return left, err
		}
	}
	if x := c.cellIndex(filters, timed != nil); x != nil {
		return left &^ inTotals, c.countIn(ctx, x, axes, nil, timed)
	}
	return left, nil
}

// indexesTell reports whether only the tenant, the workflow, the stored status, the
// time and Table.Where decide what is counted.
func (c *counter) indexesTell() bool {
	pinned := c.pins[len(c.owner):]
	return c.status.rules == "" && c.Visible+c.View+c.Join == "" && len(c.tests) == 0 &&
		(len(pinned) == 0 || len(pinned) == 1 && pinned[0].Same(c.workflow))
}

func (c *counter) mayCountBy(key *column) bool {
	_, inexact := key.Exact("")
	return c.seek(key) != nil && !inexact && slices.ContainsFunc(c.keysFor(plainFilters), key.Same)
}

// cellIndex returns the narrowest index for the cells of some filters, or nil.
func (c *counter) cellIndex(filters filter.Fields, timed bool) *index {
	keys := c.keysFor(filters)
	p := c.pathFor(c.created, keys)
	if p == nil || len(keys) != len(c.tenants)+bits.OnesCount(uint(filters)) || !p.coversWhere || !containsAll(keys, c.tenants) {
		return nil
	}
	best := p.index
	for _, x := range c.indexes {
		if !timed && c.soundKeys() == nil && x.holds(0) && x.coversWhere && !x.notNull &&
			len(x.Columns) < len(best.Columns) && len(leading(x, keys)) == len(keys) {
			best = x
		}
	}
	return best
}

func (c *counter) statusAxis(ctx context.Context) (axis, bool, error) {
	a, ok, err := c.axis(ctx, c.status.column, func(v *column) (string, sqltext.Cond) {
		status := c.status
		status.column = v
		return status.Selected(), sqltext.Text(status.among(cmp.Or(c.statuses, filter.AllStatuses)))
	}, func(code []byte) (g group) {
		g.status, _ = c.status.decode(code)
		return g
	})
	a.null = a.null && (c.statuses == 0 || c.statuses.Has(c.OtherStatus))
	a.groups[len(a.values)].status = c.OtherStatus
	return a, ok, err
}

func workflowAxis(p pin) axis {
	a := axis{column: p.column, null: p.null}
	for _, choice := range p.choices {
		a.values, a.groups = append(a.values, choice.value), append(a.groups, group{workflow: sql.NullString{String: choice.text, Valid: true}})
	}
	a.groups = append(a.groups, group{})
	return a
}

// axis returns the values that the tenant's rows have in a column, unless they are
// too many. about returns what to select for a value, of which describe makes its
// group, and the condition that it is wanted.
func (c *counter) axis(ctx context.Context, of *column, about func(v *column) (string, sqltext.Cond), describe func([]byte) group) (a axis, ok bool, err error) {
	a, ok = axis{column: of, null: of.Nullable}, true
	q, b, v := c.skipping(of), c.builder(), of.As("v")
	selected, wanted := about(v)
	q.Limit = maxAxis + 1
	b.Distinct(&q, selected+", "+v.Text()+", v", wanted)
	err = c.rows(ctx, &b, func(rows *sql.Rows) (bool, error) {
		var about []byte
		var text string
		var value any
		err := rows.Scan(&about, &text, &value)
		if !c.traits.Untyped { // or else only the value itself says whether it is text
			value, ok = of.Parse(text)
		}
		a.values, a.groups = append(a.values, of.Cast(value)), append(a.groups, describe(about))
		return ok, err
	})
	a.groups = append(a.groups, group{})
	return a, ok && len(a.values) <= maxAxis, err
}

// buckets returns the rows for VALUES that hold each bucket's number and its edges within the span.
func (c *counter) buckets() (rows []sqltext.Cond) {
	span, edges := closed(c.created, c.span), c.tally.Edges
	for i := 1; i < len(edges); i++ {
		since, _ := c.created.Bound(slices.MaxFunc([]time.Time{span.Since, edges[i-1]}, time.Time.Compare))
		until, _ := c.created.Bound(slices.MinFunc([]time.Time{span.Until, edges[i]}, time.Time.Compare))
		rows = append(rows, sqltext.Join("("+strconv.Itoa(i)+", ", ", ", ")", c.created.Key.Cast(since), c.created.Key.Cast(until)))
	}
	return rows
}

// countIn counts each cell of the axes through x: for each of buckets, or else for the totals.
func (c *counter) countIn(ctx context.Context, x *index, axes []axis, buckets, timed []sqltext.Cond) error {
	where := slices.Concat(x.predicate(), conds(c.owner), timed, c.soundKeys())
	from, bucket, in := []sqltext.Cond{sqltext.Text("(SELECT 1) AS one")}, "0", inTotals
	if key := c.created.Key.Compared(); buckets != nil {
		from[0], bucket, in = sqltext.Join("(VALUES ", ", ", ") AS b", buckets...), "b.column1", inBuckets
		where = append(where, sqltext.Text(key+" >= b.column2 AND "+key+" < b.column3 AND "+orAlways(c.created.Shaped())))
	}
	// NULL is not equal to itself, so each axis has two parts.
	b, union := c.builder(), c.traits.Sifted[0]
	for nulls := range 1 << len(axes) {
		where, from, numbers, empty := slices.Clip(where), slices.Clip(from), []string{"0", "0"}, false
		for i, a := range axes {
			if name := "k" + strconv.Itoa(i); nulls&(1<<i) == 0 {
				var rows []sqltext.Cond
				for j, value := range a.values {
					rows = append(rows, sqltext.Wrap("("+strconv.Itoa(j)+", ", value, ")"))
				}
				from, where = append(from, sqltext.Join("(VALUES ", ", ", ") AS "+name, rows...)), append(where, sqltext.Text(a.Compared()+" = "+name+".column2"))
				numbers[i], empty = name+".column1", empty || rows == nil
			} else {
				where, numbers[i], empty = append(where, sqltext.Text(a.SQL+" IS NULL")), strconv.Itoa(len(a.values)), empty || !a.null
			}
		}
		if !empty {
			b.Write(union, "SELECT ", numbers[0], ", ", numbers[1], ", ", bucket, ", (SELECT count(*)")
			b.From(c.from(x.Name), where)
			b.Cond(sqltext.Join(") FROM ", ", ", "", from...))
			union = " UNION ALL "
		}
	}
	if union == c.traits.Sifted[0] {
		return nil
	}
	b.Write(c.traits.Sifted[1])
	g, at := group{ways: in}, [2]int{}
	return c.rows(ctx, &b, func(rows *sql.Rows) (bool, error) {
		err := rows.Scan(&at[0], &at[1], &g.bucket, &g.runs)
		if err == nil && g.runs > 0 {
			g.status, g.workflow = axes[0].groups[at[0]].status, axes[len(axes)-1].groups[at[len(axes)-1]].workflow
			c.groups = append(c.groups, g)
		}
		return true, err
	})
}
