package existing

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestFailuresAreCountedByCodeOrMessage(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createMany(t, 2400)
		h.exec(t, "ALTER TABLE jobs ADD code text")
		h.exec(t, `UPDATE jobs SET state = 'dead', note = CASE WHEN id % 2 = 0 THEN 'it broke' END,
			code = CASE id % 6 WHEN 0 THEN 'timeout' WHEN 1 THEN 'Timeout' WHEN 2 THEN '' WHEN 3 THEN 'failed' END`)
		table.Labels, table.Members = sqlstore.Labels{"error": {Column: "code"}}, sqlstore.Members{"note": storage.MemberError}
		table.Indexes = sqlstore.AllIndexes
		l, failed := newList(t, h.open(t, table)), filter.Statuses(filter.Failed)
		require.Equal(t, map[string]int{"timeout": 400, "Timeout": 400, "failed": 400, "listruns.failed": 800}, l.counts(t, "label:error", failed))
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

// A page whose index fits is one statement, and so is a summary.
func TestOneStatement(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table, r := h.createMany(t, 300), &recorder{Querier: h.db}
		h.exec(t, "UPDATE jobs SET repo = id % 3, state = CASE id % 5 WHEN 0 THEN 'new' WHEN 1 THEN 'retry' ELSE 'done' END")
		table.Indexes, table.Labels, table.Where = sqlstore.AllIndexes, sqlstore.Labels{"repo": {Column: "repo"}}, "note IS NULL"
		h.follow(t, h.open(t, table))
		table.Within = r.within
		l := newList(t, h.open(t, table))
		for _, terms := range []filter.Terms{
			nil, {filter.Statuses(filter.Pending)}, {filter.Statuses(table.OtherStatus)}, {filter.Statuses(filter.Completed, table.OtherStatus)},
			{filter.Workflows{IDs: []string{"common", "unknown"}}, filter.Statuses(filter.Completed)}, {has("repo", "1", "2")},
			{filter.Created{Since: time.Unix(100, 0), Until: time.Unix(200, 0)}},
		} {
			r.statements = nil
			_, err := l.List(t.Context(), runlist.Request{Tenant: "acme", Terms: terms, Limit: 10})
			require.NoError(t, err)
			require.Len(t, r.statements, 1, terms)
			l.summary(t, runlist.SummaryRequest{
				Terms: terms, By: []string{"status", "workflow", "label:repo"},
				Bucket: runlist.Minute, Span: filter.Range{Since: time.Unix(1, 0), Until: time.Unix(400, 0)},
			})
			require.Len(t, r.statements, 2, terms)
		}
	})
}
