//go:build !race

package kit

import (
	"context"
	"errors"
	"hash/crc32"
	"testing"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/compose"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/tenant"
)

// The guide's table, of milliseconds and few features, before a bundled store.
func TestMergeOfDatabases(t *testing.T) {
	db := openTestDB(t)
	dbtest.Exec(t, db, branchColumn)
	parts := []storagetest.Harness{buildsHarness(db), harness(t, dbtest.Backends()[0])}
	home := func(id tenant.RunID) *storagetest.Harness { return &parts[crc32.ChecksumIEEE([]byte(id.Opaque))%2] }
	h := parts[0]
	h.Store, h.Precision = compose.Merge(parts[0].Store, parts[1].Store), Builds{}.Features().Precision
	h.Insert = func(ctx context.Context, runs ...storage.Run) error {
		batches := map[*storagetest.Harness][]storage.Run{}
		for _, run := range runs {
			batches[home(run.ID)] = append(batches[home(run.ID)], run)
		}
		return errors.Join(parts[0].Insert(ctx, batches[&parts[0]]...), parts[1].Insert(ctx, batches[&parts[1]]...))
	}
	h.Update = h.Insert
	h.Delete = func(ctx context.Context, id tenant.RunID) error { return home(id).Delete(ctx, id) }
	storagetest.Run(t, func(testing.TB) storagetest.Harness { return h })
}
