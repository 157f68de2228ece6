package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
)

// interfaces times the other ways to read a list, beside GET /runs.
func interfaces(ctx context.Context, b *bench) error {
	l := lists(b.runs)[0]
	var names []string
	var columns []map[string]timing
	measure := func(store storage.Storage) error {
		entrants, err := ways(ctx, store, l)
		if err != nil {
			return err
		}
		names = names[:0]
		for _, e := range entrants {
			names = append(names, e.name)
		}
		t, err := race(ctx, 11, entrants...)
		columns = append(columns, t)
		return err
	}
	store := memory.New()
	if err := cmp.Or(dataset.Load(ctx, store.Put, b.runs, 600), measure(store)); err != nil {
		return err
	}
	if err := b.eachDatabase(ctx, b.runs, 600, func(d *database) error { return cmp.Or(d.settle(ctx), measure(d.store)) }); err != nil {
		return err
	}
	heading("Handler or call time in µs for 100 runs of 600 B, and in brackets over that of GET /runs:", "Interface", "Memory", "SQLite", "PostgreSQL")
	for _, name := range names {
		cells := []any{name}
		for _, t := range columns {
			cells = append(cells, t[name].beside(t[names[0]]))
		}
		row(cells...)
	}
	if ratio := columns[0][withFields].over(columns[0][names[0]]); ratio > 2 {
		b.missed = append(b.missed, fmt.Errorf("missed: a page with fields takes %s the full page", times(ratio)))
	}
	return timeCursors(ctx, b)
}

const withFields = "Browse, `fields`"

func ways(ctx context.Context, store storage.Storage, l list) ([]timed, error) {
	engine, err := newEngine(store)
	if err != nil {
		return nil, err
	}
	cursors := func(kind string, state token.State) (all []string) {
		for _, start := range l.starts(100) {
			all = append(all, mint(kind, l.matches[start], state))
		}
		return all
	}
	targets := func(kind, query string, state token.State) []string {
		all := cursors(kind, state)
		for i := range all {
			all[i] = "/?limit=100&cursor=" + all[i] + query
		}
		return all
	}
	browse := func(name, query string, state token.State) timed {
		return serving(ctx, name, engine.Browse(), targets("browse", query, state))
	}
	statuses := func(set filter.StatusSet) token.State { return token.State{Terms: filter.Terms{set}} }
	from := cursors("browse", token.State{})
	return []timed{
		serving(ctx, "`GET /runs`", engine, targets("list", "", token.State{})),
		browse("Browse", "", token.State{}),
		browse(withFields, "&fields=startedAt,inputs", token.State{}),
		browse("Browse, previous page", "", token.State{Backward: true}),
		browse("Browse, two statuses", "", statuses(filter.Statuses(filter.Failed, filter.Running))),
		browse("Browse, nine statuses", "", statuses(filter.AllStatuses&^filter.Statuses(filter.Paused))),
		browse("Browse, `count=true`", "&count=true", token.State{}),
		{"Go API, `All`", func(i int) error {
			n := 0
			for _, err := range engine.All(ctx, runlist.Request{Tenant: dataset.Big, Cursor: from[i%len(from)], Limit: 100}) {
				if n++; err != nil || n == 100 {
					return err
				}
			}
			return fmt.Errorf("only %d runs", n)
		}},
	}, nil
}

func timeCursors(ctx context.Context, b *bench) error {
	const batch = 1000
	run := dataset.Run(0, 0)
	scope, state := token.Scope{Tenant: dataset.Big, Kind: "list"}, token.State{Place: token.Place{After: run.Position()}, Terms: filter.Filter{WorkflowID: dataset.Common}.Terms()}
	t, err := race(ctx, 11, timed{"cursor", func(int) error {
		for range batch {
			if _, err := (*token.Ring)(keys).Verify(scope, (*token.Ring)(keys).Mint(scope, state), 0); err != nil {
				return err
			}
		}
		return nil
	}})
	if err != nil {
		return err
	}
	micros := t["cursor"].median() / batch / 1e3
	fmt.Printf("\nMinting and verifying a cursor take %.2f µs together.\n", micros)
	if micros > 2 {
		b.missed = append(b.missed, fmt.Errorf("missed: a cursor takes %.2f µs, and may take 2", micros))
	}
	return nil
}
