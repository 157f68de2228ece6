package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// A system is where the runs are kept.
type system struct {
	id, title string
	dialect   sqlstore.Dialect
}

func (s *system) String() string { return s.id }

var (
	inMemory = &system{id: "memory", title: "Memory"}
	sqlite   = &system{"sqlite", "SQLite", sqlstore.SQLite}
	postgres = &system{"postgres", "PostgreSQL", sqlstore.PostgreSQL}

	systems = []*system{inMemory, sqlite, postgres}
)

// A trial is one target on one system.
type trial struct {
	target *target
	system *system
	set    dataset.Busy

	outcome outcome
	err     error // why there is no outcome
}

func allTrials(runs int) (trials []*trial) {
	for _, target := range targets {
		set := dataset.Busy{Runs: runs}
		if target.small {
			set.Runs = smallSize
		}
		for _, system := range systems {
			if _, ok := target.goals[system]; ok {
				trials = append(trials, &trial{target: target, system: system, set: set, err: errors.New("not run")})
			}
		}
	}
	return trials
}

func (t *trial) goal() goal { return t.target.goals[t.system] }

// reaches reports whether t was measured, with at least that ratio.
func (t *trial) reaches(ratio float64) bool { return t.err == nil && t.outcome.ratio >= ratio }

func (t *trial) String() string {
	if t.err != nil {
		return fmt.Sprintf("%v on %v: NOT MEASURED: %v", t.target, t.system, t.err)
	}
	return fmt.Sprintf("%v on %v: %s; %v", t.target, t.system, times(t.outcome.ratio), t.outcome.timings)
}

// layouts returns the databases that t needs.
func (t *trial) layouts() []*layout {
	if t.system == inMemory {
		return nil
	}
	layouts := t.target.task.peerLayouts(t.target.existing)
	if !t.target.existing {
		layouts = append(layouts, bundledLayout)
	}
	return layouts
}

// An arena is what the contenders of a trial work on. All its databases have the same runs.
type arena struct {
	system    *system
	set       dataset.Busy
	existing  bool
	databases map[*layout]*database
	kept      bool // the databases will be used again
	store     storage.Storage
	engine    *runlist.Engine

	// cleanups run after the race, the last one first. An error voids it.
	cleanups []func() error
}

func (t *trial) measure(ctx context.Context, d *depot, p pace) (_ outcome, err error) {
	a := &arena{system: t.system, set: t.set, existing: t.target.existing, databases: map[*layout]*database{}, kept: d.keep}
	for _, l := range t.layouts() {
		db := d.database(t.system, t.set, l)
		if db.err != nil {
			return outcome{}, db.err
		}
		a.databases[l] = db
	}
	defer func() {
		for _, cleanup := range slices.Backward(a.cleanups) {
			err = errors.Join(err, cleanup())
		}
	}()
	a.store, err = a.openStore(ctx)
	if err != nil {
		return outcome{}, err
	}
	a.engine, err = newEngine(a.store)
	if err != nil {
		return outcome{}, err
	}
	contenders, err := t.target.task.contenders(ctx, a)
	if err != nil {
		return outcome{}, err
	}
	if err := agree(contenders); err != nil {
		return outcome{}, err
	}
	runtime.GC()
	return p.race(pprof.WithLabels(ctx, pprof.Labels("target", t.target.id, "store", t.system.id)), contenders)
}

func (a *arena) openStore(ctx context.Context) (storage.Storage, error) {
	switch {
	case a.system == inMemory:
		store := memory.New()
		return store, a.set.Load(ctx, store.Put)
	case a.existing:
		return sqlstore.OpenTable(ctx, a.databases[typedLayout].pool, typedMapping(a.system.dialect))
	}
	store, err := sqlstore.Open(ctx, a.databases[bundledLayout].pool, sqlstore.Config{Dialect: a.system.dialect})
	if err != nil {
		return nil, err
	}
	a.cleanups = append(a.cleanups, store.Close)
	return store, nil
}

// newEngine returns an engine with the defaults, but for a time budget in which every answer
// is whole, as the peers' are. A request's bearer token is its tenant.
func newEngine(store storage.Storage) (*runlist.Engine, error) {
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	if err != nil {
		return nil, err
	}
	scopes := []string{runlist.ScopeRead}
	return runlist.New(store, runlist.Config{
		Keys: keys, Budget: time.Minute,
		Authenticate: func(r *http.Request) (runlist.Caller, error) {
			return runlist.Caller{Tenant: tenant.ID(runlist.BearerToken(r)), Scopes: scopes}, nil
		},
	})
}
