package scan

import (
	"context"
	"fmt"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// MaxLimit is the most rows that a store is asked for in one call.
const MaxLimit = 1001

// A Reader walks the list of one plan. It can stop and go on, and [Reader.Place]
// says where it stands.
type Reader struct {
	plan Plan

	sequence paging.Sequence
	hint     string
	hidden   bool
	shown    time.Time // if hidden, the last time that the caller may know of
	moved    bool      // since Begin

	// Memory that each row uses again.
	row     Row
	record  record.Record
	facts   filter.Facts
	encoded []byte
	tie     []byte
}

// A Row is a run that matches. It is valid only until Options.Take returns.
type Row struct {
	Record   *record.Record
	Time     time.Time // by which the list is sorted
	Tie      []byte
	Hint     string  // with which the store can go on from here
	Problems []error // why members were left out
}

// Position returns the row's place in the list.
func (row *Row) Position() storage.Position {
	return storage.Position{CreatedAt: row.Time, TieKey: string(row.Tie)}
}

// TieKey returns the row's tie key as storage.Run has it: empty if it is the id.
func (row *Row) TieKey() string {
	if string(row.Tie) == string(row.Record.Opaque) {
		return ""
	}
	return string(row.Tie)
}

// Options say what one [Reader.Read] is for.
type Options struct {
	// Take gets each match, and reports whether to go on.
	Take func(*Row) (more bool)

	// Pass is called where a search could end without a match: after a row that
	// does not match, and when the store says how far it has come. It is never
	// called before the reader has moved, so every read makes progress. If it is
	// nil, the read ends there once Deadline has passed.
	Pass func() (more bool)

	// Warn, if it is not nil, gets the store's warnings, and one that wraps
	// storage.ErrSkipped for each row that cannot be listed.
	Warn func(error)

	Rows int               // about how many Take wants
	Last *storage.Position // if it is not nil, the read ends there

	// These are for the store, as in storage.Query.
	Drop     uint32
	MaxBytes int
	Deadline time.Time

	tally *storage.Tally // what the store may count into; see Reader.Count
}

// An End says why a read has ended.
type End uint8

// The ends.
const (
	Exhausted End = iota + 1 // no row lies beyond
	Satisfied                // Take wants no more, or the read has come to Last
	Late                     // Pass wants no more, or the deadline has passed
	broken                   // by a breach
)

// Begin points r at a place in the list of a plan.
func (r *Reader) Begin(plan Plan, from paging.Place) {
	r.plan = plan
	r.moved = false
	r.Seek(from)
}

// Seek moves r to another place in the same list.
func (r *Reader) Seek(to paging.Place) {
	if to.After == (storage.Position{}) {
		to.After = r.plan.start
	}
	r.sequence.Seek(to.After, r.plan.list.Ascending)
	r.hint, r.hidden, r.shown = to.Hint, to.Hidden, to.Shown
}

// Place returns where r stands.
func (r *Reader) Place() paging.Place {
	place := paging.Place{After: r.sequence.Position(), Hidden: r.hidden, Hint: r.hint}
	if r.hidden {
		place.Shown = r.shown
	}
	return place
}

// SearchedTo returns the sort time that r has reached, as far as the caller may
// know. If r has met only hidden rows, that is where it began.
func (r *Reader) SearchedTo() time.Time {
	switch {
	case !r.known().IsZero():
		return r.known()
	case r.plan.list.Ascending:
		return r.plan.span.Since
	case !r.plan.span.Until.IsZero():
		return r.plan.span.Until
	}
	return time.Now().UTC()
}

func (r *Reader) known() time.Time {
	if r.hidden {
		return r.shown
	}
	return r.sequence.Time()
}

// Read goes on from where r stands, with as many calls of the store as that takes.
// Its error is the store's, the context's or a [*storage.Breach].
func (r *Reader) Read(ctx context.Context, o Options) (End, error) {
	if r.plan.empty {
		return Exhausted, nil
	}
	o.Drop &= record.Droppable &^ r.plan.needs
	q := r.plan.query
	q.Limit = min(o.Rows, MaxLimit)
	q.Drop, q.MaxBytes, q.Deadline = storage.Members(o.Drop), o.MaxBytes, o.Deadline
	if record.Needs(r.plan.residual)&record.Bulky != 0 {
		q.MaxBytes = 0 // a member that the store left out for its size could not be matched
	}
	told := 0
	for {
		after := r.sequence.Position()
		q.After, q.Hint = nil, r.hint
		if after != (storage.Position{}) {
			q.After = new(after)
		}
		c := &call{reader: r, options: o, told: told}
		err := c.run(ctx, q)
		switch {
		case err != nil:
			return 0, err
		case c.end != 0:
			return c.end, nil
		case c.offered < q.Limit:
			return Exhausted, nil
		}

		// Rows that were passed over or skipped have used up the limit.
		told = c.skippedAhead
		c.reach(c.lastSkipped, false)
		if c.skippedAhead == 0 { // the reader has moved past some of them
			told = max(0, told-c.upToLast)
		}
		if q.Limit == MaxLimit && r.sequence.Position() == after {
			return 0, &storage.Breach{Rule: storage.RuleValid, Err: fmt.Errorf("%d rows in a row have no usable time or id", MaxLimit)}
		}
		if c.end != 0 {
			return c.end, nil
		}
		o.tally = nil
		q.Limit = min(4*q.Limit, MaxLimit)
	}
}
