package host_test

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
)

const historyPath = "/api/v3/projects/acme/packages/p/workflows/w/runs"

func TestEveryListNeedsTheReadScope(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		store.Must(t, "migrate")
		host := store.Serve(t)
		for scopes, want := range map[string]int{"runs:read": 200, "runs:create": 403, "RUNS:READ,runs:reader": 403} {
			token := store.Key(t, "acme", "--scopes", scopes)
			for _, path := range []string{"/runs", "/host/example/runs", "/host/example/runs/summary", historyPath} {
				assert.Equal(t, want, host.Get(t, path, token).Status, "%s with %s", path, scopes)
			}
		}
		assert.Equal(t, 2, strings.Count(store.Must(t, "audit", "--tenant", "acme"), `"denied"`))
	})
}

func TestReadsDoNotWaitForTheWriteLock(t *testing.T) {
	store := hosttest.SQLite(t)
	store.Must(t, "migrate")
	store.Import(t, lines(0, 3))
	token, host := store.Key(t, "acme"), store.Serve(t, "GOMAXPROCS=1")
	conn, err := store.Connect(t).Conn(t.Context())
	require.NoError(t, err)
	defer conn.Close()
	_, err = conn.ExecContext(t.Context(), "BEGIN IMMEDIATE")
	require.NoError(t, err)

	// The lock is held throughout, so a read that needed it would fail, and one
	// that waited for a writer's connection would outlast that writer.
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() { assert.Equal(t, http.StatusOK, host.Get(t, historyPath, token).Status) })
		writers.Go(func() {
			assert.Equal(t, http.StatusCreated, host.Do(t, "POST", "/runs", token, `{"workflowId":"w"}`).Status)
		})
	}
	for range 10 {
		time.Sleep(20 * time.Millisecond)
		for _, path := range []string{"/runs", "/host/example/runs?count=true", "/host/example/runs/summary?by=status", "/runs/acme~2Frun-000000000001"} {
			assert.Equal(t, http.StatusOK, host.Get(t, path, token).Status, path)
		}
	}
	_, err = conn.ExecContext(t.Context(), "ROLLBACK")
	assert.NoError(t, err)
	writers.Wait()
}

func TestUpgradeKeepsKeysAndCursors(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		store.Must(t, "migrate")
		store.Import(t, lines(0, 3))
		token := store.Key(t, "acme")
		next := "/runs?cursor=" + store.Serve(t).Get(t, "/runs?limit=1", token).JSON(t)["nextCursor"].(string)
		// Version 1 of the host's tables differs only in this.
		dbtest.Exec(t, store.Connect(t), "DROP TABLE host_sessions", "UPDATE host_settings SET schema_version = 1")

		assert.Contains(t, store.Try(t, nil, "key", "--tenant", "acme").Stderr, `run "host migrate"`)
		store.Must(t, "migrate")
		host := store.Serve(t)
		assert.Len(t, host.Get(t, next, token).JSON(t)["runs"], 2)
		assert.Equal(t, "/ui/", newVisitor(t, host.URL).send("/ui/sign-in", url.Values{"token": {token}}).path)
	})
}
