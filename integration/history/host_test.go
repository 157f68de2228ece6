package history_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

func lines(t testing.TB, admissions ...storage.Admission) string {
	var b strings.Builder
	for _, a := range admissions {
		require.NoError(t, json.NewEncoder(&b).Encode(a))
	}
	return b.String()
}

// serveRestricted serves a store, on PostgreSQL under the manual's grants.
func serveRestricted(t *testing.T, s hosttest.Store) *hosttest.Server {
	if strings.HasPrefix(string(s), "sqlite:") {
		return s.Serve(t)
	}
	role, dsn := newRole(t, string(s))
	dbtest.Exec(t, ownerDB(t, s), documentedGrants(t, "host-history.md", role))
	return hosttest.Store(dsn).Serve(t)
}

func ownerDB(t *testing.T, s hosttest.Store) *sql.DB {
	if path, ok := strings.CutPrefix(string(s), "sqlite:"); ok {
		return dbtest.Open(t, "sqlite3", path)
	}
	return dbtest.Open(t, "pgx", string(s))
}

func auditLog(t *testing.T, s hosttest.Store, project string) (log []storage.Audit) {
	for line := range strings.Lines(s.Must(t, "audit", "--tenant", project)) {
		var a storage.Audit
		require.NoError(t, json.Unmarshal([]byte(line), &a))
		log = append(log, a)
	}
	return log
}

func keyID(token string) string { return strings.Split(token, "_")[1] }

func TestHostServesImportedHistory(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, s hosttest.Store) {
		s.Must(t, "migrate")
		all := admissions(daily, 70)
		s.Import(t, "\uFEFF"+strings.ReplaceAll(lines(t, all...), "\n", "\r\n\r\n"), "--history")
		token, stranger := s.Key(t, "acme"), s.Key(t, "globex")
		server := serveRestricted(t, s)

		var got []storage.Admission
		for query := ""; ; {
			var page history.Page
			answer := server.Do(t, http.MethodGet, dailyPath+query, token, "", "X-Request-Id", "walk")
			require.Equal(t, http.StatusOK, answer.Status, server.Log())
			require.NoError(t, json.Unmarshal(answer.Body, &page))
			for _, e := range page.Runs {
				got = append(got, storage.Admission{Target: page.Target, Entry: e})
			}
			if page.Next == nil {
				break
			}
			query = fmt.Sprint("?after_admitted_at_ms=", page.Next.AdmittedAtMs, "&after_run_id=", page.Next.RunID)
		}
		slices.Reverse(got)
		assert.Equal(t, all, got)

		assert.Equal(t, `{"code":"forbidden"}`, string(server.Get(t, dailyPath, stranger).Body))
		assert.Equal(t, `{"code":"forbidden"}`, string(server.Get(t, strings.Replace(dailyPath, "acme", "no:such", 1), token).Body))
		assert.Equal(t, `{"code":"authentication_required"}`, string(server.Get(t, dailyPath, token+"x").Body))
		assert.Equal(t, `{"code":"route_not_found"}`, string(server.Do(t, http.MethodPost, dailyPath, token, "").Body))
		assert.Equal(t, `{"code":"invalid_request_body"}`, string(server.Do(t, http.MethodGet, dailyPath, token, "null").Body))
		assert.Equal(t, http.StatusOK, server.Get(t, "/readyz", "").Status)
		assert.Equal(t, http.StatusCreated, server.Do(t, http.MethodPost, "/runs", token, `{"workflowId":"build"}`).Status)
		assert.Len(t, server.Get(t, "/runs", token).JSON(t)["runs"], 1)

		log := auditLog(t, s, "acme")
		require.Len(t, log, 4)
		assert.Equal(t, fmt.Sprintf(`{"eventId":%q,"requestId":"walk","operationId":"workflow.run.list","projectId":"acme","packageName":"reports",`+
			`"workflowId":"daily","subject":{"type":"user","id":"%[2]s"},"authenticationId":"%[2]s:1","outcome":"allowed","reasons":["role_grant"],`+
			`"fence":{"projectVersion":1,"bindingVersion":1},"occurredAtMs":%d}`, log[0].EventID, keyID(token), log[0].OccurredAtMs),
			strings.Split(s.Must(t, "audit", "--tenant", "acme"), "\n")[0])
		assert.Equal(t, []any{storage.Denied, keyID(stranger)}, []any{log[3].Outcome, log[3].Subject.ID})
		assert.Len(t, auditLog(t, s, "no:such"), 1)
		assert.Empty(t, server.Log())
	})
}

func TestHostAuthority(t *testing.T) {
	const nextBinding = "INSERT INTO host_role_bindings SELECT project_id, subject_id, 2, '%s', '%s' FROM host_role_bindings WHERE subject_id = $1"
	hosttest.Each(t, func(t *testing.T, s hosttest.Store) {
		s.Must(t, "migrate")
		server, db := serveRestricted(t, s), ownerDB(t, s)
		for _, c := range []struct {
			change         string
			history, other int
		}{
			{fmt.Sprintf(nextBinding, "active", "owner"), 200, 200},
			{fmt.Sprintf(nextBinding, "active", "admin"), 200, 200},
			{fmt.Sprintf(nextBinding, "active", "operator"), 200, 200},
			{fmt.Sprintf(nextBinding, "active", "guest"), 403, 200},
			{fmt.Sprintf(nextBinding, "revoked", "viewer"), 403, 200},
			{"UPDATE host_identities SET state = 'disabled' WHERE subject_id = $1", 401, 401},
			{"UPDATE host_credentials SET not_before_ms = 1, expires_at_ms = 99999999999999 WHERE id = $1", 200, 200},
			{"UPDATE host_credentials SET not_before_ms = 99999999999999 WHERE id = $1", 401, 401},
			{"UPDATE host_credentials SET expires_at_ms = 0 WHERE id = $1", 401, 401},
			{"UPDATE host_projects SET version = 2, state = 'archived' WHERE id <> $1", 403, 200},
		} {
			token := s.Key(t, "acme")
			_, err := db.ExecContext(t.Context(), c.change, keyID(token))
			require.NoError(t, err)
			assert.Equal(t, c.history, server.Get(t, dailyPath, token).Status, c.change)
			assert.Equal(t, c.other, server.Get(t, "/runs", token).Status, c.change)
		}
		// This tenant's id is no project's.
		assert.Equal(t, http.StatusOK, server.Get(t, "/runs", s.Key(t, "~x")).Status)
	})
}

func TestHostRevocationUnderLoad(t *testing.T) {
	const readers = 8
	hosttest.Each(t, func(t *testing.T, s hosttest.Store) {
		s.Must(t, "migrate")
		s.Import(t, lines(t, admissions(daily, 40)...), "--history")
		server := serveRestricted(t, s)
		var mu sync.Mutex
		answers := map[int][]string{}
		for range dbtest.Size(2, 50) {
			token := s.Key(t, "acme")
			var revoked atomic.Bool
			var wg sync.WaitGroup
			for range readers {
				wg.Go(func() {
					for tooLate := false; !tooLate; {
						tooLate = revoked.Load()
						answer := server.Get(t, dailyPath, token)
						assert.False(t, tooLate && answer.Status != http.StatusUnauthorized, "%d after the revocation", answer.Status)
						mu.Lock()
						answers[answer.Status] = append(answers[answer.Status], answer.Header.Get("X-Request-Id"))
						mu.Unlock()
					}
				})
			}
			result := s.Try(t, nil, "revoke", keyID(token))
			revoked.Store(true)
			wg.Wait()
			require.Zero(t, result.Exit, result.Stderr)
		}
		recorded := map[storage.Outcome][]string{}
		for _, a := range auditLog(t, s, "acme") {
			recorded[a.Outcome] = append(recorded[a.Outcome], a.RequestID)
		}
		require.NotEmpty(t, answers[http.StatusOK])
		assertSameSet(t, answers[http.StatusOK], recorded[storage.Allowed])
		assertSameSet(t, answers[http.StatusConflict], recorded[storage.Denied])
		assert.Empty(t, server.Log())
		t.Logf("%d served, %d stopped by the fence", len(answers[http.StatusOK]), len(answers[http.StatusConflict]))
	})
}

func TestHostImportRefusesBadHistory(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, s hosttest.Store) {
		s.Must(t, "migrate")
		all := admissions(daily, 4500) // more than one batch
		s.Import(t, lines(t, all[0]), "--history")
		late, stored := all[1], all[0]
		late.AdmittedAtMs++
		stored.AdmittedAtMs++
		for last, want := range map[string]string{
			lines(t, late):   "has another admittedAtMs than on line 1",
			lines(t, stored): "a run's admission time cannot change",
			strings.Replace(lines(t, all[1]), "{", `{"inputs":"secret",`, 1): `unknown member "inputs"`,
			strings.Replace(lines(t, all[1]), "succeeded", "completed", 1):   `status "completed" is not one of`,
		} {
			result := s.Try(t, strings.NewReader(lines(t, all[1:]...)+last), "import", "--history", "-")
			assert.Equal(t, 1, result.Exit)
			assert.Contains(t, result.Stderr, "line 4500: ")
			assert.Contains(t, result.Stderr, want)
			assert.NotContains(t, result.Stderr, "secret")
		}
		var n int
		require.NoError(t, ownerDB(t, s).QueryRowContext(t.Context(), "SELECT count(*) FROM listruns_admissions").Scan(&n))
		assert.Equal(t, 1, n)
	})
}

func TestHostOnAStandby(t *testing.T) {
	p := dbtest.StartPostgres(t, "fsync=off")
	s := hosttest.Store(p.DSN())
	s.Must(t, "migrate")
	token := s.Key(t, "acme")
	p.Crash()
	require.NoError(t, os.WriteFile(filepath.Join(p.Dir, "data", "standby.signal"), nil, 0o666))
	require.NoError(t, p.Start("fsync=off"))

	db := ownerDB(t, s)
	store, err := sqlstore.OpenHistory(t.Context(), db, dbtest.PostgresBackend.Config(), readAuthority)
	require.NoError(t, err)
	assert.ErrorIs(t, store.Ready(t.Context()), sqlstore.ErrReadOnly)
	server := s.Serve(t)
	assert.Equal(t, http.StatusOK, server.Get(t, "/runs", token).Status)
	assert.Equal(t, http.StatusServiceUnavailable, server.Get(t, "/readyz", "").Status)
	assert.Equal(t, `{"code":"workflow_run_list_unavailable"}`, string(server.Get(t, dailyPath, token).Body))

	dbtest.Exec(t, db, "SELECT pg_promote()")
	assert.Equal(t, http.StatusOK, server.Get(t, "/readyz", "").Status)
	assert.Equal(t, http.StatusOK, server.Get(t, dailyPath, token).Status)
}
