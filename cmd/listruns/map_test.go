package main

import (
	"database/sql"
	"go/format"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newDatabase makes a SQLite file the default database.
func newDatabase(t *testing.T, statements string) {
	path := filepath.Join(t.TempDir(), "app.db")
	db, err := sql.Open("sqlite3", path)
	require.NoError(t, err)
	_, err = db.Exec(statements)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	odd := filepath.Join(filepath.Dir(path), "мои данные #1 100%.db")
	require.NoError(t, os.Rename(path, odd))
	t.Setenv(envDB, "sqlite:"+odd)
}

func TestMapPrintsAFile(t *testing.T) {
	newDatabase(t, `create table jobs (id integer primary key, org_id text not null, kind text, queue text, error text,
			state text check (state in ('queued', 'running', 'done', 'failed')), created_at integer not null, finished_at integer);
		create index jobs_list on jobs (org_id, created_at);
		insert into jobs values (1, 'acme', 'build', 'default', null, 'done', 1772323200000, 1772323260000)`)
	file := succeed(t, "map", "--table", "JOBS")
	_, body, _ := strings.Cut(file, "func Mapping() sqlstore.Table {")
	body, optional, _ := strings.Cut(body, "\n// These indexes are optional")
	assert.Contains(t, optional, "//\tCREATE INDEX")
	assert.Equal(t, `
	return sqlstore.Table{
		Dialect:    sqlstore.SQLite,
		Name:       "jobs",
		Tenant:     []string{"org_id"},
		ID:         "id",
		CreatedAt:  "created_at",
		FinishedAt: "finished_at",
		TimeUnit:   time.Millisecond,
		Workflow:   "kind",
		Status:     "state",
		Statuses: map[string]filter.Status{
			"done":    filter.Completed,
			"failed":  filter.Failed,
			"queued":  filter.Pending,
			"running": filter.Running,
		},
		OtherStatus: filter.Pending,
		Members: sqlstore.Members{
			"error": storage.MemberError,
		},
		Labels: sqlstore.Labels{
			"queue": {Column: "queue"},
			"state": {Column: "state"},
		},
		Indexes: sqlstore.OneIndex,
	}
}
`, body)
}

func TestMapGuesses(t *testing.T) {
	const plain = `create table runs (id integer primary key, kind text, status text, created_at datetime`
	const large = plain + `); insert into runs select n, 'w', 'done', strftime('%Y-%m-%dT%H:%M:%fZ', 1772323200 + n, 'unixepoch')
		from (with recursive s (n) as (select 1 union all select n + 1 from s where n <= 101000) select n from s)`
	for name, c := range map[string]struct {
		schema, flags string
		want          []string
	}{
		"empty table": {plain + `)`, "", []string{`"failed": filter.Failed`, `lower("status")`, "No row that was read has", "sqlstore.NoIndex", "reads the whole table"}},
		"camel case": {
			`create table runs ("runId" text primary key, "tenantId" text, "workflowName" text, "State" text, "createdAt" text, "deletedAt" text);
			insert into runs values ('a', 't', 'w', 'InProgress', '2026-03-01T00:00:00Z', null), ('b', 't', 'w', 'TimedOut', '2026-03-01T00:00:01Z', null)`,
			"", []string{`ID: "runId"`, `[]string{"tenantId"}`, `"InProgress": filter.Running`, `"TimedOut": filter.Failed`, `"deletedAt" IS NULL`},
		},
		"a prefix on every column": {
			`create table runs (r_id integer primary key, r_job text, r_status text, r_created integer, r_finished integer);
			insert into runs values (1, 'w', 'failure', 1772323200000000, 0)`,
			"", []string{`Workflow: "r_job"`, `FinishedAt: "r_finished"`, "time.Microsecond"},
		},
		"no status": {
			`create table runs (id integer primary key, handler text, created_at datetime, locked_at datetime, failed_at datetime)`,
			"", []string{`WHEN "failed_at" IS NOT NULL THEN 'failed' WHEN "locked_at" IS NOT NULL THEN 'running' ELSE 'pending'`},
		},
		"a status and a conclusion": {
			plain + `, conclusion text); insert into runs values (1, 'w', 'completed', '2026-03-01 00:00:00', 'failure'), (2, 'w', 'completed', '2026-03-01 00:00:00', 'success')`,
			"", []string{`Status: "status"`, "{Stored: \"completed\", If: `\"conclusion\" = 'failure'`, Status: filter.Failed}"},
		},
		"statuses in a table": {
			`create table status (id integer primary key, name text); insert into status values (4, 'Aborted');
			create table runs (id integer primary key, status_id integer, created_at datetime); insert into runs values (1, 4, '2026-03-01 00:00:00')`,
			"", []string{`"Aborted": filter.Cancelled`, `Workflow: "'runs'"`},
		},
		"numbers": {
			`create table runs (id integer primary key, state integer, created integer, ended integer);
			insert into runs values (1, 8, 1772323200, 1772323201), (2, 8, 1772323200, 1772323201), (3, 9, 1772323200, 1772323201), (4, 0, 1772323200, 0)`,
			"", []string{"--statuses 0=pending,8=completed,9=failed"},
		},
		"a tenant that some rows lack": {
			plain + `, org_id text); insert into runs values (1, 'w', 'done', '2026-03-01 00:00:00', 'a'), (2, 'w', 'done', '2026-03-01 00:00:00', null)`,
			"", []string{`OnlyTenant: "default"`, "--tenant org_id", `"org_id": {Column: "org_id"}`},
		},
		"tags in a table": {
			plain + `); create table run_tags (run_id integer references runs, "key" text, value text)`,
			"", []string{"From: `\"run_tags\"`"},
		},
		"text that would end a comment": {
			plain + "); insert into runs values (1, 'w', 'a' || char(10, 27, 65279) || '`\"b', '2026-03-01 00:00:00')",
			"", []string{`"a\n\x1b\ufeff` + "`" + `\"b": filter.Pending`},
		},
		"one spelling in a large table": {
			large, "", []string{`TimeLayout: "2006-01-02T15:04:05.000Z"`, `"cancelled": filter.Cancelled`},
		},
		"another spelling in the middle of one": {
			large + `; update runs set created_at = '2026-03-01 00:00:00' where id = 6000`, "", []string{`CreatedAt: "created_at", No column looks like a finish time, so runs have no duration; --finished names one. Workflow:`},
		},
		"the error of an earlier attempt": {
			plain + `, last_error text); insert into runs values (1, 'w', 'done', '2026-03-01 00:00:00', '{"message":"timeout"}')`,
			"", []string{`filter.Cancelled, }, OtherStatus: filter.Pending,`},
		},
		"errors in JSON and in plain text": {
			plain + `, error text); insert into runs values (1, 'w', 'failed', '2026-03-01 00:00:00', '{"error":"Bad Request","message":"declined"}')`,
			"", []string{`nullif(nullif(nullif("error", '{}'), '[]'), 'null')`},
		},
		"a misspelled status": {
			`create table runs (id integer primary key, status text, enqueued_at datetime); insert into runs values (1, 'done', '2026-03-01 00:00:00')`,
			"--statuses dnoe=failed", []string{`No row that was read has "dnoe"`, `ID: "id", CreatedAt: "enqueued_at"`},
		},
		"words that no row has yet": {
			plain + `); insert into runs values (1, 'w', 'SUCCESS', '2026-03-01 00:00:00')`,
			"--statuses HALTED=paused", []string{`"FAILURE": filter.Failed`, `"TIMED_OUT": filter.Failed`, `"HALTED": filter.Paused`, "No column looks like an error"},
		},
		"words that are known only in part": {
			plain + `); insert into runs select null, 'w', column1, '2026-03-01 00:00:00' from (values ('ContinuedAsNew'), ('retry_limit'), ('not_processed'), ('new_order'))`,
			"", []string{`"ContinuedAsNew": filter.Completed`, "--statuses new_order=pending,not_processed=pending,retry_limit=failed."},
		},
		"a flag changes only what it names": {
			`create table runs (id integer primary key, state integer, created integer, ended integer);
			insert into runs values (1, 8, 1772323200, 1772323201), (2, 8, 1772323200, 1772323201), (3, 9, 1772323200, 1772323201)`,
			"--statuses 9=completed", []string{`"8": filter.Completed`, "--statuses 8=completed."},
		},
		"a flag keeps the rules of other values": {
			plain + `, error text); insert into runs values (1, 'w', 'done', '2026-03-01 00:00:00', 'no disk'), (2, 'w', 'x', '2026-03-01 00:00:00', null)`,
			"--statuses x=paused", []string{`{Stored: "done"`},
		},
		"a name, retries and times that are floats": {
			plain + `, title text, retry_count integer, error_log text, start_time real, end_time float);
			insert into runs values (1, 'w', 'failed', '2026-03-01 00:00:00', 'Fix it', 1, 'no disk', 1772323200.5, 1772323201.5)`,
			"", []string{`"name": {Column: "title"}`, `"retry_count" + 1`, `"error_log": storage.MemberError`, `FinishedAt: "end_time"`, `"start_time": storage.MemberStartedAt`},
		},
		"flags": {
			plain + `, a text, b text, n integer, queue text, args text)`,
			"--tenant a,b --id n --workflow lower(kind) --statuses x=paused --other-status running --label first=a --label queue=none --inputs args --where n>0 --zone Asia/Tokyo",
			[]string{`[]string{"a", "b"}`, `ID: "n"`, `"lower(kind)"`, `{ "x": filter.Paused,`, "OtherStatus: filter.Running",
				`Labels{ "first": {Column: "a"}, "state": {Column: "status"}, }`, `"args": storage.MemberInputs`, `Where: "n>0"`, `LoadLocation("Asia/Tokyo")`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			newDatabase(t, c.schema)
			file := succeed(t, append([]string{"map", "--table", "runs"}, strings.Fields(c.flags)...)...)
			formatted, err := format.Source([]byte(file))
			require.NoError(t, err)
			assert.Equal(t, file, string(formatted))
			flat := strings.Join(strings.Fields(strings.ReplaceAll(file, "//", "")), " ")
			for _, want := range c.want {
				assert.Contains(t, flat, want)
			}
		})
	}
}

func TestMapSaysWhatItCannotTell(t *testing.T) {
	newDatabase(t, `create table jobs (id integer primary key, kind text, state text, created_at datetime);
		insert into jobs values (1, 'build', 'done', '2026-03-01 00:00:00');
		create table auftrag (nr integer primary key, zustand text, angelegt datetime, anzahl integer);
		insert into auftrag values (1, 'fertig', '2026-03-01 00:00:00', 3);
		create table steps (build text, n integer, state text, created_at datetime, primary key (build, n));
		create table log (a text, state text, created_at datetime)`)
	notes := filepath.Join(t.TempDir(), "notes.txt")
	require.NoError(t, os.WriteFile(notes, []byte(strings.Repeat("not a database\n", 99)), 0o600))
	for args, want := range map[string]string{
		"map --table job":                        "no table \"job\".\nThese tables look as if they held runs",
		"map --table auftrag":                    "--created; the candidates are angelegt.",
		"map --table auftrag --created angelegt": "--status, which also takes SQL; the candidates are zustand and anzahl.",
		"map --table steps":                      "--tenant build",
		"map --table jobs --time-unit s":         "those in created_at are not",
		"map --table log":                        "--id",
		"map --table jobs --workflow knid":       "Its columns are id, kind, state and created_at.",
		"map --table jobs --where a=":            "--where",
		"map --table jobs --created kind":        "does not hold times",
		"map --table jobs --statuses done":       "STORED=STATUS",
		"map --db sqlite:missing.db":             "no SQLite file at",
		"map --db sqlite:" + notes:               "not a database",
		"map --db app.db":                        "sqlite:PATH",
		"peek --table jobs --addr example:80":    "not on loopback",
	} {
		o := listruns(t.Context(), strings.Fields(args)...)
		assert.NotZero(t, o.exit, args)
		assert.Contains(t, o.stderr, want, args)
	}
	assert.NoFileExists(t, "missing.db")
}
