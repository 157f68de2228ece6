package existing

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// createStamped is createJobs with a creation time of another type.
func (h *host) createStamped(t *testing.T, typ string) sqlstore.Table {
	table := h.createJobs(t)
	h.exec(t, "ALTER TABLE jobs "+h.pick("", "ALTER created TYPE "+typ+" USING NULL", "MODIFY created "+typ))
	table.TimeUnit = 0
	return table
}

func TestTimeThatUpdatesItself(t *testing.T) {
	dbtest.Each(t, mySQLs(), func(t *testing.T, b dbtest.Backend) {
		h := newHost(t, b)
		table := h.createStamped(t, "timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3)")
		problem, remedy, _ := strings.Cut(h.refusal(t, table).Error(), "as in: ")
		assert.Contains(t, problem, "column created has ON UPDATE CURRENT_TIMESTAMP")
		h.exec(t, remedy)
		assert.Equal(t, time.Millisecond, h.open(t, table).Features().Precision)
	})
}

func TestPrecisionOfTimestamps(t *testing.T) {
	for typ, want := range map[string]time.Duration{
		"timestamp": time.Microsecond, "timestamp(3)": time.Millisecond, "timestamptz(0)": time.Second, "tenths": time.Second / 10,
	} {
		h := newHost(t, dbtest.PostgresBackend)
		h.exec(t, "CREATE DOMAIN tenths AS timestamptz(1)")
		assert.Equal(t, want, h.open(t, h.createStamped(t, typ)).Features().Precision, typ)
	}
}

func TestTimesThatAreNone(t *testing.T) {
	h := newHost(t, dbtest.PostgresBackend)
	table := h.createStamped(t, "timestamptz")
	h.exec(t, "INSERT INTO jobs (id, org, created) VALUES (1, 'acme', 'infinity'), (2, 'acme', '0001-01-01Z')")
	found := problems(t, h.open(t, table))
	slices.Sort(found)
	if assert.Len(t, found, 2) {
		assert.Equal(t, `row "1": time: "infinity": the time was never set`, found[0])
		assert.Contains(t, found[1], "is Go's zero time")
	}
}

func TestOnlyMostlyMisreadTimesAreRefused(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		add := func(from, to int, created string) {
			var rows []string
			for id := from; id < to; id++ {
				rows = append(rows, fmt.Sprintf("(%d, 'acme', %s, 'build', 'done')", id, created))
			}
			h.exec(t, "INSERT INTO jobs (id, org, created, kind, state) VALUES "+strings.Join(rows, ", "))
		}
		add(0, 120, "1767323045000") // milliseconds, where the mapping says seconds
		assert.ErrorContains(t, h.refusal(t, table), "correct Table.TimeUnit")

		add(120, 300, "1767323045")
		runs, _, _ := newList(t, h.open(t, table)).pages(t, runlist.Request{})
		assert.Len(t, runs, 180, "the odd rows come first, but are fewer")
	})
}

func TestNotYetIsNoTime(t *testing.T) {
	eachDriver(t, func(t *testing.T, h *host) {
		const dates = "NULL, '0001-01-01 00:00:00', '1970-01-01 00:00:00', '1970-01-01 00:00:01', '1900-01-01 00:00:00', '9999-12-31 23:59:59'"
		wall := h.pick("datetime", "timestamp", "datetime")
		types := map[string]string{
			wall:               dates + h.pick(", '', 0, 'None'", ", 'infinity', '-infinity'", ""),
			"bigint":           "NULL, 0, -1, -62135596800, 253402300799, 9223372036854775807",
			"double precision": "0, -1",
		}
		if h.Name == "mariadb" {
			types[wall] += ", '0000-00-00'"
		}
		for typ, values := range types {
			table := h.createTimed(t, typ, typ)
			created := "'2026-01-02 03:04:05'"
			if table.Zone = zone(t, "America/New_York"); typ != wall {
				table.TimeUnit, created = time.Second, "1767323045"
			}
			table.FinishedAt, table.Members = "ended", sqlstore.Members{"ended": storage.MemberStartedAt}
			for id, value := range strings.Split(values, ", ") {
				h.exec(t, fmt.Sprintf("INSERT INTO jobs (id, created_at, ended) VALUES (%d, %s, %s)", id, created, value))
			}
			l := newList(t, h.open(t, table))
			runs, _, _ := l.pages(t, runlist.Request{})
			assert.Len(t, runs, strings.Count(values, ",")+1, typ)
			for _, run := range runs {
				assert.Equal(t, []time.Time{{}, {}}, []time.Time{run.StartedAt, run.CompletedAt}, "%s: %s", typ, run.ID)
			}
			runs, _, _ = l.pages(t, runlist.Request{Sort: runlist.ByFinish})
			assert.Empty(t, runs, typ)
			assert.Empty(t, l.counts(t, "status", filter.Finished{Since: time.Unix(-1e9, 0)}), typ)
			assert.Empty(t, l.warnings, typ)
		}
	})
}

func TestARunThatRunsAgainHasNoFinishTime(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		h.addJob(t, 1, "acme", "build", "dead")
		h.addJob(t, 2, "acme", "build", "busy")
		h.exec(t, "UPDATE jobs SET repo = 40")
		byFunction := table
		byFunction.Columns = sqlstore.Columns{"repo": func(r *storage.Run, v *sqlstore.Value) { r.CompletedAt = v.Time() }}
		table.FinishedAt = "repo"
		for _, table := range []sqlstore.Table{table, byFunction} {
			l := newList(t, h.open(t, table))
			runs, _, _ := l.pages(t, runlist.Request{})
			assert.Equal(t, []time.Time{{}, time.Unix(40, 0).UTC()}, []time.Time{runs[0].CompletedAt, runs[1].CompletedAt})
			assert.Equal(t, []int{1}, l.find(t, filter.Finished{Since: time.Unix(1, 0)}))
		}
	})
}
