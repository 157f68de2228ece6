package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A counter answers one [storage.Tally].
type counter struct {
	*selection
	tally   *storage.Tally
	counted []*label
	edges   []any // as Cast gives them

	// The groups are added to the tally only once their statements have ended.
	groups []group
}

// A group is some runs that are alike in all that is counted.
type group struct {
	runs     int
	status   filter.Status
	workflow sql.NullString
	bucket   int        // how many edges are not after their creation
	labels   [][]string // the values of each of counted
	ways     ways
}

// ways say in which of a tally's ways a group is to be counted.
type ways uint8

const (
	inTotals ways = 1 << iota
	inBuckets
)

// canCount reports whether SQL alone can tell what t asks.
func (s *selection) canCount(t *storage.Tally) bool {
	return !s.approximate && !s.byID && !slices.ContainsFunc(t.Labels, func(name string) bool { return s.label(name) == nil })
}

// count counts all the runs in one snapshot. If that takes most of the time until
// deadline, it stops that and counts the newest for as long as is left.
func (s *selection) count(ctx context.Context, t *storage.Tally, deadline time.Time) error {
	c := &counter{selection: s, tally: t}
	s.ascending = false
	for _, name := range slices.Compact(slices.Sorted(slices.Values(t.Labels))) {
		c.counted = append(c.counted, s.label(name))
	}
	for _, edge := range t.Edges {
		v, _ := s.created.Bound(edge)
		c.edges = append(c.edges, s.created.Key.Cast(v))
	}
	err := errSlow
	if deadline.IsZero() || time.Until(deadline) > leastHurried {
		err = s.planned(ctx, t.Edges != nil && s.traits.SortsGroups, func(p *plan) error {
			return hurried(ctx, deadline, 0.85, func(ctx context.Context) error { return c.countAll(ctx, p) })
		})
	}
	if errors.Is(err, errSlow) {
		c.groups = nil
		// Its steps are sized to end in time. One that does not is stopped too.
		const grace = 500 * time.Millisecond
		err = s.planned(ctx, false, func(p *plan) error {
			limit := time.Now().Add(max(0, time.Until(deadline)) + grace)
			return hurried(ctx, limit, 1, func(ctx context.Context) error { return c.countNewest(ctx, p, deadline) })
		})
	}
	if errors.Is(err, errSlow) {
		t.Stop()
		err = nil
	}
	if err == nil {
		c.add()
	}
	return err
}

func (c *counter) countAll(ctx context.Context, p *plan) error {
	if done, err := c.countCells(ctx, p); done || err != nil {
		return err
	}
	const few = 20_000
	l, err := c.narrowest(ctx, p.leads, few)
	if err != nil {
		return err
	}
	q := p.flat(c.from(""))
	if l != nil {
		q = p.flat(l.from, *l)
	} else if p.path != nil && c.traits.SortsGroups { // such a planner knows too little to choose
		q.From, q.Where = p.path.from, append(q.Where, p.path.predicate()...)
	}
	return c.scan(ctx, q, c.span, "")
}

// countNewest counts in windows, and at least one. Without an index, it counts some rows.
func (c *counter) countNewest(ctx context.Context, p *plan, deadline time.Time) error {
	const first = 2000
	if p.path == nil {
		const some = 10 * first
		err := c.scan(ctx, p.flat(c.from(""), p.leads...), c.span, " LIMIT "+strconv.Itoa(some))
		total := 0
		for _, g := range c.groups {
			total += g.runs
		}
		if total == some {
			c.tally.Stop()
		}
		return err
	}
	q := p.flat(p.path.from)
	q.Where = append(q.Where, p.path.predicate()...)
	var after *storage.Position
	for size := first; ; {
		began := time.Now()
		span, more, err := p.window(ctx, after, size)
		if after != nil {
			span.Until = after.CreatedAt
		}
		if err == nil {
			err = c.scan(ctx, q, span, "")
		}
		if err != nil || !more {
			return err
		} else if !time.Now().Before(deadline) {
			c.tally.Stop()
			return nil
		}
		after, size = p.end(span), grow(size, time.Since(began), deadline)
	}
}

// scan counts q's rows within span in every way, in one pass.
func (c *counter) scan(ctx context.Context, q keyset.Query, span filter.Range, limit string) error {
	// Unless rules decide, a status is worked out once for each group.
	status := c.status
	key, groupBy, code := status.Selected(), "s", "s"
	if status.rules == "" {
		key, status.column = status.SQL, status.As("s")
		groupBy, code = status.Compared(), status.Selected()
	}
	columns := []any{sqltext.Text("NULL"), sqltext.Text("0")}
	if c.tally.ByWorkflow {
		columns[0] = sqltext.Text(c.workflow.Grouped())
	}
	if c.edges != nil {
		columns[1] = c.dialect.Bucket(&c.created.Key.Column, c.edges)
	}
	for _, l := range c.counted {
		columns = append(columns, sqltext.Text(l.selected))
	}
	var names []string
	inner := sqltext.Text("SELECT " + key + " AS s")
	for i, column := range columns {
		name := "c" + strconv.Itoa(i)
		names, inner = append(names, name), sqltext.Cond{Texts: []string{"", ", ", " AS " + name}, Values: []any{inner, column}}
		if i > 1 || i == 0 && c.tally.ByWorkflow || i == 1 && c.edges != nil {
			groupBy += ", " + name
		} else {
			names[i] = column.(sqltext.Cond).Texts[0]
		}
	}
	b := c.builder()
	b.Write(c.traits.Sifted[0], "SELECT ", code, ", count(*), ", strings.Join(names, ", "), " FROM (")
	b.Cond(inner)
	b.From(q.From, q.Where, []sqltext.Cond{between(c.order, span)}, c.soundKeys())
	b.Write(limit, ") AS runs GROUP BY ", groupBy, c.traits.Sifted[1])
	return c.collect(ctx, &b, inTotals|inBuckets)
}

// collect notes the groups that a statement returns, as their status, their size,
// their workflow, their bucket and their labels.
func (c *counter) collect(ctx context.Context, b *keyset.Builder, in ways) error {
	var code sql.RawBytes
	g, values := group{ways: in}, make([]Value, len(c.counted))
	dest, memory := []any{&code, &g.runs, &g.workflow, &g.bucket}, new(arena)
	for i := range values {
		values[i].arena, dest = memory, append(dest, (*valueScanner)(&values[i]))
	}
	groups := c.groups
	err := c.rows(ctx, b, func(rows *sql.Rows) (bool, error) {
		if err := rows.Scan(dest...); err != nil || g.runs == 0 {
			return true, err
		}
		g.status, _ = c.status.decode(code)
		g.labels, memory.row = nil, memory.row[:0]
		for i, l := range c.counted {
			shown, _ := c.valuesOf(nil, l, &values[i])
			slices.Sort(shown)
			g.labels = append(g.labels, slices.Compact(shown))
		}
		groups = append(groups, g)
		return true, nil
	})
	if err == nil {
		c.groups = groups
	}
	return err
}

// add puts the groups in the tally.
func (c *counter) add() {
	t, workflows := c.tally, map[sql.NullString]int{}
	for _, g := range c.groups {
		if g.ways&inBuckets != 0 && g.bucket > 0 {
			t.AddBucket(t.Edges[g.bucket-1], g.status, g.runs)
		}
		if g.ways&inTotals == 0 {
			continue
		}
		t.AddStatus(g.status, g.runs)
		workflows[g.workflow] += g.runs
		for i, values := range g.labels {
			for _, value := range values {
				t.AddLabel(c.counted[i].name, value, g.runs)
			}
		}
	}
	for stored, runs := range workflows {
		id, name := c.OtherWorkflow, ""
		if stored.Valid {
			id, name = c.workflowOf(stored.String)
		}
		if t.ByWorkflow {
			t.AddWorkflow(id, name, runs)
		}
	}
}

// countCells counts without GROUP BY, where that would sort and the indexes hold
// all that is asked. Each pair of a workflow and a stored status, and each of a
// bucket and a stored status, is then one range of an index. It reports whether it could.
func (c *counter) countCells(ctx context.Context, p *plan) (done bool, err error) {
	sm := &c.status
	others := slices.DeleteFunc(slices.Clone(c.pins[len(c.owner):]), func(p pin) bool { return p.Same(c.workflow) })
	if !c.traits.SortsGroups || c.order != c.created || c.counted != nil || len(others)+len(c.tests) > 0 || len(c.pins) > len(c.owner)+1 ||
		sm.rules != "" || sm.Loose || c.workflow.Loose || c.Visible+c.View != "" || len(c.keysFor(plainFilters)) != len(c.tenants)+2 {
		return false, nil
	}
	pinned := c.pins[len(c.owner):]
	totals, ok := c.cells(c.tally.ByWorkflow || len(pinned) > 0, pinned)
	buckets, both := c.cells(len(pinned) > 0, pinned)
	if !ok || c.edges != nil && !both {
		return false, nil
	}
	if err := c.collect(ctx, totals("0", "", between(c.created, c.span)), inTotals); err != nil || len(c.edges) < 2 {
		return true, err
	}
	var ranges []sqltext.Cond
	for i := 1; i < len(c.edges); i++ {
		span := closed(c.created, c.span)
		since, _ := c.created.Bound(slices.MaxFunc([]time.Time{span.Since, c.tally.Edges[i-1]}, time.Time.Compare))
		until, _ := c.created.Bound(slices.MinFunc([]time.Time{span.Until, c.tally.Edges[i]}, time.Time.Compare))
		ranges = append(ranges, sqltext.Join(fmt.Sprintf("(%d, ", i), ", ", ")", since, until))
	}
	key := c.created.Key.Compared()
	within := sqltext.Text(key + " >= b.column2 AND " + key + " < b.column3 AND " + orAlways(c.created.Shaped()))
	return true, c.collect(ctx, buckets("b.column1", sqltext.Join(", (VALUES ", ", ", ") AS b", ranges...), within), inBuckets)
}

// cells returns the maker of a statement that counts the rows which meet a
// condition for each stored status, for each workflow if byWorkflow is set, and
// for each row of a further table. It reports false if no index is fit for that.
func (c *counter) cells(byWorkflow bool, workflows []pin) (func(bucket string, further any, cond sqltext.Cond) *keyset.Builder, bool) {
	filters, keys := filter.ByStatus, []*column{c.status.column}
	if byWorkflow {
		filters, keys = plainFilters, append(keys, c.workflow)
	}
	p := c.pathFor(c.created, c.keysFor(filters))
	if p == nil || !p.coversWhere || slices.ContainsFunc(keys, func(key *column) bool { return c.seek(key) == nil }) {
		return nil, false
	}
	return func(bucket string, further any, cond sqltext.Cond) *keyset.Builder {
		status, workflow, b := c.status, "NULL", c.builder()
		if status.column = status.As("k0.v"); byWorkflow {
			workflow = c.workflow.As("k1.v").Text()
		}
		var equal, outer []sqltext.Cond
		for i, key := range keys {
			equal = append(equal, sqltext.Text(fmt.Sprintf("%s IS k%d.v", key.Compared(), i)))
		}
		b.Write(c.traits.Sifted[0], "SELECT ", status.Selected(), ", (SELECT count(*)")
		b.From(p.from, p.predicate(), conds(c.owner), equal, []sqltext.Cond{cond}, c.soundKeys())
		b.Write("), ", workflow, ", ", bucket, " FROM ")
		for i, key := range keys {
			q := c.skipping(key)
			q.Limit = -1
			b.Write(strings.Repeat(", ", i), "(SELECT v FROM (")
			b.Distinct(&q, "v", sqltext.Text("1 = 1"))
			b.Write(") UNION ALL SELECT NULL) AS k", strconv.Itoa(i))
		}
		if further, ok := further.(sqltext.Cond); ok {
			b.Cond(further)
		}
		if c.statuses != 0 {
			outer = append(outer, status.among(c.statuses))
		}
		for _, pin := range workflows {
			pin.column = pin.As("k1.v")
			outer = append(outer, pin.cond())
		}
		b.Cond(sqltext.Join(" WHERE ", " AND ", "", append(outer, sqltext.Text("1 = 1"))...))
		b.Write(c.traits.Sifted[1])
		return &b
	}, true
}
