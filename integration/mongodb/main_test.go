// Package mongodb_test runs the MongoDB example on a real sharded cluster.
package mongodb_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/listruns/listruns/examples/mongodb"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

var sharedCluster = sync.OnceValues(func() (*server.MongoDB, error) {
	cluster, err := server.StartMongoDB()
	if err == nil {
		dbtest.AtExit(cluster.Close)
	}
	return cluster, err
})

const database = "listruns"

// A fixture is a store in a new collection, reached through the first router.
type fixture struct {
	*mongodb.Store
	cluster    *server.MongoDB
	client     *mongo.Client
	collection string
}

func newFixture(t testing.TB) fixture {
	t.Helper()
	cluster, err := sharedCluster()
	dbtest.Need(t, err)
	f := fixture{cluster: cluster, client: connect(t, cluster.Routers[0], nil), collection: rand.Text()}
	f.Store = f.through(f.client)
	require.NoError(t, f.Setup(t.Context()))
	return f
}

// through returns the same store as another client sees it.
func (f fixture) through(client *mongo.Client) *mongodb.Store {
	return mongodb.New(client.Database(database), f.collection)
}

// held returns how many documents each shard has on disk, orphans included.
func (f fixture) held(t *testing.T, where bson.M) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for name, uri := range f.cluster.Shards {
		n, err := connect(t, uri, nil).Database(database).Collection(f.collection).CountDocuments(t.Context(), where)
		require.NoError(t, err)
		counts[name] = int(n)
	}
	return counts
}

func connect(t testing.TB, uri string, monitor *event.CommandMonitor) *mongo.Client {
	t.Helper()
	client, err := mongo.Connect(options.Client().ApplyURI(uri).SetMonitor(monitor))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Disconnect(context.Background())) })
	return client
}

var (
	epoch    = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	statuses = []filter.Status{filter.Running, filter.Completed, filter.Failed, filter.Paused, filter.Pending}
)

// newRuns returns n runs, oldest first and a hundred to an instant, of three
// workflows and five statuses.
func newRuns(owner tenant.ID, n int) []storage.Run {
	runs := make([]storage.Run, n)
	for i := range runs {
		runs[i] = storage.Run{
			ID:         tenant.RunID{Tenant: owner, Opaque: fmt.Sprintf("%016d", i)},
			CreatedAt:  epoch.Add(time.Duration(i / 100)),
			WorkflowID: fmt.Sprint("w", i%3),
			Status:     statuses[i%len(statuses)],
			Owner:      storage.Owner{Subject: storage.LegacySubject()},
		}
	}
	return runs
}

// A page keeps the runs that it is given.
type page struct {
	storage.Page
	t    *testing.T
	runs []storage.Run
}

func (p *page) AddEncoded(encoded []byte, _ string) bool {
	run, err := storage.Decode(encoded)
	p.runs = append(p.runs, run)
	return assert.NoError(p.t, err)
}

func list(t *testing.T, store storage.Storage, q storage.Query) []storage.Run {
	t.Helper()
	p := page{t: t}
	require.NoError(t, store.ListRuns(t.Context(), q, &p))
	return p.runs
}

// A tallyPage asks a store for counts.
type tallyPage struct {
	page
	tally storage.Tally
}

func (p *tallyPage) Tally() *storage.Tally { return &p.tally }

func count(t *testing.T, store storage.Storage, q storage.Query) (total int) {
	t.Helper()
	p := tallyPage{page: page{t: t}}
	require.NoError(t, store.ListRuns(t.Context(), q, &p))
	for _, n := range p.tally.Counts.Statuses {
		total += n
	}
	return total
}
