package compose

import (
	"context"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/storage"
)

// Merge returns one list of the runs of all stores. A run that is in several is
// listed once, as the first of them has it; its other copies match no filter and
// are in no count. The list has a sort or a direction if every store has it.
//
// Copies have the same id, and creation times that are less than a second apart, or
// less than the Features.Precision of a store that is coarser still. Runs that share
// only their id are all listed and counted.
//
// A run that moves meanwhile is listed and counted exactly once, provided that
//   - it moves to a store that is given later: Merge(live, archive);
//   - it is written there before it is deleted here; and
//   - it keeps its times and its tie key.
func Merge(first storage.Storage, others ...storage.Storage) storage.Storage {
	if first == nil || slices.Contains(others, nil) {
		panic("compose: a store given to Merge is nil")
	}
	if len(others) == 0 {
		return first
	}
	m := &merged{unit: time.Second}
	for _, store := range append([]storage.Storage{first}, others...) {
		features := storage.FeaturesOf(store)
		m.parts = append(m.parts, part{store, features})
		m.unit = max(m.unit, features.Precision)
	}
	return m
}

type merged struct {
	parts []part

	// unit is the step of time that every part can tell apart. It is at least a second:
	// a column that can hold fractions may have been filled without them.
	unit time.Duration
}

// A part is one of the stores of a merge.
type part struct {
	store    storage.Storage
	features storage.Features
}

func (p *part) plan(list scan.List) scan.Plan { return scan.Split(list, p.store, &p.features) }

func (m *merged) Features() storage.Features {
	// Any other term is applied here to the runs of a store that lacks it. For these
	// the engine can do better.
	const onlyIfAll = filter.ByID | filter.ByCreated | filter.ByFinished
	f := storage.Features{
		SeveralStatuses: true, Ascending: true, ByFinish: true, ReusesIDs: true, Precision: time.Nanosecond,
		Terms:   onlyIfAll | filter.ByWorkflow | filter.ByStatus | filter.ByWorkflows | filter.ByLabel | filter.ByText,
		Labels:  m.labels(),
		Lacks:   storage.AllMembers,
		Tallies: m.parts[len(m.parts)-1].features.Tallies,
	}
	for _, p := range m.parts {
		f.MissingFilters |= p.features.MissingFilters
		f.Lacks &= p.features.Lacks
		f.Terms &^= onlyIfAll &^ p.features.Terms
		f.Ascending = f.Ascending && p.features.Ascending
		f.ByFinish = f.ByFinish && p.features.ByFinish
		f.ObeysDrop = f.ObeysDrop || p.features.ObeysDrop
		if p.features.Expressions != nil {
			f.Expressions = m
		}
	}
	return f
}

// labels returns the labels that the parts declare, or nil if one may have any.
func (m *merged) labels() []string {
	labels := []string{}
	for _, p := range m.parts {
		if p.features.Labels == nil {
			return nil
		}
		labels = append(labels, p.features.Labels...)
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

func (m *merged) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	if tally := storage.TallyOf(page); tally != nil {
		counted, err := m.count(ctx, &q, tally, page.Warn)
		if counted || err != nil {
			return err
		}
	}
	return m.list(ctx, forPage(q, page), page)
}
