package cli_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/runlist"
)

// Each table spells the same run in another way: build, created on 1 March 2026,
// failed a minute later with the message "no disk".
func TestSpellings(t *testing.T) {
	const isoTimes, plainTimes = `'2026-03-01T00:00:00.000Z', '2026-03-01T00:01:00.000Z'`, `'2026-03-01 00:00:00', '2026-03-01 00:01:00'`
	servers := []dbtest.Backend{postgres, mariadb, dbtest.MySQLBackend}
	all := append(servers, sqlite)
	for _, c := range []struct {
		name            string
		on              []dbtest.Backend
		columns, values string
	}{
		{"text times", all, `id int primary key, job varchar(9), state varchar(9), error text, created varchar(30), ended varchar(30)`,
			`1, 'build', 'failed', 'no disk', ` + isoTimes},
		{"milliseconds", all, `id int primary key, job varchar(9), state varchar(9), error text, created bigint, ended bigint`,
			`1, 'build', 'failed', 'no disk', 1772323200000, 1772323260000`},
		{"seconds with a fraction", all, `id int primary key, job varchar(9), state varchar(9), error text, created double precision, ended double precision`,
			`1, 'build', 'failed', 'no disk', 1772323200.25, 1772323260.25`},
		{"an error in JSON", all, `id int primary key, job varchar(9), state varchar(9), error json, created bigint, ended bigint`,
			`1, 'build', 'failed', '{"code": 28, "message": "no disk"}', 1772323200, 1772323260`},
		{"errors in JSON", all, `id int primary key, job varchar(9), state varchar(9), errors json, created bigint, ended bigint`,
			`1, 'build', 'failed', '[{"msg": "earlier"}, {"msg": "no disk"}]', 1772323200, 1772323260`},
		{"errors in binary JSON", all[3:], `id int primary key, job varchar(9), state varchar(9), errors blob, created bigint, ended bigint`,
			`1, 'build', 'failed', jsonb('[{"error": "earlier"}, {"error": "no disk"}]'), 1772323200, 1772323260`},
		{"an error in the output", all, `id int primary key, job varchar(9), state varchar(9), output json, created bigint, ended bigint`,
			`1, 'build', 'failed', '{"message": "no disk"}', 1772323200, 1772323260`},
		{"an error on stderr", all, `id int primary key, job varchar(9), state varchar(9), stderr text, created bigint, ended bigint`,
			`1, 'build', 'failed', 'no disk', 1772323200, 1772323260`},
		{"no key and no status", all, `id int, job varchar(9), last_error text, created timestamp null, finished timestamp null`,
			`1, 'build', 'no disk', ` + plainTimes},
		{"done, without success", all, `id int primary key, job varchar(9), state varchar(9), success boolean, error text, created bigint, ended bigint`,
			`1, 'build', 'done', false, 'no disk', 1772323200, 1772323260`},
		{"a time for each ending", all, `id int primary key, worker varchar(9), state varchar(9), error text,
			completed_at timestamp null, inserted_at timestamp null, discarded_at timestamp null`,
			`1, 'build', 'discarded', 'no disk', null, ` + plainTimes},
		{"an enum and a binary id", servers[1:], `id binary(16) primary key, job varchar(9), state enum('new', 'it''s failed'), error text, created datetime, ended datetime`,
			`unhex('00ff'), 'build', 'it''s failed', 'no disk', ` + plainTimes},
		{"numbers with a comment", servers[1:], `id int primary key, job varchar(9), state tinyint comment '0: queued, 1: running, 6 failure, 7 success', error text, created datetime, ended datetime`,
			`1, 'build', 6, 'no disk', ` + plainTimes},
		{"an array of errors", servers[:1], `id uuid primary key, job char(9), state text check (state in ('new', 'dead')), errors text[], created timestamp, ended timestamp`,
			`gen_random_uuid(), 'build', 'dead', '{earlier,no disk}', ` + plainTimes},
	} {
		t.Run(c.name, func(t *testing.T) {
			dbtest.Each(t, c.on, func(t *testing.T, b dbtest.Backend) {
				db := newDatabase(t, b, `create table runs (`+c.columns+`)`)
				dbtest.Exec(t, db.DB, `insert into runs values (`+c.values+`)`)
				assertTheRun(t, startPeek(t, "--db", db.url, "--table", "runs"))
			})
		})
	}
}

func assertTheRun(t *testing.T, p *peek) {
	runs := p.runs(t, "default", runlist.Request{Terms: filter.Terms{filter.Statuses(filter.Failed)}})
	require.Len(t, runs, 1)
	require.NotNil(t, runs[0].Error)
	r, created := runs[0], time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	assert.Equal(t, line("", "build", filter.Failed, created, created.Add(time.Minute), "no disk"),
		line("", cmp.Or(r.WorkflowName, r.WorkflowID), r.Status, r.CreatedAt, r.CompletedAt, cause.Headline(r.Error.Message)))
}

func TestAsksForTheZoneOfLocalTimes(t *testing.T) {
	db := newDatabase(t, postgres,
		`create table runs (id int primary key, job text, state text, error text, created timestamp default now(), ended timestamp)`,
		`insert into runs values (1, 'build', 'failed', 'no disk', '2026-03-01 09:00:00', '2026-03-01 09:01:00')`)
	flags := []string{"--db", withParameter(t, db.url, "timezone", "Asia/Tokyo"), "--table", "runs"}
	fails(t, listruns(t, append([]string{"map"}, flags...)...), "--zone")
	for _, zone := range []string{"Asia/Tokyo", "+09:00"} {
		assertTheRun(t, startPeek(t, append(flags, "--zone", zone)...))
	}
}
