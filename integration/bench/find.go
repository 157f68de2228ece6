package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// find times the ways to a few runs among very many, beside a plain page.
func find(ctx context.Context, b *bench) error {
	const budget, byID, byGet, byStore = time.Second, "a whole id in `q`", "`Get`", "the store's `Get`"
	oldLabel := list{name: "a label of 20 old runs", selection: selection{branch: dataset.Release}}
	lists := newLists(b.scaled(millionRuns), plainList, oldLabel, halfLabel)
	heading("Finding runs among "+number(lists[0].set.Runs)+"; in brackets, over a plain page of 50:",
		"Store", plainList.name, oldLabel.name, halfLabel.name, byID, byGet, byStore, "slowest page in vain")
	return b.eachArena(ctx, setup{set: lists[0].set, stores: bundledStores}, func(ctx context.Context, a *arena) error {
		starts := lists[0].starts(0)
		lookUp := func(name string, get func(tenant.RunID) (storage.Run, error)) timed {
			return timed{name, func(i int) error {
				id := tenant.RunID{Tenant: dataset.Big, Opaque: lists[0].entries[starts[i%len(starts)]].id}
				run, err := get(id)
				if err == nil && run.ID != id {
					return fmt.Errorf("got %q for %s", run.ID, id)
				}
				return err
			}}
		}
		t, err := a.raceLists(ctx, lists, screenRows,
			lookUp(byGet, func(id tenant.RunID) (storage.Run, error) { return a.engine.Get(ctx, id) }),
			lookUp(byStore, func(id tenant.RunID) (storage.Run, error) { return a.storage.(bundledStore).Get(ctx, id) }),
			lookUp(byID, func(id tenant.RunID) (storage.Run, error) {
				result, err := a.engine.List(ctx, runlist.Request{Tenant: id.Tenant, Terms: filter.Terms{filter.Text(id.Opaque)}})
				if len(result.Runs) != 1 {
					return storage.Run{}, err
				}
				return result.Runs[0], err
			}))
		engine, err2 := newEngine(a.storage, budget)
		if err := cmp.Or(err, err2); err != nil {
			return err
		}
		byLabel, err := inVain(ctx, engine, filter.Label{Name: dataset.Branch, Values: []string{"none"}}, filter.Statuses(filter.Completed))
		byText, err2 := inVain(ctx, engine, filter.Text("in no run"))
		if err := cmp.Or(err, err2); err != nil {
			return err
		}
		slowest := max(byLabel, byText)
		row(a.title, t.cells(plainList.name, oldLabel.name, halfLabel.name, byID, byGet, byStore), timing{float64(slowest)})
		b.record(a.store, t[oldLabel.name].over(t[plainList.name]), "", rareLabel)
		b.record(a.store, t[halfLabel.name].over(t[plainList.name]), "", commonLabel)
		b.record(a.store, t[byID].over(t[byGet]), "", idOverGet)
		b.record(a.store, t[byID].over(t[plainList.name]), "", idOverPage)
		b.record(a.store, float64(slowest)/float64(budget), "", withinBudget)
		return nil
	})
}

// inVain walks to the end of a list that no run is in, and returns the time of its slowest page.
func inVain(ctx context.Context, engine *runlist.Engine, terms ...filter.Term) (slowest time.Duration, err error) {
	req := runlist.Request{Tenant: dataset.Big, Terms: terms}
	for range 100 {
		began := time.Now()
		result, err := engine.List(ctx, req)
		if slowest = max(slowest, time.Since(began)); len(result.Runs) > 0 {
			return 0, fmt.Errorf("%v found %s", terms, result.Runs[0].ID)
		} else if req.Cursor = result.NextCursor; err != nil || req.Cursor == "" {
			return slowest, err
		}
	}
	return 0, errors.New("the walk has not ended after 100 pages")
}

// search times a search for text that only 20 of the oldest runs have. Beside a bundled
// store, LIKE reads a table that has nothing but the text. In an existing table it
// reads the same columns as listruns.
func search(ctx context.Context, b *bench) error {
	l := newLists(b.scaled(millionRuns), list{selection: selection{branch: dataset.Release}})[0]
	heading("A search that reads "+number(l.set.Runs)+" runs; in brackets, over the time of listruns:", "Store", "Text", us, "`LIKE`")
	return b.eachArena(ctx, setup{set: l.set, stores: sqlStores, own: countedTable, rival: textTable}, func(ctx context.Context, a *arena) error {
		match := "words LIKE $1"
		if a.existing {
			// SQLite's LIKE ignores the case of ASCII.
			match = "(id LIKE $1 OR workflow_id LIKE $1 OR branch LIKE $1 OR error_code LIKE $1 OR error_message LIKE $1)"
			if a.dialect == sqlstore.PostgreSQL {
				match = `lower((id || E'\n' || workflow_id || E'\n' || branch || coalesce(E'\n' || error_code || E'\n' || error_message, '')) COLLATE "C") LIKE $1`
			}
		}
		// No index can serve these expressions: reading the table as it lies is faster.
		like := fmt.Sprintf("SELECT id FROM %s WHERE %s AND tenant || '' = $2 ORDER BY created_at + 0 DESC, id DESC LIMIT %d", a.peerTable.name, match, screenRows+1)
		finding := func(name string, find func() ([]string, error)) timed {
			return timed{name, func(int) error {
				ids, err := find()
				if err == nil && !slices.EqualFunc(ids, l.entries, func(id string, e entry) bool { return id == e.id }) {
					return fmt.Errorf("found %v", ids)
				}
				return err
			}}
		}
		peer := newPlainAsker(a.peerDB)
		texts := []string{"release"}
		if a.existing { // where a piece without letters is quicker to find
			texts = append(texts, "ease-1.")
		}
		for _, text := range texts {
			t, err := slow.race(ctx, "search",
				finding(us, func() (ids []string, err error) {
					result, err := a.engine.List(ctx, runlist.Request{Tenant: dataset.Big, Terms: filter.Terms{filter.Text(text)}, Drop: notInRows})
					for i := range result.Runs {
						ids = append(ids, result.Runs[i].ID.Opaque)
					}
					return ids, err
				}),
				finding(plainName, func() ([]string, error) {
					return collect(ctx, peer, like, []any{"%" + text + "%", string(dataset.Big)}, func(id *string) []any { return []any{id} })
				}))
			if err != nil {
				return err
			}
			row(a.title, "`"+text+"`", t.cells(us, plainName))
			b.record(a.store, t.lead(), text, longSearch)
		}
		return nil
	})
}
