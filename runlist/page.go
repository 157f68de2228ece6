package runlist

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
)

const (
	maxPageBytes = 32 << 20
	maxWarnings  = 1000
	bodyPrefix   = `{"runs":[`
)

// A page holds the runs of one request as the JSON that will be sent.
type page struct {
	// What is asked for.
	limit    int
	view     record.View
	backward bool  // the runs are read against the order in which they are shown
	shelf    shelf // if set, it gets the runs, and the page ends at maxPageBytes where a handler's cuts them down
	share    share

	reusedIDs bool // Features.ReusesIDs

	// The runs.
	buf         []byte // bodyPrefix, then runs, each followed by a comma
	ends        []int  // where each run ends in buf, after its comma
	large       []largeRun
	size        int // of the runs that are not in buf
	ids         paging.IDs
	first, last paging.Place

	// How the reading went.
	reader   scan.Reader
	end      scan.End
	matches  int  // those that were passed over among them
	skipLeft int  // what was left of a skip when the time ran out
	more     bool // a row lies beyond the page
	lookedUp bool // the search was for a whole id
	problems problems
	breach   error

	// Only for a ranking.
	firstRanked, lastRanked ranked
	rankedSince             time.Time

	result Result
}

// A shelf holds the runs of a page in another form than JSON.
type shelf interface {
	// put makes a run the i'th of at most limit, and the last.
	put(i, limit int, row *scan.Row, drop uint32) error
	// free lets go of the runs.
	free()
}

// problems are what a request has met, for its [Event].
type problems struct {
	warnings []error
	skipped  int
}

func (p *problems) add(err error) {
	if errors.Is(err, storage.ErrSkipped) {
		p.skipped++
	}
	if len(p.warnings) < maxWarnings {
		p.warnings = append(p.warnings, err)
	}
}

var pages = sync.Pool{New: func() any { return new(page) }}

// clear empties the page, but for what is asked for.
func (p *page) clear() {
	*p = page{
		limit: p.limit, view: p.view, backward: p.backward, shelf: p.shelf, share: p.share, reusedIDs: p.reusedIDs,
		buf: append(p.buf[:0], bodyPrefix...), ends: p.ends[:0], ids: p.ids,
		end: scan.Exhausted,
	}
	p.ids.Reset()
}

// free lets go of the page's memory.
func (p *page) free() {
	p.buf = nil
	p.clear()
	if p.shelf != nil {
		p.shelf.free()
	}
}

// release gives the page back once its runs have been sent.
func (p *page) release() {
	p.share.keep(0)
	// Small pages would keep a large one's memory alive for good, and in time
	// every page of the pool would be as large as the largest.
	if cap(p.buf) > max(1<<20, 8*len(p.buf)) {
		return
	}
	*p = page{buf: p.buf, ends: p.ends, ids: p.ids}
	pages.Put(p)
}

// identity returns what no two runs of the page may have in common.
func (p *page) identity(rec *record.Record) []byte {
	if !p.reusedIDs {
		return rec.Opaque
	}
	return rec.CreatedAt.AppendFormat(slices.Clip(rec.Opaque), time.RFC3339Nano)
}

// take puts a match on the page, and reports whether the page wants another. The
// one after the last only shows that the list goes on.
func (p *page) take(row *scan.Row) bool {
	rec := row.Record
	if err := p.ids.Claim(p.identity(rec)); err != nil {
		p.breach = &storage.Breach{Rule: storage.RuleUnique, RunID: rec.ID(), Err: err}
		return false
	}
	p.matches++
	size := rec.Size(p.view.Drop) + record.Slack
	p.more = len(p.ends) == p.limit || p.shelf != nil && p.overflows(size)
	if p.more || !p.reserve(size) {
		return false
	}

	switch {
	case p.shelf != nil:
		if err := p.shelf.put(len(p.ends), p.limit, row, p.view.Drop); err != nil {
			p.breach = &storage.Breach{Rule: storage.RuleValid, RunID: rec.ID(), Err: err}
			return false
		}
		p.size += size
	case size*p.limit > maxPageBytes/2:
		p.hold(rec, size)
	default:
		if len(p.buf)+size > cap(p.buf) {
			// Doubling copies far less of a large page than append's own growth.
			p.buf = slices.Grow(p.buf, max(size, len(p.buf)))
		}
		p.buf = append(rec.AppendJSON(p.buf, p.view), ',')
	}
	p.ends = append(p.ends, len(p.buf))

	if len(p.ends) == 1 {
		p.first = p.reader.Place()
	}
	if len(p.ends) == p.limit || p.shelf != nil { // a shelf may end at any run
		p.last = p.reader.Place()
	}
	for _, err := range row.Problems {
		p.problems.add(err)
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
		buf := append(make([]byte, 0, len(p.buf)+p.size+2*token.MaxLen), bodyPrefix...)
		ends := make([]int, len(p.ends))
		for n := range ends {
			i := n
			if p.backward {
				i = len(ends) - 1 - n
			}
			buf = p.appendLarge(append(buf, p.run(i)...), i)
			ends[n] = len(buf)
		}
		p.buf, p.ends, p.large, p.size = buf, ends, nil, 0
	}
	jsonscan.MendPairs(p.buf) // runs in format 1 may have halves
	p.settle()
}
