package drivers_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/XSAM/otelsql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

func TestReadsNeverNeedTheWriteLock(t *testing.T) {
	dbtest.Each(t, dbtest.SQLiteBackends(), func(t *testing.T, b dbtest.Backend) {
		for _, options := range []string{"", "?_txlock=immediate", "?_txlock=exclusive"} {
			path := b.NewDSN(t)
			s := newSite(t, b, openDefault(t, b, "file:"+path+options))
			other, err := dbtest.Open(t, b.Driver, path).Conn(t.Context())
			require.NoError(t, err)
			_, err = other.ExecContext(t.Context(), "BEGIN IMMEDIATE")
			require.NoError(t, err)
			waiting := make(chan error)
			go func() { waiting <- s.store.Put(t.Context(), run(0)) }()

			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			for name, read := range s.reads() {
				assert.NoError(t, read(ctx), "%s%s", name, options)
			}
			_, err = sqlstore.Open(ctx, s.db, b.Config())
			assert.NoError(t, err)
			cancel()

			_, err = other.ExecContext(t.Context(), "ROLLBACK")
			require.NoError(t, err)
			require.NoError(t, other.Close())
			assert.NoError(t, <-waiting)
		}
	})
}

// ncruces is built without a shared cache, and passes over the option.
func TestSharedCache(t *testing.T) {
	dbtest.Each(t, dbtest.SQLiteBackends(), func(t *testing.T, b dbtest.Backend) {
		s := newSite(t, b, openDefault(t, b, "file:"+b.NewDSN(t)+"?cache=shared"))
		together(t, 15, s.reads(), s.writes())

		// A reader of the host's locks the table until it closes its rows.
		reading, err := s.db.QueryContext(t.Context(), "SELECT id FROM listruns_runs")
		require.NoError(t, err)
		require.True(t, reading.Next())
		require.NoError(t, reading.Err())
		time.AfterFunc(50*time.Millisecond, func() { reading.Close() })
		together(t, 1, s.writes())
	})
}

func TestInMemory(t *testing.T) {
	dbtest.Each(t, dbtest.SQLiteBackends(), func(t *testing.T, b dbtest.Backend) {
		t.Run("a database for each connection", func(t *testing.T) {
			db := openDefault(t, b, ":memory:")
			err := sqlstore.Migrate(t.Context(), db, b.Config())
			if err == nil {
				_, err = sqlstore.Open(t.Context(), db, b.Config())
			}
			assert.ErrorContains(t, err, "SetMaxOpenConns(1)")
		})
		t.Run("one connection", func(t *testing.T) {
			db := openDefault(t, b, ":memory:")
			db.SetMaxOpenConns(1)
			s := newSite(t, b, db)
			together(t, 3, s.reads(), s.writes())
			// No deadline, wherever it falls, costs the connection that holds the runs.
			for wait := time.Microsecond; wait < 3*time.Millisecond; wait += wait / 2 {
				for _, calls := range []map[string]call{s.reads(), s.writes()} {
					for _, call := range calls {
						ctx, cancel := context.WithTimeout(t.Context(), wait)
						_ = call(ctx)
						cancel()
					}
				}
			}
			together(t, 1, s.reads(), s.writes())
		})
		if b.Name != "ncruces" {
			t.Run("shared", func(t *testing.T) {
				s := newSite(t, b, openDefault(t, b, "file:"+b.Name+"?mode=memory&cache=shared"))
				together(t, 5, s.reads(), s.writes())
			})
		}
	})
}

func TestNoSpanFailsUnderATracer(t *testing.T) {
	dbtest.Each(t, dbtest.AllBackends(), func(t *testing.T, b dbtest.Backend) {
		spans := tracetest.NewSpanRecorder()
		db, err := otelsql.Open(b.Driver, b.NewDSN(t), otelsql.WithTracerProvider(trace.NewTracerProvider(trace.WithSpanProcessor(spans))),
			otelsql.WithSpanOptions(otelsql.SpanOptions{DisableErrSkip: true})) // which is how ncruces takes any statement with arguments
		require.NoError(t, err)
		defer db.Close()
		s := newSite(t, b, db)
		spans.Reset()
		for _, calls := range []map[string]call{s.reads(), s.writes()} {
			for name, call := range calls {
				require.NoError(t, call(t.Context()), name)
			}
		}
		require.NotEmpty(t, spans.Ended())
		for _, span := range spans.Ended() {
			assert.NotEqual(t, codes.Error, span.Status().Code, "%s: %v", span.Name(), span.Events())
		}
	})
}

// Each length of a slice in Table.Visible makes another statement.
func TestMoreStatementsThanAreKept(t *testing.T) {
	dbtest.Each(t, dbtest.SQLiteBackends(), func(t *testing.T, b dbtest.Backend) {
		s := newSite(t, b, b.Open(t))
		var calls atomic.Int64
		mapping := s.mapping()
		mapping.Visible = "id NOT IN ($1)"
		mapping.VisibleArgs = func(context.Context, tenant.ID) ([]any, error) { return []any{make([]int, calls.Add(1)/2)}, nil }
		engine := newEngine(t, dbtest.Table(t, s.db, mapping))
		list := map[string]call{"table": listing(engine)}
		together(t, 150, list, list, list, list)
	})
}
