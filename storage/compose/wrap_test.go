package compose_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/compose"
)

// counting is a host's store that is a [storage.Counter].
type counting struct{ declared }

func (counting) CountRuns(context.Context, storage.CountQuery) (int, error) { return 42, nil }

func TestWrapSeesEveryCall(t *testing.T) {
	store := holding(t, newRun(1, 0, filter.Running))
	var counts []bool
	wrapped := watched(counting{declared{store, store.Features()}}, func(call compose.Call) { counts = append(counts, call.Counts) })
	assert.Equal(t, storage.FeaturesOf(declared{store, store.Features()}), storage.FeaturesOf(wrapped))

	e := newEngine(t, wrapped)
	page, err := e.List(t.Context(), runlist.Request{Tenant: "acme", Skip: 1, Count: true})
	require.NoError(t, err)
	assert.Equal(t, 42, page.Total)
	_, err = e.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme"})
	require.NoError(t, err)
	assert.Equal(t, []bool{false, false, true, true}, counts)
}

func TestWrapPassesItsContextOnAndClaimsNothing(t *testing.T) {
	var user any
	inner := storeFunc(func(ctx context.Context, _ storage.Query, _ storage.Page) error {
		user = ctx.Value(userKey{})
		return nil
	})
	wrapped := compose.Wrap(inner, func(ctx context.Context, _ compose.Call, next func(context.Context) error) error {
		return next(context.WithValue(ctx, userKey{}, "ann"))
	})
	assert.Empty(t, walk(t.Context(), t, newEngine(t, wrapped), runlist.Request{}))
	assert.Equal(t, "ann", user)
	assert.Zero(t, storage.FeaturesOf(wrapped))
	assert.NotImplements(t, (*storage.Counter)(nil), wrapped)
}

func TestWrapNeverPassesOffAMissingAnswerAsEmpty(t *testing.T) {
	down := storeFunc(func(context.Context, storage.Query, storage.Page) error { return assert.AnError })
	for want, around := range map[string]compose.Around{
		"without calling next": func(context.Context, compose.Call, func(context.Context) error) error { return nil },
		assert.AnError.Error(): func(ctx context.Context, _ compose.Call, next func(context.Context) error) error {
			_ = next(ctx)
			return nil
		},
	} {
		_, err := newEngine(t, compose.Wrap(down, around)).List(t.Context(), runlist.Request{Tenant: "acme"})
		assert.ErrorContains(t, err, want)
	}
}
