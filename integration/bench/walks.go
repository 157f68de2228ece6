package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
)

// walks times the Go API's All beside gorm and River, which fill their structs
// 1,000 at a time. The floor scans gorm's columns into one struct, with one statement.
// Each reads the newest runs, and returns the id of the last.
func walks(ctx context.Context, b *bench) error {
	const stride = 1000
	l := newLists(b.scaled(usualRuns), plainList)[0]
	n := min(10*stride, len(l.entries))
	heading(fmt.Sprintf("Reading %s runs of 600 B into structs; in brackets, over the time of listruns:", number(n)), "Store", us, gormName, riverName, floor)
	return b.eachArena(ctx, setup{set: l.set, stores: sqlStores, own: typedTable, rival: typedTable, river: true}, func(ctx context.Context, a *arena) error {
		gorm, err1 := openGorm(a.peerDB)
		river, err2 := openRiver(ctx, a.riverDB)
		if err := cmp.Or(err1, err2); err != nil {
			return err
		}
		defer river.close()
		typed := a.keysets("*")
		walk := func(name string, read func() (last string, err error)) timed {
			return timed{name, func(int) error {
				last, err := read()
				if want := l.entries[n-1].id; err == nil && last != want {
					return fmt.Errorf("ended at %q, not at %s", last, want)
				}
				return err
			}}
		}
		t, err := pace{9, slow.turn}.race(ctx, "All",
			walk(us, func() (string, error) {
				read := 0
				for run, err := range a.engine.All(ctx, runlist.Request{Tenant: dataset.Big}) {
					if read++; err != nil || read == n {
						return run.ID.Opaque, err
					}
				}
				return "", nil
			}),
			walk(floor, func() (string, error) {
				var r typedRow
				rows, err := typed.query(ctx, query{tenant: string(dataset.Big), limit: n - 1}) // it reads one more
				if err != nil {
					return "", err
				}
				defer rows.Close()
				for fields := r.fields(); err == nil && rows.Next(); {
					err = rows.Scan(fields...)
				}
				return r.ID, cmp.Or(err, rows.Err())
			}),
			walk(gormName, func() (string, error) {
				last, rows := typedRow{CreatedAt: 1<<63 - 1}, make([]typedRow, 0, stride)
				for read := 0; read < n; read += stride {
					result := gorm.WithContext(ctx).Where("tenant = ? AND (created_at, id) < (?, ?)", string(dataset.Big), last.CreatedAt, last.ID).
						Order("created_at DESC, id DESC").Limit(min(stride, n-read)).Find(&rows)
					if result.Error != nil || len(rows) == 0 {
						return "", result.Error
					}
					last = rows[len(rows)-1]
				}
				return last.ID, nil
			}),
			walk(riverName, func() (string, error) {
				params, last := newestJobs(query{tenant: string(dataset.Big), limit: stride}), 0
				for read := 0; read < n; read += stride {
					result, err := river.client.JobList(ctx, params.First(min(stride, n-read)))
					if err != nil || len(result.Jobs) == 0 {
						return "", err
					}
					params, last = params.After(result.LastCursor), int(result.Jobs[len(result.Jobs)-1].ID-1)
				}
				return l.set.Run(last).ID.Opaque, nil
			}))
		if err == nil {
			row(a.title, t.cells(us, gormName, riverName, floor))
			b.record(a.store, t.lead(), "", allRuns)
		}
		return err
	})
}
