package bundled_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// summedLabels returns those by which the sums of the tenant acme are kept, and whether they are changing.
func summedLabels(t *testing.T, db *sql.DB) (labels []filter.Pair, changing bool) {
	var text []byte
	require.NoError(t, db.QueryRowContext(t.Context(), "SELECT workflows FROM listruns_counts WHERE tenant = 'acme' AND node = -1").Scan(&text))
	var legend struct{ Old, New []filter.Pair }
	require.NoError(t, json.Unmarshal(text, &legend))
	return legend.New, !slices.Equal(legend.Old, legend.New)
}

// Each era gives the runs another tag, in place of the one that was common.
func TestTheSumsFollowTheCommonLabels(t *testing.T) {
	dbtest.Each(t, oneOfEach(), func(t *testing.T, b dbtest.Backend) {
		ctx, db, w := t.Context(), b.Open(t), newWorld(5)
		store := dbtest.Store(t, db, b.Config())
		for w.era = range 3 {
			var writers sync.WaitGroup
			for part := range 4 {
				writer := newWorld(w.Uint64())
				writer.era = w.era
				writers.Go(func() {
					var runs []storage.Run
					for n := part; n < 1600; n += 4 {
						run := writer.run(n)
						run.Status = pick(writer, filter.Completed, filter.Failed)
						runs = append(runs, run)
					}
					if part%2 == 0 {
						assert.NoError(t, store.Put(ctx, runs...))
					} else {
						assert.NoError(t, inTransaction(ctx, db, func(tx *sql.Tx) error { return store.In(tx).Put(ctx, runs...) }))
					}
				})
			}
			writers.Wait()
			dbtest.Exec(t, db, fmt.Sprintf("DELETE FROM listruns_runs WHERE id LIKE '%%1%d'", w.era))
			w.check(t, store, "acme", 8)

			// Only a label changes, until the labels are chosen again.
			runs := apitest.All(t, apitest.Engine(t, store, runlist.Config{}), runlist.Request{Tenant: "acme"})[:700]
			for i := range runs {
				runs[i].Labels = filter.Labels{"branch": {"new"}}
			}
			require.NoError(t, store.Put(ctx, runs...))
			summed, _ := summedLabels(t, db)
			assert.Subset(t, summed, []filter.Pair{{Name: "tag", Value: w.release()}, {Name: "parent"}})
			assert.NotContains(t, summed, filter.Pair{Name: "tag", Value: fmt.Sprint("v", w.era-1)})
			w.check(t, store, "acme", 8)
		}
		requireSound(t, store)
	})
}

// Both values are too rare to be summed, and one run has both.
func TestARunWithTwoRareValuesCountsOnce(t *testing.T) {
	dbtest.Each(t, oneOfEach(), func(t *testing.T, b dbtest.Backend) {
		store, runs := dbtest.Store(t, b.Open(t), b.Config()), acme(300)
		runs[1].Tags, runs[2].Tags = []string{"a", "b"}, []string{"b"}
		require.NoError(t, store.Put(t.Context(), runs...))
		for want, term := range map[int]filter.Term{
			2: filter.Label{Name: "tag", Values: []string{"a", "b"}}, 298: filter.Label{Name: "tag", None: true},
		} {
			summary, err := apitest.Engine(t, store, runlist.Config{}).Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", Terms: filter.Terms{term}})
			require.NoError(t, err)
			assert.Equal(t, want, summary.Total, "%+v", term)
		}
	})
}

func TestCountsAreExactWhileALabelBecomesCommon(t *testing.T) {
	t.Run("writes go on", func(t *testing.T) { testALabelBecomesCommon(t, true) })
	t.Run("writes stop", func(t *testing.T) { testALabelBecomesCommon(t, false) })
}

func testALabelBecomesCommon(t *testing.T, byWrites bool) {
	dbtest.Each(t, oneOfEach(), func(t *testing.T, b dbtest.Backend) {
		ctx, db, runs := t.Context(), b.Open(t), acme(9000)
		store := dbtest.Store(t, db, b.Config())
		engine := apitest.Engine(t, store, runlist.Config{Budget: time.Minute, Timeout: 2 * time.Minute})
		require.NoError(t, store.Put(ctx, runs...))
		tagged := 0
		tag := func(n int) {
			var batch []storage.Run
			for range n {
				batch = append(batch, runs[tagged*7%len(runs)]) // old and new ones
				batch[len(batch)-1].Tags = []string{"canary"}
				tagged++
			}
			require.NoError(t, store.Put(ctx, batch...))
		}
		count := func(term filter.Term) int {
			summary, err := engine.Summarize(ctx, runlist.SummaryRequest{Tenant: "acme", Terms: filter.Terms{term}})
			require.NoError(t, err)
			return summary.Total
		}
		tag(800)
		tag(400)
		summed, changing := summedLabels(t, db)
		require.Contains(t, summed, filter.Pair{Name: "tag", Value: "canary"})
		require.True(t, changing, "one write marks only some of the runs")
		dbtest.Exec(t, db, "INSERT INTO listruns_counts VALUES ('', 1, '', '')") // a second seal, so that Ready verifies all
		require.NoError(t, store.Ready(ctx))

		require.Equal(t, len(runs)-tagged, count(filter.Label{Name: "tag", None: true}))
		_, changing = summedLabels(t, db)
		require.True(t, changing, "that count has corrected the sums by a few runs")

		if byWrites {
			tag(1)
			tag(1)
		} else {
			require.Equal(t, tagged, count(filter.Label{Name: "tag", Values: []string{"canary"}}))
		}
		_, changing = summedLabels(t, db)
		require.False(t, changing, "the rest is marked")
		require.Equal(t, tagged, count(filter.Label{Name: "tag", Values: []string{"canary"}}))
		requireSound(t, store)
	})
}
