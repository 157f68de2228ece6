package history_test

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/storagetest"
)

// ownTables creates a host's tables, without the index for the history, and
// returns their description. The runtime role cannot read the runs' inputs.
func (w *world) ownTables(t testing.TB, idType string) sqlstore.HistoryTables {
	name := "TEXT COLLATE NOCASE"
	if w.isPostgres() {
		name = "varchar(128)"
	}
	dbtest.Exec(t, w.owner,
		`CREATE TABLE admitted (project_id `+name+` NOT NULL, package `+name+` NOT NULL, workflow_id TEXT NOT NULL, run_id `+idType+` NOT NULL,
			admitted_at_ms BIGINT NOT NULL, step_count SMALLINT NOT NULL)`,
		`CREATE TABLE runs (id `+idType+` NOT NULL, project_id TEXT NOT NULL, state TEXT, version INTEGER, event_sequence BIGINT,
			queued_at_ms BIGINT, started_at_ms BIGINT, finished_at_ms BIGINT, cancel_requested_at_ms BIGINT, cancel_reason TEXT,
			inputs TEXT DEFAULT 'secret', PRIMARY KEY (project_id, id))`,
		`CREATE TABLE events (id TEXT PRIMARY KEY, project TEXT NOT NULL, record TEXT NOT NULL)`)
	if w.isPostgres() {
		dbtest.Exec(t, w.owner, "CREATE UNIQUE INDEX ON admitted (project_id, run_id)",
			"GRANT SELECT ON admitted TO "+w.role, "GRANT INSERT ON events TO "+w.role,
			`GRANT SELECT (id, project_id, state, version, event_sequence, queued_at_ms, started_at_ms, finished_at_ms,
				cancel_requested_at_ms, cancel_reason) ON runs TO `+w.role)
	}
	return sqlstore.HistoryTables{
		Dialect: w.Dialect, Admissions: "admitted", Runs: "runs", PackageName: "package", Status: "lower(runs.state) -- ours shout",
		Authority: readAuthority, Audit: insertEvent,
	}
}

func insertEvent(ctx context.Context, tx sqlstore.HistoryTx, a storage.Audit) error {
	record, err := json.Marshal(a)
	if err != nil {
		return err
	}
	result, err := tx.ExecContext(ctx, "INSERT INTO events VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", a.EventID, a.ProjectID, string(record))
	if err != nil {
		return err
	}
	if n, err := result.RowsAffected(); err != nil || n == 1 {
		return err
	}
	return storage.ErrAuditConflict
}

// openTables creates the indexes that opening asks for, which must be some.
func (w *world) openTables(t testing.TB, tables sqlstore.HistoryTables) *sqlstore.TableHistory {
	_, err := sqlstore.OpenHistoryTables(t.Context(), w.runtime, tables)
	missing, ok := errors.AsType[*sqlstore.IndexError](err)
	require.True(t, ok, "%v", err)
	dbtest.Exec(t, w.owner, missing.Statements...)
	store, err := sqlstore.OpenHistoryTables(t.Context(), w.runtime, tables)
	require.NoError(t, err)
	require.NoError(t, store.Ready(t.Context()))
	return store
}

func (w *world) insertOwn(ctx context.Context, admissions ...storage.Admission) error {
	var statements []statement
	for _, a := range admissions {
		statements = append(statements,
			stmt("INSERT INTO admitted VALUES ($1, $2, $3, $4, $5, $6)", a.ProjectID, a.PackageName, a.WorkflowID, a.RunID, a.AdmittedAtMs, a.StepCount),
			stmt("INSERT INTO runs VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, nullif($10, ''), 'secret')",
				a.RunID, a.ProjectID, strings.ToUpper(string(a.Status)), a.Version, a.EventSequence,
				a.QueuedAtMs, a.StartedAtMs, a.FinishedAtMs, a.CancelRequestedAtMs, string(a.CancelReason)))
	}
	return w.transact(ctx, statements...)
}

func (w *world) events(ctx context.Context, projectID string) iter.Seq2[storage.Audit, error] {
	return func(yield func(storage.Audit, error) bool) {
		rows, err := w.owner.QueryContext(ctx, "SELECT record FROM events WHERE project = $1", projectID)
		if err != nil {
			yield(storage.Audit{}, err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			var record []byte
			var a storage.Audit
			if err := errors.Join(rows.Scan(&record), json.Unmarshal(record, &a)); !yield(a, err) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(storage.Audit{}, err)
		}
	}
}

func TestKitOnOwnTables(t *testing.T) {
	eachWorld(t, dbtest.AllBackends(), func(t *testing.T, w *world) {
		store := w.openTables(t, w.ownTables(t, "TEXT"))
		storagetest.RunHistory(t, func(testing.TB) storagetest.HistoryHarness {
			return storagetest.HistoryHarness{Store: store, Insert: w.insertOwn, SetAuthority: w.setAuthority, Audits: w.events}
		})
	})
}

func TestOwnTablesJoinOnRunAndProject(t *testing.T) {
	eachWorld(t, dbtest.Backends(), func(t *testing.T, w *world) {
		engine := newEngine(t, w.openTables(t, w.ownTables(t, "TEXT")))
		all := admissions(daily, 3)
		require.NoError(t, w.insertOwn(t.Context(), all...))
		dbtest.Exec(t, w.owner, "UPDATE runs SET project_id = 'Acme' WHERE id = '"+all[1].RunID+"'")
		page, err := engine.List(t.Context(), alice, history.Request{Target: daily})
		require.NoError(t, err)
		assert.Equal(t, []storage.Entry{all[2].Entry, all[0].Entry}, page.Runs)

		dbtest.Exec(t, w.owner, "UPDATE runs SET event_sequence = NULL")
		assertError(t, get(t.Context(), engine, dailyPath), http.StatusServiceUnavailable, "workflow_run_list_unavailable")
	})
}

func TestOneOwnTable(t *testing.T) {
	eachWorld(t, dbtest.Backends(), func(t *testing.T, w *world) {
		tables := w.ownTables(t, "TEXT")
		tables.Runs, tables.Status, tables.Version, tables.EventSequence = "", "'created'", "1", "step_count"
		tables.QueuedAtMs = "admitted_at_ms + 5"
		tables.StartedAtMs, tables.FinishedAtMs, tables.CancelRequestedAtMs, tables.CancelReason = "NULL", "NULL", "NULL", "NULL"
		engine := newEngine(t, w.openTables(t, tables))
		a := admissions(daily, 1)[0]
		require.NoError(t, w.insertOwn(t.Context(), a))
		page, err := engine.List(t.Context(), alice, history.Request{Target: daily})
		require.NoError(t, err)
		assert.Equal(t, []storage.Entry{{
			RunID: a.RunID, Status: "created", Version: 1, EventSequence: 3, StepCount: 3, AdmittedAtMs: a.AdmittedAtMs, QueuedAtMs: a.QueuedAtMs,
		}}, page.Runs)
	})
}

func TestUUIDColumnTakesAnyCursor(t *testing.T) {
	w := postgresWorld(t)
	engine := newEngine(t, w.openTables(t, w.ownTables(t, "uuid")))
	var ids []string
	for _, digit := range "fa910" {
		a := admissions(daily, 1)[0]
		a.RunID = strings.ReplaceAll("xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", "x", string(digit))
		require.NoError(t, w.insertOwn(t.Context(), a))
		ids = append(ids, a.RunID)
	}
	for _, after := range append([]string{"0", "5", "A", "aaaaaaaa", "aaaaaaaa.", "aaaaaaaaa", "z", ids[0] + "0", ids[2] + "0"}, ids...) {
		page, err := engine.List(t.Context(), alice, history.Request{Target: daily, After: &storage.EntryPosition{AdmittedAtMs: admittedAt(0), RunID: after}})
		require.NoError(t, err, after)
		got := []string{}
		for _, e := range page.Runs {
			got = append(got, e.RunID)
		}
		assert.Equal(t, slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id >= after }), got, after)
	}
}

func TestBadDescriptionOfOwnTables(t *testing.T) {
	type tables = sqlstore.HistoryTables
	eachWorld(t, dbtest.Backends(), func(t *testing.T, w *world) {
		good := w.ownTables(t, "TEXT")
		w.openTables(t, good)
		for want, edit := range map[string]func(*tables){
			"needs a source of authority":        func(d *tables) { d.Authority = nil },
			"needs somewhere to audit":           func(d *tables) { d.Audit = nil },
			"Dialect must be":                    func(d *tables) { d.Dialect = sqlstore.MySQL },
			"has no table":                       func(d *tables) { d.Runs = "jobs" },
			`PackageName is "package_name"`:      func(d *tables) { d.PackageName = "" },
			"must hold integers":                 func(d *tables) { d.AdmittedAtMs = "package" },
			"Status: there is no column status":  func(d *tables) { d.Status = "" },
			"QueuedAtMs: column state has":       func(d *tables) { d.QueuedAtMs = "state" },
			"an expression cannot have argument": func(d *tables) { d.Version = "$1" },
			"the database refuses":               func(d *tables) { d.Version = "runs.revision" },
			"no index of runs":                   func(d *tables) { d.RunsID = "state" },
		} {
			bad := good
			edit(&bad)
			_, err := sqlstore.OpenHistoryTables(t.Context(), w.runtime, bad)
			assert.ErrorContains(t, err, want)
		}
		good.RunsID = "state"
		w.openTables(t, good)
	})
}

// fillOwn copies the bundled admissions into the host's tables.
func (w *world) fillOwn(t testing.TB) {
	dbtest.Exec(t, w.owner,
		"INSERT INTO admitted SELECT project_id, package_name, workflow_id, run_id, admitted_at_ms, step_count FROM listruns_admissions",
		`INSERT INTO runs SELECT run_id, project_id, status, version, event_sequence, queued_at_ms, started_at_ms, finished_at_ms,
			cancel_requested_at_ms, cancel_reason, 'secret' FROM listruns_admissions`)
}

func TestIndexingPartitionedTablesBlocksNoWrites(t *testing.T) {
	w := postgresWorld(t)
	tables := w.ownTables(t, "TEXT")
	for _, name := range []string{"admitted", "runs"} {
		dbtest.Exec(t, w.owner, strings.ReplaceAll(`ALTER TABLE @ RENAME TO plain_@;
			CREATE TABLE @ (LIKE plain_@) PARTITION BY HASH (project_id);
			CREATE TABLE @_0 PARTITION OF @ FOR VALUES WITH (MODULUS 2, REMAINDER 0);
			CREATE TABLE @_1 PARTITION OF @ FOR VALUES WITH (MODULUS 2, REMAINDER 1);
			GRANT SELECT ON @ TO `+w.role, "@", name))
	}
	_, err := sqlstore.OpenHistoryTables(t.Context(), w.runtime, tables)
	missing, ok := errors.AsType[*sqlstore.IndexError](err)
	require.True(t, ok, "%v", err)
	leafIndexes := func() (n int) {
		require.NoError(t, w.owner.QueryRowContext(t.Context(), `SELECT count(*) FROM pg_indexes WHERE tablename ~ '^(admitted|runs)_\d'`).Scan(&n))
		return n
	}
	for _, statement := range missing.Statements {
		before := leafIndexes()
		if dbtest.Exec(t, w.owner, statement); !strings.Contains(statement, "CONCURRENTLY") {
			assert.Equal(t, before, leafIndexes(), "%s builds an index under its lock", statement)
		}
	}
	store, err := sqlstore.OpenHistoryTables(t.Context(), w.runtime, tables)
	require.NoError(t, err)
	storagetest.RunHistory(t, func(testing.TB) storagetest.HistoryHarness {
		return storagetest.HistoryHarness{Store: store, Insert: w.insertOwn, SetAuthority: w.setAuthority, Audits: w.events}
	})
}
