package ui

import (
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/internal/runfile"
	"github.com/listruns/listruns/storage"
)

// maxColumns is how many labels fit beside a row's own cells.
const maxColumns = 4

// columns returns the names of the labels that are shown as columns.
func (v *visit) columns() []string { return v.config.Columns[:min(len(v.config.Columns), maxColumns)] }

// labelValues returns the values of a run's label, be it the run's own or a derived one.
func labelValues(run *storage.Run, name string) (values []string) {
	switch name {
	case filter.LabelTag:
		values = run.Tags
	case filter.LabelSubject:
		values = []string{startedBy(run)}
	case filter.LabelWorkspace:
		values = []string{run.Owner.Workspace}
	case filter.LabelParent:
		if !run.ParentRunID.IsZero() {
			values = []string{run.ParentRunID.String()}
		}
	case filter.LabelError:
		if run.Error != nil {
			values = []string{firstLine(run.Error.Code)}
		}
	default:
		values = run.Labels[name]
	}
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
}

// startedBy returns the id of a run's subject, or "" if that was not recorded.
func startedBy(run *storage.Run) string {
	// A table knows only a subject's id, and takes the rest from the legacy one.
	subject, nobody := run.Owner.Subject, storage.LegacySubject()
	if subject.Issuer == nobody.Issuer && subject.ID == nobody.ID {
		return ""
	}
	return subject.ID
}

// looseLabels returns the labels of a run that have no place of their own.
func looseLabels(run *storage.Run, columns []string) []filter.Pair {
	return slices.DeleteFunc(runfile.Labels(run), func(p filter.Pair) bool {
		return display.Worded(p) || slices.Contains(columns, p.Name)
	})
}
