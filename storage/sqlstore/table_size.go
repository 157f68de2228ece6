package sqlstore

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/listruns/listruns/storage"
)

// A scale keeps a page from loading members that it would have to leave out.
//
// Statements hold back each value that is over its share of the page, and give
// its size. If there is one, the rest of the rows are only weighed. They are
// then read again, with as many of the smaller values as there is room for.
type scale struct {
	share int // the most bytes of a value that is loaded unweighed; 0 to load all
	room  int // what is left of the page

	weighed int // rows
	large   []heavy
	stages  []stage
}

// A heavy is a value that has been held back.
type heavy struct{ row, size int }

// A stage is some rows, and the most bytes of each value that is loaded with them.
type stage struct{ rows, maxValue int }

// leastCap is the size below which no value is held back.
const leastCap = 1 << 10

func newScale(w *row, maxBytes, rows int) scale {
	members := 0
	for _, x := range w.loaded {
		if x.plainJSON {
			members++
		}
	}
	if members == 0 || maxBytes == 0 {
		return scale{}
	}
	// Few sizes make few texts of statements.
	return scale{share: 1 << (bits.Len(uint(max(leastCap, maxBytes/rows/members))) - 1), room: maxBytes}
}

// next returns how to read the next statement, which needs at most some rows.
func (s *scale) next(rows int) stage {
	if len(s.stages) == 0 {
		return stage{rows, s.share}
	}
	return stage{min(rows, s.stages[0].rows), s.stages[0].maxValue}
}

// weigh reports whether a row has to be read again.
func (s *scale) weigh(w *row) (again bool) {
	if s.share == 0 {
		return false
	}
	loaded := 0
	for i, x := range w.loaded {
		if !x.plainJSON {
			continue
		} else if size, heldBack := w.others[i].size(); !heldBack {
			loaded += size
		} else if len(s.stages) == 0 && size <= storage.MaxRunSize {
			s.large = append(s.large, heavy{s.weighed, size})
		}
	}
	if again = s.large != nil; again {
		s.weighed++
	} else {
		s.room -= loaded
	}
	return again
}

// settle ends a statement, and reports whether some of its rows have to be read again.
func (s *scale) settle() (again bool) {
	if s.large == nil {
		s.stages = s.stages[min(1, len(s.stages)):]
		return false
	}
	// Of the values in one class of size, those of later rows are left out first.
	slices.SortStableFunc(s.large, func(a, b heavy) int { return cmp.Compare(sizeClass(a.size), sizeClass(b.size)) })
	room := s.room
	s.stages = []stage{{s.weighed, sizeClass(s.large[len(s.large)-1].size)}}
	for _, v := range s.large {
		if room -= v.size; room < 0 {
			class := sizeClass(v.size)
			s.stages = []stage{{v.row, class}, {s.weighed - v.row, class - sizeStep(class)}}
			s.stages = slices.DeleteFunc(s.stages, func(st stage) bool { return st.rows == 0 })
			break
		}
	}
	s.large, s.weighed = nil, 0
	return true
}

// sizeClass rounds a size up by at most an eighth.
func sizeClass(size int) int { return (size + sizeStep(size) - 1) &^ (sizeStep(size) - 1) }
func sizeStep(size int) int  { return 1 << max(0, bits.Len(uint(size-1))-4) }
