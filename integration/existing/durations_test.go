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
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestDurationsInEveryKindOfTime(t *testing.T) {
	const layout = "2006-01-02 15:04:05.000"
	text := func(at time.Time) any { return at.Format(layout) }
	created := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	runs := []struct {
		state          string
		started, ended time.Duration // after its creation; 0 for never
	}{
		{"done", time.Minute, 3 * time.Minute},
		{"dead", 0, 10 * time.Minute},
		{"stopped", 0, 10 * time.Minute},
		{"stopped", time.Minute, 8 * time.Minute},
		{"done", 10 * time.Minute, time.Minute},
		{"busy", time.Minute, 9 * time.Minute},
		{"done", time.Minute, 0},
		{"done", time.Minute, time.Minute},
	}
	eachHost(t, func(t *testing.T, h *host) {
		for i, kind := range []struct {
			typ    string
			unit   time.Duration
			layout string
			value  func(time.Time) any
		}{
			{"integer", time.Second, "", func(at time.Time) any { return at.Unix() }},
			{"bigint", time.Nanosecond, "", func(at time.Time) any { return at.UnixNano() }},
			{"double precision", 0, "", func(at time.Time) any { return float64(at.Unix()) + 0.25 }},
			{h.pick("datetime", "timestamp", "datetime(3)"), 0, "", text},
			{"varchar(30)", 0, layout, text},
		} {
			name := fmt.Sprint("jobs", i)
			h.exec(t, fmt.Sprintf("CREATE TABLE %s (id integer PRIMARY KEY, state varchar(9), created %s, started %[2]s, ended %[2]s)", name, kind.typ))
			after := func(d time.Duration) any {
				if d == 0 {
					return nil
				}
				return kind.value(created.Add(d))
			}
			for id, r := range runs {
				h.exec(t, "INSERT INTO "+name+" VALUES (?, ?, ?, ?, ?)", id, r.state, kind.value(created), after(r.started), after(r.ended))
			}
			table, sent := timedJobs(name, kind.unit, kind.layout), &recorder{Querier: h.db}
			table.Within = sent.within
			l := newList(t, h.open(t, table))
			for _, c := range []struct {
				filter string
				want   []int
				inSQL  bool // no run is near the bound
			}{
				{"duration:>5m", []int{3, 1}, true},
				{"duration:<5m", []int{7, 0}, true},
				{"duration:*", []int{7, 3, 1, 0}, true},
				{"-duration:>5m", []int{7, 6, 5, 4, 2, 0}, true},
				{"duration:>7m", []int{1}, false},
				{"duration:<=7m", []int{7, 3, 0}, false},
				{"-duration:7m", []int{7, 6, 5, 4, 2, 1, 0}, false},
			} {
				expr, err := filter.Parse(c.filter)
				require.NoError(t, err)
				assert.Equal(t, c.want, l.find(t, expr), "%s: %s", kind.typ, c.filter)
				sent.statements = nil
				assert.Equal(t, map[string]int{"build": len(c.want)}, l.counts(t, "workflow", expr), "%s: %s", kind.typ, c.filter)
				isText := kind.layout != "" && h.Dialect != sqlstore.SQLite || kind.typ == "datetime"
				if c.inSQL && !isText {
					assert.Contains(t, sent.statements[len(sent.statements)-1].text, "GROUP BY", "%s: %s", kind.typ, c.filter)
				}
			}
		}
	})
}

// Each pair of values is the start and finish of two runs. A filter must select the runs
// that match it as the whole list shows them.
func TestDurationsOfOddTimes(t *testing.T) {
	const seconds, stamps = "1767323045|1767323105|1767323645|0|NULL|", "'2026-01-02 03:04:05'|'2026-01-02 03:05:05'|'2026-01-02 03:14:05'|NULL|'1970-01-01 00:00:01'|'9999-12-31 23:59:59'|"
	type kind struct {
		typ    string
		unit   time.Duration
		layout string
		values string // the first is the creation time
	}
	kinds := map[sqlstore.Dialect][]kind{
		sqlstore.SQLite: {
			{"integer", time.Second, "", seconds + "-1|''|'1767323105x'|9223372036854775807|1767323105.5|1767323105000|5"},
			{"real", 0, "", seconds + "9e999|1.7e308|0.5|5"},
			{"datetime", 0, "", stamps + "'2026-01-02'|'2026-01-02 03:13'|'2026-02-30 00:00:00'|'2026-01-02 03:05:05+junk'"},
			{"text", 0, time.DateTime, stamps + "'2026-01-02T03:05:05Z'|CAST('2026-01-02 03:05:05' AS BLOB)"},
		},
		sqlstore.PostgreSQL: {
			{"bigint", time.Second, "", seconds + "-1|9223372036854775807|-9223372036854775807"},
			{"double precision", 0, "", seconds + "'infinity'|'NaN'|1.7976931348623157e308"},
			{"timestamptz", 0, "", stamps + "'infinity'|'-infinity'|'20000-01-01'"},
		},
		sqlstore.MySQL: {
			{"bigint unsigned", time.Second, "", seconds + "18446744073709551615"},
			{"double", 0, "", seconds + "1.7976931348623157e308"},
			{"datetime", 0, "", stamps + "'0000-00-00 00:00:00'|'2026-01-00 00:00:00'"},
		},
	}
	eachHost(t, func(t *testing.T, h *host) {
		for i, k := range kinds[h.Dialect] {
			name, values := fmt.Sprint("jobs", i), strings.Split(k.values, "|")
			var rows []string
			for _, started := range values {
				for _, ended := range values {
					for _, state := range []string{"done", "stopped"} {
						rows = append(rows, fmt.Sprintf("(%d, '%s', %s, %s, %s)", len(rows), state, values[0], started, ended))
					}
				}
			}
			h.exec(t, fmt.Sprintf("CREATE TABLE %s (id integer PRIMARY KEY, state varchar(9), created %s, started %[2]s, ended %[2]s)", name, k.typ))
			h.exec(t, "INSERT "+h.pick("", "", "IGNORE")+" INTO "+name+" VALUES "+strings.Join(rows, ", "))
			l := newList(t, h.open(t, timedJobs(name, k.unit, k.layout)))
			all, _, _ := l.pages(t, runlist.Request{Limit: 100})
			if strings.Contains(k.values, "BLOB") { // the last value, and so the start of the first run
				assert.False(t, all[0].StartedAt.IsZero(), "a start may be a BLOB")
			}
			for _, text := range []string{"duration:>5m", "duration:<5m", "-duration:<5m", "-duration:*", "started:<2026-01-02T03:10:00Z"} {
				expr, err := filter.Parse(text)
				require.NoError(t, err)
				want := slices.DeleteFunc(slices.Clone(all), func(r storage.Run) bool { return !expr.Match(r.Facts()) })
				got, _, _ := l.pages(t, runlist.Request{Limit: 100, Terms: filter.Terms{expr}})
				assert.Equal(t, numbers(t, want), numbers(t, got), "%s: %s", k.typ, text)
				assert.Equal(t, map[string]int{"build": len(want)}, l.counts(t, "workflow", expr), "%s: %s", k.typ, text)
			}
		}
	})
}

func timedJobs(name string, unit time.Duration, layout string) sqlstore.Table {
	return sqlstore.Table{
		Name: name, OnlyTenant: "acme", ID: "id", Workflow: "'build'", Indexes: sqlstore.NoIndex,
		CreatedAt: "created", FinishedAt: "ended", TimeUnit: unit, TimeLayout: layout,
		Members: sqlstore.Members{"started": storage.MemberStartedAt}, Status: "state", OtherStatus: filter.Running,
		Statuses: map[string]filter.Status{"done": filter.Completed, "dead": filter.Failed, "stopped": filter.Cancelled, "busy": filter.Running},
	}
}
