package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/listruns/listruns/storage/sqlstore"
)

// A target is a ratio that must be reached, and the one that is aimed for.
type target struct {
	name             string
	ratio, must, aim float64
}

// met holds in either direction: the aim is always further than the must.
func (t target) met(bound float64) bool { return (t.ratio >= bound) == (t.aim > t.must) }

func targets(ctx context.Context, b *bench) error {
	heading(fmt.Sprintf("Handler time in µs for a deep page of 100 runs of 600 B, out of %d, and in brackets over that of listruns:", b.runs),
		"Store", us, floor, plainName, rawName, gormName, riverName)
	report := func(name string, t map[string]timing) {
		cells := []any{name, t[us], t[floor]}
		for _, peer := range []string{plainName, rawName, gormName, riverName} {
			cells = append(cells, t[peer].beside(t[us]))
		}
		row(cells...)
	}
	var all []target
	err := b.eachArena(ctx, b.runs, 600, func(a arena, d *database) error {
		t, err := a.race(ctx, 31, a.lists[0], 100)
		if err != nil {
			return err
		}
		report(a.name, t)
		if a.kind == inMemory {
			// The same page again and again leaves out the cost of cold memory.
			l := a.lists[0]
			l.matches = l.matches[:102]
			warm, err := a.race(ctx, 31, l, 100)
			if err != nil {
				return err
			}
			report("Memory, one page repeated", warm)
		}
		against := target{a.name + ", against the fastest peer", lead(t), 2, 3}
		switch {
		case a.kind == inMemory:
			against.must, against.aim = 15, 20
		case a.kind == bundled && d.dialect == sqlstore.SQLite:
			against.must, against.aim = 6, 10
		case a.kind == bundled:
			against.must, against.aim = 3, 4
		}
		if all = append(all, against); a.kind == bundled {
			all = append(all, target{a.name + ", time over the floor", t[us].over(t[floor]), 1.3, 1.1})
		}
		return nil
	})
	if err != nil {
		return err
	}
	heading("Targets:", "Ratio", "Measured", "Must", "Aim", "")
	for _, t := range all {
		verdict := "aim reached"
		if !t.met(t.must) {
			verdict = "MISSED"
			b.missed = append(b.missed, fmt.Errorf("missed: %s is %s, and must be %s", t.name, times(t.ratio), times(t.must)))
		} else if !t.met(t.aim) {
			verdict = "met"
		}
		row(t.name, times(t.ratio), fmt.Sprint(t.must, "×"), fmt.Sprint(t.aim, "×"), verdict)
	}
	return nil
}

// matrix looks for any size, page length or filter at which a peer wins.
func matrix(ctx context.Context, b *bench) error {
	heading("The fastest peer's handler time over that of listruns: without a filter, and in brackets the lowest under any of five filters:",
		"Store", "Snapshot", "Page of 1", "20", "100", "1,000")
	for _, data := range []struct{ size, n int }{{200, b.runs}, {600, b.runs}, {20_000, b.runs / 20}} {
		err := b.eachArena(ctx, data.n, data.size, func(a arena, _ *database) error {
			cells := []any{a.name, fmt.Sprint(data.size, " B")}
			for _, limit := range []int{1, 20, 100, 1000} {
				var leads []float64
				for _, l := range a.lists {
					t, err := a.race(ctx, 5, l, limit)
					if err != nil {
						return err
					}
					if leads = append(leads, lead(t)); lead(t) < 1 {
						b.missed = append(b.missed, fmt.Errorf("a peer is faster: %s, %d B, page of %d, filter %s: %v", a.name, data.size, limit, l.name, t))
					}
				}
				cells = append(cells, fmt.Sprintf("%s (%s)", times(leads[0]), times(slices.Min(leads))))
			}
			row(cells...)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
