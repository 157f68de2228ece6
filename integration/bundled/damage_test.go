package bundled_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestADamagedValueCostsItsRowAlone(t *testing.T) {
	dbtest.Each(t, dbtest.AllBackends(), func(t *testing.T, b dbtest.Backend) {
		ctx, db, runs := t.Context(), b.Open(t), acme(9)
		store := dbtest.Store(t, db, b.Config())
		for i := range runs {
			runs[i].Tags = []string{"nightly"}
		}
		require.NoError(t, store.Put(ctx, runs...))
		flipped, err := storage.Encode(&runs[0])
		require.NoError(t, err)
		flipped[300] ^= 1
		for i, value := range map[int][]byte{0: flipped, 4: {0}, 5: flipped[:40]} {
			_, err = db.ExecContext(ctx, b.Translate("UPDATE listruns_runs SET run = ? WHERE id = ?"), value, runs[i].ID.Opaque)
			require.NoError(t, err)
		}
		engine := apitest.Engine(t, store, runlist.Config{})
		damaged := func(req runlist.Request, total int) []string {
			req.Tenant, req.Limit = "acme", 4
			got := apitest.All(t, engine, req)
			summary, err := engine.Summarize(ctx, runlist.SummaryRequest{Tenant: "acme", Terms: req.Terms})
			require.NoError(t, err)
			assert.Equal(t, []int{total, total}, []int{len(got), summary.Total})
			return ids(slices.DeleteFunc(got, func(r storage.Run) bool { return !r.Damaged }))
		}
		for _, req := range []runlist.Request{
			{}, {Order: runlist.Oldest}, {Sort: runlist.ByFinish}, {Terms: filter.Terms{filter.Text("NIGHT")}},
			{Terms: filter.Terms{filter.Label{Name: "tag", Values: []string{"nightly"}}}},
		} {
			assert.ElementsMatch(t, ids([]storage.Run{runs[0], runs[4], runs[5]}), damaged(req, 9), "%+v", req)
		}
		_, err = store.Get(ctx, runs[0].ID)
		require.ErrorContains(t, err, "checksum")
		repairs, err := store.Repair(ctx)
		require.NoError(t, err)
		assert.Equal(t, sqlstore.Repairs{Damaged: 3}, repairs)

		require.NoError(t, store.Put(ctx, runs[0], runs[4]))
		require.NoError(t, store.Delete(ctx, runs[5].ID))
		assert.Empty(t, damaged(runlist.Request{}, 8))
		requireSound(t, store)
	})
}

// fill writes n runs of the world.
func (w world) fill(t *testing.T, store writable, n int) {
	var runs []storage.Run
	for i := range n {
		runs = append(runs, w.run(i))
	}
	require.NoError(t, store.Put(t.Context(), runs...))
}

func TestRepairMendsWhatWasChangedByHand(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		db, w := b.Open(t), newWorld(4)
		store := dbtest.Store(t, db, b.Config())
		w.fill(t, store, 600)
		const some = " WHERE tenant = 'acme' AND id LIKE '%01'" // six runs
		for _, c := range []struct {
			change string
			want   sqlstore.Repairs
		}{
			{"DELETE FROM listruns_runs WHERE id LIKE '%7'", sqlstore.Repairs{}},
			{"UPDATE listruns_runs SET workflow_id = 'other', words = NULL" + some, sqlstore.Repairs{Runs: 6}},
			{"DELETE FROM listruns_labels WHERE label LIKE 'subject:%' AND run_id LIKE '%01'", sqlstore.Repairs{Labels: 6}},
			{"INSERT INTO listruns_labels (run_tenant, label, run_created_at, run_id, run_status) SELECT tenant, 'tag:Rare', created_at + 1, id, status FROM listruns_runs" + some, sqlstore.Repairs{Labels: 6}},
			{"UPDATE listruns_labels SET run_status = 'other' WHERE label LIKE 'subject:%' AND run_id LIKE '%01'", sqlstore.Repairs{Labels: 6}},
			{"DELETE FROM listruns_counts WHERE node < 0", sqlstore.Repairs{Counts: 1}},
			{"DELETE FROM listruns_counts WHERE node > 0", sqlstore.Repairs{Counts: 1}},
			{"UPDATE listruns_counts SET workflows = statuses", sqlstore.Repairs{Counts: 1}},
			{"INSERT INTO listruns_changes VALUES ('acme', 1, 'build', 'failed', '', 3, '', ' ', '')", sqlstore.Repairs{Counts: 1}},
		} {
			dbtest.Exec(t, db, c.change)
			repairs, err := store.Repair(t.Context())
			require.NoError(t, err)
			assert.Equal(t, c.want, repairs, c.change)
			w.check(t, store, "acme", 2)
		}
		requireSound(t, store)
	})
}
