package runlist

import (
	"slices"

	"github.com/listruns/listruns/internal/paging"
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
	p.large = append(p.large, largeRun{Record: *rec, index: len(p.ends)})
	p.size += size
	p.cut()
	for i := range p.large {
		if r := &p.large[i]; r.omit != 0 || r.index == len(p.ends) { // that one is still the store's memory
			_ = r.ParseBuilt(r.Trim(nil, p.view.Drop, r.omit)) // it has just been built
			r.omit = 0
		}
	}
}

// cut leaves out members of the large runs until the page fits.
func (p *page) cut() {
	room := maxPageBytes - len(p.buf) - p.size
	if room >= 0 {
		return
	}
	var parts []paging.Part
	for i := range p.large {
		r := &p.large[i]
		for id := range record.Each(r.Present() &^ (p.view.Drop | r.omit)) {
			parts = append(parts, paging.Part{Run: i, Member: id, Size: len(r.Member(id))})
			room += len(r.Member(id))
		}
	}
	for _, part := range paging.Cut(parts, room) {
		p.large[part.Run].omit |= 1 << part.Member
		p.size -= part.Size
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
