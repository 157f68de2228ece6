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
	"github.com/listruns/listruns/storage"
)

// writes times durable writes beside River's inserts, with River's own indexes only.
func writes(ctx context.Context, b *bench) error {
	host, err := b.build(ctx, "examples/host")
	if err != nil {
		return err
	}
	file := filepath.Join(b.dir, "runs.jsonl")
	if err := writeLines(file, b.runs); err != nil {
		return err
	}
	heading("Runs of 600 B written per second, with durable commits:", "Store", "How", us, riverName, "Ratio")
	return b.eachDatabase(ctx, 0, 0, func(d *database) error {
		peer, err := openRiver(ctx, d)
		if err != nil {
			return err
		}
		defer peer.close()
		report := func(how string, n int, t map[string]timing) {
			rate := func(t timing) string { return fmt.Sprintf("%.0f", float64(n)*1e9/t.median()) }
			row(d.name, how, rate(t[us]), rate(t[riverName]), times(t[riverName].over(t[us])))
		}

		if _, err := command(ctx, host, "migrate", "--store", d.url); err != nil {
			return err
		}
		start := time.Now()
		if _, err := command(ctx, host, "import", "--store", d.url, file); err != nil {
			return err
		}
		imported := time.Since(start)
		if err := dataset.Load(ctx, peer.insert, b.runs, 600); err != nil {
			return err
		}
		report(fmt.Sprintf("`import` of %d, beside `InsertMany` from memory", b.runs), b.runs,
			map[string]timing{us: {float64(imported)}, riverName: {float64(time.Since(start) - imported)}})

		next := b.runs
		for _, n := range []int{1, 1000} {
			batch := make([]storage.Run, n)
			for i := range batch {
				batch[i] = dataset.Run(i, 600)
			}
			putting := func(name string, put func(context.Context, ...storage.Run) error) timed {
				return timed{name, func(int) error {
					for i := range batch {
						keys := dataset.Run(next, 0)
						batch[i].ID, batch[i].CreatedAt, batch[i].WorkflowID, batch[i].Status = keys.ID, keys.CreatedAt, keys.WorkflowID, keys.Status
						next++
					}
					return put(ctx, batch...)
				}}
			}
			t, err := race(ctx, 11, putting(us, d.store.Put), putting(riverName, peer.insert))
			if err != nil {
				return err
			}
			report(fmt.Sprintf("`Put` of %d", n), n, t)
		}
		return nil
	})
}

func writeLines(path string, n int) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer f.Close()
	w := bufio.NewWriter(f)
	for i := range n {
		run := dataset.Run(i, 600)
		line, err := run.AppendItem(nil)
		if err != nil {
			return err
		}
		if _, err := w.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return cmp.Or(w.Flush(), f.Close())
}
