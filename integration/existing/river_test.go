package existing

import (
	"slices"
	"testing"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/rivertest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

func riverTable(h *host) sqlstore.Table {
	lastError := h.pick("errors ->> '$[#-1].error'", "errors[cardinality(errors)] ->> 'error'", "")
	return sqlstore.Table{
		Name: "river_job", OnlyTenant: "acme", Indexes: sqlstore.NoIndex,
		ID: "id", CreatedAt: "created_at", FinishedAt: "finalized_at", Workflow: "kind", Status: "state",
		Statuses: map[string]filter.Status{
			"available": filter.Pending, "scheduled": filter.Pending, "retryable": filter.Pending,
			"running": filter.Running, "completed": filter.Completed, "discarded": filter.Failed, "cancelled": filter.Cancelled,
		},
		OtherStatus: filter.WaitingExternal, // the state "pending"
		Labels:      sqlstore.Labels{"queue": {Column: "queue"}},
		Members:     sqlstore.Members{h.pick("json(args)", "args", ""): storage.MemberInputs, lastError: storage.MemberError},
	}
}

// TestRiver begins with the table as River's migrations leave it, and then adds what each setting demands.
func TestRiver(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		jobs := rivertest.New(t, b)
		h := &host{b, dbtest.Open(t, b.Driver, jobs.DSN)}
		if b.Dialect == sqlstore.SQLite {
			h.db.SetMaxOpenConns(1)
			h.exec(t, "PRAGMA busy_timeout = 10000")
		}
		table := riverTable(h)
		for _, table.Indexes = range []sqlstore.Indexes{sqlstore.NoIndex, sqlstore.OneIndex, sqlstore.AllIndexes} {
			l := newList(t, h.open(t, table))
			same := func(params *river.JobListParams, terms ...filter.Term) {
				t.Helper()
				var want []int
				for _, job := range jobs.List(t, params) {
					want = append(want, int(job.ID))
				}
				require.NotEmpty(t, want)
				got := numbers(t, l.walk(t.Context(), t, runlist.Request{Tenant: "acme", Terms: terms, Limit: 9}))
				assert.ElementsMatch(t, want, got, terms)
				assert.Equal(t, len(want), l.summary(t, runlist.SummaryRequest{Terms: terms}).Total, terms)
			}
			all := river.NewJobListParams
			same(all())
			same(all().Kinds(rivertest.ReportKind), filter.Workflows{Names: []string{rivertest.ReportKind}})
			same(all().Queues(rivertest.IdleQueue), has("queue", rivertest.IdleQueue))
			states := map[filter.Status][]rivertype.JobState{table.OtherStatus: {"pending"}}
			for state, status := range table.Statuses {
				states[status] = append(states[status], rivertype.JobState(state))
			}
			for status, stored := range states {
				same(all().States(stored...), filter.Statuses(status))
			}

			failed := l.walk(t.Context(), t, runlist.Request{Tenant: "acme", Terms: filter.Terms{filter.Statuses(filter.Failed)}})
			assert.JSONEq(t, `{"step":"fail"}`, string(failed[0].Inputs))
			assert.Equal(t, rivertest.Failure, failed[0].Error.Message)
			assert.False(t, slices.ContainsFunc(failed, func(r storage.Run) bool { return r.CompletedAt.IsZero() }))
		}
	})
}
