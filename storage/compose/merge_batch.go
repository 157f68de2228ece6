package compose

import (
	"context"
	"time"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/storage"
)

// batchBytes is the size at which a batch ends, however few runs it has.
const batchBytes = 2 << 20

// A batch is the runs that one part gives in one round.
type batch struct {
	walk  *walk
	part  int // its index
	limit int // the most runs to ask for

	rows     []*row  // those that have not been taken
	size     int     // of all that were read
	warnings []error // since the last row

	// The batch holds the part's matches between from and to. They are zero at the
	// ends of the list.
	from, to storage.Position
	hidden   bool // to must be kept from the caller
}

// A row is a run that has been read and not yet listed.
type row struct {
	identity
	record   record.Record
	position storage.Position // in the merged list
	part     int
	place    paging.Place // in the part's own list
	warnings []error      // from the part, since the row before
	stale    bool         // an earlier part has the run too
}

// fill reads the part from the walk's position until it has enough runs, has
// come as far as an earlier batch, or the deadline has passed.
func (b *batch) fill(ctx context.Context, deadline time.Time) error {
	w, start := b.walk, b.start()
	*b = batch{walk: w, part: b.part, limit: b.limit, from: start.After}
	var reader scan.Reader
	reader.Begin(w.merge.parts[b.part].plan(scan.ListOf(&w.query)), start)
	end, err := reader.Read(ctx, scan.Options{
		Take: b.take,
		Pass: func() bool { return b.pass(reader.Place(), deadline) },
		Warn: func(err error) { b.warnings = append(b.warnings, err) },
		Rows: min(b.limit, w.left), Drop: uint32(w.query.Drop), MaxBytes: w.query.MaxBytes, Deadline: deadline,
	})
	if end == scan.Exhausted {
		b.to = storage.Position{}
	}
	return err
}

// start returns the last place before the walk's position from which the part can
// start. It cannot be given another store's time or tie key, which its columns might
// round or refuse. So that is a whole unit, or else one of its own runs.
func (b *batch) start() paging.Place {
	w := b.walk
	if w.after.CreatedAt.IsZero() {
		return paging.Place{}
	}
	edge := instant(w.after.CreatedAt.Truncate(w.merge.unit))
	if !w.query.Ascending && edge.Compare(w.after) < 0 {
		edge.CreatedAt = edge.CreatedAt.Add(w.merge.unit)
	}
	own := w.places[b.part]
	if own.After.TieKey != "" && (own.Hint != "" || w.compare(edge, own.After) < 0) {
		return own
	}
	return paging.Place{After: edge}
}

// take adds a match to the batch, and reports whether to go on.
func (b *batch) take(match *scan.Row) bool {
	w, rec := b.walk, match.Record
	r := &row{
		identity: identityOf(rec),
		part:     b.part,
		place:    paging.Place{After: match.Position(), Hint: match.Hint},
	}
	r.position = storage.Position{CreatedAt: match.Time, TieKey: mergedTie(r.place.After.TieKey, r.id)}
	b.to, b.hidden = r.position, false
	switch {
	case !w.ahead(r.position):
		w.places[b.part], b.from, b.warnings = r.place, r.position, nil
		return true
	case !w.inRound(r.position):
		b.to = w.shortest.to // this run is not in the batch
		return false
	case w.runs.has(r.identity): // an earlier batch has it
		return true
	}
	w.runs.add(r.identity)
	_ = r.record.ParseBuilt(rec.Trim(nil, uint32(w.query.Drop)&record.Droppable, 0)) // it has just been built
	r.warnings, b.warnings = append(b.warnings, match.Problems...), nil
	b.rows = append(b.rows, r)
	b.size += len(r.record.Bytes())
	if b.size >= batchBytes {
		b.limit = len(b.rows) + 1 // a store may load all that it is asked for
		return false
	}
	return len(b.rows) < w.left
}

// pass notes that the part has no further match up to a place, and reports whether to go on.
func (b *batch) pass(at paging.Place, deadline time.Time) bool {
	w := b.walk
	if !w.ahead(at.After) {
		return true
	}
	if b.to.CreatedAt.IsZero() || w.compare(at.After, b.to) > 0 {
		b.to, b.hidden = at.After, at.Hidden
	}
	return !paging.Overdue(deadline) && (w.shortest == nil || w.compare(at.After, w.shortest.to) < 0)
}

// covers reports whether the batch would hold its part's copy of a run that was created at a time.
func (b *batch) covers(created time.Time) bool {
	w := b.walk
	first, last := instant(created.Add(w.merge.unit)), instant(created.Add(time.Nanosecond-w.merge.unit))
	if w.query.Ascending {
		first, last = last, first
	}
	return w.listsAll() &&
		(b.from.CreatedAt.IsZero() || w.compare(b.from, first) <= 0) &&
		(b.to.CreatedAt.IsZero() || w.compare(last, b.to) <= 0)
}
