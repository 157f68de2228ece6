package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A walk reads the rows of a selection in order.
type walk struct {
	*selection
	row      *row
	scale    scale
	deadline time.Time // the end of the budget, or zero

	take  func() (more bool) // is offered the row; if it reports false, the walk has not moved past it
	skip  func(*RowError)    // is told of each row that has no place in the list
	reach func(p storage.Position, hidden bool) (more bool)

	after    *storage.Position
	last     storage.Position // the memory of after
	lastID   string
	left     int  // rows to take
	paused   bool // no more rows are wanted for now
	unplaced int  // skipped rows that come next after it
	thorough bool // every skipped row is to be told, however many there are

	clamped bool // some statement could not meet the unreadable times at the ends of the order
	strict  bool // statements leave the unusable rows out
}

// manyOdd is how many skipped rows in a row a list reads past before it has the database do that.
const manyOdd = 1000

// run reads on until the walk is paused or the list ends.
func (w *walk) run(ctx context.Context) error {
	w.paused = false
	if keyset.Skims(w.statuses) {
		if err := w.skim(ctx); err != nil || w.paused {
			return err
		}
	}
	if w.looksUp() && w.traits.Skips && w.Within == nil {
		if err := w.presume(ctx); !errors.Is(err, errInDoubt) {
			return err
		}
	}
	err := w.planned(ctx, false, func(p *plan) error { return w.follow(ctx, p) })
	if errors.Is(err, errSlow) {
		err = w.planned(ctx, false, func(p *plan) error {
			p.leads = nil
			return w.follow(ctx, p)
		})
	}
	return err
}

// skim takes what it can from the next few rows of any status. Where most rows
// match, that is the whole page, for less than a seek for each status.
func (w *walk) skim(ctx context.Context) error {
	all := *w.selection
	all.statuses = 0
	return all.planned(ctx, false, func(p *plan) error {
		if !p.inOrder() {
			return nil
		}
		q := p.through(false)
		if len(q.Branches) > 0 {
			return nil
		}
		q.Keep = w.status.among(w.statuses)
		return w.read(ctx, q, w.span)
	})
}

var errInDoubt = errors.New("some stored status may be unmapped")

// presume reads the list as if every stored status were mapped, which needs no look-up
// and no transaction. Each statement tests that, and has no rows unless it is so. If
// one has none, it returns errInDoubt.
func (w *walk) presume(ctx context.Context) error {
	known, resumed, planned := *w.selection, w.after != nil, false
	known.mapped = true
	err := known.planned(ctx, false, func(p *plan) error {
		if planned = p.inOrder(); !planned {
			return nil
		}
		q := p.through(false)
		q.Unless = w.anyOther
		if err := w.read(ctx, q, w.span); err != nil || w.paused {
			return err
		}
		return w.tellStrays(ctx, p, resumed)
	})
	if err == nil && !planned {
		return errInDoubt
	}
	return err
}

func (w *walk) follow(ctx context.Context, p *plan) (err error) {
	resumed := w.after != nil
	switch {
	case w.byID:
		return w.read(ctx, p.flat(w.fromBy(w.id)), w.span)
	case p.path == nil:
		err = w.sort(ctx, p)
	case p.path.tied && (!p.sparse || p.leads == nil && w.deadline.IsZero()):
		err = w.read(ctx, p.through(false), w.span)
	default:
		err = w.search(ctx, p)
	}
	if err != nil || w.paused {
		return err
	}
	return w.tellStrays(ctx, p, resumed)
}

// sort has the database read the whole table. That costs far less if a bound spares it most of the sorting.
func (w *walk) sort(ctx context.Context, p *plan) error {
	unfiltered := len(p.rest) == len(w.owner)
	if w.countsUp() && (unfiltered || w.order.Costly()) {
		span, more, err := p.guess(ctx, w.after, w.left)
		if err != nil {
			return err
		} else if more {
			if err := w.read(ctx, p.guarded(w.after, span), span); err != nil || w.paused {
				return err
			}
			w.after, w.unplaced = p.end(span), 0
		}
	}
	return w.read(ctx, p.guarded(w.after, w.span), w.span)
}

// search reads the path in windows that grow, so that it can stop in time. Before
// each, it sees whether a lead has fewer rows than that window.
func (w *walk) search(ctx context.Context, p *plan) error {
	size := w.left
	if p.sparse {
		size = max(8*w.left, leastWindow)
	}
	for w.clamped = w.clamped || w.after != nil; ; {
		if found, err := w.gather(ctx, p, 2*size); found || err != nil {
			return err
		}
		began := time.Now()
		span, more, err := p.window(ctx, w.after, size)
		if err != nil {
			return err
		} else if w.clamped = w.clamped || more; !w.clamped {
			span = w.span
		}
		if err := w.read(ctx, p.bounded(), span); err != nil || w.paused || !more {
			return err
		}
		w.after, w.unplaced = p.end(span), 0
		hidden, err := w.hides(ctx, p, span)
		if err != nil {
			return err
		} else if w.paused = !w.reach(*w.after, hidden); w.paused {
			return nil
		}
		size = grow(size, time.Since(began), w.deadline)
	}
}

// gather reads the rest of the list by way of a lead, if one has fewer than most entries.
func (w *walk) gather(ctx context.Context, p *plan, most int) (found bool, err error) {
	if p.leads == nil || !w.deadline.IsZero() && time.Until(w.deadline) < leastHurried {
		return false, nil
	}
	err = hurried(ctx, w.deadline, 0.5, func(ctx context.Context) error {
		l, err := w.narrowest(ctx, p.leads, most)
		if found = l != nil; !found {
			return err
		}
		q := p.flat(l.from, *l)
		q.Time = "coalesce(" + q.MergeTime + ", " + q.MergeTime + ")" // in which order no index is
		span := w.span
		if w.clamped {
			span = closed(w.order, span)
		}
		return w.read(ctx, q, span)
	})
	return found, err
}

// hides reports whether the time at which a window ends may be known only from
// rows that the caller cannot see. It looks only if the walk may stop there.
func (w *walk) hides(ctx context.Context, p *plan, window filter.Range) (hidden bool, err error) {
	if len(w.seen) == 0 && w.Join == "" && len(w.keysFor(0)) == len(w.tenants) {
		return false, nil
	} else if !paging.Overdue(w.deadline) {
		return true, nil
	}
	instant := filter.Range{Since: window.Since, Until: window.Since.Add(time.Nanosecond)}
	if w.ascending {
		instant = filter.Range{Since: window.Until.Add(-time.Nanosecond), Until: window.Until}
	}
	b := w.builder()
	b.Write("SELECT 1")
	b.From(p.path.from, p.path.predicate(), conds(w.owner), conds(p.keyed), w.seen, []sqltext.Cond{between(w.order, instant)})
	b.Write(" LIMIT 1")
	seen, err := w.texts(ctx, &b)
	return len(seen) == 0, err
}

// read takes the rows of q that lie within span, until there are no more or the walk is paused.
func (w *walk) read(ctx context.Context, q keyset.Query, span filter.Range) error {
	for spare := 0; ; {
		if w.unplaced > manyOdd && !w.thorough {
			w.strict, w.unplaced, spare = true, 0, 0
		}
		bounded, within := q, span
		if w.strict || w.order != w.created || span != (filter.Range{}) {
			w.clamped, within = true, closed(w.order, span)
		}
		if w.strict {
			bounded.Where = slices.Concat(q.Where, w.sound())
		}
		if err := w.bound(&bounded, w.after, within); err != nil {
			return err
		}
		stage := w.scale.next(w.left + spare)
		bounded.Columns, bounded.Limit = w.selected(w.row.loaded, w.row.labelled, stage.maxValue), stage.rows+w.unplaced
		b, n, told, past := w.builder(), 0, w.unplaced, false
		dest := b.Rows(&bounded, w.row.dest)
		err := w.rows(ctx, &b, func(rows *sql.Rows) (bool, error) {
			if err := rows.Scan(dest...); err != nil {
				return false, err
			}
			if n++; w.scale.weigh(w.row) {
				return true, nil
			}
			if problem := w.row.place(w.order); problem == nil {
				told, past = 0, !span.Contains(w.row.position.CreatedAt)
				return !past && w.step(), nil
			} else if q.Keep != "" && problem.Cause == CauseTime { // it is told by a statement that follows
				past = true
				return false, nil
			} else if told--; told < 0 {
				w.unplaced++
				w.skip(problem)
			}
			return true, nil
		})
		if err == nil && n == 0 && q.Unless != nil {
			return errInDoubt
		}
		if again := w.scale.settle(); err != nil || w.paused || past || !again && n < bounded.Limit {
			return err
		} else if again {
			continue
		}
		// Rows that were skipped or did not match have used up the limit.
		if w.approximate && w.after != nil && w.unplaced == 0 {
			if w.paused = !w.reach(*w.after, false); w.paused {
				return nil
			}
		}
		if spare = 2*spare + 8; !w.thorough && w.unplaced == 0 {
			spare = min(spare, manyOdd)
		}
	}
}

// step offers a row that has been placed, and reports whether to go on.
func (w *walk) step() bool {
	r := w.row
	if w.after != nil && r.position.TieKey == w.after.TieKey && r.position.CreatedAt.Equal(w.after.CreatedAt) {
		err := errors.New("another row of that instant has the same id or tie")
		if r.storedID == w.lastID && w.mayRepeat() {
			err = errors.New("Table.Join or View repeats this run; it must give one row for each")
		}
		w.skip(&RowError{r.storedID, CauseInvalid, err})
		return true
	}
	if r.build(); w.matches(r) {
		if w.paused = !w.take(); w.paused {
			return false
		}
		w.left--
	}
	w.last, w.lastID, w.unplaced = r.position, r.storedID, 0
	w.after, w.paused = &w.last, w.left == 0
	return !w.paused
}
