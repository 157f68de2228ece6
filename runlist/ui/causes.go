package ui

import (
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/storage"
)

// A panel ranks what failed runs have in common, such as their workflows.
type panel struct {
	Title, Note string
	Wide        bool
	Values      []choice
}

const ranked = 5

// failures says where the view's runs failed, and why, if it is the tab Failed.
func (v *visit) failures() []panel {
	if !v.view.onFailed() {
		return nil
	}
	var panels []panel
	for _, rank := range []func() (panel, error){v.whatFailed, v.why} {
		p, err := rank()
		if err != nil {
			v.log(err) // the rows are still worth showing
		} else if len(p.Values) > 0 {
			panels = append(panels, p)
		}
	}
	return panels
}

func (v view) onFailed() bool { return term[filter.StatusSet](v) == filter.Statuses(filter.Failed) }

func (v *visit) whatFailed() (panel, error) {
	if v.offer.Terms&filter.ByWorkflow == 0 {
		return panel{}, nil
	}
	summary, err := v.summarize(v.view, ranked, byWorkflow)
	return panel{Title: "What failed", Values: v.view.choices(byWorkflow, summary.By[byWorkflow], &summary)}, err
}

func (v *visit) why() (panel, error) {
	if !v.offer.HasField(filter.FieldCause) {
		return panel{}, nil
	}
	summary, err := v.summarize(v.view, allValues, byCause)
	causes := summary.By[byCause]
	p := panel{Title: "Why", Wide: true}
	if !summary.Exact {
		p.Note = "in the latest " + plural(summary.Total, "failure")
	} else if len(causes) > ranked {
		p.Note = number(ranked) + " of " + plural(len(causes), "cause")
	}
	for _, c := range causes[:min(len(causes), ranked)] {
		narrow := v.view.toggleTest(filter.Is(filter.FieldCause, c.Value), shownValue(byCause, c))
		p.Values = append(p.Values, choice{narrow, countOf(c.Count, &summary), share(c.Count, summary.Total)})
	}
	return p, err
}

// sameError returns the address of the view's runs that have a run's cause, or "". For a
// failed run, they are those that "Why" counts.
func (v *visit) sameError(run *storage.Run) string {
	key := cause.Of(run.Error.Message)
	if key == "" || !v.offer.HasField(filter.FieldCause) {
		return ""
	}
	list := v.view
	if text := term[filter.Text](list); slices.Contains(v.opaqueIDs(string(text)), run.ID.Opaque) {
		list = list.without(text) // it would leave only this run
	}
	if run.Status == filter.Failed && v.offer.Terms&filter.ByStatus != 0 {
		list = list.with(filter.Statuses(filter.Failed))
	}
	return list.and(filter.Is(filter.FieldCause, key)).address()
}
