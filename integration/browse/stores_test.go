package browse_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
)

// imprecise is a store that does not declare its precision.
type imprecise struct{ *memory.Store }

func (imprecise) Features() storage.Features {
	return storage.Features{SeveralStatuses: true, Ascending: true}
}

func eachSubject(t *testing.T, test func(*testing.T, subject)) {
	t.Run("memory", func(t *testing.T) {
		store := memory.New()
		test(t, subject{store, store.Put, store.Delete, 2 * time.Nanosecond})
	})
	t.Run("unknown precision", func(t *testing.T) {
		store := memory.New()
		test(t, subject{imprecise{store}, store.Put, store.Delete, 300 * time.Millisecond})
	})
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		store := dbtest.Store(t, b.Open(t), b.Config())
		test(t, subject{store, store.Put, store.Delete, 2 * time.Nanosecond})
	})
	t.Run("existing table", func(t *testing.T) {
		dbtest.Each(t, append(dbtest.Backends(), dbtest.MariaDBBackend, dbtest.MySQLBackend), func(t *testing.T, b dbtest.Backend) {
			test(t, existingTable(t, b))
		})
	})
}

func TestAgainstModel(t *testing.T) { eachSubject(t, checkAgainstModel) }

func TestARunThatChangesStatusIsListedOnce(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject) {
		var runs []storage.Run
		for i := range 20 {
			r := dataset.Run(i, 200)
			r.ID.Tenant, r.Status = "acme", filter.Running
			runs = append(runs, r)
		}
		require.NoError(t, s.put(t.Context(), runs...))

		ctx, stop := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		defer wg.Wait()
		defer stop()
		wg.Go(func() {
			for round := 0; ctx.Err() == nil; round++ {
				for i := range runs {
					runs[i].Status = statuses[(i+round)%len(statuses)]
				}
				assert.NoError(t, s.put(t.Context(), runs...))
			}
		})
		engine := apitest.Engine(t, s.store, runlist.Config{Timeout: time.Minute})
		for range 200 {
			page, err := engine.List(t.Context(), runlist.Request{Tenant: "acme", Filter: filter.Filter{Statuses: filter.Statuses(statuses...)}})
			require.NoError(t, err) // the engine fails a page that repeats a run
			require.Len(t, page.Runs, 20)
		}
	})
}

func TestAnyYear(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject) {
		run := dataset.Run(0, 200)
		require.NoError(t, s.put(t.Context(), run))
		engine := apitest.Engine(t, s.store, runlist.Config{})
		for _, year := range []int{0, 1, 1500, 1677, 1678, 1969, 2025, 2027, 2039, 2262, 2263, 2700, 9999, 10000} {
			bound, earlier := time.Date(year, 1, 1, 12, 0, 0, 1, time.UTC), year < 2026
			for _, order := range []runlist.Order{runlist.Newest, runlist.Oldest} {
				for created, listed := range map[filter.Range]bool{{Since: bound}: earlier, {Until: bound}: !earlier} {
					page, err := engine.List(t.Context(), runlist.Request{Tenant: run.ID.Tenant, Created: created, Order: order, Count: true})
					require.NoError(t, err)
					assert.Equal(t, listed, len(page.Runs) == 1, "%v %s", created, order)
					assert.Equal(t, len(page.Runs), page.Total)
				}
			}
		}
	})
}
