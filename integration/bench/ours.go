package main

import (
	"context"
	"database/sql"
	"net/http"
	"time"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

const (
	us    = "listruns"
	floor = "floor"
)

var (
	cursorKey = cursor.GenerateKey()
	keys, _   = cursor.ParseKeys(cursorKey)
	scopes    = []string{runlist.ScopeRead}
)

func newEngine(store storage.Storage) (*runlist.Engine, error) {
	return runlist.New(store, runlist.Config{
		Keys: keys, MaxPageSize: 1000,
		Authenticate: func(r *http.Request) (runlist.Caller, error) {
			return runlist.Caller{Tenant: tenant.ID(runlist.BearerToken(r)), Scopes: scopes}, nil
		},
	})
}

// mint returns the cursor that a list of this kind would give after run i.
func mint(kind string, i int, state token.State) string {
	run := dataset.Run(i, 0)
	state.After = run.Position()
	return (*token.Ring)(keys).Mint(token.Scope{Tenant: dataset.Big, Kind: kind}, state)
}

func ours(store storage.Storage) (contender, error) {
	engine, err := newEngine(store)
	return contender{name: us, handler: engine, cursor: listCursor}, err
}

func listCursor(i int, f filter.Filter) (string, error) {
	return mint("list", i, token.State{Terms: f.Terms()}), nil
}

// existing is listruns over the peers' table of typed columns.
func existing(ctx context.Context, d *database) (contender, error) {
	statuses := map[string]filter.Status{}
	for s := range filter.AllStatuses.All() {
		statuses[string(s)] = s
	}
	store, err := sqlstore.OpenTable(ctx, d.DB, sqlstore.Table{
		Dialect: d.dialect, Name: typedTable.name,
		Tenant: []string{"tenant"}, ID: "id", CreatedAt: "created_at", TimeUnit: time.Nanosecond,
		Workflow: "workflow_id", Status: "status", Statuses: statuses, OtherStatus: filter.Pending,
		Columns: sqlstore.Columns{
			"user_id":      func(r *storage.Run, v *sqlstore.Value) { r.Owner.Subject = dataset.Subject(v.Text()) },
			"node_id":      func(r *storage.Run, v *sqlstore.Value) { r.CurrentNodeID = v.Text() },
			"started_at":   func(r *storage.Run, v *sqlstore.Value) { r.StartedAt = time.Unix(0, v.Int()) },
			"completed_at": func(r *storage.Run, v *sqlstore.Value) { r.CompletedAt = time.Unix(0, v.Int()) },
			"inputs":       func(r *storage.Run, v *sqlstore.Value) { r.Inputs = v.Bytes() },
		},
	})
	if err != nil {
		return contender{}, err
	}
	return ours(store)
}

// newFloor is the least that any handler over database/sql must do: run a
// prepared query on the bundled table and copy the bytes out, unchecked.
func newFloor(d *database) contender {
	statements := newStatements(d, func(index string) string {
		switch {
		case d.dialect == sqlstore.PostgreSQL:
			return `SELECT run FROM listruns_runs WHERE id <> 'by ` + index + `' AND tenant COLLATE "POSIX" = $1`
		case index == "time":
			return "SELECT coalesce(small_run, run) FROM listruns_runs WHERE tenant = $1"
		}
		return "SELECT run FROM listruns_runs WHERE tenant = $1"
	})
	var body []byte
	return contender{name: floor, notJSON: true, cursor: plainCursorAt, handler: handle(func(r *http.Request, q query) (any, error) {
		rows, err := statements.query(r.Context(), q)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		var encoded sql.RawBytes
		dest := []any{&encoded}
		for body = body[:0]; rows.Next(); body = append(body, encoded...) {
			if err := rows.Scan(dest...); err != nil {
				return nil, err
			}
		}
		return body, rows.Err()
	})}
}
