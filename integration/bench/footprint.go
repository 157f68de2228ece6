package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"

	"github.com/listruns/listruns/integration/internal/dataset"
)

// footprint measures what the library costs a small device.
func footprint(ctx context.Context, b *bench) error {
	const programs = "integration/bench/footprint/"
	heading("Footprint:", "What", "Measured")
	var sizes []int64
	for _, name := range []string{"bare", "engine"} {
		path, err := b.build(ctx, programs+name)
		if err != nil {
			return err
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		sizes = append(sizes, info.Size())
	}
	added := float64(sizes[1]-sizes[0]) / 1024
	row("Added to a stripped `net/http` binary", fmt.Sprintf("%.0f KiB", added))
	b.record(inMemory, added, "", addedCode)

	l := newLists(b.scaled(millionRuns), plainList)[0]
	program, err1 := b.build(ctx, programs+"sqlite")
	targets, err2 := contender{cursor: cursorOf("list")}.targets(&l, 100)
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	return b.eachArena(ctx, setup{set: l.set, stores: residentMemory.stores}, func(ctx context.Context, a *arena) error {
		host, err := startProcess(ctx, string(dataset.Big), program, a.db.path)
		if err != nil {
			return err
		}
		defer host.stop()
		if _, err := host.load(ctx, 8, http.MethodGet, targets); err != nil {
			return err
		}
		var kib float64
		if _, err := fmt.Sscan(procField(fmt.Sprintf("/proc/%d/status", host.cmd.Process.Pid), "VmHWM"), &kib); err != nil {
			return fmt.Errorf("peak memory can be read only on Linux: %w", err)
		}
		row("Peak resident memory of a host on SQLite, serving 8 connections from "+number(l.set.Runs)+" runs", fmt.Sprintf("%.1f MiB", kib/1024))
		b.record(a.store, kib/1024, "", residentMemory)
		return nil
	})
}
