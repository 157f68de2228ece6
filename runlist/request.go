package runlist

import (
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A Sort is that by which a list is ordered.
type Sort string

// The sorts.
const (
	ByCreation Sort = "created"
	ByFinish   Sort = "finished" // lists only the runs that have a CompletedAt

	// ByDuration ranks the runs that have one, as [filter.DurationOf] says: the longest
	// first, or the shortest under [Oldest]. It ends after 1,000 runs.
	ByDuration Sort = "duration"
)

// sorts holds the order in which the store is read for each.
var sorts = map[Sort]paging.Sort{ByCreation: paging.ByCreation, ByFinish: paging.ByFinish, ByDuration: paging.ByCreation}

// An Order is the direction of a list.
type Order string

// The orders.
const (
	Newest Order = "newest"
	Oldest Order = "oldest"
)

// Limits of a request.
const (
	maxValues = 32
	maxTerms  = 2 * maxValues // before they are put in normal form
	maxSkip   = 1_000_000_000
)

// A Request asks the Go API for runs. Only Tenant is required, and the caller
// answers for its right to that tenant.
type Request struct {
	Tenant tenant.ID

	// Cursor, from an earlier [Result] or from browse, continues that walk. It
	// remembers the filter, Sort and Order: each may be left out or repeated, but
	// not changed.
	Cursor string

	// Terms are the filter. Its expressions together are within the limits of
	// [filter.Parse], and its other terms have at most 32 values in all.
	Terms filter.Terms

	// Filter and Created add the terms that they stand for.
	Filter  filter.Filter
	Created filter.Range

	Sort  Sort  // the default is ByCreation
	Order Order // the default is Newest

	Skip  int             // runs to pass over first; at most 1,000,000,000
	Limit int             // runs in a page; zero for the default; clamped to the maximum
	Drop  storage.Members // left out, along with Config.Drop
	Count bool            // fill in Result.Total
}

// terms returns the whole filter as it was given.
func (req *Request) terms() filter.Terms {
	terms := req.Filter.Terms()
	if req.Created != (filter.Range{}) {
		terms = append(terms, filter.Created(req.Created))
	}
	if terms == nil {
		return req.Terms
	}
	return slices.Concat(terms, req.Terms)
}
