package runlist

import (
	"slices"
	"sync"
	"time"

	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
)

const (
	maxPageBytes = 32 << 20
	bodyPrefix   = `{"runs":[`
)

// A page is the sink that holds runs as the JSON that will be sent.
type page struct {
	scan
	limit int
	view  record.View
	shelf shelf // if set, it gets the runs, and the page ends at maxPageBytes where a handler's cuts them down
	share share

	buffers
	large    []largeRun
	size     int  // of the runs that are not in buf
	more     bool // a row lies beyond the page
	matched  bool // some row did, even one that was passed over
	backward bool // the runs were read against the order in which they are shown
	lastHint string
	result   Result
}

// A shelf holds the runs of a page in another form than JSON.
type shelf interface {
	// put makes a run the i'th of at most limit, and the last.
	put(i, limit int, rec *record.Record, tie []byte, drop uint32) error
	// free lets go of the runs.
	free()
}

// buffers is the part of a page whose memory is reused.
type buffers struct {
	buf         []byte // bodyPrefix, then runs, each followed by a comma
	ends        []int  // where each run ends in buf, after its comma
	spare       []byte
	first, last mark
}

// A mark is a position that can be set without allocating.
type mark struct {
	at  time.Time
	tie []byte
}

func (m *mark) set(at time.Time, tie []byte) { m.at, m.tie = at, append(m.tie[:0], tie...) }

func (m *mark) place() token.Place {
	return token.Place{After: storage.Position{CreatedAt: m.at, TieKey: string(m.tie)}}
}

var pages = sync.Pool{New: func() any { return new(page) }}

// clear empties the page.
func (p *page) clear() {
	p.buf, p.ends = append(p.buf[:0], bodyPrefix...), p.ends[:0]
	p.large, p.size, p.more, p.matched, p.result = nil, 0, false, false, Result{}
	p.skipped, p.warnings = 0, nil
	p.sequence.Reset(nil, false, p.limit+1)
}

func (p *page) release() {
	p.share.keep(0)
	// Small pages would keep a large one's memory alive for good, and in time
	// every page of the pool would be as large as the largest.
	if size := cap(p.buf) + cap(p.spare) + cap(p.scratch); size > max(1<<20, 8*len(p.buf)) {
		return
	}
	*p = page{buffers: p.buffers, scan: scan{scanBuffers: p.scanBuffers}}
	pages.Put(p)
}

// lean is true for the row that only shows that the list goes on.
func (p *page) lean() bool { return len(p.ends) == p.limit }

func (p *page) take(rec *record.Record, at time.Time, tie []byte) bool {
	if err := p.sequence.Claim(rec.Opaque); err != nil {
		p.fail(storage.RuleUnique, rec.ID(), err)
		return false
	}
	p.matched = true
	size := rec.Size(p.view.Drop) + record.Slack
	if p.more = p.lean() || p.shelf != nil && p.overflows(size); p.more {
		return false
	}
	switch {
	case p.shelf != nil:
		if !p.reserve(size) {
			return false
		} else if err := p.shelf.put(len(p.ends), p.limit, rec, tie, p.view.Drop); err != nil {
			p.fail(storage.RuleValid, rec.ID(), err)
			return false
		}
		p.size += size
	case size*p.limit > maxPageBytes/2:
		if !p.reserve(size) {
			return false
		}
		p.hold(rec, size)
	case len(p.buf)+size > min(cap(p.buf), p.share.room()):
		if !p.reserve(size) {
			return false
		} else if len(p.buf)+size > cap(p.buf) {
			// Doubling copies far less of a large page than append's own growth.
			p.buf = slices.Grow(p.buf, max(size, len(p.buf)))
		}
		fallthrough
	default:
		p.buf = append(rec.AppendJSON(p.buf, p.view), ',')
	}
	if p.ends = append(p.ends, len(p.buf)); len(p.ends) == 1 {
		p.first.set(at, tie)
	}
	if p.shelf != nil || p.lean() {
		p.last.set(at, tie)
		p.lastHint = p.hint
	}
	return true
}

// run returns the JSON of the i'th run, with its comma. That of a large run is
// empty until the page is finished.
func (p *page) run(i int) []byte {
	if i == 0 {
		return p.buf[len(bodyPrefix):p.ends[0]]
	}
	return p.buf[p.ends[i-1]:p.ends[i]]
}

// finish puts all the runs into buf, in the order in which they are shown.
func (p *page) finish() {
	if p.shelf == nil && (p.backward || p.large != nil) {
		p.cut()
		buf := append(slices.Grow(p.spare[:0], len(p.buf)+p.size+2*token.MaxLen), bodyPrefix...)
		ends := make([]int, len(p.ends))
		for n := range ends {
			i := n
			if p.backward {
				i = len(ends) - 1 - n
			}
			buf = p.appendLarge(append(buf, p.run(i)...), i)
			ends[n] = len(buf)
		}
		if p.spare = p.buf; cap(p.spare) > freeBytes {
			p.spare = nil
		}
		p.buf, p.ends, p.large, p.size = buf, ends, nil, 0
	}
	jsonscan.MendPairs(p.buf) // runs in format 1 may have halves
	p.settle()
}
