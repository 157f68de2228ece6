// Package filter says which runs a list holds.
//
// A whole filter is [Terms]: a list of conditions, such as a [Label] or a
// [Text], that must all hold. The two that GET /runs has, a workflow and
// statuses, are also written as a [Filter], which is all that a store sees
// unless it declares more.
//
// One kind of term, an [Expr], can say all that the others can, and more: AND, OR,
// NOT, prefixes and comparisons. [Parse] reads one from text.
package filter

// A Filter selects runs by workflow and status. The zero value selects all.
type Filter struct {
	WorkflowID string    // compared exactly; empty for any workflow
	Statuses   StatusSet // empty for any status
}

// Status returns the one status that f asks for, or "" if it asks for none or
// for several. It is all that a store needs unless it declares that it can
// list several statuses.
func (f Filter) Status() Status {
	if f.Statuses.Len() == 1 {
		for s := range f.Statuses.All() {
			return s
		}
	}
	return ""
}

// Terms returns f as a list of terms.
func (f Filter) Terms() Terms {
	if f == (Filter{}) {
		return nil
	}
	terms := make(Terms, 0, 2)
	if f.WorkflowID != "" {
		terms = append(terms, Workflows{IDs: []string{f.WorkflowID}})
	}
	if f.Statuses != 0 {
		terms = append(terms, f.Statuses)
	}
	return terms
}

// Match reports whether f selects a run with this workflow and status.
func (f Filter) Match(workflowID string, status Status) bool {
	return f.Terms().Match(&Facts{WorkflowID: workflowID, Status: status})
}

// Normalize returns the normal form of f. Two valid filters select the same
// runs exactly when their normal forms are equal.
func (f Filter) Normalize() Filter {
	if f.Statuses == AllStatuses {
		f.Statuses = 0
	}
	return f
}

// Validate returns an error if f names an impossible workflow or status.
func (f Filter) Validate() error { return f.Terms().Validate() }

// Fields returns what f selects by.
func (f Filter) Fields() Fields {
	var fields Fields
	if f.WorkflowID != "" {
		fields |= ByWorkflow
	}
	if f.Statuses != 0 {
		fields |= ByStatus
	}
	return fields
}
