package mongodb_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/listruns/listruns/storage"
)

func TestWrites(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	runs := newRuns("acme", 2)
	require.NoError(t, f.Insert(ctx))
	require.NoError(t, f.Insert(ctx, runs[0]))
	require.NoError(t, f.Setup(ctx), "a second time")

	later := runs[0]
	later.CreatedAt = later.CreatedAt.Add(time.Nanosecond)
	assert.True(t, mongo.IsDuplicateKeyError(f.Insert(ctx, later)))
	assert.ErrorIs(t, f.Update(ctx, later), storage.ErrCreatedAtChanged)
	assert.ErrorIs(t, f.Update(ctx, runs[1]), storage.ErrNotFound)
	assert.ErrorAs(t, f.Insert(ctx, runs[1], storage.Run{}), new(*storage.InvalidMemberError))
	_, err := f.Get(ctx, runs[1].ID)
	assert.ErrorIs(t, err, storage.ErrNotFound)

	got, err := f.Get(ctx, runs[0].ID)
	require.NoError(t, err)
	assert.Equal(t, runs[0].Position(), got.Position())
}

func TestPositionsSortAsTimes(t *testing.T) {
	f := newFixture(t)
	times := []time.Time{
		time.Unix(-17, 0), time.Unix(-1, 0), time.Unix(-1, 999_999_999), time.Unix(0, 9), time.Unix(0, 10),
		time.Unix(15, 0), time.Unix(16, 0), epoch.Add(90 * time.Millisecond), epoch.Add(100 * time.Millisecond),
	}
	runs := newRuns("acme", len(times))
	for i, at := range times {
		runs[i].CreatedAt = at
	}
	require.NoError(t, f.Insert(t.Context(), runs...))
	got := list(t, f, storage.Query{Tenant: "acme", Limit: 100, Ascending: true})
	require.Len(t, got, len(runs))
	for i := range got {
		assert.Equal(t, runs[i].ID, got[i].ID)
	}
}

func TestSetupRefusesACollation(t *testing.T) {
	f := newFixture(t)
	f.collection += "_caseless"
	require.NoError(t, f.client.Database(database).CreateCollection(t.Context(), f.collection,
		options.CreateCollection().SetCollation(&options.Collation{Locale: "en", Strength: 2})))
	assert.ErrorContains(t, f.through(f.client).Setup(t.Context()), "collation")
}

func TestMissingIndexIsAnError(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.client.Database(database).Collection(f.collection).Indexes().DropOne(t.Context(), "tenant_1_position_1"))
	assert.ErrorContains(t, f.ListRuns(t.Context(), storage.Query{Tenant: "acme", Limit: 1}, &page{t: t}), "hint")
}

// A quitter is a page whose request ends at the first run.
type quitter struct {
	storage.Page
	cancel func()
}

func (q quitter) AddEncoded([]byte, string) bool { q.cancel(); return true }

// A reply holds 16 MiB, so these runs take several, and a cursor on the server.
func TestPageOfLargeRuns(t *testing.T) {
	f := newFixture(t)
	runs := newRuns("acme", 5)
	for i := range runs {
		runs[i].Inputs = json.RawMessage(`{"a":"` + strings.Repeat("x", storage.MaxRunSize-1024) + `"}`)
	}
	require.NoError(t, f.Insert(t.Context(), runs...))
	q := storage.Query{Tenant: "acme", Limit: 10}
	assert.Equal(t, len(runs), len(list(t, f, q)))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	require.ErrorIs(t, f.ListRuns(ctx, q, quitter{cancel: cancel}), context.Canceled)
	cursors, err := f.client.Database("admin").Aggregate(t.Context(), bson.A{
		bson.M{"$currentOp": bson.M{"idleCursors": true, "localOps": true}},
		bson.M{"$match": bson.M{"type": "idleCursor", "ns": database + "." + f.collection}},
	})
	require.NoError(t, err)
	assert.Zero(t, cursors.RemainingBatchLength(), "cursors left open")
}
