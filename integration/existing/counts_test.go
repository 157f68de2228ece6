package existing

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A walker is a store that the engine has to count by itself.
type walker struct{ storage.Storage }

func (w walker) Features() storage.Features {
	f := storage.FeaturesOf(w.Storage)
	f.Tallies = false
	return f
}

// The table is large enough for each of the ways in which the store counts.
func TestCountsEqualTheWalk(t *testing.T) {
	const rows = 3000
	eachDriver(t, func(t *testing.T, h *host) {
		table := h.createMany(t, rows)
		h.exec(t, `UPDATE jobs SET created = 60 * id, repo = id % 7, kind = CASE WHEN id % 23 = 0 THEN NULL WHEN id % 29 = 0 THEN 'Common' ELSE kind END,
			state = CASE id % 31 WHEN 0 THEN NULL WHEN 1 THEN 'odd' WHEN 2 THEN 'new' WHEN 3 THEN 'retry' WHEN 4 THEN 'dead' ELSE 'done' END`)
		h.addJob(t, rows+1, "other", "foreign", "done")
		table.Indexes, table.Labels = sqlstore.AllIndexes, sqlstore.Labels{"repo": {Column: "repo"}}
		h.open(t, table)
		h.exec(t, "CREATE INDEX narrow ON jobs (org, state, repo)")
		random := rand.New(rand.NewPCG(16, 1))
		for round := range 3 {
			switch round {
			case 1:
				h.exec(t, "UPDATE jobs SET kind = 'another' WHERE id % 29 = 0") // or MySQL cannot group in the order of an index
				h.exec(t, "UPDATE jobs SET created = 1767225600000 WHERE id = 5")
				h.exec(t, "CREATE INDEX by_repo ON jobs (org, repo, created, id)")
			case 2:
				table.Where, table.StatusRules = "repo <> 3", []sqlstore.StatusRule{{Stored: "done", If: "repo = 1", Status: filter.Cancelled}}
			}
			h.exec(t, h.pick("ANALYZE", "VACUUM ANALYZE jobs", "ANALYZE TABLE jobs"))
			r := &recorder{Querier: h.db}
			table.Within = r.within
			store := h.open(t, table)
			counted, walked := newList(t, store), newList(t, walker{store})
			all := runlist.SummaryRequest{By: []string{"status", "label:repo"}}
			require.Equal(t, walked.summary(t, all), counted.summary(t, all), "round %d", round)
			for range 9 {
				req := runlist.SummaryRequest{By: []string{"status", "workflow", "label:repo"}[:1+random.IntN(3)]}
				for _, term := range []filter.Term{
					filter.Statuses(filter.Completed, filter.Running), filter.Workflows{IDs: []string{"common", "unknown"}},
					filter.Created{Since: time.Unix(1234, 5), Until: time.Unix(59*rows, 0)},
				} {
					if random.IntN(3) == 0 {
						req.Terms = append(req.Terms, term)
					}
				}
				if random.IntN(3) > 0 {
					req.Bucket, req.Zone = runlist.Hour, zone(t, "Asia/Kolkata")
					req.Span = filter.Range{Since: time.Unix(100, 0), Until: time.Unix(40*rows, 0)}
				}
				require.Equal(t, walked.summary(t, req), counted.summary(t, req), "round %d: %+v", round, req)
			}
			if round < 2 && h.Dialect != sqlstore.MySQL {
				require.True(t, strings.Contains(fmt.Sprint(r.statements), "k1.column2"), "no count was made of ranges of an index")
			}
		}
	})
}

func TestFailuresAreCountedByCodeOrMessage(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createMany(t, 2400)
		h.exec(t, "ALTER TABLE jobs ADD code text")
		h.exec(t, `UPDATE jobs SET state = 'dead', note = CASE WHEN id % 2 = 0 THEN 'it broke' END,
			code = CASE id % 6 WHEN 0 THEN 'timeout' WHEN 1 THEN 'Timeout' WHEN 2 THEN '' WHEN 3 THEN 'failed' END`)
		table.Labels, table.Members = sqlstore.Labels{"error": {Column: "code"}}, sqlstore.Members{"note": storage.MemberError}
		table.Indexes = sqlstore.AllIndexes
		l, failed := newList(t, h.open(t, table)), filter.Statuses(filter.Failed)
		require.Equal(t, map[string]int{"timeout": 400, "Timeout": 400, "failed": 1200}, l.counts(t, "label:error", failed))
		require.Equal(t, map[string]int{"failed": 2400}, l.counts(t, "status", failed))
		h.exec(t, "UPDATE jobs SET code = 'lost' WHERE code IS NULL OR code = ''")
		require.Equal(t, map[string]int{"timeout": 400, "Timeout": 400, "failed": 400, "lost": 1200}, l.counts(t, "label:error", failed))
	})
}

func TestLabelThatNothingFillsIn(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		table.Members = sqlstore.Members{"note": storage.MemberError}
		h.addJob(t, 1, "acme", "build", "new")
		r := &recorder{Querier: h.db}
		table.Within = r.within
		l := newList(t, h.open(t, table))
		require.Empty(t, l.find(t, has("tag", "nightly")))
		require.Empty(t, l.counts(t, "status", filter.Label{Name: "parent", Any: true}))
		require.Empty(t, l.find(t, filter.Finished{Since: time.Unix(1, 0)}))
		require.Empty(t, r.statements)
		require.Equal(t, []int{1}, l.find(t, filter.Label{Name: "parent", None: true}))
		require.Empty(t, l.counts(t, "label:tag"))
		offer := l.Offer()
		require.Equal(t, []bool{false, false, true}, []bool{offer.HasLabel("parent"), offer.HasLabel("tag"), offer.HasLabel("error")})
		table.Columns = sqlstore.Columns{"repo": func(*storage.Run, *sqlstore.Value) {}}
		require.True(t, newList(t, h.open(t, table)).Offer().HasLabel("parent"))
	})
}
