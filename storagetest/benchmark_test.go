package storagetest_test

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storagetest"
)

// benchmarkOnce makes one call for each case, and reports whether all passed.
func benchmarkOnce(t *testing.T, store *table) (passed bool) {
	benchtime := flag.Lookup("test.benchtime").Value
	was := benchtime.String()
	require.NoError(t, benchtime.Set("1x"))
	defer func() { require.NoError(t, benchtime.Set(was)) }()
	testing.Benchmark(func(b *testing.B) {
		storagetest.Benchmark(b, func(testing.TB) storagetest.Harness { return store.Harness }, 2000)
		passed = !b.Failed()
	})
	return passed
}

func TestBenchmarkMakesAScanLong(t *testing.T) {
	store := newTable()
	var passedOver []int // by a scan from the newest run, for each call
	find := store.find
	store.find = func(q query) []*row {
		rows := find(q)
		passedOver = append(passedOver, slices.Index(store.all(query{Tenant: q.Tenant}), rows[0]))
		return rows
	}
	require.True(t, benchmarkOnce(t, store))
	// The first page, the deep one, and three rare filters.
	assert.Equal(t, []int{0, 1800, 1949, 1949, 1898}, passedOver[len(passedOver)-5:])
}

func TestBenchmarkTimesOnlyRightAnswers(t *testing.T) {
	store := newTable()
	store.onQuery(func(q *query) { q.Filter.Statuses = 0 })
	assert.False(t, benchmarkOnce(t, store))
}

func TestBenchmarkAdapts(t *testing.T) {
	store := newTable()
	store.plain()
	store.write = func(r *row) error { r.TieKey = "seq" + r.ID.Opaque; return nil }
	store.IDs, store.Tenants, store.Workflows = storagetest.UUID(), storagetest.OneOf("acme"), storagetest.OneOf("a", "b")
	store.Statuses = threeStatuses
	assert.True(t, benchmarkOnce(t, store))
}
