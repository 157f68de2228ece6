package storagetest

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

// A page records one call to a store. Unlike an engine's, it judges little but
// that each run can be read.
type page struct {
	// more says after each run whether the page wants another. If it is nil the
	// page stops at the limit, as an engine's does.
	more  func(held int) bool
	tally *storage.Tally // to offer
	plain bool           // the store gets no more than a storage.Page

	mu       sync.Mutex // a faulty store adds from other goroutines
	query    storage.Query
	decoded  *sync.Map
	stopped  bool
	returned bool
	hint     string

	runs      []*storage.Run // shared between pages, so never changed
	hints     []string       // for each run
	reached   *storage.Position
	told      []storage.Position // those reached that were not hidden
	short     bool               // Reach has said stop
	overtaken *storage.Run       // one that was added after its position was reached
	late      int                // runs that were added after the page said stop
	warnings  []error
	invalid   error // why a run could not be read
	err       error // what the store returned
}

var _ paging.Page = (*page)(nil)

// call lists q into a page that has more.
func (f *fixture) call(ctx context.Context, q storage.Query, more func(held int) bool) *page {
	return f.serve(ctx, q, &page{more: more})
}

// serve lists q into p, and returns p.
func (f *fixture) serve(ctx context.Context, q storage.Query, p *page) *page {
	p.query, p.decoded = q, &f.decoded
	if p.more == nil {
		p.more = func(held int) bool { return held < q.Limit }
	}
	if q.After != nil {
		q.After = new(*q.After)
	}
	var given storage.Page = p
	if p.plain {
		given = struct{ storage.Page }{p}
	}
	q.Terms = cloneTerms(q.Terms)
	err := f.Store.ListRuns(f.Context(ctx), q, given)
	if !reflect.DeepEqual(q.Terms, p.query.Terms) {
		rule.FailBecause("the store changes Query.Terms in place, and so the filter of the engine's next call and of its cursor",
			f.showQuery(p.query), rule.Line("left", "%s", f.showQuery(q).Text))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.err, p.returned = err, true
	return p
}

func cloneTerms(terms filter.Terms) filter.Terms {
	terms = slices.Clone(terms)
	for i, term := range terms {
		switch t := term.(type) {
		case filter.Label:
			t.Values = slices.Clone(t.Values)
			terms[i] = t
		case filter.Workflows:
			terms[i] = filter.Workflows{IDs: slices.Clone(t.IDs), Names: slices.Clone(t.Names)}
		case filter.Expr:
			terms[i] = filter.Rewrite(t, func(test filter.Test) filter.Expr { return test })
		}
	}
	return terms
}

func (p *page) Add(run *storage.Run) bool {
	encoded, unusable, err := storage.Salvage(make([]byte, 0, 512), run, 0)
	for _, err := range unusable {
		p.Warn(err)
	}
	return p.add(encoded, run.TieKey, err)
}

func (p *page) AddEncoded(encoded []byte, tieKey string) bool { return p.add(encoded, tieKey, nil) }

func (p *page) AddRecord(rec *record.Record, tieKey string) bool {
	return p.add(rec.Bytes(), tieKey, nil)
}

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
	var run *storage.Run
	p.invalid = err
	if err == nil {
		run, p.invalid = p.decode(encoded, tieKey)
	}
	if p.invalid == nil {
		p.runs, p.hints = append(p.runs, run), append(p.hints, p.hint)
		if p.reached != nil && ordered(&p.query, p.query.Position(run), *p.reached) <= 0 {
			p.overtaken = run
		}
	}
	p.stopped = p.invalid != nil || p.overtaken != nil || !p.more(len(p.runs))
	return !p.stopped
}

// decode parses each run once, since a rule lists the same few many times.
func (p *page) decode(encoded []byte, tieKey string) (*storage.Run, error) {
	key := [2]string{string(encoded), string([]byte(tieKey))} // the store may reuse its memory
	if run, ok := p.decoded.Load(key); ok {
		return run.(*storage.Run), nil
	}
	run, err := storage.Decode(encoded)
	if err != nil {
		return nil, err
	}
	run.TieKey = key[1]
	if len(tieKey) > storage.MaxTieKeyLen {
		return nil, fmt.Errorf("run %s: its tie key is longer than %d bytes", run.ID, storage.MaxTieKeyLen)
	}
	p.decoded.Store(key, &run)
	return &run, nil
}

func (p *page) Warn(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil && !p.returned {
		p.warnings = append(p.warnings, err)
	}
}

// Reach ends an overdue search as soon as that has come any way at all.
func (p *page) Reach(at storage.Position, hidden bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.returned || p.stopped {
		return false
	}
	if !hidden {
		p.told = append(p.told, at)
	}
	if p.query.After == nil || ordered(&p.query, *p.query.After, at) < 0 {
		p.reached, p.short = &at, paging.Overdue(p.query.Deadline)
	}
	p.stopped = p.short
	return !p.stopped
}

func (p *page) SetHint(hint string) {
	const longest = 512
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.stopped && !p.returned {
		p.hint = hint
		if len(hint) > longest {
			p.hint = ""
		}
	}
}

func (p *page) Tally() *storage.Tally { return p.tally }
