// The files in testdata/N were stored by the release that brought format N. They
// never change: a later format gets a folder and assertions of its own.
package formats_test

import (
	"encoding/hex"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
)

func read(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/1/" + name)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestEncodedRuns(t *testing.T) {
	var items []byte
	for _, line := range strings.Fields(read(t, "runs.hex")) {
		encoded, err := hex.DecodeString(line)
		require.NoError(t, err)
		run, err := storage.Decode(encoded)
		require.NoError(t, err)
		items, err = run.AppendItem(items)
		require.NoError(t, err)
		items = append(items, '\n')
	}
	assert.Equal(t, read(t, "runs.jsonl"), string(items))
}

// secrets are a key that was made for these files, and what goes with it.
type secrets struct {
	CursorKey, Token string
	Cursors          []struct {
		Path, Name, Cursor string
		Runs               []string // the page that it leads to
	}
}

func readSecrets(t *testing.T) (s secrets) {
	require.NoError(t, json.Unmarshal([]byte(read(t, "cursors.json")), &s))
	require.NotEmpty(t, s.Cursors)
	return s
}

func runIDs(t *testing.T, body []byte) (ids []string) {
	var page struct{ Runs []struct{ RunID string } }
	require.NoError(t, json.Unmarshal(body, &page))
	for _, run := range page.Runs {
		ids = append(ids, run.RunID)
	}
	return ids
}

func TestCursors(t *testing.T) {
	store, s := memory.New(), readSecrets(t)
	for line := range strings.Lines(read(t, "runs.jsonl")) {
		var run storage.Run
		require.NoError(t, run.UnmarshalJSON([]byte(line)))
		require.NoError(t, store.Put(t.Context(), run))
	}
	keys, err := cursor.ParseKeys(cursor.GenerateKey() + "," + s.CursorKey)
	require.NoError(t, err)
	for _, c := range s.Cursors {
		engine := apitest.Engine(t, store, runlist.Config{Keys: keys, Name: c.Name})
		handler := map[string]http.Handler{"/runs": engine, "/host/example/runs": engine.Browse()}[c.Path]
		assert.Equal(t, c.Runs, runIDs(t, apitest.Get(t, handler, "acme", "cursor="+c.Cursor).Body.Bytes()))
	}
}

// The dumps are of the reference host's databases, so they hold every bundled table.
func TestDatabases(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) {
		store := hosttest.SQLite(t)
		restore(t, "sqlite3", strings.TrimPrefix(string(store), "sqlite:"), "sqlite.sql")
		checkWhole(t, store)
	})
	t.Run("postgres", func(t *testing.T) {
		store := hosttest.Postgres(t)
		restore(t, "pgx", string(store), "postgres.sql")
		checkWhole(t, store)
	})
}

func restore(t *testing.T, driver, dsn, dump string) {
	db := dbtest.Open(t, driver, dsn)
	dbtest.Exec(t, db, read(t, dump))
	require.NoError(t, db.Close())
}

func checkWhole(t *testing.T, store hosttest.Store) {
	store.Must(t, "migrate")
	assert.Equal(t, read(t, "runs.jsonl"), store.Must(t, "export", "--tenant", "acme"))
	assert.Equal(t, read(t, "audit.jsonl"), store.Must(t, "audit", "--tenant", "acme"))

	host, s := store.Serve(t), readSecrets(t)
	for _, c := range s.Cursors {
		if c.Name == "" {
			assert.Equal(t, c.Runs, runIDs(t, host.Get(t, c.Path+"?cursor="+c.Cursor, s.Token).Body))
		}
	}
	history := host.Get(t, "/api/v3/projects/acme/packages/reports/workflows/daily/runs", s.Token)
	assert.JSONEq(t, read(t, "history.json"), string(history.Body))
	assert.Equal(t, http.StatusCreated, host.Do(t, "POST", "/runs", s.Token, `{"workflowId":"w"}`).Status)
}
