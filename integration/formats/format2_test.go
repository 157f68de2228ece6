package formats_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/compose"
	"github.com/listruns/listruns/storage/sqlstore"
)

// An answer is what the release's reference host said about the store in its dumps.
type answer struct {
	Path string
	Body json.RawMessage
}

// The dumps are of format 1's stores, which the release upgraded and then wrote to. Their
// schema is that of a new store, and their key and token are still those of format 1.
// Tenant acme has both summed and pending counts; tenant small has too few runs for sums.
func TestDatabasesOfFormat2(t *testing.T) {
	for _, database := range databases {
		t.Run(database, func(t *testing.T) {
			store := restore(t, "2", database)
			store.Must(t, "migrate")
			assert.Equal(t, read(t, "2/runs.jsonl"), store.Must(t, "export", "--tenant", "acme"))
			assert.Equal(t, read(t, "2/small.jsonl"), store.Must(t, "export", "--tenant", "small"))
			assert.Equal(t, read(t, "2/audit-"+database+".jsonl"), store.Must(t, "audit", "--tenant", "acme"))

			host, token := store.Serve(t), readSecrets(t).Token
			for _, want := range readLines[answer](t, "2/answers.jsonl") {
				assert.JSONEq(t, string(want.Body), string(host.Get(t, want.Path, token).Body), want.Path)
			}
			assert.Equal(t, http.StatusCreated, host.Do(t, "POST", "/runs", token, `{"workflowId":"w"}`).Status)

			bundled, err := sqlstore.Open(t.Context(), store.Connect(t), sqlstore.Config{Dialect: dialects[database]})
			require.NoError(t, err)
			repairs, err := bundled.Repair(t.Context())
			require.NoError(t, err)
			assert.Zero(t, repairs)
		})
	}
}

var dialects = map[string]sqlstore.Dialect{"sqlite": sqlstore.SQLite, "postgres": sqlstore.PostgreSQL}

// A savedCursor is one that the release gave out, with the page that it led to.
type savedCursor struct {
	Store  string // a key of what openStores returns
	Browse bool   // or else the run list
	Origin string // how it was obtained
	Cursor string
	Runs   []string
}

func TestCursorsOfFormat2(t *testing.T) {
	keys, err := cursor.ParseKeys(cursor.GenerateKey() + "," + readSecrets(t).CursorKey)
	require.NoError(t, err)
	for _, database := range databases {
		t.Run(database, func(t *testing.T) {
			stores := openStores(t, database)
			for _, c := range readLines[savedCursor](t, "2/cursors-"+database+".jsonl") {
				engine := apitest.Engine(t, stores[c.Store], runlist.Config{Keys: keys})
				var handler http.Handler = engine
				if c.Browse {
					handler = engine.Browse()
				}
				page := apitest.Get(t, handler, "acme", "limit=3&cursor="+c.Cursor)
				require.Equal(t, http.StatusOK, page.Code, "%s, %s: %s", c.Store, c.Origin, page.Body)
				assert.Equal(t, c.Runs, runIDs(t, page.Body.Bytes()), "%s, %s", c.Store, c.Origin)
			}
		})
	}
}

// openStores returns every kind of store that puts something of its own into a cursor.
func openStores(t *testing.T, database string) map[string]storage.Storage {
	db := restore(t, "2", database).Connect(t)
	dbtest.Exec(t, db, read(t, "2/tables.sql"))
	bundled := dbtest.Store(t, db, sqlstore.Config{Dialect: dialects[database]})

	jobs := sqlstore.Table{
		Dialect: dialects[database], Name: "jobs", Tenant: []string{"org"}, ID: "id", Workflow: "name", Status: "state",
		CreatedAt: "created", FinishedAt: "finished", TimeUnit: time.Second,
		Statuses:    map[string]filter.Status{"active": filter.Running, "ok": filter.Completed, "error": filter.Failed},
		OtherStatus: filter.Pending,
		Labels:      sqlstore.Labels{"branch": {Column: "branch"}},
	}
	tasks := jobs
	tasks.Name = "tasks"
	tasks.TimeUnit = 0
	tied := tasks
	tied.Tie = "seq"
	integerIDs := dbtest.Table(t, db, jobs)
	textIDs := dbtest.Table(t, db, tasks)
	hinting := hintingStore(readLines[storage.Run](t, "2/runs.jsonl"))
	notCompleted := func(_ context.Context, run *storage.Run) bool { return run.Status != filter.Completed }

	return map[string]storage.Storage{
		"bundled":        bundled,
		"integer ids":    integerIDs,
		"text ids":       textIDs,
		"tie":            dbtest.Table(t, db, tied),
		"merged":         compose.Merge(integerIDs, textIDs, bundled),
		"hinting":        hinting,
		"merged hinting": compose.Merge(integerIDs, hinting),
		"narrowed":       compose.Narrow(bundled, notCompleted),
	}
}

// A hintingStore holds runs, newest first. It fails if its hint does not come back.
type hintingStore []storage.Run

func (s hintingStore) ListRuns(_ context.Context, q storage.Query, page storage.Page) error {
	if q.After != nil && !strings.HasPrefix(q.Hint, "\x00token of ") {
		return errors.New("the hint was lost")
	}
	left := q.Limit
	for _, run := range s {
		if q.After != nil && run.Position().Compare(*q.After) >= 0 {
			continue
		}
		storage.SetHint(page, "\x00token of "+run.ID.Opaque)
		left--
		if !page.Add(&run) || left == 0 {
			break
		}
	}
	return nil
}
