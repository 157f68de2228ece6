package mongodb_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A stage is a node of an explained plan.
type stage struct {
	Stage       string
	InputStage  *stage  `bson:"inputStage"`
	InputStages []stage `bson:"inputStages"`
}

func (s stage) names() []string {
	names := []string{s.Stage}
	if s.InputStage != nil {
		names = append(names, s.InputStage.names()...)
	}
	for _, input := range s.InputStages {
		names = append(names, input.names()...)
	}
	return names
}

type execution struct {
	Returned int `bson:"nReturned"`
	Keys     int `bson:"totalKeysExamined"`
	Docs     int `bson:"totalDocsExamined"`
	Router   struct {
		Shards []struct {
			Name string `bson:"shardName"`
			Plan stage  `bson:"executionStages"`
		}
	} `bson:"executionStages"`
}

// explainer returns a function that lists a page, and explains the very command
// that the store sent for it.
func (f fixture) explainer(t *testing.T) func(*testing.T, storage.Query) execution {
	var last bson.D
	store := f.through(connect(t, f.cluster.Routers[0], &event.CommandMonitor{
		Started: func(_ context.Context, e *event.CommandStartedEvent) {
			assert.NoError(t, bson.Unmarshal(e.Command, &last))
		},
	}))
	return func(t *testing.T, q storage.Query) execution {
		list(t, store, q)
		require.Equal(t, "find", last[0].Key, "a page needs no second batch")
		find := slices.DeleteFunc(last, func(e bson.E) bool {
			return e.Key[0] == '$' || e.Key == "lsid" || e.Key == "readConcern" // explain refuses these
		})
		var reply struct {
			Stats execution `bson:"executionStats"`
		}
		require.NoError(t, f.client.Database(database).RunCommand(t.Context(),
			bson.D{{Key: "explain", Value: find}, {Key: "verbosity", Value: "executionStats"}}).Decode(&reply))
		return reply.Stats
	}
}

// tenantsByShard returns, for each shard, a tenant that it holds and that has no runs.
func (f fixture) tenantsByShard(t *testing.T) map[string]tenant.ID {
	explain := f.explainer(t)
	tenants := map[string]tenant.ID{}
	for i := range 20 {
		owner := tenant.ID(fmt.Sprint("tenant", i))
		tenants[explain(t, storage.Query{Tenant: owner, Limit: 1}).Router.Shards[0].Name] = owner
	}
	require.Len(t, tenants, 2)
	return tenants
}

func TestPageReadsOneShardAndItsOwnKeys(t *testing.T) {
	const limit = 151 // more than MongoDB's default batch
	f := newFixture(t)
	explain := f.explainer(t)
	three := filter.Statuses(statuses[:3]...)
	filters := map[string]filter.Filter{
		"none":              {},
		"workflow":          {WorkflowID: "w1"},
		"status":            {Statuses: filter.Statuses(filter.Failed)},
		"workflow+status":   {WorkflowID: "w1", Statuses: filter.Statuses(filter.Failed)},
		"statuses":          {Statuses: three},
		"workflow+statuses": {WorkflowID: "w1", Statuses: three},
		"nine_statuses":     {Statuses: filter.AllStatuses &^ filter.Statuses(filter.Failed)},
	}
	for shard, owner := range f.tenantsByShard(t) {
		runs := newRuns(owner, dbtest.Size(6_000, 100_000))
		require.NoError(t, f.Insert(t.Context(), runs...))
		require.Equal(t, len(runs), f.held(t, bson.M{"tenant": owner})[shard])

		// Each deep position lies amid a hundred runs of one instant.
		for place, q := range map[string]storage.Query{
			"first":           {},
			"first_ascending": {Ascending: true},
			"deep":            {After: new(runs[2_550].Position())},
			"deep_ascending":  {After: new(runs[len(runs)-2_550].Position()), Ascending: true},
		} {
			for name, by := range filters {
				t.Run(shard+"/"+place+"/"+name, func(t *testing.T) {
					q.Tenant, q.Filter, q.Limit = owner, by, limit
					got := explain(t, q)
					require.Len(t, got.Router.Shards, 1)
					assert.Equal(t, shard, got.Router.Shards[0].Name)
					stages := got.Router.Shards[0].Plan.names()
					t.Logf("%d keys, %d documents: %v", got.Keys, got.Docs, stages)
					assert.Contains(t, stages, "IXSCAN")
					assert.NotContains(t, stages, "SORT")
					assert.Equal(t, limit, got.Returned)
					// A merge looks one key ahead in each status.
					assert.LessOrEqual(t, got.Keys, limit+by.Statuses.Len())
					assert.Equal(t, limit, got.Docs)
				})
			}
		}
	}
}
