package filter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/listruns/listruns/internal/ident"
)

// Workflows selects the runs of any of some workflows.
type Workflows struct {
	IDs []string

	// Names are as the host's users know them, such as "Weekly sales/EU". A
	// workflow without a name has its id as its name.
	Names []string
}

// Fields implements [Term].
func (w Workflows) Fields() Fields {
	if len(w.IDs) == 1 && len(w.Names) == 0 {
		return ByWorkflow
	}
	return ByWorkflows
}

// Match implements [Term].
func (w Workflows) Match(run *Facts) bool {
	return slices.Contains(w.IDs, run.WorkflowID) || slices.Contains(w.Names, cmp.Or(run.WorkflowName, run.WorkflowID))
}

// Validate implements [Term]. An empty list is refused, so it never widens one.
func (w Workflows) Validate() error {
	if len(w.IDs)+len(w.Names) == 0 {
		return errors.New("workflowId is missing from the term Workflows")
	}
	for _, id := range w.IDs {
		if err := ValidateWorkflowID(id); err != nil {
			return err
		}
	}
	for _, name := range w.Names {
		if err := ident.CheckText("workflowName", name, ident.MaxWorkflowName); err != nil {
			return err
		}
	}
	return nil
}

func (w Workflows) normalize() Term { return Workflows{distinct(w.IDs), distinct(w.Names)} }

// ValidateWorkflowID returns an error unless id is 1 to 128 of
// A-Z a-z 0-9 . _ ~ : -.
func ValidateWorkflowID(id string) error {
	if !ident.Valid(id, ident.Name) {
		return fmt.Errorf("workflowId %s is not %s", ident.Quote(id), ident.NameRule)
	}
	return nil
}
