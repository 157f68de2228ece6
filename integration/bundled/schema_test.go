package bundled_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestMigrateTwiceAndAtOnce(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		dsn := b.NewDSN(t)
		db := dbtest.Open(t, b.Driver, dsn)
		_, err := sqlstore.Open(t.Context(), db, b.Config())
		require.ErrorIs(t, err, sqlstore.ErrNeedsMigration)

		var wg sync.WaitGroup
		for range 8 {
			db := dbtest.Open(t, b.Driver, dsn)
			wg.Go(func() { assert.NoError(t, sqlstore.Migrate(t.Context(), db, b.Config())) })
		}
		wg.Wait()
		store, err := sqlstore.Open(t.Context(), db, b.Config())
		require.NoError(t, err)
		require.NoError(t, store.Put(t.Context(), acme(3)...))
		require.NoError(t, sqlstore.Migrate(t.Context(), db, b.Config()))
		assert.Len(t, listed(t, store, filter.Filter{}), 3)

		require.NoError(t, store.Close())
		assert.NoError(t, db.PingContext(t.Context()), "the pool is the host's")
	})
}

func TestAFailedMigrationLeavesNothing(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		db := b.Open(t)
		dbtest.Exec(t, db, "CREATE TABLE listruns_runs_by_status (x INTEGER)")
		require.ErrorContains(t, sqlstore.Migrate(t.Context(), db, b.Config()), "listruns_runs_by_status")
		dbtest.Exec(t, db, "DROP TABLE listruns_runs_by_status")
		assert.NoError(t, sqlstore.Migrate(t.Context(), db, b.Config()))
	})
}

func TestANewerSchemaIsRefusedUntouched(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		db := b.Open(t)
		dbtest.Exec(t, db, "CREATE TABLE listruns_migrations (version INTEGER)", "INSERT INTO listruns_migrations VALUES (999)")
		assert.ErrorIs(t, sqlstore.Migrate(t.Context(), db, b.Config()), sqlstore.ErrNewerSchema)
		_, err := sqlstore.Open(t.Context(), db, b.Config())
		assert.ErrorIs(t, err, sqlstore.ErrNewerSchema)
		_, err = db.ExecContext(t.Context(), "SELECT 1 FROM listruns_runs")
		assert.Error(t, err)
	})
}

func TestReadinessReadsDefinitions(t *testing.T) {
	const name = "listruns_runs_by_status"
	replace := func(definition string) []string {
		return []string{"DROP INDEX " + name, "CREATE INDEX " + name + " ON listruns_runs " + definition}
	}
	const rest = ` WHERE id <> 'by status'`
	damage := map[sqlstore.Dialect][][]string{
		sqlstore.SQLite: {
			{"DROP INDEX " + name},
			replace("(tenant, created_at, status, sort_key)"),
			replace("(tenant, status, created_at)"),
			replace("(tenant, status, created_at DESC, sort_key)"),
			replace("(tenant, status, created_at, sort_key COLLATE NOCASE)"),
			replace("(tenant, lower(status), created_at, sort_key)"),
			replace("(tenant, status, created_at, sort_key) WHERE status = 'failed'"),
		},
		sqlstore.PostgreSQL: {
			{"DROP INDEX " + name},
			{"UPDATE pg_index SET indisvalid = false WHERE indexrelid = '" + name + "'::regclass"},
			replace(`(tenant COLLATE "POSIX", created_at, status, sort_key)` + rest),
			replace(`(tenant COLLATE "POSIX", status, created_at) INCLUDE (sort_key)` + rest),
			replace(`(tenant COLLATE "POSIX", status, created_at NULLS FIRST, sort_key)` + rest),
			replace(`(tenant COLLATE "POSIX", status, created_at, sort_key COLLATE "default")` + rest),
			replace(`(tenant COLLATE "POSIX", status, created_at, sort_key text_pattern_ops)` + rest),
			replace(`USING brin (tenant COLLATE "POSIX", status, created_at, sort_key)` + rest),
			replace(`(tenant COLLATE "POSIX", status, created_at, sort_key) WHERE status = 'failed'`),
		},
	}
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		db := b.Open(t)
		store := dbtest.Store(t, db, b.Config())
		for _, statements := range damage[b.Dialect] {
			dbtest.Exec(t, db, statements...)
			_, err := sqlstore.Open(t.Context(), db, b.Config())
			require.ErrorContains(t, err, name, statements)
			mend, ok := errors.AsType[*sqlstore.IndexError](store.Ready(t.Context()))
			require.True(t, ok)
			dbtest.Exec(t, db, mend.Statements...)
			require.NoError(t, store.Ready(t.Context()))
		}
	})
}

func TestAWrongDialectIsNamed(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		db, wrong := b.Open(t), sqlstore.Config{Dialect: sqlstore.SQLite + sqlstore.PostgreSQL - b.Dialect}
		assert.ErrorContains(t, sqlstore.Migrate(t.Context(), db, wrong), "Dialect names another")
		_, err := sqlstore.Open(t.Context(), db, wrong)
		assert.ErrorContains(t, err, "Dialect names another")
	})
}

func TestBadConfig(t *testing.T) {
	db := dbtest.SQLiteBackends()[0].Open(t)
	assert.ErrorContains(t, sqlstore.Migrate(t.Context(), db, sqlstore.Config{}), "Config.Dialect")
	_, err := sqlstore.Open(t.Context(), db, sqlstore.Config{Dialect: sqlstore.SQLite, Schema: "s"})
	assert.ErrorContains(t, err, "Config.Schema")
}
