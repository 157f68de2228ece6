package existing

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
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
			sent := &recorder{Querier: h.db}
			l := newList(t, h.open(t, sqlstore.Table{
				Name: name, OnlyTenant: "acme", ID: "id", Workflow: "'build'", Indexes: sqlstore.NoIndex, Within: sent.within,
				CreatedAt: "created", FinishedAt: "ended", TimeUnit: kind.unit, TimeLayout: kind.layout,
				Members: sqlstore.Members{"started": storage.MemberStartedAt}, Status: "state", OtherStatus: filter.Running,
				Statuses: map[string]filter.Status{"done": filter.Completed, "dead": filter.Failed, "stopped": filter.Cancelled, "busy": filter.Running},
			}))
			for _, c := range []struct {
				filter string
				want   []int
				inSQL  bool // no run is near the bound
			}{
				{"duration:>5m", []int{3, 1}, true},
				{"duration:<5m", []int{0}, true},
				{"duration:*", []int{3, 1, 0}, true},
				{"-duration:>5m", []int{6, 5, 4, 2, 0}, true},
				{"duration:>7m", []int{1}, false},
				{"duration:<=7m", []int{3, 0}, false},
				{"-duration:7m", []int{6, 5, 4, 2, 1, 0}, false},
			} {
				expr, err := filter.Parse(c.filter)
				require.NoError(t, err)
				assert.Equal(t, c.want, l.find(t, expr), "%s: %s", kind.typ, c.filter)
				sent.statements = nil
				assert.Equal(t, map[string]int{"build": len(c.want)}, l.counts(t, "workflow", expr), "%s: %s", kind.typ, c.filter)
				if c.inSQL && (kind.layout == "" || h.Dialect == sqlstore.SQLite) {
					assert.Contains(t, sent.statements[len(sent.statements)-1].text, "GROUP BY", "%s: %s", kind.typ, c.filter)
				}
			}
		}
	})
}
