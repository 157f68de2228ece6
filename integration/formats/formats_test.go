// The files in testdata/N were stored by the release that brought format N. They
// never change: a later format gets a folder of its own.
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
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// readLines decodes a file of JSON Lines.
func readLines[T any](t *testing.T, name string) (values []T) {
	for line := range strings.Lines(read(t, name)) {
		var value T
		require.NoError(t, json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	require.NotEmpty(t, values)
	return values
}

func TestEncodedRuns(t *testing.T) {
	for _, format := range []string{"1", "2"} {
		var items []byte
		for _, line := range strings.Fields(read(t, format+"/runs.hex")) {
			encoded, err := hex.DecodeString(line)
			require.NoError(t, err)
			run, err := storage.Decode(encoded)
			require.NoError(t, err)
			items, err = run.AppendItem(items)
			require.NoError(t, err)
			items = append(items, '\n')
		}
		assert.Equal(t, read(t, format+"/runs.jsonl"), string(items), "format %s", format)
	}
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
	require.NoError(t, json.Unmarshal([]byte(read(t, "1/cursors.json")), &s))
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

func TestCursorsOfFormat1(t *testing.T) {
	store, s := memory.New(), readSecrets(t)
	require.NoError(t, store.Put(t.Context(), readLines[storage.Run](t, "1/runs.jsonl")...))
	keys, err := cursor.ParseKeys(cursor.GenerateKey() + "," + s.CursorKey)
	require.NoError(t, err)
	for _, c := range s.Cursors {
		engine := apitest.Engine(t, store, runlist.Config{Keys: keys, Name: c.Name})
		handler := map[string]http.Handler{"/runs": engine, "/host/example/runs": engine.Browse()}[c.Path]
		assert.Equal(t, c.Runs, runIDs(t, apitest.Get(t, handler, "acme", "cursor="+c.Cursor).Body.Bytes()))
	}
}

// restore returns the reference host's store as a format's dump has it.
func restore(t *testing.T, format, database string) hosttest.Store {
	newStore := hosttest.SQLite
	if database == "postgres" {
		newStore = hosttest.Postgres
	}
	store := newStore(t)
	db := store.Connect(t)
	dbtest.Exec(t, db, read(t, format+"/"+database+".sql"))
	require.NoError(t, db.Close())
	return store
}

var databases = []string{"sqlite", "postgres"}

// The dumps are of the reference host's databases, so they hold every bundled table.
func TestDatabasesOfFormat1(t *testing.T) {
	for _, database := range databases {
		t.Run(database, func(t *testing.T) {
			store := restore(t, "1", database)
			store.Must(t, "migrate")
			assert.Equal(t, read(t, "1/runs.jsonl"), store.Must(t, "export", "--tenant", "acme"))
			assert.Equal(t, read(t, "1/audit.jsonl"), store.Must(t, "audit", "--tenant", "acme"))

			host, s := store.Serve(t), readSecrets(t)
			for _, c := range s.Cursors {
				if c.Name == "" {
					assert.Equal(t, c.Runs, runIDs(t, host.Get(t, c.Path+"?cursor="+c.Cursor, s.Token).Body))
				}
			}
			assert.JSONEq(t, read(t, "1/history.json"), string(host.Get(t, historyPath, s.Token).Body))
			assert.Equal(t, http.StatusCreated, host.Do(t, "POST", "/runs", s.Token, `{"workflowId":"w"}`).Status)
		})
	}
}

const historyPath = "/api/v3/projects/acme/packages/reports/workflows/daily/runs"
