package compose_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/compose"
)

func TestLackingAllMembersSaysNothingOfLabelsOrNames(t *testing.T) {
	run := newRun(1, 0, filter.Running)
	run.Labels, run.WorkflowName = filter.Labels{"branch": {"main"}}, "Nightly"
	inner := holding(t, run, newRun(2, 1, filter.Running))
	features := inner.Features()
	features.Lacks = storage.AllMembers
	lacking := declared{inner, features}
	for _, store := range []storage.Storage{lacking, compose.Merge(lacking, lacking)} {
		e := newEngine(t, store)
		assert.True(t, e.Offer().HasLabel("branch"))
		assert.False(t, e.Offer().HasLabel("tag"))
		for _, term := range []filter.Term{filter.Label{Name: "branch", Values: []string{"main"}}, filter.Workflows{Names: []string{"Nightly"}}} {
			assert.Equal(t, []string{"0001 running"}, brief(walk(t.Context(), t, e, runlist.Request{Terms: filter.Terms{term}})))
			summary, err := e.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", Terms: filter.Terms{term}})
			require.NoError(t, err)
			assert.Equal(t, runlist.Summary{Total: 1, Exact: true}, summary)
		}
	}
}
