//go:build !race

package compose_test

import (
	"context"
	"errors"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/compose"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/storagetest/report"
	"github.com/listruns/listruns/tenant"
)

func hash(id tenant.RunID) int { return int(crc32.ChecksumIEEE([]byte(id.Opaque)) >> 8) }

// whole declares all that a memory store keeps.
func whole(h storagetest.Harness) storagetest.Harness {
	h.Members, h.KeepsOwner = storage.AllMembers, true
	return h
}

// spread returns a harness that puts each run into one of stores. If that is not
// the last, the last may get a stale copy, which differs in all that can change.
func spread(merge storage.Storage, stores ...*memory.Store) storagetest.Harness {
	home := func(id tenant.RunID) *memory.Store { return stores[hash(id)%len(stores)] }
	last := stores[len(stores)-1]
	put := func(ctx context.Context, runs ...storage.Run) (err error) {
		for _, run := range runs {
			err = errors.Join(err, home(run.ID).Put(ctx, run))
			if home(run.ID) != last && hash(run.ID)%5 < 2 {
				run.Status, run.Labels, run.Tags = filter.Failed, filter.Labels{"branch": {"main"}}, []string{"urgent"}
				run.CompletedAt = run.CreatedAt
				err = errors.Join(err, last.Put(ctx, run))
			}
		}
		return err
	}
	return whole(storagetest.Harness{Store: merge, Insert: put, Update: put, Delete: func(ctx context.Context, id tenant.RunID) error {
		if home(id) != last {
			_ = last.Delete(ctx, id) // it may have no copy
		}
		return home(id).Delete(ctx, id)
	}})
}

// narrowed returns a harness whose hidden runs are those of another user.
func narrowed(narrow func(storage.Storage) storage.Storage, mark func(*storage.Run)) storagetest.Harness {
	s := memory.New()
	return whole(storagetest.Harness{
		Store: narrow(s), Insert: s.Put, Update: s.Put, Delete: s.Delete,
		Context: func(ctx context.Context) context.Context { return context.WithValue(ctx, userKey{}, "ann") },
		InsertHidden: func(ctx context.Context, runs ...storage.Run) error {
			for i := range runs {
				mark(&runs[i])
			}
			return s.Put(ctx, runs...)
		},
	})
}

// The race detector would make this take minutes; it sees TestConcurrentPages.
func TestKit(t *testing.T) {
	for _, c := range []struct {
		name    string
		harness func() storagetest.Harness
		tested  []string // among others
	}{
		{"Wrap", func() storagetest.Harness {
			s := memory.New()
			pass := func(ctx context.Context, _ compose.Call, next func(context.Context) error) error { return next(ctx) }
			return whole(storagetest.Harness{Store: compose.Wrap(s, pass), Insert: s.Put, Update: s.Put, Delete: s.Delete})
		}, []string{"ascending/order", "term/text", "finish/order", "tally/groups"}},
		{"Narrow", func() storagetest.Harness {
			return narrowed(func(s storage.Storage) storage.Storage {
				return compose.Narrow(s, func(ctx context.Context, r *storage.Run) bool {
					return ctx.Value(userKey{}) == "ann" && string(r.Metadata) != `{"private":true}`
				})
			}, func(r *storage.Run) { r.Metadata = []byte(`{"private":true}`) })
		}, []string{"hidden/counts", "term/id", "finish/order"}},
		{"NarrowBy under Merge", func() storagetest.Harness {
			return narrowed(func(s storage.Storage) storage.Storage {
				return compose.Merge(memory.New(), compose.NarrowBy(s, 0, func(ctx context.Context, r *storage.Run) bool {
					return ctx.Value(userKey{}) == "ann" && r.Owner.Workspace != "private"
				}))
			}, func(r *storage.Run) { r.Owner.Workspace = "private" })
		}, []string{"hidden/reach"}},
		{"Merge of three", func() storagetest.Harness {
			a, b, c := memory.New(), memory.New(), memory.New()
			return spread(compose.Merge(a, b, c), a, b, c)
		}, []string{"ascending/order", "term/id", "finish/order", "tally/groups", "hint/resume"}},
		{"Merge with a plain store", func() storagetest.Harness {
			a, b := memory.New(), memory.New()
			return spread(compose.Merge(plain(a), b), a, b)
		}, []string{"term/label", "filter/several_statuses", "tally/groups"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			results := storagetest.Check(t.Context(), func(context.Context) (storagetest.Harness, error) { return c.harness(), nil })
			require.NoError(t, results.Err())
			for _, name := range c.tested {
				assert.True(t, slices.Contains(results.Rules(report.Pass), name), name)
			}
		})
	}
}
