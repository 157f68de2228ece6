package bundled

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/rollup"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
)

// backlog is the number of pending changes at which a reader folds them before it counts.
const backlog = 2048

// errLongLog ends a snapshot that keeps SQLite from starting its log anew.
var errLongLog = errors.New("the write-ahead log is long")

// Tally adds the counts of q's runs to a tally.
//
// They come from one snapshot, unless holding that would make SQLite's log grow. They are
// then counted as a walk lists them: each run once, as it is when the walk comes to it.
func (t *Tables) Tally(ctx context.Context, q *storage.Query, tally *storage.Tally) error {
	counts, err := t.countInSnapshot(ctx, q, tally, backlog)
	if isBehind(err) {
		t.catchUp(ctx, q.Tenant, q.Deadline)
		counts, err = t.countInSnapshot(ctx, q, tally, 0)
	}
	if errors.Is(err, errLongLog) {
		c := t.newCounting(q, tally, nil)
		counts, err = &c.tally, c.scan(ctx)
	}
	if err != nil {
		return err
	}
	tally.Counts = counts.Counts
	return nil
}

// isBehind reports whether an error says that folding would let the stored counts serve.
func isBehind(err error) bool {
	return errors.Is(err, errBacklog) || errors.Is(err, errNoCounts) || errors.Is(err, rollup.ErrNotYetSummed)
}

// Count is [storage.Counter.CountRuns], as the total of a tally.
func (t *Tables) Count(ctx context.Context, q storage.CountQuery) (int, error) {
	query := storage.Query{Tenant: q.Tenant, Filter: q.Filter, Terms: filter.Terms{filter.Created(q.Created)}}
	if q.Limit <= maxStride {
		query.Deadline = time.Now() // where there are no stored counts, one step reads enough
	}
	var tally storage.Tally
	err := t.Tally(ctx, &query, &tally)
	return min(total(&tally), q.Limit), err
}

func total(tally *storage.Tally) (runs int) {
	for _, n := range tally.Counts.Statuses {
		runs += n
	}
	return runs
}

// cloneCounts lets an attempt add to what a tally holds already, and still be given up.
func cloneCounts(c storage.Counts) storage.Counts {
	c.Statuses, c.Labels = maps.Clone(c.Statuses), maps.Clone(c.Labels)
	c.Workflows, c.Names = maps.Clone(c.Workflows), maps.Clone(c.Names)
	c.Causes, c.Headlines = maps.Clone(c.Causes), maps.Clone(c.Headlines)
	c.Buckets = slices.Clone(c.Buckets)
	for i := range c.Buckets {
		c.Buckets[i] = maps.Clone(c.Buckets[i])
	}
	return c
}

// A counting is one attempt to count the runs of a query.
type counting struct {
	walk     *walk
	tally    storage.Tally
	labels   []string // those of the tally that are yet to be counted
	deadline time.Time

	labelsOnly bool // the stored counts have given all else
}

// newCounting returns one for what a tally asks for. in is a snapshot, or nil.
func (t *Tables) newCounting(q *storage.Query, asked *storage.Tally, in conn.Session) *counting {
	c := &counting{walk: t.newWalk(q, 1024), tally: *asked, deadline: q.Deadline}
	c.walk.in = in
	c.tally.Counts = cloneCounts(asked.Counts)
	c.labels = slices.Compact(slices.Sorted(slices.Values(asked.Labels)))
	return c
}

// countInSnapshot may give an error that [isBehind], unless maxPending is zero.
func (t *Tables) countInSnapshot(ctx context.Context, q *storage.Query, asked *storage.Tally, maxPending int) (*storage.Tally, error) {
	t.db.YieldToLog(ctx, conn.ManyStatements)
	var c *counting
	err := t.db.Snapshot(ctx, func(in conn.Session) error {
		c = t.newCounting(q, asked, in)
		return c.count(ctx, maxPending)
	})
	if err != nil {
		return nil, err
	}
	return &c.tally, nil
}

// count takes what it can from the stored counts, and the rest from an index.
func (c *counting) count(ctx context.Context, maxPending int) error {
	w := c.walk
	if err := c.widenFinish(ctx); err != nil {
		return err
	}
	selection := w.selection.ForSums()
	if c.tally.ByCause || !rollup.CanCount(&selection) {
		return c.scan(ctx)
	}
	counts := w.tables.tree(w.in, w.tenant)
	counts.maxPending = maxPending
	labelsLeft, err := rollup.Count(ctx, counts, &selection, &c.tally)
	if isBehind(err) && maxPending != 0 {
		return err
	}
	if errors.Is(err, rollup.ErrNotSummed) || errors.Is(err, rollup.ErrDamaged) || errors.Is(err, errNoCounts) {
		return c.scan(ctx)
	}
	if err != nil || len(labelsLeft) == 0 {
		return err
	}
	c.labels = slices.Compact(slices.Sorted(slices.Values(labelsLeft)))

	// The index of labels is much quicker to read than the runs, but is read whole.
	const many = 50_000
	if fields := w.selection.Fields(); fields == 0 || fields&^(filter.ByCreated|filter.ByStatus) == 0 && total(&c.tally) > many {
		return c.groupLabels(ctx)
	}
	c.labelsOnly = true
	return c.scan(ctx)
}

// widenFinish leaves out the bounds of a range of finish times if no run lies beyond them, so
// that the stored counts can serve.
func (c *counting) widenFinish(ctx context.Context) error {
	w, r := c.walk, c.walk.selection.Finished
	var beyond []seek
	for _, outside := range []filter.Range{{Until: r.Since}, {Since: r.Until}} {
		if outside != (filter.Range{}) {
			beyond = append(beyond, seek{tenant: w.tenant, path: &stored.Path{Keys: filter.ByFinished, Range: outside}})
		}
	}
	if beyond == nil {
		return nil
	}
	firsts, err := w.tables.ahead(ctx, w.in, beyond, 1)
	if err == nil && !slices.ContainsFunc(firsts, func(first *stored.Key) bool { return first != nil }) {
		w.selection.Finished = filter.Range{}
	}
	return err
}

// betweenSteps reports whether to go on. It stops the tally if its time is up.
func (c *counting) betweenSteps(ctx context.Context) (more bool, err error) {
	db := c.walk.tables.db
	switch {
	case paging.Overdue(c.deadline):
		c.tally.Stop()
		return false, nil
	case c.walk.in == nil:
		db.YieldToLog(ctx, conn.ManyStatements)
	case db.LogIsLong():
		return false, errLongLog
	}
	return true, nil
}

// order returns the one in which to scan. Any would do, but that of finish times needs a
// snapshot, since a run can move in it.
func (c *counting) order() paging.Sort {
	s := &c.walk.selection
	narrowsByFinish := s.Finished != filter.Range{} || s.HasFinished && s.Fields()&^(filter.ByFinished|filter.ByText) == 0
	if narrowsByFinish && c.walk.in != nil {
		return paging.ByFinish
	}
	return paging.ByCreation
}

// scan counts the runs through an index.
func (c *counting) scan(ctx context.Context) error {
	w := c.walk
	w.sort, w.ascending = c.order(), false
	w.unlimited = c.canJoin()
	if err := w.findNamedWorkflows(ctx); err != nil {
		return err
	}
	for {
		s, err := w.next(ctx, maxStride)
		if err != nil {
			return err
		}
		if w.unlimited && s.path != nil {
			w.after, err = c.countJoined(ctx, s)
		} else {
			w.unlimited = false // this may end within an instant, where countJoined cannot begin
			w.after, err = c.scanStep(ctx, s)
		}
		if err != nil || w.after == nil {
			return err
		}
		if more, err := c.betweenSteps(ctx); !more {
			return err
		}
	}
}

// scanStep counts up to maxStride runs of a step. It returns how far it has come, or nil
// at the end of the walk.
func (c *counting) scanStep(ctx context.Context, s *step) (*stored.Key, error) {
	if s.empty() {
		return s.until, nil
	}
	w := c.walk
	var run filter.Facts
	var created int64
	var sortKey, labels, finished sql.RawBytes
	columns := []string{"sort_key", "created_at", "workflow_id", "status"}
	dest := []any{&sortKey, &created, &run.WorkflowID, (*string)(&run.Status)}
	if c.tally.ByWorkflow {
		columns, dest = append(columns, "workflow_name"), append(dest, decoded(&run.WorkflowName, fromASCII))
	}
	if c.tally.ByCause {
		columns, dest = append(columns, "headline"), append(dest, decoded(&run.Message, fromASCII))
	}
	if len(c.labels) > 0 {
		columns, dest = append(columns, "labels"), append(dest, &labels)
	}
	if w.sort == paging.ByFinish {
		columns, dest = append(columns, "finished_at"), append(dest, &finished)
	}

	var lastSortKey, lastFinished []byte
	rows := 0
	err := w.tables.each(ctx, w.in, w.statement(s, columns, maxStride), dest, func() {
		listable := filter.AllStatuses.Has(run.Status) && filter.ValidateWorkflowID(run.WorkflowID) == nil
		if listable && string(sortKey) != string(lastSortKey) {
			run.CreatedAt = time.Unix(0, created)
			run.Labels = c.appendLabels(run.Labels[:0], labels)
			c.add(&run)
		}
		rows++
		lastSortKey = append(lastSortKey[:0], sortKey...)
		lastFinished = append(lastFinished[:0], finished...)
	})
	if err != nil || rows < maxStride {
		return s.until, err
	}
	last := &stored.Key{Time: time.Unix(0, created), Sort: stored.SortKey(lastSortKey)}
	if w.sort == paging.ByFinish {
		last.Time, err = parseTime(paging.ByFinish, string(lastFinished))
	}
	return last, err
}

func (c *counting) add(run *filter.Facts) {
	if !c.labelsOnly {
		c.tally.AddRun(run)
		return
	}
	for _, p := range run.Labels {
		c.tally.AddLabel(p.Name, p.Value, 1)
	}
}

// appendLabels appends those in a run's column that the tally asks for.
func (c *counting) appendLabels(pairs []filter.Pair, column []byte) []filter.Pair {
	for key := range strings.FieldsSeq(string(column)) {
		name, _, _ := strings.Cut(key, ":")
		if slices.Contains(c.labels, name) {
			pairs = append(pairs, labelOf(key))
		}
	}
	return pairs
}
