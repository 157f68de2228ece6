package runlist

import (
	"math/bits"
	"slices"

	"github.com/listruns/listruns/internal/record"
)

// A largeRun is kept as a record until its page is finished, since it may yet
// lose members. The other runs fill at most half a page.
type largeRun struct {
	record.Record
	index int    // in the page
	omit  uint32 // members that have been cut, but are still in the record
}

// hold puts a large run on the page.
func (p *page) hold(rec *record.Record, size int) {
	p.large, p.size = append(p.large, largeRun{Record: *rec, index: len(p.ends)}), p.size+size
	p.cut()
	for i := range p.large {
		if r := &p.large[i]; r.omit != 0 || r.index == len(p.ends) { // that one is still the store's memory
			_ = r.ParseBuilt(r.Trim(nil, p.view.Drop, r.omit)) // it has just been built
			r.omit = 0
		}
	}
}

// cut leaves out the largest members until the page fits. Of equal ones, those
// of later runs go first.
func (p *page) cut() {
	for len(p.buf)+p.size > maxPageBytes {
		var from *largeRun
		member, size := 0, 0
		for i := range p.large {
			r := &p.large[i]
			for rest := r.Present() &^ (p.view.Drop | r.omit); rest != 0; rest &= rest - 1 {
				if id := bits.TrailingZeros32(rest); len(r.Member(id)) >= size {
					from, member, size = r, id, len(r.Member(id))
				}
			}
		}
		if from == nil {
			return
		}
		from.omit |= 1 << member
		p.size -= size
	}
}

// appendLarge appends the i'th run and a comma, if it is a large one.
func (p *page) appendLarge(dst []byte, i int) []byte {
	at, ok := slices.BinarySearchFunc(p.large, i, func(r largeRun, i int) int { return r.index - i })
	if !ok {
		return dst
	}
	r := &p.large[at]
	if r.omit != 0 {
		_ = r.ParseBuilt(r.Trim(nil, 0, r.omit)) // it has just been built
	}
	return append(r.AppendJSON(dst, p.view), ',')
}
