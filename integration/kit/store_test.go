// Package kit runs the compliance kit over the bundled SQL store, and the
// endpoint check against the reference host.
package kit

import (
	"testing"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func harness(t testing.TB, b dbtest.Backend) storagetest.Harness {
	store := dbtest.Store(t, b.Open(t), b.Config())
	return storagetest.Harness{
		Store: store, Insert: store.Put, Update: store.Put, Delete: store.Delete,
		Members: storage.AllMembers, KeepsOwner: true,
	}
}

// All rules share one database, as a host's usually do.
func TestBundledStore(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		h := harness(t, b)
		for range dbtest.Size(1, 10) {
			storagetest.Run(t, func(testing.TB) storagetest.Harness { return h })
		}
	})
}

func BenchmarkBundledStore(b *testing.B) {
	for _, backend := range dbtest.Backends() {
		b.Run(backend.Name, func(b *testing.B) {
			storagetest.Benchmark(b, func(t testing.TB) storagetest.Harness { return harness(t, backend) },
				1000, dbtest.Size(20_000, 200_000))
		})
	}
}
