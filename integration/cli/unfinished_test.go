package cli_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
)

// jobsWith returns the statements for a table with a run in each of four states, and a partial index.
func jobsWith(table, status, predicate string) []string {
	states := []any{table, "'queued'", "'running'", "'done'", "'failed'"}
	if status == "integer not null" {
		states = []any{table, 0, 1, 2, 3}
	}
	return []string{
		fmt.Sprintf(`create table %s (id integer primary key, kind text not null, state %s, created_at bigint not null, finished_at bigint)`, table, status),
		fmt.Sprintf(`insert into %s values (1, 'a', %v, 1772323200, null), (2, 'a', %v, 1772323201, null),
			(3, 'a', %v, 1772323202, 1772323302), (4, 'a', %v, 1772323203, 1772323303)`, states...),
		fmt.Sprintf(`create index %s_open on %[1]s (created_at) where %s`, table, predicate),
	}
}

var unfinishedLine = regexp.MustCompile(`(?m)^\s*(//)? ?Unfinished: `)

func TestMapWritesUnfinishedOnlyWhereItIsCertain(t *testing.T) {
	const (
		certain, comment, nothing = "certain", "a comment", "nothing"

		closed   = `text not null check (state in ('queued', 'running', 'done', 'failed'))`
		notOver  = `state not in ('done', 'failed')`
		underWay = `state in ('queued', 'running')`
	)
	type testCase struct {
		status, predicate, want string
		flags                   []string
	}
	numbers := []string{"--statuses", "0=pending,1=running,2=completed,3=failed"}
	everywhere := []testCase{
		{"text not null", notOver, certain, nil},
		{"varchar(20) not null", notOver, certain, nil},
		{"varchar(20) not null", `state <> 'done'`, certain, nil},
		{"text", notOver, comment, nil}, // NULL lists as pending
		{"text", `state is null or ` + notOver, certain, nil},
		{"text not null", `state not in ('done', 'failed', 'lost in the post')`, comment, nil},
		{"text not null", underWay, comment, nil},                         // as does any other value
		{"text", underWay, comment, []string{"--other-status", "failed"}}, // a usual word such as retrying is mapped
		{"integer not null", `state in (0, 1)`, certain, append([]string{"--other-status", "failed"}, numbers...)},
		{"text not null", notOver, nothing, []string{"--statuses", "failed=paused"}},
		{closed, underWay, certain, nil},
		{closed, `state > 'p'`, certain, nil},
		{`text check (state in ('queued', 'running', 'done', 'failed'))`, underWay, comment, nil},
		{`text not null check (state in ('queued', 'running', 'done', 'failed') or id > 9)`, underWay, comment, nil},
		{`text not null check (state in ('queued', 'running', 'paused', 'done', 'failed'))`, underWay, comment, nil},
		{"text not null", `state > 'p'`, comment, nil},
		{"integer not null", `state not in (2, 3)`, certain, numbers},
		{"integer not null", `state < 2`, comment, numbers},
		{closed, `finished_at is null`, comment, nil},
		{closed, notOver + ` and "kind" <> 'b'`, comment, nil},
		{closed, `finished_at is not null`, nothing, nil},
		{closed, `state = 'queued'`, nothing, nil},
		{closed, `state is not null`, nothing, nil},
	}
	own := map[string][]testCase{
		sqlite.Name: {
			{"text not null collate nocase", notOver, comment, nil}, // DONE is not mapped
			{"text not null", "state <> 'done' -- why\n and state <> 'failed'", certain, nil},
		},
		postgres.Name: {
			{"text not null", `state <> all ('{done,failed}')`, certain, nil},
			{"text not null collate caseless", notOver, comment, nil},
			{"stage not null", `state < 'done'`, certain, nil},
			{"stage", `state < 'done'`, comment, nil},
		},
	}
	dbtest.Each(t, []dbtest.Backend{sqlite, postgres}, func(t *testing.T, b dbtest.Backend) {
		db := newDatabase(t, b)
		if b.Name == postgres.Name {
			dbtest.Exec(t, db.DB, `create type stage as enum ('queued', 'running', 'done', 'failed')`,
				`create collation caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)`)
		}
		for i, c := range append(own[b.Name], everywhere...) {
			table := fmt.Sprint("jobs", i)
			dbtest.Exec(t, db.DB, jobsWith(table, c.status, c.predicate)...)
			result := listruns(t, append([]string{"map", "--db", db.url, "--table", table}, c.flags...)...)
			require.Zero(t, result.Exit, "%v: %s", c, result.Stderr)
			got := nothing
			if line := unfinishedLine.FindStringSubmatch(result.Stdout); line != nil {
				got = map[string]string{"": certain, "//": comment}[line[1]]
			}
			assert.Equal(t, c.want, got, "%v", c)
		}
	})
}

func TestPeekMissesNoUnfinishedRun(t *testing.T) {
	dbtest.Each(t, []dbtest.Backend{sqlite, postgres}, func(t *testing.T, b dbtest.Backend) {
		for _, predicate := range []string{`state in ('queued', 'running')`, `finished_at is null`, `state is null or state not in ('done', 'failed')`} {
			db := newDatabase(t, b, jobsWith("jobs", "text", predicate)...)
			t.Run(predicate, func(t *testing.T) {
				p := startPeek(t, "--db", db.url)
				dbtest.Exec(t, db.DB, `insert into jobs values (5, 'a', 'queued', 1772323204, 1772323304), (6, 'a', null, 1772323205, null), (7, 'a', 'new', 1772323206, null)`)
				summary, err := p.client(t, "default").Summarize(t.Context(), runlist.SummaryRequest{Filter: filter.Filter{Statuses: filter.Statuses(filter.Pending)}})
				require.NoError(t, err)
				assert.Equal(t, 4, summary.Total)
			})
		}
	})
}
