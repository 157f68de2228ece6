package storagetest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/storagetest/report"
)

// talliedLabels returns those by which the store may be asked to count.
func (f *fixture) talliedLabels() []string {
	if !f.can(filter.ByLabel) {
		return nil
	}
	return f.labelNames(f.model)
}

// fullTally asks for counts in every way.
func (f *fixture) fullTally() storage.Tally {
	names := f.talliedLabels()
	return storage.Tally{
		ByWorkflow: true, ByCause: f.can(filter.ByExpr), Labels: names[max(0, len(names)-8):],
		Edges: []time.Time{year(2000), f.at(1), f.at(3), year(2100)},
	}
}

// expectTallies expects the least and the most that can be asked for. A store
// often has a short cut for the one, and counts the other by listing.
func (f *fixture) expectTallies(q storage.Query) {
	full := f.fullTally()
	f.expectTally(q, storage.Tally{})
	f.expectTally(q, storage.Tally{ByWorkflow: true, Edges: full.Edges})
	f.expectTally(q, full)
}

// expectTally fails unless the store counts q as the model does, or lists it.
func (f *fixture) expectTally(q storage.Query, asked storage.Tally) { f.askTally(q, asked)() }

// askTally is expectTally in two steps: it asks the store, and returns the judging of its answer.
func (f *fixture) askTally(q storage.Query, asked storage.Tally) (judge func()) {
	got := asked
	q = lean(q)
	for _, name := range asked.Labels {
		q.Drop &^= storage.Members(record.LabelMember(name))
	}
	if asked.ByCause {
		q.Drop &^= storage.MemberError
	}
	p := f.serve(f.ctx, q, &page{tally: &got})
	return func() { f.judgeTally(q, asked, p) }
}

func (f *fixture) judgeTally(q storage.Query, asked storage.Tally, p *page) {
	got, want := *p.tally, asked
	if got.Counts.Stopped {
		f.cutShort = true
	}
	details := []report.Detail{f.showQuery(q), rule.Line("tally", "%s", f.showTally(&asked))}
	if p.err != nil {
		rule.Fail(append(details, rule.Line("error", "%v", p.err))...)
	}
	counted := f.figures(&got)
	if len(p.runs) > 0 || p.short && len(counted) == 0 {
		if len(counted) > 0 {
			rule.FailBecause("the store must add either counts or runs; with both, each run counts twice",
				append(details, rule.Line("got", "counts, and the runs %s", f.showRuns(p.runs, 0)))...)
		}
		f.judgeShort(q, p)
		return
	}
	if got.Counts.Stopped && !paging.Overdue(q.Deadline) {
		rule.FailBecause("Tally.Stop is called although Query.Deadline has not come; a zero one never does", details...)
	}
	for _, k := range f.model.matching(q) {
		want.AddRun(k.facts)
	}
	wanted := f.figures(&want)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(wanted)), slices.Sorted(maps.Keys(counted))) {
		if g, w := counted[name], wanted[name]; g > w || g < 0 || g < w && !got.Counts.Stopped {
			rule.Fail(append(details, rule.Line("count", "%s", name), rule.Line("got", "%d", g), rule.Line("want", "%d, as in the walk", w))...)
		}
	}
	for id := range got.Counts.Workflows {
		if g, w := got.Counts.Names[id], want.Counts.Names[id]; asked.ByWorkflow && g != w && !got.Counts.Stopped {
			rule.FailBecause("AddWorkflow is not given the name that the runs are listed with",
				append(details, rule.Line("got", "workflow %s named %q", id, g), rule.Line("want", "%q", w))...)
		}
	}
}

// figures returns those of t's counts that it asks for, each under a name.
func (f *fixture) figures(t *storage.Tally) map[string]int {
	figures := map[string]int{}
	for status, n := range t.Counts.Statuses {
		figures["by status: "+string(status)] = n
	}
	for id, n := range t.Counts.Workflows {
		if t.ByWorkflow {
			figures["by workflow: "+id] = n
		}
	}
	for p, n := range t.Counts.Labels {
		if slices.Contains(t.Labels, p.Name) {
			figures[fmt.Sprintf("of the label %s: %q", p.Name, p.Value)] = n
		}
	}
	for key, n := range t.Counts.Causes {
		if t.ByCause {
			figures[fmt.Sprintf("by cause: %q", key)] = n
		}
	}
	for i, bucket := range t.Counts.Buckets[:min(len(t.Counts.Buckets), max(0, len(t.Edges)-1))] {
		for status, n := range bucket {
			figures["in the bucket "+f.showRange(filter.Range{Since: t.Edges[i], Until: t.Edges[i+1]})+": "+string(status)] = n
		}
	}
	maps.DeleteFunc(figures, func(_ string, n int) bool { return n == 0 })
	return figures
}

func (f *fixture) showTally(t *storage.Tally) string {
	s := "by status"
	if t.ByWorkflow {
		s += ", by workflow"
	}
	if t.ByCause {
		s += ", by cause"
	}
	if len(t.Labels) > 0 {
		s += fmt.Sprintf(", by the labels %v", t.Labels)
	}
	if len(t.Edges) > 0 {
		s += fmt.Sprintf(", in %d buckets", len(t.Edges)-1)
	}
	return s
}

// calendars returns the edges of minutes, hours and days around t, n on each side,
// as zones of several offsets have them. One day has 23 hours.
func calendars(t time.Time, n int) (all [][]time.Time) {
	for _, c := range []struct{ width, offset time.Duration }{
		{time.Minute, 0}, {time.Hour, 0}, {time.Hour, 30 * time.Minute}, {day, 0}, {day, -5 * time.Hour}, {day, 12*time.Hour + 45*time.Minute},
	} {
		var edges []time.Time
		for i := -n; i <= n; i++ {
			edge := t.Truncate(c.width).Add(time.Duration(i)*c.width - c.offset)
			if c.offset < 0 && i >= 0 {
				edge = edge.Add(-time.Hour)
			}
			edges = append(edges, edge)
		}
		all = append(all, edges)
	}
	return all
}

// expectBuckets expects counts between edges: among all runs, and as the summary
// asks, under a range that begins and ends within the outer buckets.
func (f *fixture) expectBuckets(edges []time.Time) {
	f.expectTally(f.query(2), storage.Tally{Edges: edges})
	last := len(edges) - 1
	for _, term := range f.applied([]filter.Term{
		filter.Created{Since: edges[0], Until: edges[last]},
		filter.Created{Since: edges[1].Add(-time.Second), Until: edges[last-1].Add(time.Second)},
	}) {
		f.expectTally(with(f.query(2), term), storage.Tally{Edges: edges, ByWorkflow: true})
	}
}
