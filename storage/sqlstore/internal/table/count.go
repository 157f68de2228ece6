package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// errMustList says that the runs can be counted only by listing them.
var errMustList = errors.New("SQL cannot count these rows")

// maxArgs is the most arguments that every database takes in one statement.
const maxArgs = 32766

// canCount reports whether SQL alone can tell what t asks.
func (c *call) canCount(t *storage.Tally) bool {
	m := c.layout.mapping
	undeclared := func(name string) bool { return m.Label(name) == nil }
	return !t.ByCause && c.cond.MayCountInSQL() && c.cond.Order == m.Created && !slices.ContainsFunc(t.Labels, undeclared)
}

// A group is one row of a count's statement.
type group struct {
	part   part
	status filter.Status
	key    mapping.Value // the stored workflow, or a label's values
	bucket int           // how many edges are not after its runs' creation
	runs   int
	rows   int // with those that have no place in the list; 0 if only runs were read
}

// count counts all the runs in one statement. If that takes most of the time until
// deadline, it stops that and counts the newest for as long as is left.
func (c *call) count(ctx context.Context, t *storage.Tally, deadline time.Time, page storage.Page) error {
	cnt := newCount(c.layout, c.cond, t)
	var groups []group
	err := c.withTimeLimit(ctx, afterShare(deadline, 0.85), func(ctx context.Context) (err error) {
		groups, err = c.countIn(ctx, cnt, c.cond.Span)
		return err
	})
	complete := err == nil
	if errors.Is(err, errSlow) {
		// Its steps are sized to end in time. One that does not is stopped too.
		const grace = 500 * time.Millisecond
		limit := time.Now().Add(max(0, time.Until(deadline)) + grace)
		countNewest := func(seeks *shape) error {
			return c.withTimeLimit(ctx, limit, func(ctx context.Context) (err error) {
				groups, complete, err = c.countNewest(ctx, cnt, seeks, deadline)
				return err
			})
		}
		err = countNewest(c.layout.seeks(c.cond))
		if errors.Is(err, errSeeks) {
			err = countNewest(nil)
		}
	}
	if err != nil && !errors.Is(err, errSlow) {
		return err
	}
	if !complete {
		t.Stop()
	}
	if unlisted := c.addGroups(t, cnt, groups); unlisted > 0 {
		page.Warn(fmt.Errorf("%d rows have no usable time or id, and so are in no list or count; Verify names them", unlisted))
	}
	return nil
}

// countIn returns the groups of the runs that were created in a span.
func (c *call) countIn(ctx context.Context, cnt *count, span filter.Range) (groups []group, err error) {
	b := c.builder()
	cnt.write(b, span)
	if _, args := b.Statement(); len(args) > maxArgs { // each part repeats those of Table.Visible
		return nil, errMustList
	}
	err = c.query(ctx, b, false, func(rows *sql.Rows) (bool, error) {
		var g group
		var status []byte
		var bucket sql.Null[int] // NULL for a row without a time
		var unsure int           // rows of which only a list can tell
		if err := rows.Scan(&g.part, &status, &g.key.Src, &bucket, &g.runs, &g.rows, &unsure); err != nil {
			return false, err
		}
		if unsure > 0 {
			return false, errMustList
		}
		if g.rows+g.runs > 0 {
			g.bucket = bucket.V
			g.status, _, _ = c.layout.mapping.Status.Read(status)
			groups = append(groups, g)
		}
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	return groups, nil
}

// countNewest counts window after window until the deadline, and at least one. Without an
// index for that, it counts some rows. It also reports whether that was all.
func (c *call) countNewest(ctx context.Context, cnt *count, seeks *shape, deadline time.Time) (groups []group, complete bool, err error) {
	const firstWindow, sample = 2000, 20_000
	if seeks == nil {
		cnt.limit = sample
		groups, err = c.countIn(ctx, cnt, c.cond.Span)
		rows := 0
		for _, g := range groups {
			if g.part == totalsPart {
				rows += g.rows
			}
		}
		return groups, err == nil && rows < sample, err
	}
	var after *storage.Position
	for size := firstWindow; ; {
		began := time.Now()
		span, more, err := c.window(ctx, seeks, after, false, size)
		if err != nil {
			return groups, false, err
		}
		if after != nil {
			span.Until = after.CreatedAt
		}
		found, err := c.countIn(ctx, cnt, span)
		groups = append(groups, found...)
		if err != nil || !more || paging.Overdue(deadline) {
			return groups, err == nil && !more, err
		}
		after, size = beyond(span, false), grow(size, time.Since(began), deadline)
	}
}

// addGroups puts groups in a tally, and returns how many rows it had to leave out.
func (c *call) addGroups(t *storage.Tally, cnt *count, groups []group) (unlisted int) {
	for _, g := range groups {
		if g.part == totalsPart {
			unlisted += max(0, g.rows-g.runs)
		}
		switch {
		case g.runs == 0:
		case g.part == totalsPart:
			t.AddStatus(g.status, g.runs)
			if g.bucket > 0 && g.bucket < len(t.Edges) {
				t.AddBucket(t.Edges[g.bucket-1], g.status, g.runs)
			}
			if t.ByWorkflow && !cnt.hasBuckets() {
				c.addWorkflow(t, g)
			}
		case g.part == workflowsPart:
			c.addWorkflow(t, g)
		default:
			label := cnt.labels[g.part-firstLabelPart]
			values, _ := c.layout.mapping.ValuesOf(label, c.cond.Tenant, &g.key) // a list reports what is wrong with them
			slices.Sort(values)
			for _, value := range slices.Compact(values) {
				t.AddLabel(label.Name, value, g.runs)
			}
		}
	}
	return unlisted
}

func (c *call) addWorkflow(t *storage.Tally, g group) {
	m := c.layout.mapping
	id, name := m.Spec.OtherWorkflow, ""
	if g.key.Src != nil {
		id, name = m.WorkflowOf(g.key.Text())
	}
	t.AddWorkflow(id, name, g.runs)
}
