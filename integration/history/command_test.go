package history_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/storage"
)

const (
	pageEventID   = "11111111-1111-4111-8111-111111111111"
	denialEventID = "22222222-2222-4222-8222-222222222222"
)

// A local is a store with three entries, a key, and a command that reads two.
type local struct {
	store          hosttest.Store
	token, command string
	credentialFile string
}

func newLocal(t *testing.T) *local {
	l := &local{store: hosttest.SQLite(t)}
	l.store.Must(t, "migrate")
	l.store.Import(t, lines(t, admissions(daily, 3)...), "--history")
	l.token = l.store.Key(t, "acme")
	l.credentialFile = privateFile(t, l.token+"\r\n")
	l.command = fmt.Sprintf(`{"schemaVersion":1,"operation":"workflow.run.list",
		"options":{"databasePath":%q,"credentialFilePath":%q},
		"request":{"projectId":"acme","packageName":"reports","workflowId":"daily","limit":2,"after":null,
			"requestId":"local-1","auditEventId":%q,"failureAuditEventId":%q}}`,
		strings.TrimPrefix(string(l.store), "sqlite:"), l.credentialFile, pageEventID, denialEventID)
	return l
}

func privateFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func runFile(t *testing.T, path string) hosttest.Result {
	return hosttest.Run(t, hosttest.Command(t, "run", "--command-file", path))
}

// run runs the command after replacing texts in it, given as old, new, old, new.
func (l *local) run(t *testing.T, replace ...string) hosttest.Result {
	return runFile(t, privateFile(t, strings.NewReplacer(replace...).Replace(l.command)))
}

func assertFails(t *testing.T, r hosttest.Result, exit int, code, message string) {
	t.Helper()
	var failure map[string]string
	require.NoError(t, json.Unmarshal([]byte(r.Stderr), &failure), r.Stderr)
	assert.Equal(t, []any{exit, "", 1, 2, code}, []any{r.Exit, r.Stdout, strings.Count(r.Stderr, "\n"), len(failure), failure["code"]}, r.Stderr)
	assert.Contains(t, failure["message"], message)
}

func TestLocalCommand(t *testing.T) {
	l := newLocal(t)
	first := l.run(t)
	require.Zero(t, first.Exit, first.Stderr)
	assert.Empty(t, first.Stderr)

	replay := l.run(t, `{"schemaVersion"`, "\uFEFF"+`{"schemaVersion"`, "\n", "\r\n",
		`"options":{`, `"options":{"busyTimeoutMs":2000,"deploymentRoot":"/","ownerPepperKeyringDirectory":"/","profile":"edge",`)
	assert.Equal(t, first, replay)
	assertFails(t, l.run(t, `"limit":2`, `"limit":3`), 1, "workflow_run_list_unavailable", "event id")
	assertFails(t, l.run(t, `"acme"`, `"globex"`), 1, "forbidden", "")
	assertFails(t, l.run(t, `"acme"`, `"globex"`), 1, "forbidden", "")
	assertFails(t, l.run(t, `"acme"`, `"initech"`), 1, "security_audit_unavailable", "event id")
	allowed, denied := auditLog(t, l.store, "acme"), auditLog(t, l.store, "globex")
	require.Equal(t, []int{1, 1}, []int{len(allowed), len(denied)})
	assert.Equal(t, []any{pageEventID, "local-1", storage.Allowed}, []any{allowed[0].EventID, allowed[0].RequestID, allowed[0].Outcome})
	assert.Equal(t, []any{denialEventID, storage.Denied}, []any{denied[0].EventID, denied[0].Outcome})

	overHTTP := string(l.store.Serve(t).Get(t, dailyPath+"?limit=2", l.token).Body)
	assert.Equal(t, strings.Replace(overHTTP, `"schema":"qinglong/plugin-package-workflow-run-list@v1"`,
		`"schemaVersion":1,"operation":"workflow.run.list"`, 1)+"\n", first.Stdout)

	_, next, _ := strings.Cut(strings.TrimSuffix(first.Stdout, "}\n"), `"next":`)
	last := l.run(t, `"after":null`, `"after":`+next, "11111111-", "33333333-")
	assert.Contains(t, last.Stdout, `"runs":[{"runId":"`+runID(daily, 0))
	assert.Contains(t, last.Stdout, `"truncated":false,"next":null}`)

	l.store.Must(t, "revoke", keyID(l.token))
	assertFails(t, l.run(t), 1, "authentication_required", "credential_revoked")
}

func TestLocalCommandRefusals(t *testing.T) {
	l := newLocal(t)
	for _, c := range [][4]string{
		{`"limit":2`, `"limit":0`, "invalid_workflow_run_query", "limit"},
		{`"limit":2`, `"limit":65`, "invalid_workflow_run_query", "limit"},
		{`"after":null`, `"after":{"runId":"a"}`, "invalid_workflow_run_query", "cursor"},
		{`"reports"`, `"Reports"`, "invalid_route_path", "packageName"},
		{"host.db", "missing.db", "workflow_run_list_unavailable", "does not exist"},
		{l.credentialFile, privateFile(t, "rl_a_b"), "authentication_required", "no valid token"},
		{`"limit":2`, `"limit":"2"`, "invalid_command", "request: limit: expected int"},
		{`"limit":2`, `"Limit":2`, "invalid_command", `"Limit" is unknown`},
		{`"limit":2`, `"limit":2,"limit":3`, "invalid_command", "repeated"},
		{`"after":null`, `"after":{"admittedAtMs":1,"runId":"a","x":1}`, "invalid_command", `"x" is unknown`},
		{`"requestId":"local-1",`, "", "invalid_command", "requestId is missing"},
		{`"schemaVersion":1`, `"schemaVersion":2`, "invalid_command", "schemaVersion"},
		{denialEventID, pageEventID, "invalid_command", "two different UUIDs"},
		{"-4111-", "-1111-", "invalid_command", "version 4"},
		{"}}", "}} {}", "invalid_command", "after top-level value"},
		{"}}", "}}" + strings.Repeat(" ", 16<<10+1-len(l.command)), "invalid_command", "larger than 16 KiB"},
	} {
		assertFails(t, l.run(t, c[0], c[1]), 1, c[2], c[3])
	}

	path, link := privateFile(t, l.command), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(path, link))
	assertFails(t, runFile(t, link), 1, "invalid_command", "not a regular file")
	assertFails(t, runFile(t, t.TempDir()), 1, "invalid_command", "not a regular file")
	require.NoError(t, os.Chmod(l.credentialFile, 0o640))
	assertFails(t, runFile(t, path), 1, "authentication_required", "mode 0640")
	require.NoError(t, os.Chmod(path, 0o644))
	assertFails(t, runFile(t, path), 1, "invalid_command", "mode 0644")
	assertFails(t, hosttest.Run(t, hosttest.Command(t, "run")), 64, "invalid_command", "--command-file is required")
	assertFails(t, hosttest.Run(t, hosttest.Command(t, "run", "--command-file", path, "extra")), 64, "invalid_command", "argument")
	assert.Empty(t, auditLog(t, l.store, "acme"))

	require.NoError(t, os.Chmod(l.credentialFile, 0o600))
	assert.Zero(t, l.run(t, "}}", "}}"+strings.Repeat(" ", 16<<10-len(l.command))).Exit)
}

func TestLocalCommandOnALockedDatabase(t *testing.T) {
	l := newLocal(t)
	db := ownerDB(t, l.store)
	db.SetMaxOpenConns(1)
	dbtest.Exec(t, db, "BEGIN IMMEDIATE")
	assertFails(t, l.run(t, `"options":{`, `"options":{"busyTimeoutMs":0,`), 1, "workflow_run_list_unavailable", "deadline")
}
