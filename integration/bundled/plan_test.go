package bundled_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

const planLimit = 20

// A meter fails the test if the statements that do runs read more than so many
// rows from so many places in an index, or sort more than they return.
type meter func(t *testing.T, rows, seeks int, do func())

// checkPlans measures every shape of request on a store that holds n runs.
func checkPlans(t *testing.T, store *sqlstore.Store, n int, measure meter) {
	engine := apitest.Engine(t, store, runlist.Config{})
	common, rare := filter.Statuses(filter.Completed), filter.Statuses(filter.Paused)
	deep := dataset.CreatedAt(n / 5)
	for name, f := range map[string]filter.Filter{
		"all":             {},
		"common workflow": {WorkflowID: dataset.Common},
		"rare workflow":   {WorkflowID: dataset.Rare},
		"common status":   {Statuses: common},
		"rare status":     {Statuses: rare},
		"common both":     {WorkflowID: dataset.Common, Statuses: common},
		"rare both":       {WorkflowID: dataset.Rare, Statuses: rare},
		"mixed both":      {WorkflowID: dataset.Common, Statuses: rare},
		"no such":         {WorkflowID: "none", Statuses: common},
		"two rare":        {Statuses: filter.Statuses(filter.Paused, filter.Cancelling)},
		"nine":            {Statuses: filter.AllStatuses &^ rare},
		"nine, workflow":  {WorkflowID: dataset.Common, Statuses: filter.AllStatuses &^ common},
	} {
		t.Run(name, func(t *testing.T) {
			branches := max(1, f.Statuses.Len())
			list := func(req runlist.Request) (page runlist.Result) {
				req.Tenant, req.Filter, req.Limit = dataset.Big, f, planLimit
				measure(t, planLimit+branches, branches, func() {
					var err error
					page, err = engine.List(t.Context(), req)
					require.NoError(t, err)
				})
				return page
			}
			first := list(runlist.Request{})
			if f == (filter.Filter{}) {
				assert.Len(t, first.Runs, planLimit)
			}
			list(runlist.Request{Order: runlist.Oldest})
			list(runlist.Request{Created: filter.Range{Since: dataset.CreatedAt(n/5 - 10), Until: deep}})
			if next := list(runlist.Request{Created: filter.Range{Until: deep}}).NextCursor; next != "" {
				list(runlist.Request{Cursor: list(runlist.Request{Cursor: next}).PrevCursor})
			}
			for _, created := range []filter.Range{{}, {Since: dataset.Epoch, Until: deep}} {
				measure(t, 1001, 1, func() {
					_, err := store.CountRuns(t.Context(), storage.CountQuery{Tenant: dataset.Big, Filter: f, Created: created, Limit: 1001})
					require.NoError(t, err)
				})
			}
		})
	}
}
