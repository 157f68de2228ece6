package condition

import (
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/expr"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

func (c *compiler) startedTest(t filter.Test) expr.SQL {
	x, otherwise := c.onlySource(storage.MemberStartedAt)
	switch {
	case x == nil:
		return otherwise
	case x.Clock == nil:
		return atMost(x.Column.Present())
	case x.Column.Kind == dialect.Timestamp:
		return exactly(x.Clock.Within(scan.Times(t)))
	}
	return atMost(sqltext.Or(x.Clock.Within(scan.Times(t)), unreadable(x)))
}

// unreadable returns the condition that a start time has a value which SQL cannot read, and Go may.
func unreadable(x *mapping.Member) sqltext.Cond {
	return sqltext.And(x.Column.Present(), sqltext.Not(x.Clock.Within(filter.Range{})))
}

// A duration is a run's in SQL.
type duration struct {
	milliseconds string
	margin       int64 // by which that may be off

	unreadable sqltext.Cond  // only Go can tell when the run began
	exists     *sqltext.Cond // any other run has a duration; nil if SQL cannot tell
}

// duration follows [filter.DurationOf]. It reports false if SQL cannot work one out.
func (c *compiler) duration() (d duration, ok bool) {
	m := c.m
	x, otherwise := c.onlySource(storage.MemberStartedAt)
	hasStart := x != nil && x.Clock != nil
	if m.Finished == nil || !hasStart && !otherwise.Exact {
		return d, false
	}
	finish, finishSlack := m.Finished.Milliseconds()
	start, startSlack := m.Created.Milliseconds()
	ok = finish != "" && start != ""
	hasBegun, begin := m.Status.Among(filter.Statuses(filter.Completed, filter.Failed)), m.Created.Key.SQL
	d.unreadable = sqltext.Or()
	if hasStart {
		started, slack := x.Clock.Milliseconds()
		start, startSlack, ok = "coalesce("+started+", "+start+")", max(startSlack, slack), ok && started != ""
		hasBegun = sqltext.Or(x.Clock.Within(filter.Range{}), sqltext.And(sqltext.Not(x.Column.Present()), hasBegun))
		begin, d.unreadable = "coalesce("+x.Clock.Key.SQL+", "+begin+")", unreadable(x)
	}
	d.milliseconds, d.margin = finish+" - "+start, (finishSlack+startSlack).Milliseconds()+2
	if m.Finished.SortsLike(m.Created) && (!hasStart || m.Finished.SortsLike(x.Clock)) {
		d.exists = new(sqltext.And(m.Finished.Within(filter.Range{}), hasBegun, sqltext.Text(m.Finished.Key.Compared()+" >= "+begin)))
	}
	return d, ok
}

// durationTest leaves to Go the runs whose duration is within a rounding error of the test's.
func (c *compiler) durationTest(t filter.Test) expr.SQL {
	d, ok := c.duration()
	if !ok {
		return atMost(c.hasFinished())
	}
	// within returns the test with its bounds moved outward by a margin.
	within := func(margin int64) sqltext.Cond {
		var conds []sqltext.Cond
		for _, b := range expr.Milliseconds(t, margin) {
			conds = append(conds, sqltext.Compare(d.milliseconds, b.Operator, c.m.Dialect.Arg(&dialect.Column{Kind: dialect.Integer}, b.Value)))
		}
		if d.exists != nil {
			conds = append(conds, *d.exists)
		}
		return sqltext.And(conds...)
	}
	s := atMost(sqltext.And(sqltext.Or(within(d.margin), d.unreadable), c.hasFinished()))
	if d.exists != nil {
		s.Sure = new(sqltext.And(within(-d.margin), c.hasFinished()))
	}
	return s
}
