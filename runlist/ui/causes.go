package ui

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/runlist"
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
	r, err := v.rankCauses(v.view)
	p := panel{Title: "Why", Wide: true}
	if !r.complete {
		p.Note = "in the latest " + plural(r.seen, "failure")
	} else if len(r.causes) > ranked {
		p.Note = number(ranked) + " of " + plural(len(r.causes), "cause")
	}
	for _, c := range r.causes[:min(len(r.causes), ranked)] {
		narrow := v.view.toggleTest(filter.Is(filter.FieldCause, c.key), c.headline)
		p.Values = append(p.Values, choice{narrow, &count{number(c.runs), r.complete}, share(c.runs, r.seen)})
	}
	return p, err
}

// A ranking is the causes of some runs, the most frequent first.
type ranking struct {
	causes   []*countedCause
	seen     int  // runs, with or without an error
	complete bool // those were all
}

type countedCause struct {
	key      string // the value of the field cause
	headline string // what its runs' headlines share
	runs     int
}

// rankCauses reads the errors of a view's runs, newest first, until the engine's budget
// is spent. No store can group by a cause.
func (v *visit) rankCauses(of view) (r ranking, err error) {
	req := runlist.Request{Terms: of.terms(), Drop: storage.AllMembers &^ storage.MemberError}
	if of.byFinish() {
		req.Terms, req.Sort = of.filterTerms(), runlist.ByFinish
	}
	causes := map[string]*countedCause{}
	r.complete, err = v.readWithinBudget(req, func(run *storage.Run) {
		countCause(causes, run.Error)
		r.seen++
	})
	if err != nil {
		return ranking{}, err
	}
	r.causes = slices.SortedFunc(maps.Values(causes), func(a, b *countedCause) int {
		return cmp.Or(b.runs-a.runs, strings.Compare(a.key, b.key))
	})
	return r, nil
}

func countCause(causes map[string]*countedCause, e *storage.RunError) {
	if e == nil {
		return
	}
	headline := cause.Headline(e.Message)
	key := cause.OfHeadline(headline)
	if key == "" {
		return
	}
	c := causes[key]
	if c == nil {
		c = &countedCause{key: key, headline: headline}
		causes[key] = c
	}
	c.headline = cause.Common(c.headline, headline)
	c.runs++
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
