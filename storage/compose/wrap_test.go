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

func TestWrapSeesEveryCall(t *testing.T) {
	store := holding(t, newRun(1, 0, filter.Running))
	var counts []bool
	wrapped := watched(store, func(call compose.Call) { counts = append(counts, call.Counts) })
	assert.Equal(t, store.Features(), storage.FeaturesOf(wrapped))

	e := newEngine(t, wrapped)
	_, err := e.List(t.Context(), runlist.Request{Tenant: "acme", Count: true})
	require.NoError(t, err)
	_, err = e.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme"})
	require.NoError(t, err)
	assert.Equal(t, []bool{false, true, true}, counts)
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
