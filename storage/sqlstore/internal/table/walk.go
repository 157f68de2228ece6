package table

import (
	"context"
	"errors"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A sink takes what a walk finds.
type sink interface {
	// take is offered a run. If it reports false, the walk stops before that.
	take(*row) (more bool)
	// skip is told of a row that has no place in the list.
	skip(Problem)
	// reach is [storage.Reach].
	reach(p storage.Position, hidden bool) (more bool)
}

// A walk reads the rows of a condition in order.
type walk struct {
	call     *call
	sink     sink
	row      *row
	sizes    sizes
	deadline time.Time // the end of the budget, or zero

	ascending bool
	after     *storage.Position // of the last row that it has passed
	lastID    string
	left      int  // runs to take
	stopped   bool // no more are wanted

	// skipsOdd has statements leave out the rows that cannot be listed. A walk begins without it, so
	// that the host hears of those, and sets it once it has met some, so that it gets past any number.
	skipsOdd bool
	inWindow bool
}

func (c *call) newWalk(q *storage.Query, to sink) *walk {
	r := newRow(c.layout.mapping, q.Drop&^storage.Members(record.Needs(c.cond.Recheck)))
	r.terms = q.Terms
	maxBytes := q.MaxBytes
	if storage.Members(record.Needs(q.Terms))&(storage.MemberInputs|storage.MemberMetadata) != 0 {
		maxBytes = 0 // a value that was held back could not be matched
	}
	return &walk{
		call: c, sink: to, row: r, sizes: newSizes(r, maxBytes, q.Limit), deadline: q.Deadline,
		ascending: q.Ascending, after: q.After, left: q.Limit,
	}
}

// run reads on until the walk is stopped or the list ends.
func (w *walk) run(ctx context.Context) error {
	err := w.readWith(ctx, w.call.layout.seeks(w.call.cond))
	if errors.Is(err, errSeeks) {
		return w.readWith(ctx, nil)
	}
	return err
}

// readWith is run, given the seeks of the best index in the list's order, or nil.
func (w *walk) readWith(ctx context.Context, seeks *shape) error {
	c := w.call
	if seeks == nil || !w.beginsInWindows(seeks) {
		// Unless it is sure to be quick, or there is no other way, it gets half of the budget.
		// Stopping it would end a transaction of Table.Within, so there the index's own seeks are left to finish.
		var limit time.Time
		if seeks != nil && !seeks.passesNoRow() && (c.layout.config.Within == nil || !seeks.seeksAllTerms()) {
			limit = afterShare(w.deadline, 0.5)
		}
		err := c.withTimeLimit(ctx, limit, func(ctx context.Context) error {
			s, err := w.choose(ctx, seeks)
			if err != nil {
				return err
			}
			return w.read(ctx, s, c.cond.Span)
		})
		if !errors.Is(err, errSlow) {
			return err
		}
	}
	return c.withTimeLimit(ctx, time.Time{}, func(ctx context.Context) error { return w.readInWindows(ctx, seeks) })
}

// beginsInWindows reports whether one statement is known to be a poor way to a page: the
// database would sort the whole list for it, or search all of that.
func (w *walk) beginsInWindows(seeks *shape) bool {
	sortsAll := !seeks.path.ordersTies && !w.call.layout.mapping.Dialect.Extras().SortsTies
	config := w.call.layout.config
	searches := w.call.cond.Searches || config.Within != nil && config.Spec.Visible != ""
	return seeks.seeksAllTerms() && (sortsAll || searches && !w.deadline.IsZero())
}

// choose returns the shape for one statement. seeks may be nil.
func (w *walk) choose(ctx context.Context, seeks *shape) (*shape, error) {
	c := w.call
	if seeks != nil && seeks.seeksAllTerms() {
		return seeks, nil
	}
	plain := c.layout.plain(c.cond)
	plain.sortsAll = seeks == nil && !c.cond.ByID
	// No planner knows whether a value in a label's table is rare among these runs.
	few := int64(max(1000, 20*w.left))
	for _, side := range c.cond.Sides {
		b := c.builder()
		b.Cond(sqltext.Format("SELECT 1 FROM %s LIMIT 1 OFFSET %s", side.Rows, few))
		many, err := c.scanOne(ctx, b, new(int))
		if err != nil {
			return nil, err
		}
		if !many {
			plain.rest, plain.sortsMatches = append(plain.rest, side.In), true
			return plain, nil
		}
	}
	// The database can do no better than the seeks if it has no further test to find rows by,
	// or if a key is open: no index serves "any value but these".
	seeksAllKeys := seeks != nil && len(seeks.keys) == len(c.cond.Keys) && seeks.path.ordersTies
	if seeksAllKeys && (len(c.cond.Sides) == len(c.cond.Tests) || seeks.open != nil) {
		return seeks, nil
	}
	return plain, nil
}

// read takes the rows that lie in span, until there are no more or the walk is stopped.
func (w *walk) read(ctx context.Context, s *shape, span filter.Range) error {
	for spare := 0; ; {
		stage := w.sizes.next(w.left + spare)
		rows, ended := 0, false
		err := w.call.run(ctx, s, statement{
			in:     stretch{after: w.after, span: span, ascending: w.ascending, skipsOdd: w.skipsOdd, window: w.inWindow},
			adjust: func(q *keyset.Query) { q.Columns, q.Limit = w.row.columns(stage.maxSize), stage.rows },
			dest:   w.row.dest,
			each: func() bool {
				rows++
				if w.sizes.weigh(w.row) {
					return true
				}
				ended = !w.step(span)
				return !ended
			},
		})
		again := w.sizes.settle()
		switch {
		case err != nil || ended || rows < stage.rows && !again:
			return err
		case again:
			continue
		}
		spare = 2*spare + 8 // rows that were skipped or did not match have used up the limit
	}
}

// step passes the row that has been scanned, and reports whether to go on.
func (w *walk) step(span filter.Range) bool {
	r, cond := w.row, w.call.cond
	position, problem := r.place(cond.Order)
	switch {
	case problem != nil:
		w.sink.skip(*problem)
		w.skipsOdd = true
		return true
	case !span.Contains(position.CreatedAt):
		return false
	case w.after != nil && position.Compare(*w.after) == 0:
		w.sink.skip(w.repeated())
		return true
	}
	r.build(cond)
	matches := (cond.Digest == nil || cond.Digest.Is(r.storedID)) && (cond.Recheck == nil || cond.Recheck.Match(r.run.Facts()))
	if matches {
		if !w.sink.take(r) {
			w.stopped = true
			return false
		}
		w.left--
	}
	w.after, w.lastID = &position, r.storedID
	w.stopped = w.left == 0 || !matches && paging.Overdue(w.deadline) && !w.sink.reach(position, false)
	return !w.stopped
}

// repeated returns the problem of a row that has the position of the one before.
func (w *walk) repeated() Problem {
	m, err := w.row.mapping, errors.New("another row of that instant has the same id or tie")
	if w.row.storedID == w.lastID && (m.Join != "" || m.Spec.View != "") {
		err = errors.New("Table.Join or View repeats this run; it must give one row for each")
	}
	return Problem{w.row.storedID, CauseInvalid, err}
}
