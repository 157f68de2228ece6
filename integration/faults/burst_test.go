package faults_test

import (
	"database/sql"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/tenant"
)

// A pool from sql.Open has no limit, and the server takes 100 connections.
func TestABurstOnADefaultPool(t *testing.T) {
	t.Parallel()
	const readers = 300
	backend, dsn := dbtest.PostgresBackend, dbtest.StartPostgres(t, "max_connections=100").DSN()
	db, err := sql.Open(backend.Driver, dsn)
	require.NoError(t, err)
	defer db.Close()
	store := dbtest.Store(t, db, backend.Config())
	require.NoError(t, dataset.Load(t.Context(), store.Put, 200, 0))
	engine := apitest.Engine(t, store, runlist.Config{})

	// A lock holds the first readers up until all the others have arrived.
	admin := dbtest.Open(t, backend.Driver, dsn)
	lock, err := admin.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = lock.ExecContext(t.Context(), "LOCK TABLE listruns_runs")
	require.NoError(t, err)
	var burst sync.WaitGroup
	for i := range readers {
		burst.Go(func() {
			as := []tenant.ID{dataset.Big, "second", "third"}[i%3]
			assert.Equal(t, http.StatusOK, apitest.Get(t, engine, as, "").Code)
		})
	}
	awaitTrue(t, admin, "SELECT count(*) >= 16 FROM pg_locks WHERE NOT granted")
	time.Sleep(200 * time.Millisecond)
	assert.LessOrEqual(t, db.Stats().InUse, 32)
	require.NoError(t, lock.Rollback())
	burst.Wait()
}
