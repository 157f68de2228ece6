package bundled

import (
	"context"
	"math"

	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/rollup"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A labelEntry is a place in a tenant's part of the index of labels.
type labelEntry struct {
	label   string
	created int64
}

// groupLabels counts by label in the index of labels, a batch of entries at a time.
func (c *counting) groupLabels(ctx context.Context) error {
	if err := c.walk.tables.useIndexes(ctx, c.walk.in); err != nil {
		return err
	}
	for _, name := range c.labels {
		after := labelEntry{name + ":", math.MinInt64}
		end := labelEntry{name + ";", math.MinInt64} // the character after the colon
		for {
			until, err := c.endOfBatch(ctx, after, end)
			if err != nil {
				return err
			}
			if err := c.groupBatch(ctx, after, until); err != nil {
				return err
			}
			if until == end {
				break
			}
			if more, err := c.betweenSteps(ctx); !more {
				return err
			}
			after = until
		}
	}
	return nil
}

// endOfBatch returns the last entry of the next batch, or end if few are left.
func (c *counting) endOfBatch(ctx context.Context, after, end labelEntry) (labelEntry, error) {
	t := c.walk.tables
	b := t.statement(`SELECT label, run_created_at FROM {labels}
		WHERE run_tenant = %s AND (label, run_created_at) > (%s, %s) AND label < %s
		ORDER BY label, run_created_at LIMIT 1 OFFSET 65536`,
		c.walk.tenant, after.label, after.created, end.label)
	_, err := t.one(ctx, c.walk.in, b, &end.label, &end.created)
	return end, err
}

// groupBatch counts the entries beyond after, up to and including until.
func (c *counting) groupBatch(ctx context.Context, after, until labelEntry) error {
	w, t := c.walk, c.walk.tables
	times := rollup.Times(w.selection.Created)
	selected := t.sql("run_tenant = %s AND run_created_at + 0 BETWEEN %s AND %s", w.tenant, times.First, times.Last)
	if w.selection.Statuses != 0 {
		selected = sqltext.And(selected, labelHasStatus(w.selection.Statuses))
	}

	// The last value has a range of its own. PostgreSQL would read past a bound on both
	// columns to the end of that value, once for each batch.
	since := int64(math.MinInt64)
	if until.label == after.label {
		since = after.created
	}
	b := t.statement(`SELECT label, count(*) FROM {labels}
		WHERE %s AND (label, run_created_at) > (%s, %s) AND label < %s GROUP BY label
		UNION ALL SELECT label, count(*) FROM {labels}
		WHERE %s AND label = %s AND run_created_at > %s AND run_created_at <= %s GROUP BY label`,
		selected, after.label, after.created, until.label,
		selected, until.label, since, until.created)
	var key string
	var n int
	return t.each(ctx, w.in, b, []any{&key, &n}, func() {
		label := labelOf(key)
		c.tally.AddLabel(label.Name, label.Value, n)
	})
}
