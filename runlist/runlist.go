// Package runlist serves a tenant's runs, newest first, from any store.
//
// [New] returns an [Engine], which is the [net/http.Handler] for OpenWOP's
// GET /runs (RFC 0182). [Engine.Browse] is a second handler for what that RFC
// leaves no room for, and [Engine.List] and [Engine.All] do the same in Go.
//
// The engine trusts no store. It checks the tenant, filter, order and
// uniqueness of every row, and sends none of a page that fails.
package runlist

import (
	"cmp"
	"errors"
	"log/slog"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
)

// An Engine lists the runs of one store. It is safe for concurrent use, keeps
// no state between requests and needs no closing.
type Engine struct {
	store    storage.Storage
	features storage.Features
	filters  filter.Fields // those that are offered
	config   Config        // with its defaults filled in
}

// New returns an engine over store, or an error that names the bad setting.
func New(store storage.Storage, config Config) (*Engine, error) {
	if store == nil {
		return nil, errors.New("runlist: the store is nil")
	}
	config.MaxPageSize = cmp.Or(config.MaxPageSize, 100)
	config.DefaultPageSize = cmp.Or(config.DefaultPageSize, min(50, config.MaxPageSize))
	config.Timeout = cmp.Or(config.Timeout, paging.DefaultTimeout)
	config.Version = cmp.Or(config.Version, "2.0")
	config.Maturity.Status = cmp.Or(config.Maturity.Status, "stable")
	config.Maturity.Since = cmp.Or(config.Maturity.Since, "2.0")
	if err := config.validate(); err != nil {
		return nil, err
	}
	features := storage.FeaturesOf(store)
	return &Engine{
		store:    store,
		features: features,
		filters:  (filter.ByWorkflow | filter.ByStatus) &^ features.MissingFilters &^ config.DisableFilters,
		config:   config,
	}, nil
}

func (e *Engine) logger() *slog.Logger { return cmp.Or(e.config.Logger, slog.Default()) }
