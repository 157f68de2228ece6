package runlist

import (
	"slices"
	"sync"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

const (
	maxPageBytes = 32 << 20
	bodyPrefix   = `{"runs":[`
)

// A page holds checked runs as the JSON that will be sent.
type page struct {
	query       storage.Query // its Limit is one more than the page holds
	after       storage.Position
	created     filter.Range
	view        record.View
	mayEndEarly bool // at maxPageBytes; otherwise further runs are cut down

	buffers
	offered  int // rows in the current store call
	stopped  bool
	more     bool // a row lies beyond the page
	breach   *storage.Breach
	warnings []error
	result   Result // without Runs
}

// buffers is the part of a page whose memory is reused.
type buffers struct {
	buf         []byte // bodyPrefix, then runs separated by commas
	ends        []int  // where each run ends in buf
	scratch     []byte
	tie         []byte
	first, last mark
	sequence    paging.Sequence
}

// A mark is a position that can be set without allocating.
type mark struct {
	created time.Time
	tie     []byte
}

func (m *mark) set(created time.Time, tie []byte) {
	m.created, m.tie = created, append(m.tie[:0], tie...)
}

func (m *mark) position() storage.Position {
	return storage.Position{CreatedAt: m.created, TieKey: string(m.tie)}
}

var pages = sync.Pool{New: func() any { return new(page) }}

func newPage() *page {
	p := pages.Get().(*page)
	p.buf, p.ends = append(p.buf[:0], bodyPrefix...), p.ends[:0]
	p.first.set(time.Time{}, nil)
	return p
}

func (p *page) release() {
	// Small pages would keep a large one's memory alive for good, and in time
	// every page of the pool would be as large as the largest.
	if cap(p.buf)+cap(p.scratch) > max(1<<20, 8*len(p.buf)) {
		return
	}
	*p = page{buffers: p.buffers}
	pages.Put(p)
}

// start sets where the page begins: beyond after, unless that is zero.
func (p *page) start(after storage.Position, precision time.Duration) {
	if p.after = after; after.CreatedAt.IsZero() {
		p.after = rangeStart(p.created, p.query.Ascending, precision)
	}
	if !p.after.CreatedAt.IsZero() {
		p.query.After = &p.after
	}
	p.sequence.Reset(p.query.After, p.query.Ascending, p.query.Limit)
}

func (p *page) full() bool { return len(p.ends) == p.query.Limit-1 }

// put appends a checked run and reports whether the page had room for it.
func (p *page) put(rec *record.Record, tie []byte) bool {
	if p.full() {
		return false
	}
	const slack = 512 // a comma, createdAt and the mark of omitted members
	size := slack
	if true {
		size += rec.Size(p.view.Drop)
		if len(p.buf)+size > maxPageBytes && len(p.ends) > 0 {
			if p.mayEndEarly {
				return false
			}
			size = slack
		}
	}
	if len(p.buf)+size > cap(p.buf) {
		// Doubling copies far less of a large page than append's own growth.
		p.buf = slices.Grow(p.buf, max(size, min(len(p.buf), maxPageBytes-len(p.buf))))
	}
	if len(p.ends) == 0 {
		p.first.set(rec.CreatedAt, tie)
	} else {
		p.buf = append(p.buf, ',')
	}
	if p.mayEndEarly || len(p.ends) == p.query.Limit-2 {
		p.last.set(rec.CreatedAt, tie)
	}
	p.buf = rec.AppendJSON(p.buf, p.view)
	p.ends = append(p.ends, len(p.buf))
	return true
}

// run returns the JSON of the i'th run.
func (p *page) run(i int) []byte {
	if i == 0 {
		return p.buf[len(bodyPrefix):p.ends[0]]
	}
	return p.buf[p.ends[i-1]+len(",") : p.ends[i]]
}

// reverse turns the runs around.
func (p *page) reverse() {
	reversed := append(slices.Grow(p.scratch[:0], len(p.buf)+1), bodyPrefix...)
	for i := len(p.ends) - 1; i >= 0; i-- {
		run := p.run(i)
		p.ends[i] = len(reversed) + len(run) // no earlier run needs the old value
		reversed = append(append(reversed, run...), ',')
	}
	slices.Reverse(p.ends)
	p.buf, p.scratch = reversed[:len(p.buf)], p.buf
}
