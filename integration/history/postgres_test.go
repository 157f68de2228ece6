package history_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

func postgresWorld(t *testing.T) *world {
	return newWorld(t, dbtest.PostgresBackend, dbtest.PostgresDSN(t))
}

func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return fmt.Sprint(err)
}

func TestDocumentedGrantsAllowNothingElse(t *testing.T) {
	w := postgresWorld(t)
	forbidden := []string{"SELECT count(*) FROM listruns_audit"}
	for table, column := range map[string]string{
		"listruns_audit": "outcome", "listruns_admissions": "status", "listruns_migrations": "version",
		"credentials": "active", "identities": "active", "projects": "active", "role_bindings": "active",
	} {
		forbidden = append(forbidden, "UPDATE "+table+" SET "+column+" = NULL", "DELETE FROM "+table, "TRUNCATE "+table, "DROP TABLE "+table)
		if table != "listruns_audit" {
			forbidden = append(forbidden, "INSERT INTO "+table+" DEFAULT VALUES")
		}
	}
	for _, statement := range forbidden {
		_, err := w.runtime.ExecContext(t.Context(), statement)
		assert.Equal(t, "42501", sqlState(err), statement)
	}
	require.NoError(t, w.store.Ready(t.Context()))
	assert.Equal(t, http.StatusOK, get(t.Context(), newEngine(t, w.store), dailyPath).Code)
}

// A deferred trigger sees the setting under which the commit is about to happen.
func TestCommitIsSynchronousWhateverTheSession(t *testing.T) {
	w := postgresWorld(t)
	tables := w.ownTables(t, "TEXT")
	w.openTables(t, tables)
	dbtest.Exec(t, w.owner, "CREATE TABLE commits (setting text)",
		`CREATE FUNCTION note() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO commits VALUES (current_setting('synchronous_commit') || ' ' || current_setting('transaction_isolation'));
			RETURN NULL; END $$`,
		"CREATE CONSTRAINT TRIGGER note AFTER INSERT ON listruns_audit INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()",
		"CREATE CONSTRAINT TRIGGER note AFTER INSERT ON events INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()")
	for session, want := range map[string]string{"off": "on", "local": "on", "remote_write": "on", "on": "on", "remote_apply": "remote_apply"} {
		db := w.pool(t, w.runtimeDSN+"&synchronous_commit="+session, 1)
		own, err := sqlstore.OpenHistoryTables(t.Context(), db, tables)
		require.NoError(t, err)
		stale := alice
		stale.CredentialVersion = 7
		for _, store := range []storage.History{w.open(t, db, readAuthority), own} {
			_, err := newEngine(t, store).List(t.Context(), alice, history.Request{Target: daily})
			require.NoError(t, err)
			_, err = newEngine(t, store).List(t.Context(), stale, history.Request{Target: daily})
			require.ErrorIs(t, err, storage.ErrFenceChanged)
		}
		var commits, after string
		require.NoError(t, w.owner.QueryRowContext(t.Context(),
			"WITH seen AS (DELETE FROM commits RETURNING setting) SELECT string_agg(setting || ',', '') FROM seen").Scan(&commits))
		assert.Equal(t, strings.Repeat(want+" serializable,", 4), commits)
		require.NoError(t, db.QueryRowContext(t.Context(), "SHOW synchronous_commit").Scan(&after))
		assert.Equal(t, session, after, "the session keeps its own setting")
	}
}

// This server writes its log only when a commit asks it to.
func TestRecordSurvivesACrash(t *testing.T) {
	p := dbtest.StartPostgres(t, "fsync=off")
	w := newWorld(t, dbtest.PostgresBackend, p.DSN())
	p.Crash()
	require.NoError(t, p.Start("fsync=off", "synchronous_commit=off", "wal_writer_delay=10s", "bgwriter_lru_maxpages=0", "autovacuum=off"))
	engine := newEngine(t, w.open(t, w.pool(t, w.runtimeDSN, 1), readAuthority))
	var served []string
	for range 5 {
		answer := get(t.Context(), engine, dailyPath)
		require.Equal(t, http.StatusOK, answer.Code)
		served = append(served, requestID(answer))
	}
	p.Crash()
	require.NoError(t, p.Start("fsync=off"))
	w.admin = w.open(t, w.pool(t, w.dsn, 1), readAuthority)
	assert.Equal(t, served, w.recorded(t, storage.Allowed))
}

func TestSerializationFailuresAreRetried(t *testing.T) {
	w := postgresWorld(t)
	w.admit(t, 5)
	// A sequence counts the attempts, since it does not roll back.
	dbtest.Exec(t, w.owner, "CREATE SEQUENCE attempts", "CREATE TABLE plan (failures int, state text)",
		`CREATE FUNCTION fail() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('attempts') <= (SELECT failures FROM plan) THEN RAISE USING ERRCODE = (SELECT state FROM plan); END IF;
			RETURN NULL; END $$`,
		"CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON listruns_audit INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail()")
	engine := newEngine(t, w.store)
	for _, c := range []struct {
		state              string
		failures, attempts int
	}{{"40001", 4, 5}, {"40P01", 1, 2}, {"40001", 99, 5}, {"53100", 1, 1}} {
		dbtest.Exec(t, w.owner, "ALTER SEQUENCE attempts RESTART", "TRUNCATE plan, listruns_audit",
			fmt.Sprintf("INSERT INTO plan VALUES (%d, '%s')", c.failures, c.state))
		page, err := engine.List(t.Context(), alice, history.Request{Target: daily})
		if c.failures < c.attempts {
			assert.NoError(t, err)
			assert.Len(t, page.Runs, 5)
			assert.Len(t, w.recorded(t, storage.Allowed), 1)
		} else {
			assert.Equal(t, c.state, sqlState(err))
			assert.Empty(t, w.recorded(t, storage.Allowed))
		}
		var attempts int
		require.NoError(t, w.owner.QueryRowContext(t.Context(), "SELECT last_value FROM attempts").Scan(&attempts))
		assert.Equal(t, c.attempts, attempts, c)
	}
}

// The revoker reads the log and changes what the reader has read, so no order of
// the two explains both. The server makes the reader start again.
func TestRetryMeetsTheRevocationThatCausedIt(t *testing.T) {
	w := postgresWorld(t)
	w.admit(t, 5)
	calls := 0
	store := w.open(t, w.runtime, func(ctx context.Context, tx sqlstore.HistoryTx, f storage.Fence) (storage.Authority, error) {
		a, err := readAuthority(ctx, tx, f)
		if calls++; calls == 1 {
			dbtest.Exec(t, w.owner, `BEGIN ISOLATION LEVEL SERIALIZABLE;
				SELECT count(*) FROM listruns_audit; UPDATE identities SET active = false; COMMIT`)
		}
		return a, err
	})
	assertError(t, get(t.Context(), newEngine(t, store), dailyPath), http.StatusConflict, "authorization_fence_changed")
	assert.Equal(t, 2, calls)
	assert.Empty(t, w.recorded(t, storage.Allowed))
}

func TestHistoryInANamedSchema(t *testing.T) {
	w := postgresWorld(t)
	config := sqlstore.Config{Dialect: sqlstore.PostgreSQL, Schema: `Odd "name"`}
	require.NoError(t, sqlstore.Migrate(t.Context(), w.owner, config))
	store, err := sqlstore.OpenHistory(t.Context(), w.owner, config, readAuthority)
	require.NoError(t, err)
	public := w.admin
	w.admin = store
	w.runKit(t, store)
	w.admit(t, 1)
	page, err := newEngine(t, public).List(t.Context(), alice, history.Request{Target: daily})
	require.NoError(t, err)
	assert.Empty(t, page.Runs)
	assert.Empty(t, w.recorded(t, storage.Allowed))
}

func TestKitThroughPgBouncer(t *testing.T) {
	w := postgresWorld(t)
	pooled, stop, err := server.StartPgBouncer(w.runtimeDSN)
	dbtest.Need(t, err)
	defer stop()
	w.runKit(t, w.open(t, w.pool(t, pooled+"&default_query_exec_mode=exec", 8), readAuthority))
}
