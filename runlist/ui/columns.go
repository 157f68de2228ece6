package ui

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/runfile"
	"github.com/listruns/listruns/storage"
)

// maxColumns is how many labels fit beside a row's own cells.
const maxColumns = 4

// A columnChoice is the labels that a viewer wants as columns. The zero value
// leaves that to the host.
type columnChoice struct {
	chosen bool
	names  []string
}

// takeColumns removes the parameter "columns" from query, and returns its meaning.
func takeColumns(query url.Values) (columnChoice, error) {
	c := columnChoice{chosen: query.Has("columns")}
	list := strings.Join(query["columns"], ",")
	query.Del("columns")
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if name == "" || slices.Contains(c.names, name) {
			continue
		}
		if ident.CheckLabelName(name) != nil || len(c.names) == maxColumns {
			return columnChoice{}, mistake("columns", list, "up to "+strconv.Itoa(maxColumns)+" names of labels, with commas between")
		}
		c.names = append(c.names, name)
	}
	return c, nil
}

func (c columnChoice) addTo(query url.Values) {
	if c.chosen {
		query.Set("columns", strings.Join(c.names, ","))
	}
}

// columns returns the names of the labels that are shown as columns.
func (v *visit) columns() []string {
	if v.view.columns.chosen {
		return v.view.columns.names
	}
	return v.config.Columns
}

func validateColumns(names []string) error {
	if len(names) > maxColumns {
		return fmt.Errorf("Config.Columns has %d names, and there is room for %d", len(names), maxColumns)
	}
	for i, name := range names {
		if err := ident.CheckLabelName(name); err != nil {
			return fmt.Errorf("Config.Columns: %w", err)
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("Config.Columns has %q twice", name)
		}
	}
	return nil
}

// columnsMenu returns a link for each label, which adds its column or takes it off. A
// label for which there is no room has no address.
func (v *visit) columnsMenu(labels []string) (links []link) {
	shown := v.columns()
	var offered []string
	for _, name := range slices.Concat(v.config.Columns, labels, shown) {
		if slices.Contains(offered, name) {
			continue
		}
		offered = append(offered, name)
		names, on := toggled(shown, name)
		l := link{Text: name, On: on}
		if len(names) <= maxColumns {
			other := v.view
			other.columns = columnChoice{chosen: !slices.Equal(names, v.config.Columns), names: names}
			l.URL = other.address()
		}
		links = append(links, l)
	}
	return links
}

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
