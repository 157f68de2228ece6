package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
)

// scale shows that a page costs the same at any size and depth. The last page
// is compared with the first of the same filter, both read again and again.
func scale(ctx context.Context, b *bench) error {
	const size = 200
	heading("Handler time in µs for a page of 100 runs of 200 B; in brackets, over the first page of the same filter:",
		"Store", "Runs", "First page", "Last page", "Rotating pages", "Rare status, first", "Rare status, last")
	for _, n := range []int{10_000, 1_000_000, 10_000_000} {
		if n > b.largest {
			break
		}
		all := lists(n)
		measure := func(name string, store storage.Storage) error {
			return scaleRow(ctx, b, name, store, n, size, all[0], all[4])
		}
		err := func() error {
			defer debug.FreeOSMemory()
			defer debug.SetGCPercent(debug.SetGCPercent(20)) // the largest store takes 9 GB
			store := memory.New()
			return cmp.Or(dataset.Load(ctx, store.Put, n, size), measure("Memory", store))
		}()
		if err != nil {
			return err
		}
		if err := b.eachDatabase(ctx, n, size, func(d *database) error { return cmp.Or(d.settle(ctx), measure(d.name, d.store)) }); err != nil {
			return err
		}
	}
	return nil
}

func scaleRow(ctx context.Context, b *bench, name string, store storage.Storage, n, size int, all, rare list) error {
	c, err := ours(store)
	if err != nil {
		return err
	}
	last := func(l list) []int { return []int{max(-1, len(l.matches)-101)} }
	var entrants []timed
	for _, page := range []struct {
		name   string
		list   list
		starts []int
	}{{"first", all, []int{-1}}, {"last", all, last(all)}, {"rotating", all, all.starts(100)}, {"rare first", rare, []int{-1}}, {"rare last", rare, last(rare)}} {
		c.name = page.name
		entrant, err := c.pages(ctx, page.list, page.starts, 100, size)
		if err != nil {
			return err
		}
		entrants = append(entrants, entrant)
	}
	t, err := race(ctx, 11, entrants...)
	if err != nil {
		return err
	}
	beside := func(deep, first string) string {
		ratio := t[deep].over(t[first])
		if ratio > 1.5 {
			b.missed = append(b.missed, fmt.Errorf("missed: %s, %d runs: the %s page takes %s the %s", name, n, deep, times(ratio), first))
		}
		return t[deep].beside(t[first])
	}
	row(name, n, t["first"], beside("last", "first"), t["rotating"], t["rare first"], beside("rare last", "rare first"))
	return nil
}
