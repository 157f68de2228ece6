// Package compose makes stores of other stores. [Merge] lists several as one,
// [Narrow] shows each caller only some runs, and [Wrap] runs a host's code around
// each call. Each takes any [storage.Storage], and they can be nested.
package compose

import (
	"cmp"
	"context"
	"errors"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

// A Call is one request to a store.
type Call struct {
	Query  storage.Query // not to be changed
	Counts bool          // the runs are only to be counted
}

// Around runs around a call. It calls next once, with ctx or a context made from
// it, and returns that error; or it refuses the call with an error of its own.
type Around func(ctx context.Context, call Call, next func(context.Context) error) error

// run fails unless next has succeeded: what is missing would pass for the end of the list.
func (around Around) run(ctx context.Context, call Call, next func(context.Context) error) error {
	outcome := errors.New("compose: the function given to Wrap returned nil without calling next")
	err := around(ctx, call, func(ctx context.Context) error {
		outcome = next(ctx)
		return outcome
	})
	return cmp.Or(err, outcome)
}

// Wrap returns s with around run around each call, for metrics or tracing. It has
// every ability of s, which a struct that embeds s would hide.
func Wrap(s storage.Storage, around Around) storage.Storage {
	w := wrapped{s, around}
	if counter, ok := s.(storage.Counter); ok {
		return wrappedCounter{w, counter}
	}
	return w
}

// Abilities travel in the features, the query and the page, which all pass
// through as they are.
type wrapped struct {
	store  storage.Storage
	around Around
}

func (w wrapped) Features() storage.Features { return w.featuresAs(w) }

// featuresAs returns the features of the store, for a wrapper to declare.
func (w wrapped) featuresAs(wrapper storage.Storage) storage.Features {
	f := storage.FeaturesOf(w.store)
	if f.Expressions != nil {
		f.Expressions = wrapper
	}
	return f
}

func (w wrapped) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	return w.around.run(ctx, Call{q, storage.TallyOf(page) != nil}, func(ctx context.Context) error {
		return w.store.ListRuns(ctx, q, page)
	})
}

type wrappedCounter struct {
	wrapped
	counter storage.Counter
}

func (w wrappedCounter) Features() storage.Features { return w.featuresAs(w) }

func (w wrappedCounter) CountRuns(ctx context.Context, q storage.CountQuery) (n int, err error) {
	query := storage.Query{Tenant: q.Tenant, Filter: q.Filter, Terms: filter.Terms{filter.Created(q.Created)}.Normalize(), Limit: q.Limit}
	err = w.around.run(ctx, Call{query, true}, func(ctx context.Context) (err error) {
		n, err = w.counter.CountRuns(ctx, q)
		return err
	})
	return n, err
}
