package faults_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const (
	seeded      = 200
	historyPath = "/api/v3/projects/acme/packages/shop/workflows/build/runs"

	// patience only keeps a broken test from hanging.
	patience = 2 * time.Minute
	tick     = 5 * time.Millisecond
)

// A site is a store with runs and history entries of acme and of globex.
type site struct {
	hosttest.Store
	token string // acme's
}

func newSite(t *testing.T, store hosttest.Store) site {
	t.Helper()
	store.Must(t, "migrate")
	store.Import(t, lines(runLine, "acme", seeded)+lines(runLine, "globex", seeded))
	store.Import(t, lines(entryLine, "acme", seeded)+lines(entryLine, "globex", seeded), "--history")
	return site{store, store.Key(t, "acme")}
}

// awaitTrue waits until a query gives true.
func awaitTrue(t *testing.T, db *sql.DB, query string) {
	t.Helper()
	require.Eventually(t, func() (ok bool) {
		return db.QueryRowContext(t.Context(), query).Scan(&ok) == nil && ok
	}, patience, tick, query)
}

func opaque(i int) string { return fmt.Sprintf("seed%012d", i) }

// created gives seven runs each time, so that pages end within ties.
func created(i int) time.Time { return time.Unix(1_700_000_000+int64(i/7), 0).UTC() }

func runLine(tenant string, i int) string {
	return runWith(tenant, i, fmt.Sprintf(`{"n":%d}`, i))
}

func runWith(tenant string, i int, inputs string) string {
	return fmt.Sprintf(`{"runId":"%[1]s/%[2]s","workflowId":"build","status":%[3]q,"createdAt":%[4]q,"inputs":%[5]s,`+
		`"owner":{"tenant":%[1]q,"subject":{"tenant":%[1]q,"issuer":"urn:x","subjectId":"u","lane":"oidc","kind":"user"}}}`+"\n",
		tenant, opaque(i), []string{"completed", "failed"}[i%2], created(i).Format(time.RFC3339), inputs)
}

func entryLine(project string, i int) string {
	return fmt.Sprintf(`{"projectId":%[1]q,"packageName":"shop","workflowId":"build","runId":"%[1]s-%[2]s","status":"running",`+
		`"version":1,"eventSequence":0,"stepCount":1,"admittedAtMs":%[3]d}`+"\n", project, opaque(i), created(i).UnixMilli())
}

func lines(line func(string, int) string, tenant string, n int) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(line(tenant, i))
	}
	return b.String()
}

func decodeLines[T any](t *testing.T, text string) (all []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var v T
		require.NoError(t, json.Unmarshal([]byte(line), &v))
		all = append(all, v)
	}
	return all
}

// export returns a tenant's runs, oldest first.
func export(t *testing.T, store hosttest.Store, tenant string) []item {
	t.Helper()
	return decodeLines[item](t, store.Must(t, "export", "--tenant", tenant, "--order", "oldest"))
}
