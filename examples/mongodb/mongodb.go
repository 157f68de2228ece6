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
// A workflow, statuses, both together, a label and the order by finish time each
// have an index that ends in the order. Queries name it as a hint, so a missing
// index is an error and never a scan. MongoDB merges one range for each status or
// label value, without sorting. It tests any further terms as it reads the range,
// and it counts for the summary. Text search and several workflows are not
// declared, so the engine applies them.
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
	"strconv"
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

// The engine finds Features by type assertion, so a typo would only lose them.
var _ storage.Describer = (*Store)(nil)

// New returns the store in a collection, which [Store.Setup] prepares.
func New(db *mongo.Database, collection string) *Store {
	runs := db.Collection(collection, options.Collection().
		SetWriteConcern(writeconcern.Majority()).
		SetReadConcern(readconcern.Majority()).
		SetReadPreference(readpref.Primary()))
	return &Store{runs, runs.Clone(options.Collection().SetReadConcern(readconcern.Snapshot()))}
}

// Setup shards the collection, builds its indexes and upgrades its documents,
// through mongos. It can be repeated.
//
// It refuses a collection that has a default collation, under which two tenants
// could compare equal.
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
		{Keys: labelIndex},
		{Keys: finishIndex},
	})
	if err != nil {
		return err
	}
	// A process that knows nothing of labels must not write runs that they miss.
	if err := db.RunCommand(ctx, bson.D{
		{Key: "collMod", Value: s.runs.Name()},
		{Key: "validator", Value: bson.M{"labels": bson.M{"$exists": true}}},
	}).Err(); err != nil {
		return err
	}
	return s.addLabels(ctx)
}

// addLabels completes the documents that have no labels and no finish time yet.
func (s *Store) addLabels(ctx context.Context) error {
	unlabelled := bson.M{"$exists": false}
	cursor, err := s.runs.Find(ctx, bson.M{"labels": unlabelled})
	if err != nil {
		return err
	}
	defer release(ctx, cursor)
	for cursor.Next(ctx) {
		var doc document
		if err := cursor.Decode(&doc); err != nil {
			return err
		}
		doc.Labels = []string{} // all that a damaged run gets
		if run, err := storage.Decode(doc.Run); err == nil {
			if doc, err = newDocument(&run); err != nil {
				return err
			}
		}
		// A run that has been updated meanwhile has its labels, and stays as it is.
		if _, err := s.runs.ReplaceOne(ctx, bson.M{"tenant": doc.Tenant, "_id": doc.ID, "labels": unlabelled}, doc); err != nil {
			return err
		}
	}
	return cursor.Err()
}

var (
	labelIndex  = bson.D{{Key: "tenant", Value: 1}, {Key: "labels", Value: 1}, {Key: "position", Value: 1}}
	finishIndex = bson.D{{Key: "tenant", Value: 1}, {Key: "finished", Value: 1}}
)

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

func parsePosition(s string) (storage.Position, error) {
	const seconds, nanos = 16, 16 + len(".123456789")
	if len(s) > nanos {
		sec, secErr := strconv.ParseUint(s[:seconds], 16, 64)
		nsec, nsecErr := strconv.ParseInt(s[seconds+1:nanos], 10, 64)
		if secErr == nil && nsecErr == nil {
			return storage.Position{CreatedAt: time.Unix(int64(sec^1<<63), nsec).UTC(), TieKey: s[nanos+1:]}, nil
		}
	}
	return storage.Position{}, fmt.Errorf("%q is no position", s)
}
