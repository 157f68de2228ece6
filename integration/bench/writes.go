package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// writes times durable writes, with labels and counts kept, beside River's inserts.
func writes(ctx context.Context, b *bench) error {
	set, file := b.scaled(dataset.Set{Runs: 50_000, Size: 600, Busy: true}), filepath.Join(b.scratch, "runs.jsonl")
	host, err := b.build(ctx, "examples/host")
	if err := cmp.Or(err, writeLines(ctx, file, set)); err != nil {
		return err
	}
	heading("Runs of 600 B written per second, with durable commits:", "Store", "How", us, riverName, "Ratio")
	return b.eachArena(ctx, setup{stores: bundledSQL, river: true}, func(ctx context.Context, a *arena) error {
		river, err := openRiver(ctx, a.riverDB)
		if err != nil {
			return err
		}
		defer river.close()
		report := func(how string, n int, t timings, targets ...*target) {
			rate := func(t timing) string { return number(int(float64(n) * 1e9 / t.median())) }
			row(a.title, how, rate(t[us]), rate(t[riverName]), times(t.lead()))
			b.record(a.store, t.lead(), "", targets...)
		}

		if _, err := command(ctx, host, "migrate", "--store", a.db.url); err != nil {
			return err
		}
		began := time.Now()
		if _, err := command(ctx, host, "import", "--store", a.db.url, file); err != nil {
			return err
		}
		imported, inserting := time.Since(began), time.Duration(0)
		err = set.Load(ctx, func(ctx context.Context, runs ...storage.Run) error {
			defer func(began time.Time) { inserting += time.Since(began) }(time.Now())
			return river.insert(ctx, runs...)
		})
		if err != nil {
			return err
		}
		report("`import` of "+number(set.Runs), set.Runs, timings{us: {float64(imported)}, riverName: {float64(inserting)}}, importFile)

		ours, theirs := &writer{set, set.Runs, a.storage.(bundledStore).Put}, &writer{set, set.Runs, river.insert}
		for _, c := range []struct {
			batch   int
			targets []*target
		}{{1, []*target{putOne}}, {1000, []*target{putBatch}}} {
			how := "`Put` of " + number(c.batch)
			t, err := pace{15, careful.turn}.race(ctx, how, ours.batches(ctx, us, c.batch), theirs.batches(ctx, riverName, c.batch))
			if err != nil {
				return err
			}
			report(how, c.batch, t, c.targets...)
		}
		summary, err := a.engine.Summarize(ctx, runlist.SummaryRequest{Tenant: dataset.Big})
		if err == nil && summary.Total != ours.next {
			return fmt.Errorf("%d runs were written, and %d are counted", ours.next, summary.Total)
		}
		return err
	})
}

// A writer writes the runs that follow a set.
type writer struct {
	set  dataset.Set
	next int
	put  func(context.Context, ...storage.Run) error
}

func (w *writer) batches(ctx context.Context, name string, n int) timed {
	batch := make([]storage.Run, n)
	return timed{name, func(int) error {
		for i := range batch {
			batch[i] = w.set.Run(w.next)
			w.next++
		}
		return w.put(ctx, batch...)
	}}
}

func writeLines(ctx context.Context, path string, set dataset.Set) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer f.Close()
	w := bufio.NewWriter(f)
	err = set.Load(ctx, func(_ context.Context, runs ...storage.Run) error {
		for i := range runs {
			line, err := runs[i].AppendItem(w.AvailableBuffer())
			if err != nil {
				return err
			}
			_, _ = w.Write(append(line, '\n')) // Flush returns the error
		}
		return nil
	})
	return cmp.Or(err, w.Flush(), f.Close())
}
