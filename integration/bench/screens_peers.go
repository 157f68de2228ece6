package main

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/internal/cause"
)

// A group is a row of one of the peers' counts.
type group struct {
	kind, value string
	day, runs   int
}

func (g *group) fields() []any { return []any{&g.kind, &g.value, &g.day, &g.runs} }

// peers returns two ways to count by hand, since neither is the faster for every screen: a GROUP BY,
// and a count of each status's range of the index on each day. The tabs are the sums of the days.
func (s screen) peers(ctx context.Context, a *arena) ([]contender, error) {
	from, first := a.system.from(s.countIndex), dataset.Epoch.UnixNano()
	grouped := fmt.Sprintf("SELECT 'bar', status, (created_at - %d) / %d, count(*) FROM %s WHERE %s GROUP BY 2, 3", first, day, from, s.where)

	var statuses, days []string
	for status := range filter.AllStatuses.All() {
		statuses = append(statuses, "('"+string(status)+"')")
	}
	for i := range int64(dataset.Days) {
		days = append(days, fmt.Sprintf("(%d, %d, %d)", i, first+i*int64(day), first+(i+1)*int64(day)))
	}
	ranges := fmt.Sprintf("SELECT 'bar', s.column1, d.column1, "+
		"(SELECT count(*) FROM %s WHERE %s AND status = s.column1 AND created_at >= d.column2 AND created_at < d.column3) "+
		"FROM (VALUES %s) AS s, (VALUES %s) AS d", from, s.where, strings.Join(statuses, ", "), strings.Join(days, ", "))

	listed := s.where
	if s.failed {
		listed += " AND status = 'failed'"
	}
	rows := selectRows(a.system.from(s.rowsIndex), listed, newestFirst)
	others := fmt.Sprintf(" UNION ALL SELECT 'retrying', '', 0, count(*) FROM %s WHERE %s AND %s", a.system.from("retrying"), s.where, retryingSQL)
	if s.causes {
		others += fmt.Sprintf(" UNION ALL SELECT 'message', error_message, 0, count(*) FROM %s WHERE %s GROUP BY 2", a.system.from("messages"), listed)
	}

	statements, err := a.prepare(ctx, rows, grouped+others, ranges+others)
	return []contender{
		asking("GROUP BY", func() (*shown, error) { return s.askSQL(ctx, statements[0], statements[1]) }),
		asking("ranges", func() (*shown, error) { return s.askSQL(ctx, statements[0], statements[2]) }),
	}, err
}

func (s screen) askSQL(ctx context.Context, list, counts *sql.Stmt) (*shown, error) {
	rows, err := collect(ctx, list, (*Row).fields)
	if err != nil {
		return nil, err
	}
	groups, err := collect(ctx, counts, (*group).fields)
	if err != nil {
		return nil, err
	}
	out := newShown(rows)
	for _, g := range groups {
		out.add(g)
	}
	if s.failed {
		out.Workflows[dataset.Common] = out.Tabs[filter.Failed]
	}
	return out, nil
}

func (s *shown) add(g group) {
	switch {
	case g.runs == 0:
	case g.kind == "retrying":
		s.Retrying = g.runs
	case g.kind == "message":
		s.Causes[cause.Of(g.value)] += g.runs
	default:
		if s.Chart[g.day] == nil {
			s.Chart[g.day] = map[filter.Status]int{}
		}
		s.Chart[g.day][filter.Status(g.value)] = g.runs
		s.Tabs[filter.Status(g.value)] += g.runs
	}
}
