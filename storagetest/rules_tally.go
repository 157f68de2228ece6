package storagetest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/storagetest/report"
	"github.com/listruns/listruns/tenant"
)

var tallyRules = []rule.Rule[*fixture]{{
	Name:  "tally/statuses",
	Says:  "a tally counts each of the tenant's runs once by its status, whatever Query.Limit is",
	Cause: "the count lacks the tenant or stops at the limit, or the runs are added as well as their counts",
	Check: func(f *fixture) {
		f.needTallies()
		f.insertDescribed(12)
		f.insertEachStatus()
		q := f.query(2)
		for _, name := range append(spellings(string(f.tenant)), f.Tenants.absent(f.tenantNames())) {
			if q.Tenant = tenant.ID(name); q.Tenant.Valid() {
				f.expectTally(q, storage.Tally{})
			}
		}
	},
}, {
	Name:  "tally/groups",
	Says:  "a tally counts a run once under its workflow, and once under each value of each label that is asked for",
	Cause: "a group is missing or cut, a join counts a run twice, a derived label is not counted, or a collation joins two values",
	Check: func(f *fixture) {
		f.needTallies()
		f.insertDescribed(12)
		f.insertAwkward()
		written, _ := f.Workflows.lookalikes(byCase, f.Workflows.fresh("other", 2))
		runs := f.series(len(written), 1)
		for i := range runs {
			if runs[i].WorkflowID = written[i]; slices.Contains(f.workflows, written[i]) {
				f.describe(&runs[i], 0)
			}
		}
		f.insert(runs)
		f.expectTally(f.query(2), storage.Tally{ByWorkflow: true})
		for _, name := range f.talliedLabels() {
			f.expectTally(f.query(2), storage.Tally{Labels: []string{name}})
		}
		all := f.fullTally()
		all.Edges = nil
		f.expectTally(f.query(2), all)
	},
}, {
	Name:  "tally/buckets",
	Says:  "a tally counts a run in the bucket [Edges[i], Edges[i+1]) that holds its creation time; edges may be any instants",
	Cause: "the buckets are taken to be equal or to start at a whole hour of UTC, an edge is on the wrong side or rounded, or the total is only that of the buckets",
	Check: func(f *fixture) {
		f.needTallies()
		runs := f.insert(f.vary(f.runsAt(-3600, -1801, -1800, -61, -1, 0, 0, 1, 59, 60, 1800, 3599)))
		var exact, beside, halves []time.Time
		for i, run := range runs {
			exact, beside = append(exact, run.CreatedAt.UTC()), append(beside, run.CreatedAt.Add(1).UTC())
			halves = append(halves, f.start.Add(time.Duration(i-6)*30*time.Minute))
		}
		for _, edges := range append(calendars(f.start, 3), exact, beside, halves, exact[3:8], []time.Time{year(1500), f.start, year(2500)}) {
			edges = slices.CompactFunc(slices.SortedFunc(slices.Values(edges), time.Time.Compare), time.Time.Equal)
			if len(edges) > 1 {
				f.expectTally(f.query(2), storage.Tally{Edges: edges})
			}
		}
	},
}, {
	Name:  "tally/filters",
	Says:  "a tally equals the walk under every filter and term",
	Cause: "the counts come from totals that a condition does not reach, or do not share the list's conditions",
	Check: func(f *fixture) {
		f.needTallies()
		f.insertDescribed(12)
		terms := f.terms()
		for _, q := range f.filterings(f.query(2)) {
			f.expectTallies(q)
			for _, term := range f.broad(terms, 1) {
				f.expectTallies(with(q, term))
			}
		}
		for _, r := range awkwardRanges(f.model[len(f.model)/2].CreatedAt) {
			terms = append(terms, filter.Created(r))
		}
		for _, term := range f.applied(append(terms, f.insertNamesakes()...)) {
			f.expectTally(with(f.query(2), term), storage.Tally{})
			f.expectTally(with(f.query(2), term), f.fullTally())
		}
	},
}, {
	Name:  "tally/large",
	Says:  "a tally is exact however many runs, values and buckets there are; once Query.Deadline has passed it may call Stop and give lower bounds",
	Cause: "the count has a ceiling, or ends at the deadline with an error or without calling Tally.Stop",
	Check: func(f *fixture) {
		f.needTallies()
		runs := f.vary(f.series(1100, 1))
		workflows := f.Workflows.fresh("many", 300)
		for i := range runs {
			runs[i].WorkflowID = workflows[i%len(workflows)]
			if len(f.labels) > 0 && i < len(workflows) {
				f.label(&runs[i], fmt.Sprint("v", i))
			}
		}
		f.insert(runs)
		q := f.query(largestLimit)
		for _, q.Deadline = range []time.Time{{}, time.Now().Add(time.Minute), time.Now().Add(-time.Millisecond)} {
			f.expectTallies(q)
		}
		for _, term := range f.nearest(f.terms(), 1, len(runs)) {
			f.expectTally(with(q, term), storage.Tally{})
		}
		f.expectBuckets(calendars(f.start.Add(-12*time.Hour), 740)[0])
	},
}}

func (f *fixture) needTallies() { f.needFeature(f.features.Tallies, "Features.Tallies") }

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
		ByWorkflow: true, Labels: names[max(0, len(names)-8):],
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
func (f *fixture) expectTally(q storage.Query, asked storage.Tally) {
	got, want := asked, asked
	q = lean(q)
	for _, name := range asked.Labels {
		q.Drop &^= storage.Members(record.LabelMember(name))
	}
	p := f.serve(f.ctx, q, &page{tally: &got})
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
	if got.Counts.Stopped && !overdue(&q) {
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
	if len(t.Labels) > 0 {
		s += fmt.Sprintf(", by the labels %v", t.Labels)
	}
	if len(t.Edges) > 0 {
		s += fmt.Sprintf(", in %d buckets", len(t.Edges)-1)
	}
	return s
}
