package tokenapi

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/tenant"
)

func TestKit(t *testing.T) {
	storagetest.Run(t, func(t testing.TB) storagetest.Harness {
		v, store := newVendor(t, 40)
		return storagetest.Harness{Store: store, Insert: v.start, Delete: v.delete, AssignsTimes: true, Precision: time.Millisecond}
	})
}

// walk lists 5,000 runs in 100 pages, and returns how many calls that took.
func walk(t *testing.T, vendorPageSize int, afterPage func(page int, v *vendor)) int {
	v, store := newVendor(t, vendorPageSize)
	runs := make([]storage.Run, 5000)
	for i := range runs {
		id, _ := tenant.ID("acme").NewRun()
		runs[i] = storage.Run{ID: id, WorkflowID: "build", Status: filter.Running}
	}
	require.NoError(t, v.start(t.Context(), runs...))
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	require.NoError(t, err)
	engine, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: func(*http.Request) (runlist.Caller, error) {
		return runlist.Caller{}, runlist.ErrUnauthenticated
	}})
	require.NoError(t, err)

	req := runlist.Request{Tenant: "acme", Limit: 50}
	for page := range 100 {
		result, err := engine.List(t.Context(), req)
		require.NoError(t, err)
		require.Len(t, result.Runs, 50)
		for i, run := range result.Runs {
			require.Equal(t, runs[4999-50*page-i].ID, run.ID)
		}
		req.Cursor = result.NextCursor
		afterPage(page, v)
	}
	assert.Empty(t, req.Cursor)
	return v.calls
}

// A page costs one call, and one more where it crosses into the vendor's next page.
func TestAboutOneCallAPage(t *testing.T) {
	assert.Equal(t, 100+9, walk(t, 500, func(int, *vendor) {}))
	assert.Equal(t, 100+49, walk(t, 100, func(int, *vendor) {}))
}

func TestAnExpiredTokenCostsOneFreshStart(t *testing.T) {
	calls := walk(t, 500, func(page int, v *vendor) {
		if page == 54 {
			v.expireTokens()
		}
	})
	assert.Equal(t, 100+9+1+5, calls, "the refusal, and the vendor's first five pages again")
}
