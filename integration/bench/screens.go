package main

import (
	"context"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A screen is all that the runs page asks the engine for at one address: the rows, the oldest run,
// and the counts by status and by day since then, for its tabs and its chart. A test holds it to the page.
type screen struct {
	address string
	terms   filter.Terms // the filter, but for the tab

	// failed opens the tab Failed, which also counts its runs by workflow and, if causes is set, by cause.
	failed, causes bool

	// These are for the peers: terms as SQL, and the indexes for the rows and the counts.
	where, rowsIndex, countIndex string
}

var (
	unfiltered = screen{where: ofTenant, rowsIndex: "list", countIndex: "count"}

	failures = screen{
		address: "status=failed&workflowId=" + dataset.Common,
		terms:   filter.Terms{filter.Workflows{IDs: []string{dataset.Common}}}, failed: true, causes: true,
		where:     ofTenant + " AND workflow_id = '" + dataset.Common + "'",
		rowsIndex: "list_workflow_status", countIndex: "count_workflow",
	}

	commonLabel, rareLabel = onBranch(dataset.Main), onBranch(dataset.Feature)

	noChildren = screen{
		address:   "label=!parent",
		terms:     filter.Terms{filter.Label{Name: filter.LabelParent, None: true}},
		where:     ofTenant + " AND parent_id IS NULL",
		rowsIndex: "list", countIndex: "count_roots",
	}
)

func onBranch(branch string) screen {
	return screen{
		address:   "label=" + dataset.Branch + ":" + branch,
		terms:     filter.Terms{filter.Label{Name: dataset.Branch, Values: []string{branch}}},
		where:     ofTenant + " AND branch = '" + branch + "'",
		rowsIndex: "list_branch", countIndex: "count_branch",
	}
}

func (s screen) withoutCauses() screen {
	s.causes = false
	return s
}

const (
	day = 24 * time.Hour

	// longQueue is the most pending and running runs among which the page counts those that are retrying.
	longQueue = 2000
)

// now is when the screens are looked at: just after the last run was created.
var now = dataset.Epoch.Add(dataset.Days*day - time.Millisecond)

// shown is the content of a screen.
type shown struct {
	Rows      any
	Tabs      map[filter.Status]int
	Chart     [dataset.Days]map[filter.Status]int
	Retrying  int
	Workflows map[string]int
	Causes    map[string]int
}

func newShown(rows any) *shown {
	return &shown{Rows: rows, Tabs: map[filter.Status]int{}, Workflows: map[string]int{}, Causes: map[string]int{}}
}

func (s *shown) queue() int { return s.Tabs[filter.Pending] + s.Tabs[filter.Running] }

func (screen) peerLayouts(bool) []*layout { return []*layout{typedLayout} }

func (s screen) contenders(ctx context.Context, a *arena) ([]contender, error) {
	ours := asking(ourName, func() (*shown, error) { return s.ask(ctx, a.engine) })
	peers, err := s.peers(ctx, a)
	return append([]contender{ours}, peers...), err
}

// listed returns the filter of the rows.
func (s screen) listed() filter.Terms {
	if s.failed {
		return append(filter.Terms{filter.Statuses(filter.Failed)}, s.terms...)
	}
	return s.terms
}

func (s screen) ask(ctx context.Context, engine *runlist.Engine) (*shown, error) {
	runs, err := listRows(ctx, engine, runlist.Request{Terms: s.listed()})
	if err != nil {
		return nil, err
	}
	out := newShown(ourRows(runs))
	oldest, err := engine.List(ctx, runlist.Request{Tenant: dataset.Big, Order: runlist.Oldest, Limit: 1, Drop: storage.AllMembers})
	if err != nil {
		return nil, err
	}
	span := filter.Range{Since: oldest.Runs[0].CreatedAt.Truncate(day), Until: now}
	summary, err := summarize(ctx, engine, runlist.SummaryRequest{
		Terms: s.terms, By: []string{"status"}, Bucket: runlist.Day, Span: span,
	})
	if err != nil {
		return nil, err
	}
	for _, c := range summary.By["status"] {
		out.Tabs[filter.Status(c.Value)] = c.Count
	}
	for i, bucket := range summary.Buckets {
		if len(bucket.Counts) > 0 {
			out.Chart[i] = bucket.Counts
		}
	}
	if out.queue() > 0 && out.queue() <= longQueue {
		out.Retrying, err = s.countRetrying(ctx, engine)
		if err != nil {
			return nil, err
		}
	}
	if !s.failed {
		return out, nil
	}
	summary, err = summarize(ctx, engine, runlist.SummaryRequest{Terms: s.listed(), By: []string{"workflow"}, Top: 5})
	for _, c := range summary.By["workflow"] {
		out.Workflows[c.Value] = c.Count
	}
	if err != nil || !s.causes {
		return out, err
	}
	summary, err = summarize(ctx, engine, runlist.SummaryRequest{Terms: s.listed(), By: []string{"cause"}})
	for _, c := range summary.By["cause"] {
		out.Causes[c.Value] = c.Count
	}
	return out, err
}

func (s screen) countRetrying(ctx context.Context, engine *runlist.Engine) (int, error) {
	signs := filter.Or{filter.Has(filter.FieldMessage)}
	if offer := engine.Offer(); offer.HasLabel("attempt") {
		signs = append(signs, filter.Compare("attempt", filter.Greater, 1))
	}
	terms := append(filter.Terms{filter.Statuses(filter.Pending, filter.Running), signs}, s.terms...)
	summary, err := summarize(ctx, engine, runlist.SummaryRequest{Terms: terms})
	return summary.Total, err
}
