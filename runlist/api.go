package runlist

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A Result is one page of the Go API.
type Result struct {
	Runs []storage.Run

	// NextCursor and PrevCursor lead to the pages after and before this one. The
	// one that leads onward, in the direction just travelled, is empty when
	// nothing lies that way. The one that leads back is set whenever the
	// request had a cursor or skipped, and the store can ascend.
	NextCursor, PrevCursor string

	// Short says that Config.Budget ended before the page was full, so that it may
	// even be empty. SearchedTo is the sort time that was reached, and the onward
	// cursor goes on from there. Under [ByDuration], they say that this page and the
	// further ones rank only the runs that were created since SearchedTo.
	Short      bool
	SearchedTo time.Time

	// Total, if Request.Count asked for it, is the number of runs in the whole
	// list, up to 1,000. TotalCapped says that there may be more.
	Total       int
	TotalCapped bool

	// Skipped is how many rows could not be listed, for lack of a usable id or time.
	Skipped int
}

// List returns one page. It has the abilities and the checks of browse, but it
// never cuts runs down to keep a page under 32 MiB: it returns fewer, with a
// cursor.
//
// Its error is a [*RequestError], a [*storage.Breach] or the store's own.
func (e *Engine) List(ctx context.Context, req Request) (Result, error) {
	result, _, err := e.list(ctx, &req, e.config.MaxPageSize, new(runShelf), false)
	return result, err
}

// All yields every run that req selects, from req.Cursor on if there is one. An
// error ends the sequence. req.Limit only bounds how many runs are fetched at a
// time; to stop early, leave the loop. No query is open while the loop's body
// runs, so that may write to the store. A ranking by duration that would leave out
// the older runs, for lack of time, is an error.
func (e *Engine) All(ctx context.Context, req Request) iter.Seq2[storage.Run, error] {
	const growth = 16 // of the pages, so that a loop which stops early has read little
	most := min(cmp.Or(req.Limit, maxPageSize), maxPageSize)
	req.Limit, req.Count = min(most, growth), false
	if req.Sort == ByDuration { // each page of it costs as much as the whole
		req.Limit = most
	}
	return func(yield func(storage.Run, error) bool) {
		var room runShelf
		for req := req; ; {
			result, size, err := e.list(ctx, &req, maxPageSize, &room, true)
			if err != nil {
				yield(storage.Run{}, err)
				return
			}
			for i := range result.Runs {
				if !yield(result.Runs[i], nil) {
					return
				}
			}
			if result.NextCursor == "" {
				return
			}
			req.Cursor, req.Skip = result.NextCursor, 0
			// A store loads all that it is asked for, so ask for no more than a page holds.
			if n := len(result.Runs); n > 0 {
				req.Limit = max(1, min(most, growth*req.Limit, e.pageBytes(ctx)*7/8/(size/n)))
			}
		}
	}
}

// Get returns one run as a list would show it, or an error that wraps
// [storage.ErrNotFound]. If the store cannot look a run up by its id, Get walks
// the tenant's list until it finds it or ctx ends.
func (e *Engine) Get(ctx context.Context, id tenant.RunID) (storage.Run, error) {
	if term := filter.ID(id.Opaque); term.Validate() == nil {
		for run, err := range e.All(ctx, Request{Tenant: id.Tenant, Terms: filter.Terms{term}, Limit: 1}) {
			return run, err
		}
	}
	return storage.Run{}, fmt.Errorf("runlist: %w: %q", storage.ErrNotFound, id)
}

// list returns a page, whose runs are on a shelf, and its size in bytes. whole refuses a
// ranking of only some runs.
func (e *Engine) list(ctx context.Context, req *Request, maxLimit int, runs *runShelf, whole bool) (result Result, size int, err error) {
	ev := newEvent(opAPI)
	ev.Tenant = req.Tenant
	defer func() { e.conclude(ctx, &ev, err) }()
	clear(*runs)
	p, err := e.fetch(ctx, req, &ev, maxLimit, runs)
	if err != nil {
		return Result{}, 0, err
	}
	defer p.release()
	if whole && !p.rankedSince.IsZero() {
		return Result{}, 0, &RequestError{paramSort, "there are too many runs to rank by duration in time; ask for those created since " + p.rankedSince.Format(time.RFC3339Nano)}
	}
	ev.Bytes = p.size - len(p.ends)*record.Slack
	p.result.Runs = (*runs)[:len(p.ends)]
	if *runs == nil {
		p.result.Runs = []storage.Run{}
	} else if p.backward {
		slices.Reverse(p.result.Runs)
	}
	return p.result, p.size, nil
}

// A runShelf is the shelf of the Go API.
type runShelf []storage.Run

func (s *runShelf) free() { *s = nil }

func (s *runShelf) put(i, limit int, row *scan.Row, drop uint32) error {
	run, err := paging.Decode(row.Record, drop)
	run.TieKey, run.Dropped = row.TieKey(), storage.Members(drop)
	room := 1 // a look-up needs no more, and a Run is large
	if i > 0 {
		room = limit - i
	}
	*s = append(slices.Grow((*s)[:i], room), run)
	return err
}
