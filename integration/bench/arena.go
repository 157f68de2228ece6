package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// A store is one of the places that listruns reads from.
type store struct {
	flag, title string
	dialect     sqlstore.Dialect
	existing    bool // a host's own table, and not a bundled store
}

func (s store) String() string { return s.flag }

var (
	inMemory      = store{flag: "memory", title: "Memory"}
	onSQLite      = store{"sqlite", "SQLite", sqlstore.SQLite, false}
	onPostgres    = store{"postgres", "PostgreSQL", sqlstore.PostgreSQL, false}
	sqliteTable   = store{"sqlite-table", "SQLite, existing table", sqlstore.SQLite, true}
	postgresTable = store{"postgres-table", "PostgreSQL, existing table", sqlstore.PostgreSQL, true}

	allStores      = []store{inMemory, onSQLite, onPostgres, sqliteTable, postgresTable}
	bundledStores  = allStores[:3]
	bundledSQL     = allStores[1:3]
	sqlStores      = allStores[1:]
	existingTables = allStores[3:]
)

// chosen returns those of stores that --stores leaves.
func (b *bench) chosen(stores []store) []store {
	return slices.DeleteFunc(slices.Clone(stores), func(s store) bool { return !slices.Contains(b.stores, s) })
}

// A setup says what to load for a comparison.
type setup struct {
	set    dataset.Set
	stores []store

	// own is the table that both listruns and the peers read where the store is an
	// existing table. Beside a bundled store the peers read rival, if there is one.
	own, rival *table

	river bool
}

// An arena is one store and its peers' databases, all with the same runs.
type arena struct {
	store
	set     dataset.Set
	storage storage.Storage
	engine  *runlist.Engine // with time for any answer to be whole

	db, peerDB, riverDB *database // nil for the memory store, or if not asked for
	peerTable           *table
}

// eachArena loads what is missing, and then calls fn for each store in turn. A
// store that fails does not keep the others from being measured.
func (b *bench) eachArena(ctx context.Context, s setup, fn func(context.Context, *arena) error) error {
	var arenas []*arena
	var loads []*database
	need := func(d sqlstore.Dialect, l layout) *database {
		db := b.database(d, s.set, l)
		if i := slices.IndexFunc(loads, func(other *database) bool { return other.url == db.url }); i >= 0 {
			return loads[i]
		}
		loads = append(loads, db)
		return db
	}
	for _, store := range b.chosen(s.stores) {
		a := &arena{store: store, set: s.set}
		if arenas = append(arenas, a); store == inMemory {
			continue
		}
		if store.existing {
			a.peerTable, a.db = s.own, need(a.dialect, s.own.layout())
		} else {
			a.peerTable, a.db = s.rival, need(a.dialect, bundledLayout)
		}
		if a.peerTable != nil {
			a.peerDB = need(a.dialect, a.peerTable.layout())
		}
		if s.river {
			a.riverDB = need(a.dialect, riverLayout)
		}
	}
	var group errgroup.Group
	for _, db := range loads {
		defer db.close()
		group.Go(func() error { return b.open(ctx, db) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var errs []error
	for _, a := range arenas {
		if err := a.enter(pprof.WithLabels(ctx, pprof.Labels("store", a.flag)), fn); err != nil {
			b.unfinished(a.store, b.current.targets)
			errs = append(errs, fmt.Errorf("%s: %w", a.title, err))
		}
	}
	return errors.Join(errs...)
}

// enter works on a copy, so that a memory store is garbage afterwards.
func (a arena) enter(ctx context.Context, fn func(context.Context, *arena) error) (err error) {
	switch {
	case a.store == inMemory:
		store := memory.New()
		a.storage, err = store, a.set.Load(ctx, store.Put)
	case a.existing:
		a.storage, err = sqlstore.OpenTable(ctx, a.db.DB, a.peerTable.mapping(a.dialect))
	default:
		a.storage, err = sqlstore.Open(ctx, a.db.DB, sqlstore.Config{Dialect: a.dialect})
	}
	if err != nil {
		return err
	}
	if a.engine, err = newEngine(a.storage, ampleBudget); err != nil {
		return err
	}
	runtime.GC()
	return fn(ctx, &a)
}

// A bundledStore is what the memory store and the bundled SQL store both are.
type bundledStore interface {
	Put(context.Context, ...storage.Run) error
	Get(context.Context, tenant.RunID) (storage.Run, error)
	Delete(context.Context, tenant.RunID) error
}
