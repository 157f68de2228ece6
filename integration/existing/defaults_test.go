package existing

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

type job struct {
	gorm.Model
	Org, Name, State string
}

func gormTable(d sqlstore.Dialect) sqlstore.Table {
	return sqlstore.Table{
		Dialect: d, Name: "jobs", Indexes: sqlstore.OneIndex,
		Tenant: []string{"org"}, ID: "id", CreatedAt: "created_at", Workflow: "name", Status: "state",
		Statuses:    map[string]filter.Status{"busy": filter.Running, "ok": filter.Completed},
		OtherStatus: filter.Pending,
		Where:       "deleted_at IS NULL",
	}
}

func TestGormModel(t *testing.T) {
	dbtest.Each(t, dbtest.AllBackends(), func(t *testing.T, b dbtest.Backend) {
		h := newHost(t, b)
		// SQLite takes the writes of gorm's dialect for PostgreSQL; its table is what AutoMigrate makes there.
		db, err := gorm.Open(postgres.New(postgres.Config{Conn: h.db}))
		require.NoError(t, err)
		if b.Dialect == sqlstore.SQLite {
			h.exec(t, "CREATE TABLE `jobs` (`id` integer PRIMARY KEY AUTOINCREMENT, `created_at` datetime, `updated_at` datetime, "+
				"`deleted_at` datetime, `org` text, `name` text, `state` text)")
		} else {
			require.NoError(t, db.AutoMigrate(&job{}))
		}
		table := gormTable(b.Dialect)
		require.Len(t, h.missing(t, table).Statements, 1)
		store := h.open(t, table) // while it is empty
		assert.Equal(t, filter.ByWorkflow|filter.ByStatus, store.Features().MissingFilters)

		before := time.Now().Truncate(time.Microsecond)
		for _, state := range []string{"ok", "busy", "ok", "ok"} {
			require.NoError(t, db.Create(&job{Org: "acme", Name: "build", State: state}).Error)
		}
		require.NoError(t, db.Delete(&job{}, 3).Error)
		l := newList(t, store)
		assert.Equal(t, []int{4, 2, 1}, l.find(t, filter.Created{Since: before, Until: time.Now().Add(time.Millisecond)}))
		assert.Equal(t, []int{4, 1}, l.ids(t, "acme", "build", filter.Completed))
		assert.Equal(t, map[string]int{"completed": 2, "running": 1}, l.counts(t, "status"))
		assert.Empty(t, l.warnings)
	})
}

func TestAdvertisedFilters(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		h.addJob(t, 1, "acme", "build", "new")
		h.addJob(t, 2, "acme", "test", "busy")
		table.Dialect, table.Indexes = h.Dialect, sqlstore.NoIndex
		const both = filter.ByWorkflow | filter.ByStatus
		var store *sqlstore.TableStore
		for _, step := range []struct {
			index   string
			missing filter.Fields
		}{
			{"", both}, {"a ON jobs (org, created, id)", both}, {"b ON jobs (org, kind, created, id)", filter.ByStatus},
			{"c ON jobs (state, org, created, id)", filter.ByWorkflow}, {"d ON jobs (org, state, kind, created, id)", 0},
		} {
			if step.index != "" {
				h.exec(t, "CREATE INDEX "+step.index)
				table.Indexes = sqlstore.OneIndex
			}
			var err error
			store, err = sqlstore.OpenTable(t.Context(), h.db, table)
			require.NoError(t, err)
			assert.Equal(t, step.missing, store.Features().MissingFilters, step.index)
			l := newList(t, store)
			assert.Equal(t, []int{2, 1}, l.ids(t, "acme", ""))
			assert.Equal(t, []int{2}, l.ids(t, "acme", "test", filter.Running))
			assert.Equal(t, map[string]int{"build": 1, "test": 1}, l.counts(t, "workflow"))
		}
		h.exec(t, "DROP INDEX b"+h.pick("", "", " ON jobs"))
		assert.ErrorContains(t, store.Ready(t.Context()), "no index fits the filter by workflow")
	})
}

func TestSpellingsOfTimes(t *testing.T) {
	dbtest.Each(t, dbtest.SQLiteBackends(), func(t *testing.T, b dbtest.Backend) {
		h := newHost(t, b)
		h.exec(t, "CREATE TABLE jobs (id integer PRIMARY KEY, created_at datetime, ended text, deleted_at, org text, name text, state text)")
		random, want := rand.New(rand.NewPCG(1, 2)), map[int]time.Time{}
		for id := range 120 {
			zone := time.FixedZone([]string{"CET", "-0330", "+0545"}[id%3], []int{3600, -12600, 20700}[id%3])
			at := time.Unix(1_767_225_600+random.Int64N(900_000), random.Int64N(1e9)).Truncate([]time.Duration{1, 1e3, 1e8, 1e9}[random.IntN(4)]).In(zone)
			var value any
			switch id / 3 % 8 {
			case 0:
				value = at // as the driver likes
			case 1:
				value = at.Format(time.RFC3339Nano)
			case 2:
				value = at.UTC().Format(time.RFC3339Nano)
			case 3:
				value = at.Format("2006-01-02 15:04:05.999999999-07:00")
			case 4:
				value = at.String() + " m=+0.012345678"
			case 5:
				value = at.UTC().String()
			case 6:
				value = at.UTC().Format("2006-01-02 15:04:05.999999999")
			case 7:
				at = at.Truncate(time.Millisecond)
				value = float64(at.UnixMilli()) / 1000
			}
			want[id] = at.UTC()
			h.exec(t, "INSERT INTO jobs VALUES (?, ?, ?, NULL, 'acme', 'build', 'ok')", id, value, want[id].Add(time.Hour).In(zone))
		}
		table := gormTable(b.Dialect)
		table.FinishedAt = "ended"
		table.Members = sqlstore.Members{"created_at": storage.MemberStartedAt}
		var l *list
		for i, req := range slices.Repeat([]runlist.Request{{}, {Order: runlist.Oldest}, {Sort: runlist.ByFinish}}, 2) {
			table.Indexes, req.Limit = []sqlstore.Indexes{sqlstore.NoIndex, sqlstore.OneIndex}[i/3], 7
			l = newList(t, h.open(t, table))
			runs, _, _ := l.pages(t, req)
			require.Len(t, runs, len(want))
			for i, id := range numbers(t, runs) {
				assert.Equal(t, []time.Time{want[id], want[id], want[id].Add(time.Hour)}, []time.Time{runs[i].CreatedAt, runs[i].StartedAt, runs[i].CompletedAt})
			}
		}
		assert.Empty(t, l.warnings)
		h.exec(t, "INSERT INTO jobs (id, created_at) VALUES (999, 'now')") // the index refuses no write

		h.exec(t, "UPDATE jobs SET created_at = '2026-01-02T03:04:05Z'") // which a driver may hand over as a time
		table.TimeUnit = time.Second
		assert.ErrorContains(t, h.refusal(t, table), "is text, and not a number; correct Table.TimeUnit")
	})
}

func TestSecondsWithAFraction(t *testing.T) {
	eachDriver(t, func(t *testing.T, h *host) {
		for _, typ := range strings.Split("double precision;decimal(16, 6)"+h.pick(";integer", "", ""), ";") {
			table := h.createTimed(t, typ, typ)
			if typ == "integer" { // which keeps a fraction all the same
				table.TimeUnit = time.Second
			}
			h.exec(t, `INSERT INTO jobs (id, created_at, ended) VALUES (1, 1767225643, 0), (2, 1767225643.7, 1767225700.25),
				(3, 1767225643.7, NULL), (4, 1767225643.735001, 1767225700.1)`)
			table.FinishedAt = "ended"
			l := newList(t, h.open(t, table))
			runs, _, _ := l.pages(t, runlist.Request{Limit: 1})
			require.Equal(t, []int{4, 3, 2, 1}, numbers(t, runs), typ)
			assert.Equal(t, time.Unix(1767225643, 735001000).UTC(), runs[0].CreatedAt)
			assert.Equal(t, []int{3, 2}, l.find(t, filter.Created{Since: runs[1].CreatedAt, Until: runs[1].CreatedAt.Add(1)}))
			assert.Equal(t, []int{4}, l.find(t, filter.Created{Since: runs[1].CreatedAt.Add(1)}))
			runs, _, _ = l.pages(t, runlist.Request{Limit: 1, Sort: runlist.ByFinish})
			assert.Equal(t, []int{2, 4}, numbers(t, runs))
		}
	})
}

func TestFinishTime(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		for id := 1; id <= 5; id++ {
			h.addJob(t, id, "acme", "build", "done")
		}
		h.exec(t, "UPDATE jobs SET repo = CASE id WHEN 1 THEN 30 WHEN 2 THEN 0 WHEN 3 THEN 20 WHEN 4 THEN 20 END")
		table.Columns = sqlstore.Columns{"id": func(r *storage.Run, v *sqlstore.Value) { r.StartedAt = v.Time() }}
		for _, table.FinishedAt = range []string{"repo", "coalesce(repo, 0)"} {
			l := newList(t, h.open(t, table))
			runs, _, _ := l.pages(t, runlist.Request{Limit: 1, Sort: runlist.ByFinish})
			require.Equal(t, []int{1, 4, 3}, numbers(t, runs))
			assert.Equal(t, []int64{1, 30}, []int64{runs[0].StartedAt.Unix(), runs[0].CompletedAt.Unix()})
			assert.Equal(t, []int{4, 3}, l.find(t, filter.Finished{Until: time.Unix(30, 0)}))
			unfinished := slices.DeleteFunc(l.walk(t.Context(), t, runlist.Request{Tenant: "acme"}), func(r storage.Run) bool { return !r.CompletedAt.IsZero() })
			assert.Equal(t, []int{5, 2}, numbers(t, unfinished))
			assert.Empty(t, l.warnings)
		}
	})
}
