package browse_test

import (
	"cmp"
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
	"github.com/listruns/listruns/storage/compose"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

// A declaring is a store that declares less than it can do.
type declaring struct {
	storage.Storage
	features storage.Features
}

func (d declaring) Features() storage.Features { return d.features }

func eachSubject(t *testing.T, test func(*testing.T, subject)) {
	t.Run("memory", func(t *testing.T) {
		store := memory.New()
		test(t, subject{store, store.Put, store.Delete, 2 * time.Nanosecond})
	})
	for name, features := range map[string]storage.Features{
		"one method":  {},
		"only orders": {Ascending: true, ByFinish: true, ObeysDrop: true, MissingFilters: filter.ByWorkflow},
	} {
		t.Run(name, func(t *testing.T) {
			store := memory.New()
			test(t, subject{declaring{store, features}, store.Put, store.Delete, 300 * time.Millisecond})
		})
	}
	t.Run("merged and narrowed", func(t *testing.T) {
		live, archive := memory.New(), memory.New()
		home := func(id tenant.RunID) *memory.Store {
			return []*memory.Store{live, archive}[id.Opaque[len(id.Opaque)-1]%2]
		}
		visible := func(_ context.Context, r *storage.Run) bool { return r.Owner.Workspace == "" }
		test(t, subject{
			store: compose.Narrow(compose.Merge(live, declaring{archive, storage.Features{Ascending: true, ByFinish: true}}), visible),
			put: func(ctx context.Context, runs ...storage.Run) (err error) {
				for _, r := range runs {
					hidden := r
					hidden.ID.Opaque, hidden.Owner.Workspace = r.ID.Opaque+"h", "secret"
					err = cmp.Or(err, home(r.ID).Put(ctx, r, hidden))
				}
				return err
			},
			delete: func(ctx context.Context, id tenant.RunID) error { return home(id).Delete(ctx, id) },
			tick:   300 * time.Millisecond,
		})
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

func TestARunThatChangesStatusIsListedOnce(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject) {
		statuses := []filter.Status{filter.Pending, filter.Running, filter.Paused, filter.Cancelling}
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
				if order == runlist.Oldest && !engine.Offer().Oldest {
					continue
				}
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
