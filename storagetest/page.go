package storagetest

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
)

// A page records one call to a store. Unlike an engine's, it judges nothing
// but that each run can be read.
type page struct {
	mu       sync.Mutex // a faulty store adds from other goroutines
	more     func(held int) bool
	stopped  bool
	returned bool

	runs     []*storage.Run
	late     int // runs that were added after the page said stop
	warnings []error
	invalid  error // why a run could not be read
	err      error // what the store returned
}

// call lists q. After each run, more says whether the page wants another; if
// it is nil the page stops at the limit, as an engine's does.
func (f *fixture) call(ctx context.Context, q storage.Query, more func(held int) bool) *page {
	p := &page{more: more}
	if more == nil {
		p.more = func(held int) bool { return held < q.Limit }
	}
	if q.After != nil {
		q.After = new(*q.After)
	}
	err := f.Store.ListRuns(ctx, q, p)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.err, p.returned = err, true
	return p
}

func (p *page) Add(run *storage.Run) bool {
	encoded, unusable, err := paging.Salvage(nil, run, 0)
	for _, err := range unusable {
		p.Warn(err)
	}
	return p.add(encoded, run.TieKey, err)
}

func (p *page) AddEncoded(encoded []byte, tieKey string) bool { return p.add(encoded, tieKey, nil) }

func (p *page) add(encoded []byte, tieKey string, err error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.returned {
		return false
	}
	if p.stopped {
		p.late++
		return false
	}
	run, decodeErr := storage.Decode(encoded)
	if p.invalid = cmp.Or(err, decodeErr); len(tieKey) > storage.MaxTieKeyLen {
		p.invalid = fmt.Errorf("run %s: its tie key is longer than %d bytes", run.ID, storage.MaxTieKeyLen)
	}
	if p.invalid == nil {
		run.TieKey = string([]byte(tieKey)) // the store may reuse its memory
		p.runs = append(p.runs, &run)
	}
	p.stopped = p.invalid != nil || !p.more(len(p.runs))
	return !p.stopped
}

func (p *page) Warn(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil && !p.returned {
		p.warnings = append(p.warnings, err)
	}
}
