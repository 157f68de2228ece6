package compose

import (
	"slices"
	"time"

	"github.com/listruns/listruns/internal/record"
)

// An identity is what the copies of a run have in common: the id, and the creation
// time to within the merge's unit. The id alone is not enough, since a store may
// give it to a new run once the old one has left.
type identity struct {
	id      string
	created time.Time
}

func identityOf(rec *record.Record) identity { return identity{string(rec.Opaque), rec.CreatedAt} }

// A runSet knows its runs by any of their copies. Lists and counts both use it, so
// they agree on what a copy is.
type runSet struct {
	unit    time.Duration
	created map[string][]time.Time // by id
}

func newRunSet(unit time.Duration, size int) runSet {
	return runSet{unit, make(map[string][]time.Time, size)}
}

func (s runSet) add(run identity) { s.created[run.id] = append(s.created[run.id], run.created) }

func (s runSet) has(run identity) bool { return s.index(run) >= 0 }

// remove takes a run out, and reports whether it was there.
func (s runSet) remove(run identity) bool {
	i := s.index(run)
	if i >= 0 {
		s.created[run.id] = slices.Delete(s.created[run.id], i, i+1)
	}
	return i >= 0
}

func (s runSet) index(run identity) int {
	return slices.IndexFunc(s.created[run.id], func(t time.Time) bool { return t.Sub(run.created).Abs() < s.unit })
}
