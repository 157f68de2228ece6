// Package filter says which runs a list holds: by workflow, by status and by
// creation time.
package filter

import (
	"fmt"

	"github.com/listruns/listruns/internal/ident"
)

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

// Match reports whether f selects a run with this workflow and status.
func (f Filter) Match(workflowID string, status Status) bool {
	return (f.WorkflowID == "" || f.WorkflowID == workflowID) &&
		(f.Statuses == 0 || f.Statuses.Has(status))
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
func (f Filter) Validate() error {
	if f.Statuses&^AllStatuses != 0 {
		return fmt.Errorf("a status is not one of %s", AllStatuses)
	}
	if f.WorkflowID != "" {
		return ValidateWorkflowID(f.WorkflowID)
	}
	return nil
}

// ValidateWorkflowID returns an error unless id is 1 to 128 of
// A-Z a-z 0-9 . _ ~ : -.
func ValidateWorkflowID(id string) error {
	if !ident.Valid(id, ident.Name) {
		return fmt.Errorf("workflowId %s is not %s", ident.Quote(id), ident.NameRule)
	}
	return nil
}

// Fields is a set of the things that a [Filter] can select by.
type Fields uint8

// The fields, to be combined with |.
const (
	ByWorkflow Fields = 1 << iota
	ByStatus
)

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
