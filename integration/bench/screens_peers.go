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

// peers returns three ways to count by hand, since none is the fastest for every screen: with a
// statement for each count; with those joined into one; and with one scan for both tabs and chart.
func (s screen) peers(ctx context.Context, a *arena, chart filter.Range) ([]contender, error) {
	count := func(kind, value, day, index, and, group string) string {
		return fmt.Sprintf("SELECT '%s', %s, %s, count(*) FROM %s WHERE %s%s %s", kind, value, day, a.system.from(index), s.where, and, group)
	}
	since, until := chart.Since.UnixNano(), chart.Until.UnixNano()
	dayOf := fmt.Sprintf("(created_at - %d) / %d", since, day)
	inChart := fmt.Sprintf("created_at >= %d AND created_at < %d", since, until)
	const onlyFailed = " AND status = 'failed'"

	rows := selectRows(a.system.from(s.rowsIndex), s.where, newestFirst)
	if s.failed {
		rows = selectRows(a.system.from(s.rowsIndex), s.where+onlyFailed, newestFirst)
	}
	others := []string{count("retrying", "''", "0", "retrying", " AND "+retryingSQL, "")}
	if s.causes {
		others = append(others, count("message", "error_message", "0", s.tabsIndex, onlyFailed, "GROUP BY 2"))
	}
	twoScans := append([]string{
		count("tab", "status", "0", s.tabsIndex, "", "GROUP BY 2"),
		count("bar", "status", dayOf, s.chartIndex, " AND "+inChart, "GROUP BY 2, 3"),
	}, others...)
	oneScan := append([]string{
		count("both", "status", "CASE WHEN "+inChart+" THEN "+dayOf+" ELSE -1 END", s.chartIndex, "", "GROUP BY 2, 3"),
	}, others...)

	var peers []contender
	for _, way := range []struct {
		name   string
		counts []string
	}{
		{"a statement each", twoScans},
		{"one statement", []string{strings.Join(twoScans, " UNION ALL ")}},
		{"one scan", []string{strings.Join(oneScan, " UNION ALL ")}},
	} {
		statements, err := a.prepare(ctx, append([]string{rows}, way.counts...)...)
		if err != nil {
			return nil, err
		}
		peers = append(peers, asking(way.name, func() (*shown, error) { return s.askSQL(ctx, statements[0], statements[1:]) }))
	}
	return peers, nil
}

func (s screen) askSQL(ctx context.Context, list *sql.Stmt, counts []*sql.Stmt) (*shown, error) {
	rows, err := collect(ctx, list, (*Row).fields)
	if err != nil {
		return nil, err
	}
	out := newShown(rows)
	for _, statement := range counts {
		groups, err := collect(ctx, statement, (*group).fields)
		if err != nil {
			return nil, err
		}
		for _, g := range groups {
			out.add(g)
		}
	}
	if s.failed {
		out.Workflows[dataset.Common] = out.Tabs[filter.Failed]
	}
	return out, nil
}

func (s *shown) add(g group) {
	status := filter.Status(g.value)
	if g.kind == "tab" || g.kind == "both" {
		s.Tabs[status] += g.runs
	}
	switch {
	case g.kind == "retrying":
		s.Retrying = g.runs
	case g.kind == "message":
		s.Causes[cause.Of(g.value)] += g.runs
	case g.kind == "bar", g.kind == "both" && g.day >= 0:
		if s.Chart[g.day] == nil {
			s.Chart[g.day] = map[filter.Status]int{}
		}
		s.Chart[g.day][status] = g.runs
	}
}
