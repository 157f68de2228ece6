package storagetest

import (
	"cmp"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

var filterRules = []rule.Rule[*fixture]{{
	Name:  "filter/none",
	Says:  "a query without a filter lists runs of every workflow and status",
	Cause: "the query hides some statuses, such as finished ones, or compares with an empty filter",
	Check: func(f *fixture) {
		f.insertEachStatus()
		f.expect(f.query(30))
	},
}, {
	Name:  "filter/workflow",
	Says:  "a workflow filter lists the runs of that workflow and no others",
	Cause: "the filter is ignored; a store that cannot apply it declares Features.MissingFilters",
	Check: func(f *fixture) {
		f.needFilters(filter.ByWorkflow)
		f.insert(f.vary(f.series(6, 1)))
		for _, workflow := range f.workflows {
			f.expect(f.filtered(10, workflow))
		}
	},
}, {
	Name:  "filter/workflow_exact",
	Says:  "a workflow is compared exactly: not by case, prefix, wildcard or numeric value",
	Cause: "the column's collation or type makes different names equal, or the filter is used in LIKE",
	Check: func(f *fixture) {
		f.needFilters(filter.ByWorkflow)
		written, asked := f.Workflows.numbers(f.workflows)
		for _, c := range []confusion{byCase, byPrefix, byWildcard, byAnonymity, byTilde} {
			w, a := f.Workflows.lookalikes(c, f.workflows)
			written, asked = distinct(append(w, written...)), distinct(append(a, asked...))
		}
		runs := f.series(len(written), 1)
		for i := range runs {
			runs[i].WorkflowID = written[i]
		}
		f.insert(runs)
		for _, workflow := range asked {
			if filter.ValidateWorkflowID(workflow) == nil {
				f.expect(f.filtered(30, workflow))
			}
		}
	},
}, {
	Name:  "filter/status",
	Says:  "a status filter lists the runs that have exactly that status",
	Cause: "the filter is ignored or takes similar statuses for one; a store that cannot apply it declares Features.MissingFilters",
	Check: func(f *fixture) {
		f.needFilters(filter.ByStatus)
		f.insertEachStatus()
		for _, status := range f.statuses {
			f.expect(f.filtered(30, "", status))
		}
	},
}, {
	Name:  "filter/no_match",
	Says:  "a filter that no run matches gives an empty list, even one that the store could not hold",
	Cause: "a value that does not fit the column's type or enum is an error, or drops the filter",
	Check: func(f *fixture) {
		f.needAFilter()
		f.insert(f.series(2, 1))
		if f.can(filter.ByWorkflow) {
			for _, workflow := range []string{f.Workflows.absent(f.workflows), "no-such:workflow", tooLarge()} {
				f.expect(f.filtered(10, workflow))
			}
		}
		if f.can(filter.ByStatus) {
			for status := range filter.AllStatuses.All() {
				f.expect(f.filtered(10, "", status))
			}
		}
	},
}, {
	Name:  "filter/combined",
	Says:  "a run must match both the workflow and the status",
	Cause: "one filter replaces the other, or they are joined by OR",
	Check: func(f *fixture) {
		f.needFilters(filter.ByWorkflow | filter.ByStatus)
		runs := f.series(8, 1)
		for i := range runs {
			runs[i].WorkflowID, runs[i].Status = f.workflows[i%2%len(f.workflows)], f.statuses[i/2%2%len(f.statuses)]
		}
		for _, run := range f.insert(runs)[:4] {
			f.expect(f.filtered(10, run.WorkflowID, run.Status))
		}
	},
}, {
	Name:  "filter/rare",
	Says:  "a page is full however many runs that do not match lie between its runs",
	Cause: "runs are filtered after a limit, or the store gives up after reading some number",
	Check: func(f *fixture) {
		f.needAFilter()
		runs := f.series(1200, 1)
		rare := f.rareFilter()
		for _, i := range []int{0, 1, len(runs) - 1} {
			makeMatch(&runs[i], rare)
		}
		f.insert(runs)
		f.expect(storage.Query{Tenant: f.tenant, Filter: rare, Limit: 2})
		f.expect(storage.Query{Tenant: f.tenant, Filter: rare, Limit: 4})
	},
}, {
	Name:  "filter/several_statuses",
	Says:  "the runs of several statuses come as one list, in order",
	Cause: "only one status is used, or the lists of the statuses are joined but not merged",
	Check: func(f *fixture) {
		f.needSeveralStatuses()
		f.insertEachStatus()
		all := slices.Collect(filter.AllStatuses.All())
		for _, statuses := range [][]filter.Status{{f.statuses[0], f.secondStatus()}, all[1:], all[:9], {all[0], all[4], all[7]}} {
			f.expect(f.filtered(3, "", statuses...))
			f.expect(f.filtered(30, "", statuses...))
		}
	},
}, {
	Name:  "filter/every_page",
	Says:  "filters apply on every page",
	Cause: "the query for later pages lacks the filter, or an OR lacks its parentheses",
	Check: func(f *fixture) {
		f.needAFilter()
		f.insert(f.vary(f.series(36, 14)))
		for _, q := range f.filterings(f.query(2)) {
			f.walk(q)
		}
		if f.features.SeveralStatuses && f.can(filter.ByStatus) {
			f.walk(f.filtered(3, "", slices.Collect(filter.AllStatuses.All())[1:]...))
		}
	},
}}

func (f *fixture) needFilters(fields filter.Fields) {
	rule.Need(f.can(fields), "the store declares Features.MissingFilters")
}

func (f *fixture) needAFilter() {
	rule.Need(f.can(filter.ByWorkflow) || f.can(filter.ByStatus), "the store declares that both filters are missing")
}

func (f *fixture) needSeveralStatuses() {
	f.needFilters(filter.ByStatus)
	f.needFeature(f.features.SeveralStatuses, "Features.SeveralStatuses")
}

// insertEachStatus writes two runs of each status.
func (f *fixture) insertEachStatus() {
	runs := f.vary(f.series(2*len(f.statuses), 1))
	for i := range runs {
		runs[i].Status = f.statuses[i%len(f.statuses)]
	}
	f.insert(runs)
}

// rareFilter returns the narrowest filter that the store applies. Where the
// store leaves a choice, a new run matches no part of it.
func (f *fixture) rareFilter() (rare filter.Filter) {
	if f.can(filter.ByWorkflow) {
		rare.WorkflowID = f.workflows[len(f.workflows)-1]
	}
	if f.can(filter.ByStatus) {
		rare.Statuses = filter.Statuses(f.statuses[len(f.statuses)-1])
	}
	return rare
}

func makeMatch(run *storage.Run, by filter.Filter) {
	run.WorkflowID, run.Status = cmp.Or(by.WorkflowID, run.WorkflowID), cmp.Or(by.Status(), run.Status)
}
