package table

import (
	"math/bits"
	"slices"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// sizes keeps a page from loading members that it would have to leave out.
//
// Statements hold back each value that is over its share of the page, and give
// its size. If there is one, the rest of the rows are only weighed. They are
// then read again, with as many of the smaller values as there is room for.
type sizes struct {
	share int // the most bytes of a value that is loaded unweighed; 0 to load all
	room  int // what is left of the page

	weighed  int // rows
	heldBack []paging.Part
	stages   []stage
}

// A stage is some rows, and the most bytes of each value that is loaded with them.
type stage struct{ rows, maxSize int }

func newSizes(r *row, maxBytes, rows int) sizes {
	members := 0
	for _, v := range r.members {
		if v.Member.IsJSON {
			members++
		}
	}
	if members == 0 || maxBytes == 0 {
		return sizes{}
	}
	// With powers of two, statements have few different texts.
	return sizes{share: 1 << (bits.Len(uint(max(mapping.LeastCap, maxBytes/rows/members))) - 1), room: maxBytes}
}

// next returns how to read the next statement, which needs at most some rows.
func (s *sizes) next(rows int) stage {
	if len(s.stages) == 0 {
		return stage{rows, s.share}
	}
	return stage{min(rows, s.stages[0].rows), s.stages[0].maxSize}
}

// weigh reports whether a row has to be read again.
func (s *sizes) weigh(r *row) (again bool) {
	if s.share == 0 {
		return false
	}
	loaded := 0
	for i, v := range r.members {
		switch size, heldBack := v.Size(); {
		case !v.Member.IsJSON:
		case !heldBack:
			loaded += size
		case len(s.stages) == 0 && size <= storage.MaxRunSize:
			s.heldBack = append(s.heldBack, paging.Part{Run: s.weighed, Member: i, Size: size})
		}
	}
	if s.heldBack != nil {
		s.weighed++
		return true
	}
	s.room -= loaded
	return false
}

// settle ends a statement, and reports whether some of its rows have to be read again.
func (s *sizes) settle() (again bool) {
	if s.heldBack == nil {
		s.stages = s.stages[min(1, len(s.stages)):]
		return false
	}
	s.stages = []stage{{s.weighed, storage.MaxRunSize}}
	if leftOut := paging.Cut(s.heldBack, s.room); leftOut != nil {
		first := leftOut[0]
		s.stages = []stage{{first.Run, first.Size}, {s.weighed - first.Run, first.Size - 1}}
		s.stages = slices.DeleteFunc(s.stages, func(st stage) bool { return st.rows == 0 })
	}
	s.heldBack, s.weighed = nil, 0
	return true
}
