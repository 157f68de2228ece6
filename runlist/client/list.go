package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// List returns one page. It may be short or empty, and is the last only if it
// has no NextCursor.
//
// The token decides the tenant. If req.Tenant is set, a run of any other is an
// error. Without Config.Browse, req may hold workflow ids, statuses, a limit and
// a cursor; anything else is a [*runlist.RequestError]. Since a host may ignore
// those two filters, the client applies them as well.
func (c *Client) List(ctx context.Context, req runlist.Request) (Page, error) {
	if c.list == nil {
		return Page{}, errors.New("client: a list needs Config.URL or Browse")
	}
	terms, err := allTerms(req.Filter, req.Created, req.Terms)
	if err != nil {
		return Page{}, err
	}
	query := req.Query()
	if c.config.Browse != "" {
		terms = nil
	} else if err := narrowToRunList(query, terms); err != nil {
		return Page{}, err
	}
	page, err := c.page(ctx, query)
	if err != nil {
		return Page{}, failed(c.list, err)
	}
	kept := 0
	for i := range page.Runs {
		run := &page.Runs[i]
		if req.Tenant != "" && run.ID.Tenant != req.Tenant {
			return Page{}, failed(c.list, req.Tenant.Check(run.ID))
		}
		if terms == nil || terms.Match(&filter.Facts{WorkflowID: run.WorkflowID, Status: run.Status}) {
			run.Dropped = req.Drop
			page.Runs[kept], page.JSON[kept] = *run, page.JSON[i]
			kept++
		}
	}
	page.Runs, page.JSON = page.Runs[:kept], page.JSON[:kept]
	return page, nil
}

func (c *Client) page(ctx context.Context, query url.Values) (page Page, err error) {
	body, header, err := c.get(ctx, c.list, query)
	if err != nil {
		return page, err
	}
	page.Skipped = skipped(header)
	if err := page.parse(body); err != nil {
		return page, err
	}
	if c.config.Browse != "" && len(page.Runs) > 0 && page.Runs[0].CreatedAt.IsZero() {
		return page, fmt.Errorf("%w: its runs have no createdAt, so this is not the address of browse", ErrMalformed)
	}
	return page, nil
}

// Pages yields each page of the walk that req starts or continues, empty ones
// too. An error ends the sequence. req.Limit only sets the size of a page, by
// default the largest that the host gives; Skip and Count apply to the first.
func (c *Client) Pages(ctx context.Context, req runlist.Request) iter.Seq2[Page, error] {
	const largestPage = 1000
	req.Limit = cmp.Or(req.Limit, largestPage)
	return func(yield func(Page, error) bool) {
		var seen cursors
		seen.add(req.Cursor)
		for req := req; ; {
			page, err := c.List(ctx, req)
			if req.Limit > 0 && refusesLimit(err) {
				req.Limit = 0
				continue
			}
			if err == nil && page.NextCursor != "" && !seen.add(page.NextCursor) {
				page, err = Page{}, failed(c.list, ErrRepeatedCursor)
			}
			if !yield(page, err) || page.NextCursor == "" {
				return
			}
			req.Cursor, req.Skip, req.Count = page.NextCursor, 0, false
		}
	}
}

// refusesLimit reports whether err may come from a host that refuses a limit
// above its maximum, where most would clamp it.
func refusesLimit(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == http.StatusBadRequest && (e.Field == "limit" || e.Field == "")
}

// All yields each run of [Client.Pages]. To stop early, leave the loop. A ranking by
// duration that leaves out the older runs, for lack of time, is an error.
func (c *Client) All(ctx context.Context, req runlist.Request) iter.Seq2[storage.Run, error] {
	return func(yield func(storage.Run, error) bool) {
		for page, err := range c.Pages(ctx, req) {
			if err == nil && page.Short && req.Sort == runlist.ByDuration {
				err = failed(c.list, fmt.Errorf("the host had time to rank only the runs created since %s; ask for those", page.SearchedTo.Format(time.RFC3339Nano)))
			}
			if err != nil {
				yield(storage.Run{}, err)
				return
			}
			for i := range page.Runs {
				if !yield(page.Runs[i], nil) {
					return
				}
			}
		}
	}
}

// cursors remembers a walk's cursors in bounded memory. When it is full it keeps
// only the first, second, fourth and so on, which in time catch a loop of any length.
type cursors struct {
	seed   maphash.Seed
	places map[uint64]int
	count  int
}

// add reports whether the cursor is new.
func (c *cursors) add(cursor string) bool {
	const most = 1 << 14
	if c.places == nil {
		c.seed, c.places = maphash.MakeSeed(), map[uint64]int{}
	} else if len(c.places) == most {
		maps.DeleteFunc(c.places, func(_ uint64, place int) bool { return place&(place-1) != 0 })
	}
	key := maphash.String(c.seed, cursor)
	_, repeated := c.places[key]
	c.places[key] = c.count
	c.count++
	return !repeated
}
