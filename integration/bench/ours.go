package main

import (
	"net/http"
	"time"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

const us = "listruns"

// ampleBudget lets every count be exact and every search end, as the peers' do.
const ampleBudget = time.Minute

var (
	cursorKey = cursor.GenerateKey()
	keys, _   = cursor.ParseKeys(cursorKey)
	scopes    = []string{runlist.ScopeRead}
)

func newEngine(store storage.Storage, budget time.Duration) (*runlist.Engine, error) {
	return runlist.New(store, runlist.Config{
		Keys: keys, MaxPageSize: 1000, Budget: budget,
		Authenticate: func(r *http.Request) (runlist.Caller, error) {
			return runlist.Caller{Tenant: tenant.ID(runlist.BearerToken(r)), Scopes: scopes}, nil
		},
	})
}

func (a *arena) ours() contender {
	if a.set.Busy {
		return contender{us, a.engine.Browse(), cursorOf("browse")}
	}
	return contender{us, a.engine, cursorOf("list")}
}

// cursorOf mints the cursors that a kind of list would give.
func cursorOf(kind string) func(l *list, k int) (string, error) {
	return func(l *list, k int) (string, error) {
		state := token.State{Terms: l.terms()}
		if l.byFinish {
			state.Sort = paging.ByFinish
		}
		state.Place.After = storage.Position{CreatedAt: time.Unix(0, l.entries[k].nanos).UTC(), TieKey: l.entries[k].id}
		return (*token.Ring)(keys).Mint(token.Scope{Tenant: dataset.Big, Kind: kind}, state), nil
	}
}

// mapping describes a table of typed columns to listruns.
func (t *table) mapping(dialect sqlstore.Dialect) sqlstore.Table {
	m := sqlstore.Table{
		Dialect: dialect, Name: t.name,
		Tenant: []string{"tenant"}, ID: "id", CreatedAt: "created_at", TimeUnit: time.Nanosecond,
		Workflow: "workflow_id", Status: "status", Statuses: map[string]filter.Status{}, OtherStatus: filter.Pending,
		FinishedAt: "completed_at",
		Members: sqlstore.Members{
			"node_id": storage.MemberCurrentNodeID, "started_at": storage.MemberStartedAt, "inputs": storage.MemberInputs, "user_id": sqlstore.OnlySubject,
		},
		Columns: sqlstore.Columns{"user_id": func(r *storage.Run, v *sqlstore.Value) { r.Owner.Subject = dataset.Subject(v.Text()) }},
	}
	for s := range filter.AllStatuses.All() {
		m.Statuses[string(s)] = s
	}
	if t.columns == jobColumns {
		m.Labels = sqlstore.Labels{dataset.Branch: {Column: "branch"}, filter.LabelError: {Column: "error_code"}}
		m.Members["error_message"] = storage.MemberError
	}
	return m
}
