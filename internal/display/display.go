// Package display says how a run is put to a person, so that the page and the tool agree.
package display

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/internal/names"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// The labels in which a host says things in its own words.
const (
	LabelName    = "name"    // what people call the run
	LabelState   = "state"   // the host's word for its status
	LabelAttempt = "attempt" // which try this is, from 1
)

// ID returns the id by which the host's users know a run.
func ID(run *storage.Run) string { return names.StoredID(run.ID.Opaque) }

// Name returns what people call a run, or "".
func Name(run *storage.Run) string { return strings.Join(run.Labels[LabelName], ", ") }

// Workflow returns the name of a run's workflow.
func Workflow(run *storage.Run) string { return WorkflowOf(run.WorkflowID, run.WorkflowName) }

// WorkflowOf is [Workflow] for an id, and the store's name for it if there is one.
func WorkflowOf(id, name string) string {
	if name != "" {
		return name
	}
	return names.Workflow(id)
}

// State returns the host's own word for a run's status, or "".
func State(run *storage.Run) string { return strings.Join(run.Labels[LabelState], ", ") }

// Attempt returns which try a run is at, or 0 unless that is the second or a later one.
func Attempt(run *storage.Run) int {
	latest := 0
	for _, value := range run.Labels[LabelAttempt] {
		if n, err := strconv.Atoi(value); err == nil && n > 1 {
			latest = max(latest, n)
		}
	}
	return latest
}

// Retrying reports whether a run is pending or running after a try that failed.
func Retrying(run *storage.Run) bool {
	underWay := run.Status == filter.Pending || run.Status == filter.Running
	return underWay && (run.Error != nil || Attempt(run) > 0)
}

// Error returns the headline of a run's error, or "". A run that has completed has
// none: an error that it still holds is that of an earlier try.
func Error(run *storage.Run) string {
	if run.Error == nil || run.Status == filter.Completed {
		return ""
	}
	return cmp.Or(cause.Headline(run.Error.Message), cause.Headline(run.Error.Code))
}

// LabelValue returns the value of a label as a person knows it. Those of some
// derived labels are ids or codes.
func LabelValue(name, value string) string {
	switch name {
	case filter.LabelError:
		if value == record.NoCode {
			return "(no code)"
		}
	case filter.LabelSubject:
		return names.Subject(value)
	case filter.LabelWorkspace:
		return names.Tenant(value)
	case filter.LabelParent:
		return names.StoredID(value[strings.IndexByte(value, '/')+1:])
	}
	return value
}

// Worded reports whether a label is one that [Name], [State] or [Attempt] shows,
// and so is left out where a run's labels are listed.
func Worded(p filter.Pair) bool {
	if p.Name == LabelAttempt {
		_, err := strconv.Atoi(p.Value)
		return err == nil
	}
	return p.Name == LabelName || p.Name == LabelState
}
