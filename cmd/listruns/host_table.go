package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/cmd/listruns/internal/peek"
	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/cmd/listruns/internal/tenants"
	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/client"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// A tableHost is one tenant's runs in a table.
type tableHost struct {
	db     *source.DB
	engine *runlist.Engine
	tenant tenant.ID
	merged bool // it has every tenant's runs, under allTenants
}

// allTenants is the one tenant of a list that has every tenant's runs.
const allTenants = "all"

func (h *hostFlags) openTable(cmd *cobra.Command, beforeWarning func()) (_ *tableHost, err error) {
	ctx := cmd.Context()
	db, tables, err := h.table.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			db.Close()
		}
	}()
	m, err := h.table.open(ctx, db, tables)
	if err != nil {
		return nil, h.table.rewordError(err)
	}
	directory := m.tenants()
	list, err := directory.List(ctx)
	if err != nil {
		return nil, err
	}

	local := &tableHost{db: db}
	switch {
	case h.tenant != "":
	case len(list.Tenants) == 1 && list.Whole:
		local.tenant = list.Tenants[0].ID
	case len(list.Tenants) == 0 || m.UniqueID && len(m.TenantNames) == 1:
		local.tenant, local.merged = allTenants, true
		m.Table.Labels["tenant"] = sqlstore.Label{Column: m.TenantNames[0].Name}
		m.Table.Tenant, m.Table.OnlyTenant = nil, allTenants
		if err := m.openStore(ctx, db); err != nil {
			return nil, h.table.rewordError(err)
		}
	default:
		return nil, usagef("a run's id is unique only within its tenant, so name one with --tenant. %s", describeTenants(list))
	}

	problems := &peek.Problems{Warn: func(problem string) {
		beforeWarning()
		warn(cmd, "warning: %s", terminal.Line(problem))
	}}
	local.engine, err = h.newEngine(m.store, problems)
	if err != nil {
		return nil, err
	}
	if h.tenant != "" {
		found, err := directory.Find(ctx, list, local.engine, h.tenant)
		if errors.Is(err, tenants.ErrUnknown) {
			return nil, fmt.Errorf("%w. %s\n--map-tenant names the column of the tenant", err, describeTenants(list))
		}
		if err != nil {
			return nil, err
		}
		local.tenant = found.ID
	}
	h.table.warnOfDoubts(cmd, m)
	return local, nil
}

func (h *hostFlags) newEngine(store storage.Storage, problems *peek.Problems) (*runlist.Engine, error) {
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	if err != nil {
		return nil, err
	}
	return runlist.New(store, runlist.Config{
		Keys: keys, MaxPageSize: 1000, DefaultPageSize: 1000, Timeout: h.Timeout, Budget: h.Timeout / 2,
		Observe: problems.Observe, Logger: slog.New(slog.DiscardHandler),
		Authenticate: func(*http.Request) (runlist.Caller, error) { return runlist.Caller{}, runlist.ErrUnauthenticated }, // it serves none
	})
}

func describeTenants(list tenants.List) string {
	const most = 10
	var names []string
	for _, t := range list.Tenants[:min(len(list.Tenants), most)] {
		names = append(names, fmt.Sprintf("%q", t.Name))
	}
	switch {
	case names == nil:
		return "The table has no runs."
	case len(list.Tenants) > most || !list.Whole:
		return "The busiest are " + strings.Join(names, ", ") + "."
	}
	return "There are " + strings.Join(names, ", ") + "."
}

func (h *tableHost) Pages(ctx context.Context, req runlist.Request) iter.Seq2[client.Page, error] {
	return func(yield func(client.Page, error) bool) {
		req.Tenant = h.tenant
		for {
			page, err := h.list(ctx, req)
			if !yield(page, err) || err != nil || page.NextCursor == "" {
				return
			}
			req.Cursor, req.Skip = page.NextCursor, 0
		}
	}
}

func (h *tableHost) list(ctx context.Context, req runlist.Request) (page client.Page, err error) {
	page.Result, err = h.engine.List(ctx, req)
	if err != nil {
		return page, err
	}
	for i := range page.Runs {
		item, err := page.Runs[i].AppendItem(nil)
		if err != nil {
			return page, err
		}
		page.JSON = append(page.JSON, item)
	}
	return page, nil
}

func (h *tableHost) Summarize(ctx context.Context, req runlist.SummaryRequest) (client.Summary, error) {
	req.Tenant = h.tenant
	summary, err := h.engine.Summarize(ctx, req)
	return client.Summary{Summary: summary}, err
}
