package memory_test

import (
	"testing"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/storagetest"
)

func harness(testing.TB) storagetest.Harness {
	store := memory.New()
	return storagetest.Harness{
		Store: store, Insert: store.Put, Update: store.Put, Delete: store.Delete,
		Members: storage.AllMembers | storage.MemberLabels, KeepsOwner: true,
	}
}

func TestKit(t *testing.T) { storagetest.Run(t, harness) }

func BenchmarkKit(b *testing.B) { storagetest.Benchmark(b, harness) }
