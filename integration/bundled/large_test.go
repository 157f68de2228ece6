package bundled_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A scale weighs what a store loads for the engine.
type scale struct {
	*sqlstore.Store
	bytes int
}

type weighedPage struct {
	paging.Page
	*scale
}

func (s *scale) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	return s.Store.ListRuns(ctx, q, weighedPage{page.(paging.Page), s})
}

func (p weighedPage) AddRecord(rec *record.Record, tieKey string) bool {
	p.bytes += len(rec.Bytes())
	return p.Page.AddRecord(rec, tieKey)
}

func TestOnlyTheMembersThatAPageKeepsAreLoaded(t *testing.T) {
	const mib = 1 << 20
	runs, whole := acme(70), memory.New()
	for i := range runs[:60] {
		runs[i].Inputs = json.RawMessage(`{"a":"` + strings.Repeat("x", mib+i%3) + `"}`)
		runs[i].Error = &storage.RunError{Code: "oom", Message: strings.Repeat("e", 10+i%2*5000)}
	}
	require.NoError(t, whole.Put(t.Context(), runs...))
	config := runlist.Config{Timeout: time.Minute, Budget: 30 * time.Second}
	dbtest.Each(t, []dbtest.Backend{dbtest.SQLiteBackends()[0], dbtest.PostgresBackend}, func(t *testing.T, b dbtest.Backend) {
		store := &scale{Store: dbtest.Store(t, b.Open(t), b.Config())}
		require.NoError(t, store.Put(t.Context(), runs...))
		for query, most := range map[string]int{
			"limit=100&fields=tags":              60_000,
			"limit=100&fields=error":             250_000,
			"limit=100&fields=tags&q=eeeeeeeeee": 250_000,
			"skip=69&count=true&label=error:oom": 500_000,
			"skip=69&count=true":                 mib + 60_000,
			"limit=100":                          34 * mib,
		} {
			store.bytes = 0
			got := apitest.Get(t, apitest.Engine(t, store, config).Browse(), "acme", query).Body.String()
			want := apitest.Get(t, apitest.Engine(t, whole, config).Browse(), "acme", query).Body.String()
			got, _, _ = strings.Cut(got, `Cursor":`)
			want, _, _ = strings.Cut(want, `Cursor":`)
			assert.True(t, got == want, "%s: the page is that of whole runs", query)
			assert.InDelta(t, most/2, store.bytes, float64(most/2-1), query)
		}
	})
}
