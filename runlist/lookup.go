package runlist

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/tenant"
)

// lookUpOrList calls read for the walk in state. If req searches for the whole id of a
// run, the walk becomes a look-up of that run under the other terms.
//
// Whether it does depends only on whether the run exists. If it depended on the
// other terms, one that the run fails would bring in the runs that mention its id.
func (e *Engine) lookUpOrList(ctx context.Context, req *Request, state *token.State, deadline time.Time,
	read func(deadline time.Time) (found bool, err error),
) (lookedUp bool, err error) {
	state.Terms, err = e.narrowToIDs(ctx, req.Tenant, state.Terms)
	if err != nil {
		return false, err
	}
	text, _ := filter.Find[filter.Text](req.Terms)
	id, mayBeID := searchedID(text, req.Tenant)
	if mayBeID && req.Cursor == "" && e.offer.Lookup {
		search := state.Terms
		if other, has := filter.Find[filter.ID](search); !has || other == id {
			state.Terms = withID(search, id)
			lookedUp, err = read(time.Time{})
		}
		narrowed := len(search) > 1 || state.Sort != paging.ByCreation || state.Rank != nil
		if narrowed && !lookedUp && err == nil {
			lookedUp, err = e.exists(ctx, req.Tenant, id)
		}
		if lookedUp || err != nil {
			return lookedUp, err
		}
		state.Terms = search
	}
	_, err = read(deadline)
	return false, err
}

// wholeID returns the id of t's run that a search text may be, bound or bare.
func wholeID(text filter.Text, t tenant.ID) (filter.ID, bool) {
	id := filter.ID(strings.TrimPrefix(strings.TrimSpace(string(text)), string(t)+"/"))
	return id, id != "" && id.Validate() == nil
}

// searchedID is [wholeID], or else the id of a stored one such as order:7731, which does
// not contain it and so cannot be found as text.
func searchedID(text filter.Text, t tenant.ID) (filter.ID, bool) {
	id, ok := wholeID(text, t)
	stored := strings.TrimSpace(string(text))
	if ok || ident.All(stored, ident.Plain) {
		return id, ok
	}
	return filter.ID(codec.ID().Encode(stored)), true
}

// withID returns terms with a look-up in place of their search.
func withID(terms filter.Terms, id filter.ID) filter.Terms {
	terms = slices.DeleteFunc(slices.Clone(terms), func(t filter.Term) bool { return t.Fields()&(filter.ByText|filter.ByID) != 0 })
	return append(terms, id).Normalize()
}

// exists reports whether the caller's list has a run of this id.
func (e *Engine) exists(ctx context.Context, t tenant.ID, id filter.ID) (bool, error) {
	var r scan.Reader
	r.Begin(e.plan(t, &token.State{Terms: filter.Terms{id}}), paging.Place{})
	n, _, err := passOver(ctx, &r, 1, time.Time{}, nil)
	return n > 0, err
}
