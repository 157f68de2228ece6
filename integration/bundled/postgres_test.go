package bundled_test

import (
	"context"
	"database/sql"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/storagetest"
)

var postgres = sqlstore.Config{Dialect: sqlstore.PostgreSQL}

// exercise runs every kind of statement, and in a long run the whole kit too.
func exercise(t *testing.T, db *sql.DB, config sqlstore.Config) {
	store, w := dbtest.Store(t, db, config), newWorld(10)
	w.fill(t, store, 300)
	for range 10 {
		require.NoError(t, w.write(t.Context(), store))
	}
	_, err := store.Prune(t.Context(), "acme", spring)
	require.NoError(t, err)
	w.check(t, store, "acme", 20)
	requireSound(t, store)
	for range dbtest.Size(0, 1) {
		storagetest.Run(t, func(testing.TB) storagetest.Harness {
			return storagetest.Harness{
				Store: store, Insert: store.Put, Update: store.Put, Delete: store.Delete,
				Members: storage.AllMembers | storage.MemberLabels, KeepsOwner: true,
			}
		})
	}
}

func openInMode(t *testing.T, dsn string, mode pgx.QueryExecMode) *sql.DB {
	config, err := pgx.ParseConfig(dsn)
	require.NoError(t, err)
	config.DefaultQueryExecMode = mode
	db := stdlib.OpenDB(*config)
	db.SetMaxIdleConns(20)
	t.Cleanup(func() { db.Close() })
	return db
}

func TestTheTestDatabaseSortsLinguistically(t *testing.T) {
	var linguistic bool
	require.NoError(t, dbtest.PostgresBackend.Open(t).QueryRowContext(t.Context(), "SELECT 'a' < 'B'::text").Scan(&linguistic))
	assert.True(t, linguistic)
}

func TestEachQueryMode(t *testing.T) {
	for _, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeDescribeExec,
		pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
	} {
		t.Run(mode.String(), func(t *testing.T) { exercise(t, openInMode(t, dbtest.PostgresDSN(t), mode), postgres) })
	}
}

func TestThroughPgBouncer(t *testing.T) {
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		t.Run(mode.String(), func(t *testing.T) {
			dsn, stop, err := server.StartPgBouncer(dbtest.PostgresDSN(t))
			dbtest.Need(t, err)
			t.Cleanup(stop)
			exercise(t, openInMode(t, dsn, mode), postgres)
		})
	}
}

func TestAPgxPoolInANamedSchema(t *testing.T) {
	pool, err := pgxpool.New(t.Context(), dbtest.PostgresDSN(t))
	require.NoError(t, err)
	defer pool.Close()
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	unnamed := dbtest.Store(t, db, postgres)
	require.NoError(t, unnamed.Put(t.Context(), acme(1)...))

	named := sqlstore.Config{Dialect: sqlstore.PostgreSQL, Schema: `My "Runs"; $1 $$ \'?`}
	_, err = sqlstore.Open(t.Context(), db, named)
	require.ErrorIs(t, err, sqlstore.ErrNeedsMigration)
	assert.Empty(t, listed(t, dbtest.Store(t, db, named), filter.Filter{}))
	exercise(t, db, named)
	assert.Len(t, listed(t, unnamed, filter.Filter{}), 1)
}

func TestLargeRunsAreCompressedWithLZ4(t *testing.T) {
	db, runs := dbtest.PostgresBackend.Open(t), acme(1)
	runs[0].Inputs = []byte(`{"text":"` + strings.Repeat("compressible ", 1000) + `"}`)
	require.NoError(t, dbtest.Store(t, db, postgres).Put(t.Context(), runs...))
	var method, best string
	require.NoError(t, db.QueryRowContext(t.Context(), `SELECT pg_column_compression(run),
		(SELECT CASE WHEN 'lz4' = ANY(enumvals) THEN 'lz4' ELSE 'pglz' END FROM pg_settings WHERE name = 'default_toast_compression')
		FROM listruns_runs`).Scan(&method, &best))
	assert.Equal(t, best, method)
}

func TestAnAbandonedQueryStopsOnTheServer(t *testing.T) {
	db := dbtest.PostgresBackend.Open(t)
	store := dbtest.Store(t, db, postgres)
	lock, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = lock.ExecContext(t.Context(), "LOCK listruns_runs")
	require.NoError(t, err)
	awaitWaiting := func(want int) {
		require.Eventually(t, func() bool {
			var n int
			err := db.QueryRowContext(t.Context(), "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").Scan(&n)
			return err == nil && n == want
		}, 30*time.Second, 5*time.Millisecond)
	}

	t.Run("client leaves", func(t *testing.T) {
		web := httptest.NewServer(apitest.Engine(t, store, runlist.Config{Timeout: time.Hour}))
		defer web.Close()
		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, web.URL, nil)
		require.NoError(t, err)
		req.Header.Set("Authorization", "Bearer acme")
		go func() {
			if resp, err := web.Client().Do(req); err == nil {
				resp.Body.Close()
			}
		}()
		awaitWaiting(1)
		leave()
		awaitWaiting(0)
	})
	t.Run("deadline", func(t *testing.T) {
		engine := apitest.Engine(t, store, runlist.Config{Timeout: time.Second})
		status := make(chan int)
		go func() { status <- apitest.Get(t, engine, "acme", "").Code }()
		awaitWaiting(1)
		assert.Equal(t, http.StatusServiceUnavailable, <-status)
		awaitWaiting(0)
	})
	require.NoError(t, lock.Rollback())
}
