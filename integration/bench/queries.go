package main

import (
	"context"
	"fmt"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
)

// unindexedDurationSQL is a run's duration in a spelling that no index has.
const unindexedDurationSQL = "(completed_at - started_at + 0)"

// expression is the task of listing and counting the runs that meet three tests of the filter language.
type expression struct {
	unindexed bool // the peer counts the table's rows, and not its index for these very tests
}

func (expression) peerLayouts(bool) []*layout { return []*layout{typedLayout} }

func (e expression) contenders(ctx context.Context, a *arena) ([]contender, error) {
	type answer struct {
		Rows  any
		Total int
	}
	ours := asking(ourName, func() (answer, error) {
		tests, err := filter.Parse("status:failed -workflow:" + dataset.Common + " duration:>30m")
		if err != nil {
			return answer{}, err
		}
		runs, err := listRows(ctx, a.engine, runlist.Request{Terms: filter.Terms{tests}})
		if err != nil {
			return answer{}, err
		}
		summary, err := summarize(ctx, a.engine, runlist.SummaryRequest{Terms: filter.Terms{tests}})
		return answer{ourRows(runs), summary.Total}, err
	})

	index := "expression"
	where := fmt.Sprintf("%s AND status = 'failed' AND workflow_id <> '%s' AND %s > %d", ofTenant, dataset.Common, durationSQL, 30*time.Minute)
	if e.unindexed {
		index = "list_status"
		where = fmt.Sprintf("%s AND status = 'failed' AND workflow_id <> '%s' AND %s > %d AND node_id IS NOT NULL",
			ofTenant, dataset.Common, unindexedDurationSQL, 30*time.Minute) // which holds for all, but only the table knows
	}
	statements, err := a.prepare(ctx,
		selectRows(a.system.from("list_status"), where, newestFirst),
		"SELECT count(*) FROM "+a.system.from(index)+" WHERE "+where)
	peer := asking(plainName, func() (answer, error) {
		rows, err := collect(ctx, statements[0], (*Row).fields)
		if err != nil {
			return answer{}, err
		}
		out := answer{Rows: rows}
		err = statements[1].QueryRowContext(ctx).Scan(&out.Total)
		return out, err
	})
	return []contender{ours, peer}, err
}

// slowest is the task of ranking the last week's runs by duration.
type slowest struct {
	unindexed bool // the peer sorts them, and does not read its index by duration
}

func (slowest) peerLayouts(bool) []*layout { return []*layout{typedLayout} }

func (s slowest) contenders(ctx context.Context, a *arena) ([]contender, error) {
	since := dataset.Epoch.Add((dataset.Days - 7) * day)
	ours := asking(ourName, func() (ourRows, error) {
		return listRows(ctx, a.engine, runlist.Request{Created: filter.Range{Since: since}, Sort: runlist.ByDuration})
	})

	index, order := "slowest", durationSQL
	if s.unindexed {
		index, order = "list", unindexedDurationSQL
	}
	where := fmt.Sprintf("%s AND created_at >= %d AND completed_at IS NOT NULL", ofTenant, since.UnixNano())
	statements, err := a.prepare(ctx, selectRows(a.system.from(index), where, order+" DESC, "+newestFirst))
	peer := asking(plainName, func() ([]Row, error) { return collect(ctx, statements[0], (*Row).fields) })
	return []contender{ours, peer}, err
}
