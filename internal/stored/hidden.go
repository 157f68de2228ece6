package stored

import (
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
)

// A store gives a run hidden labels, so that what it keeps for labels serves two tests of
// the filter language too. No label of a host can have such a name.
const (
	// LabelCause is the cause of the run's error.
	LabelCause = "#cause"

	// labelUntimed marks a run that has a finish time and yet no duration, such as one that was
	// cancelled before it began.
	labelUntimed = "#untimed"
)

// IsHidden reports whether a label's name is one of those.
func IsHidden(name string) bool { return name == LabelCause || name == labelUntimed }

func (r *Row) addHiddenLabels() {
	if key := cause.OfHeadline(r.Message); key != "" {
		r.Labels = append(r.Labels, filter.Pair{Name: LabelCause, Value: key})
	}
	_, timed := filter.DurationOf(r.Status, r.CreatedAt, r.StartedAt, r.CompletedAt)
	if !timed && !r.CompletedAt.IsZero() {
		r.Labels = append(r.Labels, filter.Pair{Name: labelUntimed, Value: "1"})
	}
}

// causeAsLabel has the index of labels serve a test for one cause.
func (s *Selection) causeAsLabel() {
	test, found := s.takeTest(filter.FieldCause, filter.Equal)
	if found {
		s.Labels = append(s.Labels, filter.Label{Name: LabelCause, Values: []string{test.Value}})
	}
}

// ForSums returns a selection of the same runs. It asks whether a run has a duration in terms that
// stored sums can answer, where s suits the indexes better.
func (s Selection) ForSums() Selection {
	if _, found := s.takeTest(filter.FieldDuration, filter.Present); found {
		s.HasFinished = true
		s.Labels = append(slices.Clip(s.Labels), filter.Label{Name: labelUntimed, None: true})
	}
	return s
}

// takeTest takes the first test of some kind out of those that must all hold in s.Expr.
func (s *Selection) takeTest(field filter.Field, op filter.Op) (test filter.Test, found bool) {
	parts := filter.Conjuncts(s.Expr)
	for i, part := range parts {
		test, _ = part.(filter.Test)
		if test.Field != field || test.Op != op {
			continue
		}
		s.Expr = nil
		if len(parts) > 1 {
			s.Expr = filter.And(slices.Concat(parts[:i], parts[i+1:]))
		}
		return test, true
	}
	return filter.Test{}, false
}
