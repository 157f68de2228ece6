package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/storage/sqlstore"
)

// footprint measures what the library costs a small device.
func footprint(ctx context.Context, b *bench) error {
	const n, programs = 1_000_000, "integration/bench/footprint/"
	heading("Footprint:", "What", "Measured", "At most")
	report := func(what string, measured, most float64, unit string) {
		row(what, fmt.Sprintf("%.1f %s", measured, unit), fmt.Sprint(most, " ", unit))
		if measured > most {
			b.missed = append(b.missed, fmt.Errorf("missed: %s is %.1f %s", what, measured, unit))
		}
	}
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
	report("Added to a stripped `net/http` binary", float64(sizes[1]-sizes[0])/1024, 600, "KiB")

	small, err1 := b.build(ctx, programs+"sqlite")
	targets, err2 := deepTargets(n)
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	return b.withDatabase(ctx, sqlstore.SQLite, n, 600, func(d *database) error {
		host, err := b.startHost(ctx, d)
		if err != nil {
			return err
		}
		defer host.stop()
		onlySQLite, err := startProcess(ctx, string(dataset.Big), small, strings.TrimPrefix(d.url, "sqlite:"))
		if err != nil {
			return err
		}
		defer onlySQLite.stop()
		for _, server := range []struct {
			name string
			*process
			most float64
		}{{"a host that links only SQLite", onlySQLite, 24}, {"the reference host", host, 32}} {
			if _, err := server.load(ctx, 8, http.MethodGet, targets); err != nil {
				return err
			}
			var kib float64
			if _, err := fmt.Sscan(procField(fmt.Sprintf("/proc/%d/status", server.cmd.Process.Pid), "VmHWM"), &kib); err != nil {
				return fmt.Errorf("peak memory can be read only on Linux: %w", err)
			}
			report("Peak resident memory of "+server.name+", serving 8 connections from 1,000,000 runs", kib/1024, server.most, "MiB")
		}
		return nil
	})
}
