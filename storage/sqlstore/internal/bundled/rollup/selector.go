package rollup

import (
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
)

// CanCount reports whether [Count] takes a selection: one by status, workflow, creation
// time, whole labels, and whether a run has a finish time.
func CanCount(s *stored.Selection) bool {
	if s.Fields()&(filter.ByText|filter.ByID) != 0 || s.Finished != (filter.Range{}) {
		return false
	}
	for _, test := range testsOf(s) {
		info, _ := test.Field.Info()
		wholeLabel := info.Name == filter.FieldLabel && (test.Op == filter.Equal || test.Op == filter.Present)
		if !wholeLabel && info.Name != filter.FieldStatus && info.Name != filter.FieldWorkflow {
			return false
		}
	}
	return true
}

func testsOf(s *stored.Selection) []filter.Test {
	if s.Expr == nil {
		return nil
	}
	return slices.Collect(filter.Tests(s.Expr))
}

// A selector decides which cells a selection takes.
//
// A cell does not know of the labels that the legend lacks, so the selector judges it as if
// its runs had none of them. [selector.unlisted] says which runs that may misjudge.
type selector struct {
	selection *stored.Selection
	statuses  filter.StatusSet // that the selection's own term admits
	listed    []filter.Pair    // see [Legend.reliable]

	// asked are the labels that the selection asks about, but for error codes. One without a
	// value asks whether a run has the name.
	asked []filter.Pair

	testsStatus, testsWorkflow bool // in the expression

	kinds    map[string]*kind
	verdicts map[string]map[Marks]filter.StatusSet // by as much of a kind as the selection looks at
}

// A kind is what a selector knows of the runs of a workflow with one error code, or none.
type kind struct {
	workflow, code, name string
	verdicts             map[Marks]filter.StatusSet // nil without labels or an expression
}

func newSelector(s *stored.Selection) *selector {
	r := &selector{selection: s, statuses: s.Statuses, kinds: map[string]*kind{}, verdicts: map[string]map[Marks]filter.StatusSet{}}
	if s.Statuses == 0 {
		r.statuses = filter.AllStatuses
	}
	for _, label := range s.Labels {
		if label.Any || label.None {
			r.ask(label.Name, "")
		}
		for _, value := range label.Values {
			r.ask(label.Name, value)
		}
	}
	for _, test := range testsOf(s) {
		switch info, name := test.Field.Info(); info.Name {
		case filter.FieldStatus:
			r.testsStatus = true
		case filter.FieldWorkflow:
			r.testsWorkflow = true
		default:
			r.ask(name, test.Value)
		}
	}
	return r
}

func (r *selector) ask(name, value string) {
	if name != filter.LabelError {
		r.asked = append(r.asked, filter.Pair{Name: name, Value: value})
	}
}

// takesAllCells reports whether the selection goes by status and time alone.
func (r *selector) takesAllCells() bool {
	return r.selection.Fields()&^(filter.ByStatus|filter.ByCreated) == 0
}

// unlisted returns the labels that are asked about, and that no mark stands for.
func (r *selector) unlisted() []filter.Pair {
	return slices.DeleteFunc(slices.Clone(r.asked), func(label filter.Pair) bool { return slices.Contains(r.listed, label) })
}

// needsUnlisted reports whether only runs that have an unlisted value are selected.
func (r *selector) needsUnlisted() bool {
	return slices.ContainsFunc(r.selection.Labels, func(l filter.Label) bool {
		isListed := func(value string) bool { return slices.Contains(r.listed, filter.Pair{Name: l.Name, Value: value}) }
		return l.Name != filter.LabelError && !l.Any && !l.None && !slices.ContainsFunc(l.Values, isListed)
	})
}

// kind returns the one that has some text, or nil if the terms about workflows leave it out.
func (r *selector) kind(text []byte) *kind {
	if k, known := r.kinds[string(text)]; known {
		return k
	}
	key := string(text)
	workflow, code, name := splitKind(key)
	if !r.selection.HasWorkflow(workflow, name) {
		r.kinds[key] = nil
		return nil
	}
	k := &kind{workflow: workflow, code: code, name: name}
	r.kinds[key] = k
	if r.selection.Labels == nil && r.selection.Expr == nil {
		return k
	}
	if !r.testsWorkflow {
		key = k.code
	}
	if r.verdicts[key] == nil {
		r.verdicts[key] = map[Marks]filter.StatusSet{}
	}
	k.verdicts = r.verdicts[key]
	return k
}

// admits reports whether a cell meets the terms about workflows and finish times.
func (r *selector) admits(k *kind, marks Marks) bool {
	return k != nil && (marks&finishMark != 0 || !r.selection.HasFinished)
}

// ofCell returns the statuses that are selected of the runs of a kind that have some marks.
func (r *selector) ofCell(k *kind, marks Marks) filter.StatusSet {
	if !r.admits(k, marks) {
		return 0
	}
	if k.verdicts == nil {
		return r.statuses
	}
	statuses, known := k.verdicts[marks]
	if !known {
		statuses = r.ofRuns(k, r.labelsOf(k, marks))
		k.verdicts[marks] = statuses
	}
	return statuses
}

// labelsOf returns the labels that the runs of a cell are known to have.
func (r *selector) labelsOf(k *kind, marks Marks) (labels []filter.Pair) {
	const unlistedValue = "\x00" // which no filter can ask for
	if k.code != "" {
		labels = append(labels, filter.Pair{Name: filter.LabelError, Value: k.code})
	}
	for i, label := range r.listed {
		if marks&labelMark(i) == 0 || label.Name == "" {
			continue
		}
		if label.Value == "" {
			label.Value = unlistedValue
		}
		labels = append(labels, label)
	}
	return labels
}

// ofRuns returns the statuses that are selected of the runs of an admitted cell that have some labels.
func (r *selector) ofRuns(k *kind, labels []filter.Pair) (statuses filter.StatusSet) {
	run := filter.Facts{WorkflowID: k.workflow, WorkflowName: k.name, Labels: labels}
	for _, label := range r.selection.Labels {
		if !label.Match(&run) {
			return 0
		}
	}
	expr := r.selection.Expr
	switch {
	case r.testsStatus:
		for run.Status = range r.statuses.All() {
			if expr.Match(&run) {
				statuses |= filter.Statuses(run.Status)
			}
		}
	case expr == nil || expr.Match(&run):
		statuses = r.statuses
	}
	return statuses
}
