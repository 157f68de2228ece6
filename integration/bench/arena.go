package main

import (
	"cmp"
	"context"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/storage/memory"
)

// An arena is listruns and its rivals over one kind of store, with the same runs.
type arena struct {
	name       string
	kind       kind
	size       int
	lists      []list
	contenders []contender
}

type kind int

const (
	inMemory kind = iota
	bundled
	existingTable
)

// eachArena loads n runs into each kind of store in turn.
func (b *bench) eachArena(ctx context.Context, n, size int, fn func(a arena, d *database) error) error {
	all := lists(n)
	if err := memoryArena(ctx, all, n, size, fn); err != nil {
		return err
	}
	return b.eachDatabase(ctx, n, size, func(d *database) error {
		peer, err := openRiver(ctx, d)
		if err != nil {
			return err
		}
		defer peer.close()
		if err := cmp.Or(peer.load(ctx, d, n, size), snapshotTable.load(ctx, d, n, size), typedTable.load(ctx, d, n, size), d.settle(ctx)); err != nil {
			return err
		}
		overBundled, err1 := ours(d.store)
		overTyped, err2 := existing(ctx, d)
		gormSnapshots, err3 := newGorm(d, (*snapshotRow).snapshot)
		gormTyped, err4 := newGorm(d, (*typedRow).snapshot)
		if err := cmp.Or(err1, err2, err3, err4); err != nil {
			return err
		}
		river := peer.contender(ctx)
		if err := fn(arena{d.name, bundled, size, all, append(plainOverSnapshots(d), overBundled, newFloor(d), gormSnapshots, river)}, d); err != nil {
			return err
		}
		return fn(arena{d.name + ", existing table", existingTable, size, all, []contender{overTyped, plainOverTyped(d), gormTyped, river}}, d)
	})
}

func memoryArena(ctx context.Context, all []list, n, size int, fn func(arena, *database) error) error {
	store := memory.New()
	engine, err1 := ours(store)
	decoded, err2 := marshalling[snapshotOf[object]](plainName, all, size)
	raw, err3 := marshalling[snapshot](rawName, all, size)
	if err := cmp.Or(err1, err2, err3, dataset.Load(ctx, store.Put, n, size)); err != nil {
		return err
	}
	return fn(arena{"Memory", inMemory, size, all, []contender{engine, decoded, raw}}, nil)
}

// race times deep pages of one list.
func (a arena) race(ctx context.Context, rounds int, l list, limit int) (map[string]timing, error) {
	var entrants []timed
	for _, c := range a.contenders {
		entrant, err := c.pages(ctx, l, l.starts(limit), limit, a.size)
		if err != nil {
			return nil, err
		}
		entrants = append(entrants, entrant)
	}
	return race(ctx, rounds, entrants...)
}

// lead returns how many times as long as listruns the fastest peer takes.
func lead(timings map[string]timing) (ratio float64) {
	for name, t := range timings {
		if r := t.over(timings[us]); name != us && name != floor && (ratio == 0 || r < ratio) {
			ratio = r
		}
	}
	return ratio
}
