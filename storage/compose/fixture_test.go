package compose_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

type userKey struct{}

func newRun(n int, created time.Duration, status filter.Status) storage.Run {
	return storage.Run{
		ID: tenant.RunID{Tenant: "acme", Opaque: fmt.Sprintf("run-%012d", n)}, CreatedAt: noon.Add(created),
		WorkflowID: "build", Status: status, Owner: storage.Owner{Subject: storage.LegacySubject()},
	}
}

func holding(t testing.TB, runs ...storage.Run) *memory.Store {
	store := memory.New()
	require.NoError(t, store.Put(t.Context(), runs...))
	return store
}

func newEngine(t testing.TB, s storage.Storage, adjust ...func(*runlist.Config)) *runlist.Engine {
	keys, err := cursor.NewKeys([]byte("0123456789abcdef0123456789abcdef"))
	require.NoError(t, err)
	config := runlist.Config{Keys: keys, Logger: slog.New(slog.DiscardHandler), Authenticate: func(*http.Request) (runlist.Caller, error) {
		return runlist.Caller{Tenant: "acme", Scopes: []string{"runs:read"}}, nil
	}}
	for _, change := range adjust {
		change(&config)
	}
	engine, err := runlist.New(s, config)
	require.NoError(t, err)
	return engine
}

// walk returns every page of req, and calls between after each.
func walk(ctx context.Context, t testing.TB, e *runlist.Engine, req runlist.Request, between ...func()) (runs []storage.Run) {
	for req.Tenant = "acme"; ; {
		page, err := e.List(ctx, req)
		require.NoError(t, err)
		if runs, req.Cursor = append(runs, page.Runs...), page.NextCursor; req.Cursor == "" {
			return runs
		}
		for _, step := range between {
			step()
		}
	}
}

// brief returns the number and status of each run.
func brief(runs []storage.Run) (short []string) {
	for _, r := range runs {
		short = append(short, r.ID.Opaque[12:]+" "+string(r.Status))
	}
	return short
}

type storeFunc func(context.Context, storage.Query, storage.Page) error

func (f storeFunc) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	return f(ctx, q, page)
}

// A declared store has other features than the one that it lists.
type declared struct {
	storage.Storage
	features storage.Features
}

func (d declared) Features() storage.Features { return d.features }

// typed is a page that passes on runs that it has changed, as Run values.
type typed struct {
	storage.Page
	change func(*storage.Run)
}

func (p typed) AddEncoded(encoded []byte, _ string) bool {
	run, err := storage.Decode(encoded)
	if err != nil {
		panic(err)
	}
	p.change(&run)
	return p.Add(&run)
}

// plain returns s as a host's first store might be: with no features, with tie
// keys of its own, and refusing what it has not declared or given.
func plain(s *memory.Store) storage.Storage {
	return storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
		if q.Terms != nil || q.Ascending || q.ByFinish || q.Filter.Statuses.Len() > 1 {
			return fmt.Errorf("undeclared: %+v", q)
		}
		if p := q.After; p != nil && p.TieKey == "" && p.CreatedAt.Nanosecond() != 0 {
			return fmt.Errorf("no whole second: %v", p)
		} else if p != nil && p.TieKey != "" {
			if p.TieKey[0] != '#' {
				return fmt.Errorf("another store's tie key: %q", p.TieKey)
			}
			q.After = &storage.Position{CreatedAt: p.CreatedAt, TieKey: p.TieKey[1:]}
		}
		return s.ListRuns(ctx, q, typed{page, func(r *storage.Run) { r.TieKey = "#" + r.ID.Opaque }})
	})
}

// coarse returns s as a column of this precision would serve it, which rounds a
// position. Its runs' times are multiples already.
func coarse(s *memory.Store, unit time.Duration) storage.Storage {
	f := s.Features()
	f.Precision = unit
	return declared{storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
		if q.After != nil && !q.ByFinish {
			q.After = &storage.Position{CreatedAt: q.After.CreatedAt.Truncate(unit), TieKey: q.After.TieKey}
		}
		return s.ListRuns(ctx, q, page)
	}), f}
}
