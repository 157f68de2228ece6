// Package runlist serves a tenant's runs, newest first, from any store.
//
// [New] returns an [Engine], which is the [net/http.Handler] for OpenWOP's
// GET /runs (RFC 0182). [Engine.Browse] is a second handler, with the filters and
// sorts that this RFC leaves no room for, and [Engine.Summary] a third, for counts.
// [Engine.List], [Engine.All], [Engine.Get] and [Engine.Summarize] do the same in Go.
//
// The store does what it can, and the engine does the rest. It trusts no store:
// it checks the tenant, filter, order and uniqueness of every row, and sends none
// of a page that fails.
package runlist

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/gate"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
)

// An Engine lists the runs of one store. It is safe for concurrent use, caches
// nothing and needs no closing.
type Engine struct {
	store      storage.Storage
	features   storage.Features
	config     Config // with its defaults filled in
	keys       *token.Ring
	offer      Offer
	advertised filter.Fields // the filters of GET /runs

	calls, bytes *gate.Gate
	warnings     throttle
}

// New returns an engine over store, or an error that names the bad setting.
func New(store storage.Storage, config Config) (*Engine, error) {
	if store == nil {
		return nil, errors.New("runlist: the store is nil")
	}
	config.MaxPageSize = cmp.Or(config.MaxPageSize, 100)
	config.DefaultPageSize = cmp.Or(config.DefaultPageSize, min(50, config.MaxPageSize))
	config.Timeout = cmp.Or(config.Timeout, max(paging.DefaultTimeout, 2*config.Budget))
	config.Budget = cmp.Or(config.Budget, min(time.Second, config.Timeout/2))
	config.MaxCalls = cmp.Or(config.MaxCalls, 32) // a host keeps most of PostgreSQL's 100 connections
	config.MaxBytes = cmp.Or(config.MaxBytes, 2*maxShare)
	config.Drop &= droppable
	config.Version = cmp.Or(config.Version, "2.0")
	config.Maturity.Status = cmp.Or(config.Maturity.Status, "stable")
	config.Maturity.Since = cmp.Or(config.Maturity.Since, "2.0")
	if err := config.validate(); err != nil {
		return nil, err
	}
	features := storage.FeaturesOf(store)
	return &Engine{
		store:      store,
		features:   features,
		config:     config,
		keys:       (*token.Ring)(config.Keys),
		offer:      newOffer(features, &config),
		advertised: (filter.ByWorkflow | filter.ByStatus) &^ features.MissingFilters &^ config.DisableFilters,
		calls:      gate.New(config.MaxCalls, paging.Patience*config.Timeout),
		bytes:      gate.New(config.MaxBytes, paging.Patience*config.Timeout),
	}, nil
}

// Logger returns Config.Logger or its default. The engine does not log the errors
// that its Go API returns.
func (e *Engine) Logger() *slog.Logger { return cmp.Or(e.config.Logger, slog.Default()) }
