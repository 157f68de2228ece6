package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A host is an open store whose schema is current.
type host struct {
	database
	reader, writer *sqlstore.Store // the same runs, through each pool
	list           *runlist.Engine
	skipped        atomic.Int64  // rows that its pages could not list
	largeRuns      chan struct{} // a token for each that GET /runs/{runId} is sending

	admissions *sqlstore.History
	history    *history.Engine
}

// withHost declares --store and returns an action that runs fn on that store.
func withHost(fs *flag.FlagSet, fn func(ctx context.Context, h *host, operands []string) error) action {
	store := storeFlag(fs)
	return func(ctx context.Context, operands []string) error {
		h, err := openHost(ctx, *store)
		if err != nil {
			return err
		}
		return errors.Join(fn(ctx, h, operands), h.close())
	}
}

func openHost(ctx context.Context, store string) (*host, error) {
	h := &host{largeRuns: make(chan struct{}, 8)}
	var err error
	if h.database, err = openDatabase(store, false); err == nil {
		if err = h.open(ctx); err != nil {
			h.close()
		}
	}
	if errors.Is(err, sqlstore.ErrNeedsMigration) {
		return nil, fmt.Errorf("%w; run \"host migrate\" on this store first", err)
	}
	return h, err
}

func (h *host) open(ctx context.Context) (err error) {
	if h.reader, err = sqlstore.Open(ctx, h.reads, h.config); err != nil {
		return err
	}
	if h.writer, err = sqlstore.Open(ctx, h.writes, h.config); err != nil {
		return err
	}
	if err := h.openHistory(ctx, 0); err != nil {
		return err
	}
	keys, err := h.cursorKeys(ctx)
	if err != nil {
		return err
	}
	h.list, err = runlist.New(h.reader, runlist.Config{
		Keys: keys, Authenticate: h.authenticate, MaxCalls: h.maxLists,
		Observe: func(_ context.Context, ev runlist.Event) { h.skipped.Add(int64(ev.Skipped)) },
	})
	return err
}

// ready reports whether the host can serve all of its routes. On a standby it
// cannot, though GET /runs works there.
func (h *host) ready(ctx context.Context) error {
	if err := h.reader.Ready(ctx); err != nil {
		return err
	}
	if err := h.admissions.Ready(ctx); err != nil {
		return err
	}
	return h.checkSchema(ctx)
}

// cursorKeys returns the operator's ring, or else the key that migrate made.
func (h *host) cursorKeys(ctx context.Context) (*cursor.Keys, error) {
	if ring := os.Getenv("RUNLIST_CURSOR_KEYS"); ring != "" {
		keys, err := cursor.ParseKeys(ring)
		if err != nil {
			return nil, fmt.Errorf("RUNLIST_CURSOR_KEYS: %w", err)
		}
		return keys, nil
	}
	var key string
	if err := h.reads.QueryRowContext(ctx, "SELECT cursor_key FROM host_settings").Scan(&key); err != nil {
		return nil, fmt.Errorf("read the cursor key: %w", err)
	}
	return cursor.ParseKeys(key)
}
