package existing

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

func TestOddTimes(t *testing.T) {
	const layout = "2006-01-02 15:04:05.000"
	noon := time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	type design struct {
		typ, layout string
		unit        time.Duration
		odd         string // values in SQL
	}
	texts := design{"varchar(40)", layout, 0, "'2026-01-02 12:05:00', '2026-01-02T12:02:30.000', '', 'soon', NULL"}
	eachHost(t, func(t *testing.T, h *host) {
		for _, d := range append(map[sqlstore.Dialect][]design{
			sqlstore.SQLite: {
				{"datetime", "", 0, "'', 'soon', '0001-01-01 00:00:00+00:00', '2026-01-02 12:00:00 JST', NULL"},
				{"integer", "", time.Second, "'soon', 1767355200000, NULL"},
			},
			sqlstore.PostgreSQL: {{"timestamp", "", 0, "'infinity', '-infinity', '0001-01-01', NULL"}},
			sqlstore.MySQL:      {{"datetime(3)", "", 0, "'0001-01-01', NULL"}, {"bigint", "", time.Second, "1767355200000, NULL"}},
		}[h.Dialect], texts) {
			table := h.createTimed(t, d.typ, "integer")
			table.TimeLayout, table.TimeUnit = d.layout, d.unit
			for id := 1; id <= 6; id++ {
				var at any = noon.Add(time.Duration(id) * time.Minute).Format(layout)
				if d.unit != 0 {
					at = noon.Unix() + int64(60*id)
				}
				h.exec(t, "INSERT INTO jobs (id, created_at) VALUES (?, ?)", id, at)
			}
			odd := strings.Split(d.odd, ", ")
			for i, value := range odd {
				h.exec(t, fmt.Sprintf("INSERT INTO jobs (id, created_at) VALUES (%d, %s)", 100+i, value))
			}
			store := h.open(t, table)
			require.NoError(t, store.Ready(t.Context()))
			rows, found := verify(t, store, "acme")
			assert.Equal(t, 6+len(odd), rows, d.typ)
			assert.Len(t, found[sqlstore.CauseTime], len(odd), d.typ)

			// No walk is put off by them, wherever they sort.
			l := newList(t, store)
			span := filter.Range{Since: noon.Add(time.Minute), Until: noon.Add(7 * time.Minute)}
			for _, req := range []runlist.Request{
				{Limit: 1}, {Limit: 50}, {Limit: 2, Order: runlist.Oldest}, {Limit: 2, Created: span}, {Created: span, Order: runlist.Oldest},
				{Limit: 2, Filter: filter.Filter{WorkflowID: "build"}},
			} {
				runs, _, _ := l.pages(t, req)
				assert.ElementsMatch(t, []int{1, 2, 3, 4, 5, 6}, numbers(t, runs), "%s %+v", d.typ, req)
			}
			// A page tells of those that it meets, and a count of how many it has left out.
			l.warnings = nil
			assert.Equal(t, fmt.Sprint(len(odd)), apitest.Get(t, l, "acme", "").Header().Get("Listruns-Skipped"))
			for i := range odd {
				assert.Contains(t, fmt.Sprint(l.warnings), fmt.Sprintf(`row "%d": time`, 100+i), d.typ)
			}
			result, err := l.List(t.Context(), runlist.Request{Tenant: "acme", Count: true})
			require.NoError(t, err)
			assert.Equal(t, 6, result.Total, d.typ)
			assert.Equal(t, map[string]int{"completed": 6}, l.counts(t, "status"), d.typ)
			assert.Contains(t, fmt.Sprint(l.warnings), fmt.Sprint(len(odd), " rows have no usable time or id"), d.typ)
		}
	})
}

func TestManyOddRows(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		h.exec(t, "DROP TABLE jobs")
		h.exec(t, "CREATE TABLE jobs (id bigint, org varchar(20), created bigint, kind varchar(20), state varchar(20))")
		h.loadSkewed(t, 0, 6000)
		h.exec(t, "UPDATE jobs SET org = 'acme', kind = NULL, id = CASE WHEN id <= 20 OR id = 6000 THEN id END")
		store := h.open(t, table)
		l := newList(t, store)
		runs, skipped, _ := l.pages(t, runlist.Request{Limit: 50})
		assert.Len(t, runs, 21)
		assert.Positive(t, skipped)
		assert.Equal(t, map[string]int{"unknown": 21}, l.counts(t, "workflow"))

		// A cause that every row has is told once.
		h.exec(t, "DELETE FROM jobs WHERE id IS NULL")
		l.warnings = nil
		l.pages(t, runlist.Request{Limit: 50, Filter: filter.Filter{Statuses: filter.Statuses(filter.Completed)}})
		assert.Len(t, l.warnings, 1)
	})
}

func TestOddOwnersAndTies(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		for id := 1; id <= 4; id++ {
			h.addJob(t, id, "acme", "build", "done")
		}
		h.exec(t, "UPDATE jobs SET created = 1, repo = CASE id WHEN 3 THEN 2 ELSE id END, note = CASE id WHEN 1 THEN 'Ann Lee' ELSE 'bob' END")
		table.Tie = "repo"
		table.Columns = sqlstore.Columns{"note": func(r *storage.Run, v *sqlstore.Value) {
			r.Owner.Subject = storage.Subject{Issuer: "app", ID: v.Text(), Lane: storage.LaneSession, Kind: storage.KindUser}
		}}
		store := h.open(t, table)
		for _, limit := range []int{1, 2, 50} {
			runs, skipped, _ := newList(t, store).pages(t, runlist.Request{Limit: limit})
			require.Len(t, runs, 3)
			assert.Positive(t, skipped, limit)
			assert.Equal(t, []bool{false, true}, []bool{runs[1].Damaged, runs[2].Damaged})
		}
		_, found := verify(t, store, "acme")
		assert.Len(t, found[sqlstore.CauseInvalid], 2)
	})
}

func TestValuesOfUnusualTypes(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		switch h.Dialect {
		case sqlstore.SQLite: // a []byte argument makes a BLOB
			ids := []string{"b", "d", "a", "c", "e"}
			table := h.createTied(t, "text", "", ids...)
			h.exec(t, "UPDATE jobs SET id = CAST(id AS BLOB) WHERE id <> 'd'")
			store := h.open(t, table)
			assertEachOnce(t, store, ids)
			_, err := store.Get(t.Context(), tenant.RunID{Tenant: "acme", Opaque: store.Codecs().ID.Encode("c")})
			assert.NoError(t, err)
		case sqlstore.PostgreSQL:
			table := h.createTimed(t, "numeric", "numeric")
			dbtest.Exec(t, h.db, "CREATE TYPE flow AS ENUM ('build', 'test')", "CREATE DOMAIN known_flow AS flow",
				"ALTER TABLE jobs DROP name, ADD name known_flow DEFAULT 'build'",
				"INSERT INTO jobs (id, created_at) VALUES (1, 1700000000.1234567891), (2, 1700000000.1234567890), (3, 1700000000.123456789)")
			table.Indexes = sqlstore.AllIndexes
			l := newList(t, h.open(t, table))
			assert.Equal(t, []int{3, 2}, l.ids(t, "acme", "build"))
			assert.Equal(t, map[string]int{"build": 2}, l.counts(t, "workflow"))
		}
	})
}
