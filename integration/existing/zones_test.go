package existing

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

func zone(t *testing.T, name string) *time.Location {
	loc, err := time.LoadLocation(name)
	require.NoError(t, err)
	return loc
}

func utc(t *testing.T, text string) time.Time {
	at, err := time.Parse(time.DateTime, text)
	require.NoError(t, err)
	return at
}

// createTimed returns a table with the given definition of created, and a column ended of some type.
func (h *host) createTimed(t *testing.T, created, ended string) sqlstore.Table {
	h.exec(t, "DROP TABLE IF EXISTS jobs")
	h.db.SetMaxIdleConns(0) // pgx would keep the statements for the last one
	h.db.SetMaxIdleConns(2)
	h.exec(t, "CREATE TABLE jobs (id integer PRIMARY KEY, created_at "+created+", ended "+ended+
		", deleted_at integer, org char(4) DEFAULT 'acme', name char(5) DEFAULT 'build', state char(2) DEFAULT 'ok')")
	return gormTable(h.Dialect)
}

// inTokyo returns a host whose sessions are nine hours ahead of UTC.
func inTokyo(t *testing.T, b dbtest.Backend) *host {
	if b.Dialect == sqlstore.MySQL {
		return newHost(t, b, "?parseTime=true&loc=Asia%2FTokyo&time_zone=%27%2B09:00%27")
	}
	return newHost(t, b, "&timezone=Asia/Tokyo")
}

func TestLocalTimeIsRefusedOrRead(t *testing.T) {
	dbtest.Each(t, append(dbtest.PostgresBackends(), mySQLs()...), func(t *testing.T, b dbtest.Backend) {
		h := inTokyo(t, b)
		wall := h.pick("", "timestamp", "datetime")
		for why, created := range map[string]string{"its default is": wall + " DEFAULT CURRENT_TIMESTAMP", "would be created only in": wall} {
			table := h.createTimed(t, created, wall)
			h.exec(t, "INSERT INTO jobs (id, created_at, ended) VALUES (1, CURRENT_TIMESTAMP, CURRENT_TIMESTAMP)")
			var said string
			if created == wall { // a few rows from the future must not stop a restart
				said = strings.Join(problems(t, h.open(t, table)), "")
			} else {
				said = h.refusal(t, table).Error()
			}
			assert.Contains(t, said, why)
			assert.Contains(t, said, "set Table.Zone")

			table.Zone, table.FinishedAt = zone(t, "Asia/Tokyo"), "ended"
			table.Members = sqlstore.Members{"coalesce(ended, created_at)": storage.MemberStartedAt}
			run := onlyRun(t, h.open(t, table))
			for _, at := range []time.Time{run.CreatedAt, run.StartedAt, run.CompletedAt} {
				assert.WithinDuration(t, time.Now(), at, 10*time.Minute)
			}
			table.Zone = time.UTC
			assert.WithinDuration(t, time.Now().Add(9*time.Hour), onlyRun(t, h.open(t, table)).CreatedAt, 10*time.Minute)
		}

		// A host that writes UTC is not asked.
		table := h.createTimed(t, wall+h.pick("", " DEFAULT (now() AT TIME ZONE 'utc')", " DEFAULT (UTC_TIMESTAMP())"), wall)
		h.exec(t, "INSERT INTO jobs (id) VALUES (1)")
		assert.WithinDuration(t, time.Now(), onlyRun(t, h.open(t, table)).CreatedAt, 10*time.Minute)
	})
}

func TestClockChanges(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		wall := h.pick("text", "timestamp", "datetime")
		table := h.createTimed(t, wall, wall)
		table.Zone, table.FinishedAt = zone(t, "Europe/Berlin"), "created_at"
		rows := [][2]string{
			{"2026-03-29 01:59:59", "2026-03-29 00:59:59"},
			{"2026-03-29 02:10:00", "2026-03-29 00:59:59.999999999"}, // an hour that Berlin skipped
			{"2026-03-29 02:40:00", "2026-03-29 00:59:59.999999999"},
			{"2026-03-29 03:00:00", "2026-03-29 01:00:00"},
			{"2026-10-25 01:59:59", "2026-10-24 23:59:59"},
			{"2026-10-25 02:30:00", "2026-10-25 00:30:00"}, // and one that it had twice
			{"2026-10-25 03:00:00", "2026-10-25 02:00:00"},
		}
		for i, row := range rows {
			h.exec(t, "INSERT INTO jobs (id, created_at) VALUES (?, ?)", len(rows)-i, row[0])
		}
		l := newList(t, h.open(t, table))
		for _, req := range []runlist.Request{{Order: runlist.Oldest}, {}, {Sort: runlist.ByFinish}} {
			req.Limit = 1
			runs, _, _ := l.pages(t, req)
			if req.Order != runlist.Oldest {
				slices.Reverse(runs)
			}
			require.Equal(t, []int{7, 6, 5, 4, 3, 2, 1}, numbers(t, runs))
			for i, run := range runs {
				assert.Equal(t, utc(t, rows[i][1]), run.CreatedAt)
			}
		}
		assert.Equal(t, []int{5, 6, 7}, l.find(t, filter.Created{Until: utc(t, "2026-03-29 01:00:00")}))
		assert.Equal(t, []int{1}, l.find(t, filter.Created{Since: utc(t, "2026-10-25 01:15:00")}))
		var byHour []int
		span := filter.Range{Since: utc(t, "2026-10-24 23:00:00"), Until: utc(t, "2026-10-25 03:00:00")}
		for _, bucket := range l.summary(t, runlist.SummaryRequest{Created: span, Bucket: runlist.Hour}).Buckets {
			byHour = append(byHour, bucket.Counts[filter.Completed])
		}
		assert.Equal(t, []int{1, 1, 0, 1}, byHour)
	})
}

func TestHostsSQLKeepsItsSession(t *testing.T) {
	dbtest.Each(t, mySQLs(), func(t *testing.T, b dbtest.Backend) {
		h := inTokyo(t, b)
		table := h.createTimed(t, "timestamp(3) NULL", "timestamp NULL")
		h.exec(t, "ALTER TABLE jobs ADD expires datetime, ADD cancelled timestamp NULL")
		h.exec(t, `INSERT INTO jobs (id, created_at, ended, expires) VALUES
			(1, NOW(), NOW(), NOW() + INTERVAL 1 HOUR), (2, NOW(), NOW(), NOW() - INTERVAL 1 HOUR)`)
		table.Where = "expires > NOW()"
		for _, table.FinishedAt = range []string{"ended", "coalesce(ended, cancelled)", "ended + INTERVAL 0 SECOND"} {
			table.Members = sqlstore.Members{table.FinishedAt: storage.MemberStartedAt}
			run := onlyRun(t, h.open(t, table))
			assert.WithinDuration(t, time.Now(), run.CreatedAt, 10*time.Minute)
			assert.Equal(t, []time.Time{run.CreatedAt, run.CreatedAt}, []time.Time{run.StartedAt, run.CompletedAt}, table.FinishedAt)
		}
	})
}

// A TIMESTAMP is compared on the session's clock, on which two of them can look the same.
func TestSessionWithClockChanges(t *testing.T) {
	dbtest.Each(t, mySQLs(), func(t *testing.T, b dbtest.Backend) {
		dsn := b.NewDSN(t)
		writer := &host{b, dbtest.Open(t, b.Driver, dsn+"?time_zone=%27%2B00:00%27")}
		change := utc(t, "2026-10-25 01:00:00").Unix()
		dbtest.Exec(t, writer.db,
			"REPLACE INTO mysql.time_zone VALUES (9001, 'N')", "REPLACE INTO mysql.time_zone_name VALUES ('Test/Autumn', 9001)",
			"REPLACE INTO mysql.time_zone_transition_type VALUES (9001, 0, 3600, 0, 'W'), (9001, 1, 7200, 1, 'S')",
			fmt.Sprintf("REPLACE INTO mysql.time_zone_transition VALUES (9001, %d, 1), (9001, %d, 0)", change-9e6, change))
		table := writer.createTimed(t, "timestamp NULL", "integer")
		var want []int
		for id := range 24 {
			writer.exec(t, "INSERT INTO jobs (id, created_at) VALUES (?, FROM_UNIXTIME(?))", id, change+int64(id/2-6)*1800)
			want = append(want, id)
		}
		table.Indexes, table.Statuses["no"] = sqlstore.AllIndexes, filter.Completed
		l := newList(t, (&host{b, dbtest.Open(t, b.Driver, dsn+"?time_zone=%27Test%2FAutumn%27")}).open(t, table))
		for _, f := range []filter.Filter{{}, {Statuses: filter.Statuses(filter.Completed)}} {
			runs, _, _ := l.pages(t, runlist.Request{Limit: 1, Filter: f, Order: runlist.Oldest})
			assert.Equal(t, want, numbers(t, runs))
			runs, _, _ = l.pages(t, runlist.Request{Limit: 1, Filter: f})
			slices.Reverse(runs)
			assert.Equal(t, want, numbers(t, runs))
		}
		assert.Equal(t, []int{13, 12, 11, 10}, l.find(t, filter.Created{Since: time.Unix(change-1800, 0), Until: time.Unix(change+1800, 0)}))
	})
}
