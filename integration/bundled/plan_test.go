package bundled_test

import (
	"context"
	"testing"
	"time"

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

// load writes n small runs. Half have the label branch:main, and a few old ones branch:old.
func load(t *testing.T, store *sqlstore.Store, n int) {
	require.NoError(t, dataset.Load(t.Context(), func(ctx context.Context, runs ...storage.Run) error {
		for i := range runs {
			if runs[i].CompletedAt = runs[i].CreatedAt.Add(time.Duration(i%7) * time.Second); i%2 == 0 {
				runs[i].Labels = filter.Labels{"branch": {"main"}}
			} else if runs[i].CreatedAt.Before(dataset.CreatedAt(80)) {
				runs[i].Labels = filter.Labels{"branch": {"old"}}
			}
		}
		return store.Put(ctx, runs...)
	}, n, 200))
}

// checkPlans measures every shape of request on a store that holds n runs.
func checkPlans(t *testing.T, store *sqlstore.Store, n int, measure meter) {
	engine := apitest.Engine(t, store, runlist.Config{})
	common, rare := filter.Statuses(filter.Completed), filter.Statuses(filter.Paused)
	deep := dataset.CreatedAt(n / 5)
	branch := func(values ...string) filter.Label { return filter.Label{Name: "branch", Values: values} }
	for name, c := range map[string]struct {
		runlist.Request
		rows, seeks int
	}{
		"common label": {runlist.Request{Terms: filter.Terms{branch("main")}}, 3 * planLimit, planLimit},
		"deep label":   {runlist.Request{Terms: filter.Terms{branch("main"), filter.Created{Until: deep}}}, 3 * planLimit, planLimit},
		"old label":    {runlist.Request{Terms: filter.Terms{branch("old")}}, 3 * planLimit, planLimit},
		"two values":   {runlist.Request{Terms: filter.Terms{branch("old", "main")}}, 3 * planLimit, planLimit},
		"finish":       {runlist.Request{Sort: runlist.ByFinish, Terms: filter.Terms{filter.Finished{Until: deep}}}, planLimit + 1, 1},
		"whole id":     {runlist.Request{Terms: filter.Terms{filter.Text(dataset.Run(0, 0).ID.Opaque)}}, 4, 1},

		// The narrower term drives, after a look at a few hundred entries of each.
		"old label, common status":  {runlist.Request{Terms: filter.Terms{common, branch("old")}}, 400, planLimit},
		"common label, rare status": {runlist.Request{Terms: filter.Terms{rare, branch("main")}}, 400, planLimit},
		"old label, by finish":      {runlist.Request{Sort: runlist.ByFinish, Terms: filter.Terms{branch("old")}}, 400, planLimit},
	} {
		t.Run(name, func(t *testing.T) {
			c.Tenant, c.Limit = dataset.Big, planLimit
			if name == "whole id" {
				c.Tenant = dataset.Run(0, 0).ID.Tenant
			}
			measure(t, c.rows, c.seeks, func() {
				page, err := engine.List(t.Context(), c.Request)
				require.NoError(t, err)
				require.NotEmpty(t, page.Runs)
			})
		})
	}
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
				measure(t, 1001+planLimit+2*branches, 2*branches, func() {
					_, err := engine.List(t.Context(), runlist.Request{Tenant: dataset.Big, Filter: f, Created: created, Limit: planLimit, Count: true})
					require.NoError(t, err)
				})
			}
		})
	}
}
