package compose

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
)

// Merge returns one list of the runs of all stores. A run that is in several is
// listed once, as the first of them has it; its other copies match no filter and
// are in no count. The list has a sort or a direction if every store has it.
//
// A walk lists a run that moves meanwhile exactly once, provided that
//   - it moves to a store that is given later: Merge(live, archive);
//   - it is written there before it is deleted here; and
//   - it keeps its times and its tie key.
//
// The stores may keep times at different precisions. Each should declare its own
// in its Features, or a page reads up to a second's worth of its runs again.
func Merge(first storage.Storage, others ...storage.Storage) storage.Storage {
	if first == nil || slices.Contains(others, nil) {
		panic("compose: a store given to Merge is nil")
	} else if len(others) == 0 {
		return first
	}
	m := new(merged)
	for _, s := range append([]storage.Storage{first}, others...) {
		p := part{s, storage.FeaturesOf(s)}
		m.parts, m.slack = append(m.parts, p), max(m.slack, p.unit(false))
	}
	return m
}

type merged struct {
	parts []part
	slack time.Duration // how far apart the creation times of a run's copies may be
}

func (m *merged) Features() storage.Features {
	// Any other term is applied here to the runs of a store that lacks it. For these
	// the engine can do better.
	const shared = filter.ByID | filter.ByCreated | filter.ByFinished
	f := storage.Features{
		SeveralStatuses: true, Ascending: true, ByFinish: true, Precision: time.Nanosecond, Labels: []string{},
		Terms:   shared | filter.ByWorkflow | filter.ByStatus | filter.ByWorkflows | filter.ByLabel | filter.ByText,
		Tallies: m.parts[len(m.parts)-1].Tallies, Lacks: everyMember,
	}
	for _, p := range m.parts {
		f.MissingFilters, f.Lacks = f.MissingFilters|p.MissingFilters, f.Lacks&p.Lacks
		f.Terms &^= shared &^ p.Terms
		f.Ascending, f.ByFinish, f.ObeysDrop = f.Ascending && p.Ascending, f.ByFinish && p.ByFinish, f.ObeysDrop || p.ObeysDrop
		f.Labels = append(f.Labels, p.Labels...)
	}
	slices.Sort(f.Labels)
	if f.Labels = slices.Compact(f.Labels); slices.ContainsFunc(m.parts, func(p part) bool { return p.Labels == nil }) {
		f.Labels = nil
	}
	return f
}

func (m *merged) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	if tally := storage.TallyOf(page); tally != nil {
		if counted, err := m.count(ctx, q, tally); counted || err != nil {
			return err
		}
	}
	return m.list(ctx, forPage(q, page), page)
}

// A part is one of the stores of a merge.
type part struct {
	store storage.Storage
	storage.Features
}

// unit returns the step in which p can start a list at any time.
func (p *part) unit(byFinish bool) time.Duration {
	if byFinish {
		return max(p.Precision, time.Second)
	}
	return cmp.Or(p.Precision, time.Second)
}

// edge returns the last place before at from which p can start q. It cannot be
// given another store's time or tie key, which its columns might round or refuse.
func (p *part) edge(q *storage.Query, at storage.Position) *storage.Position {
	unit := p.unit(q.ByFinish)
	t := at.CreatedAt.Truncate(unit)
	if !q.Ascending && (at.TieKey != "" || t.Before(at.CreatedAt)) {
		t = t.Add(unit)
	}
	return &storage.Position{CreatedAt: t}
}

// split leaves in q the terms that p applies, and returns the others.
func (p *part) split(q *storage.Query) (rest filter.Terms) {
	for _, term := range q.Filter.Terms() {
		if paging.Applies(&p.Features, term) {
			continue
		} else if rest = append(rest, term); term.Fields() == filter.ByStatus {
			q.Filter.Statuses = 0
		} else {
			q.Filter.WorkflowID = ""
		}
	}
	terms := q.Terms
	q.Terms = nil
	for _, term := range terms {
		if paging.Applies(&p.Features, term) {
			q.Terms = append(q.Terms, term)
		} else {
			rest = append(rest, term)
		}
	}
	return rest
}
