package stored

import (
	"cmp"
	"errors"
	"slices"

	"github.com/listruns/listruns/storage"
)

// An element is a pointer to a [Row] or an [Admission].
type element[T any] interface {
	*T
	Compare(other *T) int // by key
	Place() int

	// Follows returns an error unless the element may replace old.
	Follows(old *T) error
}

// A Batch is the elements of one write. It has the effect, and the faults, that
// they would have one after the other.
type Batch[T any, P element[T]] struct {
	// Rows holds the last element of each key. They are sorted by key, so that
	// concurrent batches take their locks in one order.
	Rows []T

	all []T // by key, then by index
}

func newBatch[T any, P element[T]](all []T) Batch[T, P] {
	order := make([]P, len(all))
	for i := range all {
		order[i] = &all[i]
	}
	slices.SortFunc(order, func(a, b P) int { return cmp.Or(a.Compare(b), a.Place()-b.Place()) })
	b := Batch[T, P]{Rows: make([]T, 0, len(all))}
	for i, e := range order {
		if i == len(order)-1 || e.Compare(order[i+1]) != 0 {
			b.Rows = append(b.Rows, *e)
		}
	}
	b.all = b.Rows
	if len(b.Rows) < len(all) {
		b.all = make([]T, len(all))
		for i, e := range order {
			b.all[i] = *e
		}
	}
	return b
}

// Repeats reports whether a key comes twice. If so, only [Batch.Check] can tell
// whether the batch may be written, since Rows lacks some elements.
func (b Batch[T, P]) Repeats() bool { return len(b.all) > len(b.Rows) }

// Check returns a [*storage.BatchError] unless the batch may be written. stored(i)
// returns what the store holds under the key of Rows[i], or nil.
func (b Batch[T, P]) Check(stored func(i int) *T) error {
	var stale *storage.BatchError
	var old *T
	row := -1
	for i := range b.all {
		e := P(&b.all[i])
		if i == 0 || e.Compare(&b.all[i-1]) != 0 {
			row++
			old = stored(row)
		}
		var err error
		if old != nil {
			err = e.Follows(old)
		}
		switch {
		case err == nil:
			old = e
		case !errors.Is(err, storage.ErrStale):
			return &storage.BatchError{Index: e.Place(), Err: err}
		case stale == nil:
			stale = &storage.BatchError{Index: e.Place(), Err: err, Stale: []int{e.Place()}}
		default:
			stale.Stale = append(stale.Stale, e.Place())
			if e.Place() < stale.Index {
				stale.Index, stale.Err = e.Place(), err
			}
		}
	}
	if stale == nil {
		return nil
	}
	slices.Sort(stale.Stale)
	return stale
}
