package mongodb_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/listruns/listruns/examples/mongodb"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
)

func harness(store *mongodb.Store) storagetest.Harness {
	update := func(ctx context.Context, runs ...storage.Run) error {
		for _, run := range runs {
			if err := store.Update(ctx, run); err != nil {
				return err
			}
		}
		return nil
	}
	return storagetest.Harness{
		Store: store, Insert: store.Insert, Update: update, Delete: store.Delete,
		Members: storage.AllMembers, KeepsOwner: true,
	}
}

func TestKit(t *testing.T) {
	f := newFixture(t)
	storagetest.Run(t, func(testing.TB) storagetest.Harness { return harness(f.Store) })
	t.Run("reached_both_shards", func(t *testing.T) {
		held := f.held(t, bson.M{})
		t.Log("runs by shard:", held)
		require.Len(t, held, 2)
		for shard, n := range held {
			assert.Positive(t, n, shard)
		}
	})
}

func BenchmarkKit(b *testing.B) {
	storagetest.Benchmark(b, func(t testing.TB) storagetest.Harness { return harness(newFixture(t).Store) })
}
