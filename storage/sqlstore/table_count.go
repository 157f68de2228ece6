package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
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

	unmapped bool   // some group has a status that the mapping lacks
	along    *index // if set, scan groups in its order, and so under its collations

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
	inLabels // alone; inTotals counts by those of counter.counted too
)

// canCount reports whether SQL alone can tell what t asks.
func (s *selection) canCount(t *storage.Tally) bool {
	return !s.approximate && !s.byID && s.order == s.created &&
		!slices.ContainsFunc(t.Labels, func(name string) bool { return s.label(name) == nil })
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
		err = c.countAll(ctx, deadline)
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

// countAll takes a snapshot only if the runs are so many that several statements pay.
func (c *counter) countAll(ctx context.Context, deadline time.Time) error {
	many := false
	err := c.planned(ctx, false, func(p *plan) error {
		return hurried(ctx, deadline, 0.85, func(ctx context.Context) (err error) {
			many, err = c.countFew(ctx, p)
			return err
		})
	})
	if err != nil || !many {
		return err
	}
	return c.planned(ctx, c.traits.Skips || c.traits.Streams, func(p *plan) error {
		return hurried(ctx, deadline, 0.85, func(ctx context.Context) error { return c.countMany(ctx, p) })
	})
}

// countFew counts in one statement, unless it reports that there are many runs on a path.
func (c *counter) countFew(ctx context.Context, p *plan) (many bool, err error) {
	const few = 20_000
	timed := []sqltext.Cond{between(c.created, c.span)}
	if l, err := c.narrowest(ctx, p.leads, few); err != nil {
		return false, err
	} else if l != nil {
		return false, c.scan(ctx, p.flat(l.from, *l), timed, inTotals|inBuckets, "")
	} else if p.path == nil {
		return false, c.scan(ctx, p.flat(c.from("")), timed, inTotals|inBuckets, "")
	}
	if _, many, err := p.window(ctx, nil, few/10); many || err != nil {
		return many, err
	}
	x := p.path.index
	if c.span == (filter.Range{}) { // or else the tenant may have far more runs than the window
		x = c.fullest(p)
	}
	return false, c.scan(ctx, c.over(p, x), timed, inTotals|inBuckets, "")
}

func (c *counter) countMany(ctx context.Context, p *plan) error {
	timed := []sqltext.Cond{between(c.created, c.span)}
	if p.path == nil { // the stored statuses have changed meanwhile
		return c.scan(ctx, p.flat(c.from("")), timed, inTotals|inBuckets, "")
	}
	// Unless some time is unreadable, an index need not hold the time.
	if c.span == (filter.Range{}) && c.created.Shaped() == "" {
		if odd, err := p.hasStrays(ctx); err != nil {
			return err
		} else if !odd {
			timed = nil
		}
	}
	if x := c.labelIndex(); x != nil {
		if err := c.scan(ctx, c.over(p, x), timed, inLabels, ""); err != nil {
			return err
		}
		defer func(counted []*label) { c.counted = counted }(c.counted)
		c.counted = nil
	}
	if done, err := c.countInOrder(ctx, p, timed); done || err != nil {
		return err
	}
	left, err := c.countCells(ctx, timed)
	if err != nil || left == 0 {
		return err
	}
	x := p.path.index
	if timed == nil && (left == inTotals || c.edges == nil) {
		x = c.fullest(p)
	}
	return c.scanByCode(ctx, c.over(p, x), timed, left)
}

// labelIndex returns an index that holds all that the count by a label needs, or nil.
// Counting by status in the same pass would take the table's rows too.
func (c *counter) labelIndex() *index {
	if len(c.counted) != 1 || c.counted[0].several() || c.statuses != 0 || len(c.pins) > len(c.owner) || !c.indexesTell() {
		return nil
	}
	if p := c.pathFor(c.created, append(c.keysFor(0), c.counted[0].value)); p != nil && p.coversWhere {
		return p.index
	}
	return nil
}

// scanByCode is scan, but first tries to count failures by their stored code, which an
// index may hold. Only if one has none does it take the messages to tell the label error.
func (c *counter) scanByCode(ctx context.Context, q keyset.Query, timed []sqltext.Cond, in ways) error {
	i := slices.IndexFunc(c.counted, func(l *label) bool { return l.code != nil })
	if i < 0 || c.statuses != filter.Statuses(filter.Failed) {
		return c.scan(ctx, q, timed, in, "")
	}
	code := *c.counted[i]
	code.value = code.code
	byCode := *c
	byCode.counted, byCode.groups = slices.Replace(slices.Clone(c.counted), i, i+1, &code), nil
	if err := byCode.scan(ctx, q, timed, in, ""); err != nil {
		return err
	} else if slices.ContainsFunc(byCode.groups, func(g group) bool { return len(g.labels[i]) == 0 }) {
		return c.scan(ctx, q, timed, in, "")
	}
	c.groups = append(c.groups, byCode.groups...)
	return nil
}

// countInOrder counts the totals in the order of an index, and the buckets apart,
// where that is faster than one pass. It reports whether it could.
func (c *counter) countInOrder(ctx context.Context, p *plan, timed []sqltext.Cond) (done bool, err error) {
	if !c.traits.Streams || !c.indexesTell() || c.counted != nil {
		return false, nil
	}
	filters := filter.ByStatus
	if len(c.pins) > len(c.owner) {
		filters = plainFilters
	}
	byTime := c.cellIndex(filters, true)
	if c.tally.ByWorkflow {
		filters = plainFilters
	}
	if c.along = c.cellIndex(filters, timed != nil); c.along == nil || byTime == nil {
		c.along = nil
		return false, nil
	}
	earlier := len(c.groups)
	err = c.scan(ctx, p.flat(c.from(c.along.Name)), timed, inTotals, "")
	if c.along = nil; err != nil {
		return true, err
	} else if slices.ContainsFunc(c.groups, func(g group) bool { return g.runs == mixed }) {
		c.groups = c.groups[:earlier]
		return false, nil
	}
	if edges := c.tally.Edges; len(edges) > 1 {
		timed = append(slices.Clip(timed), between(c.created, filter.Range{Since: edges[0], Until: edges[len(edges)-1]}))
		if !c.unmapped { // with each stored status named, the times are ranges of the index
			timed = append(timed, sqltext.Text("NOT ("+c.status.unknown(c.status.SQL)+")"))
		}
		err = c.scan(ctx, p.flat(c.from(byTime.Name)), timed, inBuckets, "")
	}
	return true, err
}

// mixed is the size of a group in which a collation has taken different workflows for one.
const mixed = -1

// over returns the query for all the rows that match, held to x if the database cannot choose.
func (c *counter) over(p *plan, x *index) keyset.Query {
	q := p.flat(c.from(""))
	if c.traits.Guesses {
		q.From, q.Where = c.from(x.Name), append(q.Where, x.predicate()...)
	}
	return q
}

// fullest returns the index that begins as the path does, and then has the most of what is counted.
func (c *counter) fullest(p *plan) *index {
	wanted := slices.Concat(p.path.Keys, []*column{c.status.column})
	if c.tally.ByWorkflow {
		wanted = append(wanted, c.workflow)
	}
	for _, l := range c.counted {
		if l.stored != nil {
			wanted = append(wanted, l.stored)
		}
	}
	best := p.path.index
	for _, x := range c.indexes {
		keys := leading(x, wanted)
		if x.holds(c.statuses) && !x.notNull && (x.coversWhere || !best.coversWhere) && len(keys) > len(leading(best, wanted)) &&
			containsAll(keys[:len(p.path.Keys)], p.path.Keys) {
			best = x
		}
	}
	return best
}

// countNewest counts in windows, and at least one. Without an index, it counts some rows.
func (c *counter) countNewest(ctx context.Context, p *plan, deadline time.Time) error {
	const first = 2000
	if p.path == nil {
		const some = 10 * first
		err := c.scan(ctx, p.flat(c.from(""), p.leads...), []sqltext.Cond{between(c.created, c.span)}, inTotals|inBuckets, " LIMIT "+strconv.Itoa(some))
		total := 0
		for _, g := range c.groups {
			total += g.runs
		}
		if total == some || c.mayRepeat() {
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
			err = c.scan(ctx, q, []sqltext.Cond{between(c.created, span)}, inTotals|inBuckets, "")
		}
		if err != nil || !more {
			return err
		} else if paging.Overdue(deadline) {
			c.tally.Stop()
			return nil
		}
		after, size = p.end(span), grow(size, time.Since(began), deadline)
	}
}
