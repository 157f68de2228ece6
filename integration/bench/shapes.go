package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
)

// shapes times every interface over loopback HTTP on data of several shapes, and
// again on a tenth of it, to show what grows with the data and how fast.
func shapes(ctx context.Context, b *bench) error {
	tool, err := b.build(ctx, "cmd/listruns")
	if err := cmp.Or(err, os.Setenv("RUNLIST_TOKEN", string(dataset.Big))); err != nil {
		return err
	}
	with := func(change func(*dataset.Set)) setup {
		s := setup{set: b.scaled(busyRuns), stores: allStores, own: browsedTable}
		change(&s.set)
		return s
	}
	var errs []error
	for _, shape := range []struct {
		name string
		setup
	}{
		{"One busy tenant", with(func(*dataset.Set) {})},
		{"Tenants of 10 runs", with(func(s *dataset.Set) { s.Tenants = s.Runs / 10 })},
		{"Workflows of 20 runs", with(func(s *dataset.Set) { s.Workflows = s.Runs / 20 })},
		{"Random ids", with(func(s *dataset.Set) { s.RandomIDs = true })},
		{"Runs of 100 KB", with(func(s *dataset.Set) { s.Runs, s.Size = s.Runs/50, 100_000 })},
		{"A partition for each day", setup{set: b.scaled(busyRuns), stores: []store{postgresTable}, own: dailyTable}},
	} {
		errs = append(errs, b.timeShape(ctx, shape.name, shape.setup, tool))
	}
	return errors.Join(errs...)
}

func (b *bench) timeShape(ctx context.Context, name string, whole setup, tool string) error {
	tenth := whole
	tenth.set.Runs, tenth.set.Tenants, tenth.set.Workflows = whole.set.Runs/10, whole.set.Tenants/10, whole.set.Workflows/10
	var results [2]map[store]timings
	var ways []string
	for i, s := range []setup{tenth, whole} {
		results[i] = map[store]timings{}
		l := newLists(s.set, plainList)[0]
		err := b.eachArena(ctx, s, func(ctx context.Context, a *arena) (err error) {
			server := a.serve()
			defer server.Close()
			entrants := a.interfaces(ctx, server, &l, tool)
			for _, e := range entrants {
				if !slices.Contains(ways, e.name) {
					ways = append(ways, e.name)
				}
				// PostgreSQL plans a statement anew the first five times.
				for n, began := 0, time.Now(); n < 6 && time.Since(began) < 300*time.Millisecond; n++ {
					_ = e.call(n) // the race reports a failure
				}
			}
			results[i][a.store], err = pace{3, brief.turn}.race(ctx, name, entrants...)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	var titles []any
	for _, s := range b.chosen(whole.stores) {
		titles = append(titles, s.title)
	}
	heading(fmt.Sprintf("%s, %s runs, over loopback HTTP; in brackets, over the time with a tenth of them:", name, number(whole.set.Runs)), "Interface", titles)
	for _, way := range ways {
		var cells []any
		for _, s := range b.chosen(whole.stores) {
			cells = append(cells, results[1][s][way].beside(results[0][s][way]))
		}
		row(way, cells)
	}
	return nil
}

func (a *arena) serve() *httptest.Server {
	mux := http.NewServeMux()
	mux.Handle("/runs", a.engine)
	mux.Handle("/browse", a.engine.Browse())
	mux.Handle("/summary", a.engine.Summary())
	mux.Handle("/page", ui.New(a.engine, ui.Config{}))
	return httptest.NewServer(mux)
}

func (a *arena) interfaces(ctx context.Context, server *httptest.Server, l *list, tool string) []timed {
	host := &process{url: server.URL, token: string(dataset.Big)}
	get := func(name, target string) timed {
		return timed{name, func(int) error { return host.send(ctx, server.Client(), http.MethodGet, target) }}
	}
	run := func(name, args string) timed {
		return timed{name, func(int) error {
			_, err := command(ctx, tool, strings.Fields(args)...)
			return err
		}}
	}
	last, _ := cursorOf("list")(l, max(0, len(l.entries)-screenRows-1)) // ours cannot fail
	chart := url.Values{"since": {chartRange.Since.Format(time.RFC3339)}, "until": {chartRange.Until.Format(time.RFC3339)}}.Encode()
	oldest := l.entries[len(l.entries)-1]
	entrants := []timed{
		get("`GET /runs`", "/runs"),
		get("Its last page", "/runs?cursor="+last),
		get("Browse by label and status", "/browse?status=failed&label="+dataset.Branch+":"+dataset.Feature),
		get("Browse by finish time", "/browse?sort=finished&fields=error"),
		get("Browse, `count=true`", "/browse?count=true&fields=error"),
		get("Browse, `skip=10000`", "/browse?skip=10000&fields=error"),
		get("A search in vain", "/browse?q=nowhere"),
		get("Summary of 30 days", "/summary?by=status,workflow&bucket=day&zone=Asia/Kolkata&"+chart),
		get("Summary by label", "/summary?by=label:"+dataset.Branch),
		get("The runs page", "/page"),
		get("Its failed runs", "/page?status=failed"),
		get("Its menu of workflows", "/page?menu=workflow"),
		get("Its page of the oldest run", "/page?run="+oldest.id),
		run("`listruns list -n 1000`", "list -n 1000 --url "+server.URL+" --browse /browse"),
		run("`listruns summary`", "summary --url "+server.URL+"/summary"),
	}
	store, ok := a.storage.(bundledStore)
	if !ok {
		return entrants
	}
	var next []storage.Run
	for i := range 20 {
		next = append(next, a.set.Run(a.set.Runs+i))
	}
	return append(entrants, timed{"`Put` and `Delete` of 20 runs", func(int) error {
		err := store.Put(ctx, next...)
		for i := range next {
			err = cmp.Or(err, store.Delete(context.WithoutCancel(ctx), next[i].ID))
		}
		return err
	}})
}
