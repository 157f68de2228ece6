package existing

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// verify returns the stored ids of a tenant's rows by the cause of their problems.
func verify(t *testing.T, store *sqlstore.TableStore, org tenant.ID) (int, map[sqlstore.Cause][]string) {
	t.Helper()
	found := map[sqlstore.Cause][]string{}
	n, err := store.Verify(t.Context(), org, func(e *sqlstore.RowError) { found[e.Cause] = append(found[e.Cause], e.ID) })
	require.NoError(t, err)
	return n, found
}

// problems returns what Verify says of acme's rows.
func problems(t *testing.T, store *sqlstore.TableStore) (list []string) {
	t.Helper()
	_, err := store.Verify(t.Context(), "acme", func(e *sqlstore.RowError) { list = append(list, e.Error()) })
	require.NoError(t, err)
	return list
}

func TestJoinThatRepeatsARun(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		h.addJob(t, 1, "acme", "build", "new")
		table.Join = "CROSS JOIN (SELECT 1 AS n UNION SELECT 2) AS twice"
		assert.Equal(t, []string{`row "1": invalid: Table.Join or View repeats this run; it must give one row for each`}, problems(t, h.open(t, table)))
		l := newList(t, h.open(t, table))
		assert.Equal(t, map[string]int{"build": 1}, l.counts(t, "workflow"))
		table.Labels = sqlstore.Labels{"n": {Column: "twice.n"}}
		assert.Equal(t, 1, newList(t, h.open(t, table)).summary(t, runlist.SummaryRequest{By: []string{"label:n"}}).Total)
		result, err := l.List(t.Context(), runlist.Request{Tenant: "acme", Count: true})
		require.NoError(t, err)
		assert.Equal(t, 1, result.Total)
	})
}

func TestNullPrimaryKey(t *testing.T) {
	dbtest.Each(t, dbtest.SQLiteBackends(), func(t *testing.T, b dbtest.Backend) {
		h := newHost(t, b)
		table := h.createJobs(t)
		table.Name = "loose"
		h.exec(t, "CREATE TABLE loose (id text PRIMARY KEY, org text, created integer NOT NULL, kind text, state text)")
		h.exec(t, "INSERT INTO loose VALUES ('a', 'acme', 1, 'build', 'new'), (NULL, 'acme', 2, 'build', 'new')")
		assert.Equal(t, []string{`a row without an id: invalid: column id is NULL where created is "2"; ` +
			`give it a value, or leave such rows out by adding "id" IS NOT NULL to Table.Where`}, problems(t, h.open(t, table)))
		table.Where = `"id" IS NOT NULL`
		assert.Len(t, newList(t, h.open(t, table)).walk(t.Context(), t, runlist.Request{Tenant: "acme"}), 1)
	})
}

func TestVerify(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		h.exec(t, `CREATE TABLE jobs (id varchar(200) NOT NULL, org varchar(20) NOT NULL, created varchar(30) NOT NULL,
			kind varchar(20), state varchar(20), input text, ended text, seq integer NOT NULL)`)
		table := sqlstore.Table{
			Name: "jobs", Tenant: []string{"org"}, ID: "id", Tie: "seq", CreatedAt: "created", TimeLayout: "2006-01-02 15:04:05",
			Workflow: "kind", Status: "state", Statuses: map[string]filter.Status{"done": filter.Completed}, OtherStatus: filter.Running,
			Columns: sqlstore.Columns{
				"input": func(r *storage.Run, v *sqlstore.Value) { r.Inputs = v.Bytes() },
				"ended": func(r *storage.Run, v *sqlstore.Value) { r.CompletedAt = v.Time() },
			},
		}
		var rows []string
		for i := range 2500 {
			rows = append(rows, fmt.Sprintf(`('%d', 'acme', '%d-01-02 03:04:05', 'build', 'done', '{}', '2026-01-02T05:04:05.5+02:00', %[1]d)`, i, 2000+i))
		}
		h.exec(t, "INSERT INTO jobs VALUES "+strings.Join(rows, ", "))
		store := h.open(t, table)
		n, found := verify(t, store, "acme")
		assert.Equal(t, 2500, n)
		assert.Empty(t, found)

		long := strings.Repeat("x", 129)
		for seq, change := range map[int]string{
			2499: "input = '{oops'", 2498: "ended = 'soon'", 2497: "kind = NULL, state = 'lost'", 2496: "id = '" + long + "'",
			1500: "created = '3500-01-02 3:04:05'",             // the last row of a batch
			499:  "created = '2500-01-02 03:04:05', seq = 500", // and the first of the next but one
		} {
			h.exec(t, "UPDATE jobs SET "+change+" WHERE id = ?", fmt.Sprint(seq))
		}
		_, found = verify(t, store, "acme")
		require.Len(t, found[sqlstore.CauseInvalid], 1)
		assert.Contains(t, []string{"499", "500"}, found[sqlstore.CauseInvalid][0])
		delete(found, sqlstore.CauseInvalid)
		assert.Equal(t, map[sqlstore.Cause][]string{
			sqlstore.CauseMember: {"2499"}, sqlstore.CauseColumn: {"2498"}, sqlstore.CauseWorkflow: {"2497"},
			sqlstore.CauseStatus: {"2497"}, sqlstore.CauseTime: {"1500"},
		}, found)

		l := newList(t, store)
		result, err := l.List(t.Context(), runlist.Request{Tenant: "acme", Limit: 4})
		require.NoError(t, err)
		assert.Equal(t, storage.MemberInputs, result.Runs[0].Omitted)
		assert.Equal(t, "2026-01-02 03:04:05.5 +0000 UTC", result.Runs[0].CompletedAt.String())
		assert.Equal(t, storage.MemberCompletedAt, result.Runs[1].Omitted)
		assert.Len(t, l.warnings, 4)

		_, err = store.Verify(t.Context(), "~61cme", nil)
		assert.ErrorContains(t, err, `no row can have the tenant "~61cme"; encode the stored value with Codecs().Tenant`)
	})
}
