package stored

import (
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// An Output takes runs in the order of their keys, and puts them on a page.
//
// A page needs a position of its own for each run, but a host may give two runs one
// tie key. Those are listed with their ids added to it. Any other run keeps its tie
// key as it is, so that it has the same position as in the store that it came from.
// To tell the two cases apart, a run that has a tie key is held back until the next
// run comes.
type Output struct {
	page      storage.Page
	own       paging.Page // page, if that is one of the library's
	sort      paging.Sort
	ascending bool
	left      int // of the query's limit; the run that is held still counts as left

	start *Key

	// cursor is the position that an ascending list goes on from. The runs at that
	// position are read again, since it may have been only the first of them.
	cursor *Key

	last    Key  // of the run before, or where the store has looked up to
	hasLast bool // last is set
	held    heldRun
	tieKeys bool // some run has had one
}

type heldRun struct {
	present bool
	shared  bool // the run before has the same position
	encoded []byte
	damaged *storage.Run // in place of encoded
}

// NewOutput returns the output for a query.
func NewOutput(q *storage.Query, page storage.Page) *Output {
	o := &Output{page: page, sort: paging.SortOf(q), ascending: q.Ascending, left: q.Limit}
	o.own, _ = page.(paging.Page)
	if q.After == nil {
		return o
	}
	key, exact := keyOf(*q.After)
	o.start = &key
	switch {
	case exact:
		o.last, o.hasLast = key, true
	case q.Ascending && key.Sort != "":
		o.cursor, o.start = &key, &Key{key.Time, key.Sort.justBelow()}
	}
	return o
}

// Start returns the key beyond which to read, or nil for the beginning of the list.
func (o *Output) Start() *Key { return o.start }

// Full reports whether the page wants no more.
func (o *Output) Full() bool { return o.left == 0 }

// Left returns how many of the runs that are yet to come the page can take.
func (o *Output) Left() int {
	if o.held.present {
		return o.left - 1
	}
	return o.left
}

// Wanted returns how many runs are worth reading next.
func (o *Output) Wanted() int {
	wanted := o.Left()
	if o.cursor != nil {
		wanted++
	}
	if o.tieKeys {
		wanted++
	}
	return wanted
}

// AtCursor reports whether a run has the position that the query goes on from, and so
// has most likely been listed before.
func (o *Output) AtCursor(key Key) bool { return o.cursor != nil && samePosition(key, *o.cursor) }

// Add takes the next run, and reports whether more are wanted. It passes over a run
// that comes twice in a row.
func (o *Output) Add(rec *record.Record, sortKey SortKey) (more bool) {
	return o.add(Key{o.sort.Time(rec), sortKey}, rec, nil)
}

// AddDamaged is Add for a run of which only the keys could be read.
func (o *Output) AddDamaged(run *storage.Run, key Key) (more bool) { return o.add(key, nil, run) }

func (o *Output) add(key Key, rec *record.Record, damaged *storage.Run) (more bool) {
	if o.hasLast && key.Sort == o.last.Sort && key.Time.Equal(o.last.Time) {
		return true
	}
	hasTieKey := key.Sort.EscapedTieKey() != ""
	shared := (hasTieKey || o.held.present) && o.hasLast && samePosition(key, o.last)
	o.release(shared)
	o.last, o.hasLast = key, true
	switch {
	case o.Full():
	case hasTieKey:
		o.tieKeys = true
		o.held = heldRun{present: true, shared: shared, encoded: o.held.encoded[:0], damaged: damaged}
		if rec != nil {
			o.held.encoded = append(o.held.encoded, rec.Bytes()...)
		}
	case !o.AtCursor(key):
		o.put(rec, damaged, "")
	}
	return !o.Full()
}

// release puts the run that is held, if any, on the page. shared says that the next
// run has the same position.
func (o *Output) release(shared bool) {
	if !o.held.present {
		return
	}
	o.held.present = false
	tieKey := o.last.Sort.TieKey()
	if shared || o.held.shared {
		tieKey = o.last.Sort.exactTieKey()
	} else if o.AtCursor(o.last) {
		return
	}
	var rec record.Record
	if o.held.damaged == nil {
		_ = rec.ParseBuilt(o.held.encoded) // it was parsed before it was copied
	}
	o.put(&rec, o.held.damaged, tieKey)
}

func (o *Output) put(rec *record.Record, damaged *storage.Run, tieKey string) {
	var more bool
	switch {
	case damaged != nil:
		damaged.TieKey = tieKey
		more = o.page.Add(damaged)
	case o.own != nil:
		more = o.own.AddRecord(rec, tieKey)
	default:
		more = o.page.AddEncoded(rec.Bytes(), tieKey)
	}
	o.cursor = nil
	o.left--
	if !more {
		o.left = 0
	}
}

// Reach says that all the runs up to and including a key have been added, and reports
// whether to go on; see [storage.Reach].
func (o *Output) Reach(key Key) (more bool) {
	if o.held.present && samePosition(key, o.last) || o.AtCursor(key) {
		return true // only the next step can tell whether another run shares the position
	}
	o.release(false)
	if o.Full() {
		return false
	}
	o.last, o.hasLast = key, true
	return storage.Reach(o.page, storage.Position{CreatedAt: key.Time.UTC(), TieKey: key.Sort.exactTieKey()}, false)
}

// End says that the list has no more runs.
func (o *Output) End() { o.release(false) }
