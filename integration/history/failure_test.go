package history_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
)

func TestInvalidRow(t *testing.T) {
	eachWorld(t, dbtest.Backends(), func(t *testing.T, w *world) {
		damages := []string{
			"status = 'completed'", "version = 0", "step_count = 129", "event_sequence = 9007199254740992",
			"queued_at_ms = -1", "cancel_reason = 'user'", "cancel_requested_at_ms = 1", "run_id = 'a\"b'",
		}
		if !w.isPostgres() {
			damages = append(damages, "version = 'four'", "started_at_ms = 1.5")
		}
		engine := newEngine(t, w.store)
		for _, damage := range damages {
			w.admit(t, 7)
			dbtest.Exec(t, w.owner, "UPDATE listruns_admissions SET "+damage+" WHERE run_id = '"+runID(daily, 1)+"'")
			assertError(t, get(t.Context(), engine, dailyPath), http.StatusServiceUnavailable, "workflow_run_list_unavailable")
			dbtest.Exec(t, w.owner, "DELETE FROM listruns_admissions")
		}
		assert.Empty(t, w.recorded(t, storage.Allowed))
	})
}

// sabotage makes the insert of an audit record fail, or else its commit, if its
// request id is "doomed".
func (w *world) sabotage(t *testing.T, atCommit bool) {
	switch {
	case w.isPostgres():
		when := map[bool]string{true: "INITIALLY DEFERRED", false: "NOT DEFERRABLE"}[atCommit]
		dbtest.Exec(t, w.owner,
			`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE EXCEPTION ''sabotage''; END'`,
			`CREATE CONSTRAINT TRIGGER sabotage AFTER INSERT ON listruns_audit `+when+`
				FOR EACH ROW WHEN (NEW.request_id = 'doomed') EXECUTE FUNCTION fail()`)
	case atCommit:
		dbtest.Exec(t, w.owner,
			`CREATE TABLE orphans (project TEXT REFERENCES projects DEFERRABLE INITIALLY DEFERRED)`,
			`CREATE TRIGGER sabotage AFTER INSERT ON listruns_audit WHEN NEW.request_id = 'doomed'
				BEGIN INSERT INTO orphans VALUES ('none'); END`)
		w.runtime = dbtest.Open(t, w.Driver, "file:"+w.dsn+"?_foreign_keys=1&_pragma=foreign_keys(1)")
		w.store = w.open(t, w.runtime, readAuthority)
	default:
		// Like an interrupted write, this ends the whole transaction.
		dbtest.Exec(t, w.owner, `CREATE TRIGGER sabotage AFTER INSERT ON listruns_audit WHEN NEW.request_id = 'doomed'
			BEGIN SELECT RAISE(ROLLBACK, 'sabotage'); END`)
	}
}

func eachSabotage(t *testing.T, backends []dbtest.Backend, test func(t *testing.T, w *world, atCommit bool)) {
	for name, atCommit := range map[string]bool{"insert": false, "commit": true} {
		t.Run(name, func(t *testing.T) {
			eachWorld(t, backends, func(t *testing.T, w *world) { test(t, w, atCommit) })
		})
	}
}

func TestAuditOrCommitFails(t *testing.T) {
	eachSabotage(t, dbtest.Backends(), func(t *testing.T, w *world, atCommit bool) {
		w.admit(t, 3)
		w.sabotage(t, atCommit)
		engine := newEngine(t, w.store)
		doomed := http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			r.Header.Set("X-Request-Id", "doomed")
			engine.ServeHTTP(rw, r)
		})
		assertError(t, get(t.Context(), doomed, dailyPath), http.StatusServiceUnavailable, "workflow_run_list_unavailable")
		next := get(t.Context(), engine, dailyPath)
		assert.Equal(t, http.StatusOK, next.Code)

		dbtest.Exec(t, w.owner, "UPDATE identities SET active = false")
		assertError(t, get(t.Context(), doomed, dailyPath), http.StatusServiceUnavailable, "security_audit_unavailable")
		assert.Equal(t, []string{requestID(next)}, w.recorded(t, storage.Allowed))
		assert.Empty(t, w.recorded(t, storage.Denied))
		assert.Zero(t, w.runtime.Stats().InUse)
	})
}

func TestUnknownTargetLooksEmpty(t *testing.T) {
	eachWorld(t, dbtest.Backends(), func(t *testing.T, w *world) {
		engine := newEngine(t, w.store)
		unknown := get(t.Context(), engine, dailyPath)

		theirs := storage.Target{ProjectID: "globex", PackageName: "reports", WorkflowID: "daily"}
		require.NoError(t, w.admin.Put(t.Context(), admissions(theirs, 3)...))
		foreign := get(t.Context(), engine, dailyPath)

		w.admit(t, 1)
		require.NoError(t, w.admin.Delete(t.Context(), "acme", runID(daily, 0)))
		emptied := get(t.Context(), engine, dailyPath)

		assert.True(t, strings.HasSuffix(unknown.Body.String(), `"after":null,"runs":[],"truncated":false,"next":null}`), unknown.Body)
		assert.Equal(t, unknown.Body.String(), foreign.Body.String())
		assert.Equal(t, unknown.Body.String(), emptied.Body.String())
		assert.Len(t, w.recorded(t, storage.Allowed), 3)
	})
}
