// Package mongodb is a run store on a MongoDB cluster, sharded by tenant. It is
// the example of a store that is not SQL: start at [Store.ListRuns].
//
//	store := mongodb.New(client.Database("host"), "runs")
//	err := store.Setup(ctx) // when deploying
//
// A document holds the bytes of [storage.Encode] and the fields that find them.
// A page copies those bytes, so BSON never touches a run's JSON or its numbers.
//
// The order is one string field, position: the creation time at a fixed width,
// then the id. A BSON date would keep only milliseconds, and binary values sort
// by length first; strings sort bytewise. With one field, "beyond the cursor" is
// one index range, however many runs share an instant.
//
// Each shape of filter has an index that ends in the position. Queries name it
// as a hint, so a missing index is an error and never a scan. MongoDB merges one
// range for each status, without sorting.
//
// The shard key is the hash of the tenant, and every query names the tenant, so
// a page comes from one shard. The price is that a tenant must fit on one shard.
//
// Reads go to the primary, and both reads and writes involve a majority, whatever
// the client's settings. A list thus shows every write that has returned, and
// none that a failover could undo.
package mongodb

import (
	"context"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

// A Store keeps runs in one collection. It is safe for concurrent use.
type Store struct {
	runs     *mongo.Collection
	snapshot *mongo.Collection // the same, read at one instant
}

// The engine finds these by type assertion, so a typo would only lose a feature.
var (
	_ storage.Describer = (*Store)(nil)
	_ storage.Counter   = (*Store)(nil)
)

// New returns the store in a collection, which [Store.Setup] prepares.
func New(db *mongo.Database, collection string) *Store {
	runs := db.Collection(collection, options.Collection().
		SetWriteConcern(writeconcern.Majority()).
		SetReadConcern(readconcern.Majority()).
		SetReadPreference(readpref.Primary()))
	return &Store{runs, runs.Clone(options.Collection().SetReadConcern(readconcern.Snapshot()))}
}

// Setup shards the collection and builds its indexes, through mongos. It can be
// repeated. It refuses a collection that has a default collation, under which
// two tenants could compare equal.
func (s *Store) Setup(ctx context.Context) error {
	db := s.runs.Database()
	if err := db.Client().Database("admin").RunCommand(ctx, bson.D{
		{Key: "shardCollection", Value: db.Name() + "." + s.runs.Name()},
		{Key: "key", Value: bson.M{"tenant": "hashed"}},
	}).Err(); err != nil {
		return err
	}
	_, err := s.runs.Indexes().CreateMany(ctx, []mongo.IndexModel{
		{Keys: index(0)},
		{Keys: index(filter.ByWorkflow)},
		{Keys: index(filter.ByStatus)},
		{Keys: index(filter.ByWorkflow | filter.ByStatus)},
	})
	return err
}

// index returns the keys of the index for a filter on these fields.
func index(fields filter.Fields) bson.D {
	keys := bson.D{{Key: "tenant", Value: 1}}
	if fields&filter.ByWorkflow != 0 {
		keys = append(keys, bson.E{Key: "workflow", Value: 1})
	}
	if fields&filter.ByStatus != 0 {
		keys = append(keys, bson.E{Key: "status", Value: 1})
	}
	return append(keys, bson.E{Key: "position", Value: 1})
}

// position returns a string that sorts as a [storage.Position] does, in any
// year. Flipping the sign bit puts the times before 1970 first.
func position(t time.Time, tieKey string) string {
	return fmt.Sprintf("%016x.%09d.%s", uint64(t.Unix())^1<<63, t.Nanosecond(), tieKey)
}
