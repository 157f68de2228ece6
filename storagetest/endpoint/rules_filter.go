package endpoint

import (
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/storagetest/report"
)

const noSuchWorkflow = "listruns-check-no-such-workflow"

var filterRules = []rule.Rule[*probe]{{
	Name:  "filter/workflow",
	Says:  "workflowId lists the runs of exactly that workflow, on every page",
	Cause: "the filter is ignored, is lost after the first page, or matches by case, prefix or wildcard",
	Check: func(p *probe) {
		sample := p.needFilters(paramWorkflow)
		name := sample.runs[0].workflow
		workflows := []string{noSuchWorkflow, strings.ToUpper(name), strings.ToLower(name)}
		if n := len(name) - 1; n > 0 {
			workflows = append(workflows, name[:n], name[:n]+"_")
		}
		for _, r := range sample.runs[:min(4, len(sample.runs))] {
			workflows = append(workflows, r.workflow)
		}
		slices.Sort(workflows)
		for _, workflow := range slices.Compact(workflows) {
			p.mustFilter(sample, query{paramWorkflow: workflow})
		}
	},
}, {
	Name:  "filter/status",
	Says:  "status lists the runs that have exactly that status, on every page",
	Cause: "the filter is ignored, is applied after the limit, or is not mapped to the host's own statuses",
	Check: func(p *probe) {
		p.twice(func() {
			sample := p.needFilters(paramStatus)
			for status := range filter.AllStatuses.All() {
				p.mustFilter(sample, query{paramStatus: string(status)})
			}
		})
	},
}, {
	Name:  "filter/combined",
	Says:  "with both filters, a run must match both",
	Cause: "one filter replaces the other, or they are joined by OR",
	Check: func(p *probe) {
		p.twice(func() {
			sample := p.needFilters(paramWorkflow, paramStatus)
			r := sample.runs[0]
			for _, q := range []query{
				{paramWorkflow: r.workflow, paramStatus: r.status},
				{paramWorkflow: r.workflow, paramStatus: otherStatus(r)},
				{paramWorkflow: noSuchWorkflow, paramStatus: r.status},
			} {
				p.mustFilter(sample, q)
			}
		})
	},
}, {
	Name:  "filter/unadvertised",
	Says:  "a filter that is not advertised is ignored",
	Cause: "the host applies or refuses a filter that runList.filters does not name",
	Check: func(p *probe) {
		p.needList()
		rule.Need(!p.offers(paramWorkflow) || !p.offers(paramStatus), "the host advertises both filters")
		sample := p.needRuns(1)
		for _, f := range [][2]string{{paramWorkflow, noSuchWorkflow}, {paramStatus, otherStatus(sample.runs[0])}} {
			if !p.offers(f[0]) {
				p.mustAgree(sample, query{f[0]: f[1]}.limit(p.pairLimit()), 3, func(run) bool { return true })
			}
		}
	},
}}

func (p *probe) offers(name string) bool { return slices.Contains(p.advertised.Filters, name) }

// needFilters returns a sample to filter.
func (p *probe) needFilters(names ...string) *walk {
	p.needList()
	for _, name := range names {
		rule.Need(p.offers(name), "the host does not advertise the filter "+name)
	}
	return p.needRuns(1)
}

func otherStatus(r run) string {
	if r.status == string(filter.Failed) {
		return string(filter.Completed)
	}
	return string(filter.Failed)
}

// mustFilter fails unless q lists all that it should of the sample, and nothing
// that it should not.
func (p *probe) mustFilter(sample *walk, q query) {
	match := func(r run) bool {
		return (q[paramWorkflow] == "" || r.workflow == q[paramWorkflow]) && (q[paramStatus] == "" || r.status == q[paramStatus])
	}
	w := p.mustAgree(sample, q.limit(p.pairLimit()), 4, match)
	w.each(func(r run) string {
		if !match(r) {
			return "with workflowId " + plain(r.workflow) + " and status " + plain(r.status)
		}
		return ""
	})
	w.mustNotRepeat()
	w.mustHonour(p.pairLimit())
}

// twice gives step a second try. A run that is executing can change its status
// between a host's filter and its snapshot, or change it and change it back.
func (p *probe) twice(step func()) {
	if ended := rule.Try(step); ended != nil && ended.Outcome == report.Fail {
		p.pause(tick)
		step()
	} else {
		rule.Resume(ended)
	}
}
