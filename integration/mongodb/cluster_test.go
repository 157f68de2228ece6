package mongodb_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

func TestAnotherRouterSeesEachWrite(t *testing.T) {
	f := newFixture(t)
	other := f.through(connect(t, f.cluster.Routers[1], nil))
	all := filter.Filter{Statuses: filter.Statuses(statuses...)}
	require.Empty(t, list(t, other, storage.Query{Tenant: "acme", Limit: 1}))
	for i, run := range newRuns("acme", 50) {
		require.NoError(t, f.Insert(t.Context(), run))
		if i%2 == 0 { // in turn, since either read brings the router up to date
			require.Equal(t, i+1, len(list(t, other, storage.Query{Tenant: "acme", Filter: all, Limit: 100})))
			continue
		}
		require.Equal(t, i+1, count(t, other, storage.Query{Tenant: "acme", Filter: all}))
	}
}

func TestWalksWhileTenantMoves(t *testing.T) {
	f := newFixture(t)
	owner := f.tenantsByShard(t)["a"]
	runs := newRuns(owner, 1_000)
	require.NoError(t, f.Insert(t.Context(), runs...))

	// The second router is not told of the move.
	other := f.through(connect(t, f.cluster.Routers[1], nil))
	walk := func(want []storage.Run) {
		for _, by := range []filter.Filter{{}, {Statuses: filter.Statuses(statuses...)}} {
			q := storage.Query{Tenant: owner, Filter: by, Limit: 100, Ascending: true}
			for chunk := range slices.Chunk(want, q.Limit) {
				got := list(t, other, q)
				require.True(t, slices.EqualFunc(chunk, got, func(a, b storage.Run) bool { return a.ID == b.ID }), "after %v", q.After)
				q.After = new(got[len(got)-1].Position())
			}
			require.Empty(t, list(t, other, q))
		}
	}
	walk(runs)
	moved := make(chan error, 1)
	go func() {
		moved <- f.client.Database("admin").RunCommand(t.Context(), bson.D{
			{Key: "moveChunk", Value: database + "." + f.collection},
			{Key: "find", Value: bson.M{"tenant": owner}},
			{Key: "to", Value: "b"},
		}).Err()
	}()
	walks := 0
	for ; len(moved) == 0; walks++ {
		walk(runs)
	}
	require.NoError(t, <-moved)
	t.Log("pairs of walks during the move:", walks)

	// The old shard keeps its copies for a while. They must not come back.
	require.NoError(t, f.Delete(t.Context(), runs[0].ID))
	require.Equal(t, map[string]int{"a": 1_000, "b": 999}, f.held(t, bson.M{"tenant": owner}))
	walk(runs[1:])
	assert.Equal(t, 999, count(t, other, storage.Query{Tenant: owner}))
	assert.True(t, mongo.IsDuplicateKeyError(f.Insert(t.Context(), runs[1])), "ids stay unique on the new shard")
}

// The driver sends no maxTimeMS with a find. It hangs up, which must be enough.
func TestDeadlineStopsTheQueryOnItsShard(t *testing.T) {
	f := newFixture(t)
	owner := f.tenantsByShard(t)["a"]
	namespace := database + "." + f.collection
	shard := connect(t, f.cluster.Shards["a"], nil).Database("admin")
	stall := func(mode string) {
		require.NoError(t, shard.RunCommand(t.Context(), bson.D{
			{Key: "configureFailPoint", Value: "shardWaitInFindBeforeMakingBatch"},
			{Key: "mode", Value: mode},
			{Key: "data", Value: bson.M{"nss": namespace, "shouldCheckForInterrupt": true}},
		}).Err())
	}
	running := func(want int) func() bool {
		return func() bool {
			var reply struct{ Inprog []bson.Raw }
			err := shard.RunCommand(t.Context(), bson.D{
				{Key: "currentOp", Value: 1}, {Key: "command.find", Value: f.collection},
			}).Decode(&reply)
			return err == nil && len(reply.Inprog) == want
		}
	}
	stall("alwaysOn")
	defer stall("off")

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- f.ListRuns(ctx, storage.Query{Tenant: owner, Limit: 1}, &page{t: t}) }()
	require.Eventually(t, running(1), 20*time.Second, 10*time.Millisecond)
	require.ErrorIs(t, <-done, context.DeadlineExceeded)
	require.Eventually(t, running(0), 20*time.Second, 10*time.Millisecond)
}
