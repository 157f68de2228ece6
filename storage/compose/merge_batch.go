package compose

import (
	"bytes"
	"context"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// batchBytes is the size at which a batch ends, however few runs it has.
const batchBytes = 2 << 20

// A key is a place in a merged list.
type key struct {
	time time.Time
	tie  []byte
}

func keyOf(p storage.Position) key { return key{p.CreatedAt, []byte(p.TieKey)} }

func (k key) position() storage.Position {
	return storage.Position{CreatedAt: k.time, TieKey: string(k.tie)}
}

// A row is a run that has been read and not yet listed. Its slices are of its
// batch's memory.
type row struct {
	key
	copyOf
	encoded  []byte
	own      int // the length of its store's tie key, with which key.tie starts; 0 for the id
	hint     string
	warnings []error // from the store, since the row before
	batch    *batch
}

// A batch is the runs that one part gives in one round.
type batch struct {
	*part
	index  int // among the parts
	walk   *walk
	place  place // beyond which the part's runs are still to be listed
	last   *row  // the last that was taken, if place is not yet its
	limit  int
	reader reader

	rest     filter.Terms // to be applied here
	facts    filter.Facts
	deadline time.Time

	rows     []row
	next     int // the first row that has not been taken
	memory   []byte
	warnings []error // since the last row

	// The batch holds the part's matches between from and to. They are zero at the
	// ends of the list.
	from, to key
	hidden   bool // to must be kept from the caller
	tie      []byte
}

// fill reads the part from the walk's position until it has enough runs, has
// come as far as an earlier batch, or the deadline has passed.
func (b *batch) fill(ctx context.Context, deadline time.Time) error {
	w := b.walk
	q := w.query
	q.After, q.Hint, q.Limit, q.Deadline = nil, "", min(b.limit, w.left), deadline
	b.rest, b.deadline, b.from, b.hidden = b.split(&q), deadline, key{}, false
	b.rows, b.next, b.memory, b.warnings = b.rows[:0], 0, b.memory[:0], nil
	if !w.after.time.IsZero() {
		q.After = b.edge(&q, w.after.position())
		if own := b.place; own.TieKey != "" && (own.hint != "" || w.compare(keyOf(*q.After), keyOf(own.Position)) < 0) {
			q.After, q.Hint = &own.Position, own.hint
		}
		b.from = keyOf(*q.After)
	}
	ended, err := b.reader.read(ctx, b.store, q, b)
	if ended {
		b.to = key{}
	}
	return err
}

func (b *batch) run(rec *record.Record, tieKey string) bool {
	w := b.walk
	// Two stores may give one tie key to different runs.
	if b.tie = b.tie[:0]; tieKey != "" {
		b.tie = append(append(b.tie, tieKey...), 0)
	}
	b.tie = append(b.tie, rec.Opaque...)
	b.to, b.hidden = key{b.reader.at, b.tie}, false
	if !w.beyond(b.to) {
		b.from, b.warnings = key{b.to.time, bytes.Clone(b.tie)}, nil
		return true
	} else if w.cut != nil && w.compare(b.to, w.cut.to) > 0 {
		b.to = w.cut.to // this run is not in the batch
		return false
	}
	if b.rest != nil {
		if rec.Facts(&b.facts, b.rest.Fields(), 0); !b.rest.Match(&b.facts) {
			return !paging.Overdue(b.deadline)
		}
	}
	if w.ids.Claim(rec.Opaque) != nil { // an earlier batch has it
		return true
	}
	start := len(b.memory)
	if drop := uint32(w.query.Drop); rec.Present()&drop != 0 && len(rec.Bytes()) > 4<<10 {
		b.memory = rec.Trim(b.memory, drop, 0)
	} else {
		b.memory = append(b.memory, rec.Bytes()...)
	}
	end := len(b.memory)
	b.memory = append(b.memory, b.tie...)
	b.rows = append(b.rows, row{
		key:     key{b.to.time, b.memory[end:]},
		copyOf:  copyOf{id: b.memory[len(b.memory)-len(rec.Opaque):], created: rec.CreatedAt},
		encoded: b.memory[start:end], own: len(tieKey), hint: b.reader.hint, warnings: b.warnings, batch: b,
	})
	if b.warnings = nil; len(b.memory) >= batchBytes {
		b.limit = len(b.rows) + 1 // a store may load all that it is asked for
		return false
	}
	return len(b.rows) < w.left
}

func (b *batch) reach(hidden bool) bool {
	w, at := b.walk, keyOf(b.reader.sequence.Position())
	if !w.beyond(at) {
		return true
	}
	if len(b.rows) == 0 || w.compare(at, b.rows[len(b.rows)-1].key) > 0 {
		b.to, b.hidden = at, hidden
	}
	return !paging.Overdue(b.deadline) && (w.cut == nil || w.compare(at, w.cut.to) < 0)
}

func (b *batch) warn(err error) { b.warnings = append(b.warnings, err) }

// covers reports whether the batch would hold any copy of a run that its part has.
func (b *batch) covers(c *copyOf, slack time.Duration) bool {
	w := b.walk
	if q := &w.query; q.ByFinish || q.Filter != (filter.Filter{}) || len(q.Terms) > 0 {
		return false
	}
	first, last := key{time: c.created.Add(slack)}, key{time: c.created.Add(1 - slack)}
	if w.query.Ascending {
		first, last = last, first
	}
	return (b.from.time.IsZero() || w.compare(b.from, first) <= 0) && (b.to.time.IsZero() || w.compare(last, b.to) <= 0)
}
