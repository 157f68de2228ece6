package ui

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/internal/runfile"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// notInRows are the members that a row has no use for. They may be huge.
const notInRows = storage.AllMembers &^ (storage.MemberStartedAt | storage.MemberCompletedAt |
	storage.MemberError | storage.MemberTags | storage.MemberParentRunID | storage.MemberLabels)

type table struct {
	TimeHeading string
	Named       bool     // some run has a name
	Columns     []string // the labels that have a column
	Pickable    bool     // its rows have checkboxes
	Rows        []row
}

type row struct {
	Key      string // the opaque id, by which the script knows the row
	ID, URL  string
	Name     string
	OwnWord  bool // the status is in the host's word
	Attempt  int
	Status   *status
	Workflow string
	Child    bool
	Error    []piece
	Overcome bool // the error is that of an earlier try, and is shown since the search found it
	Damaged  bool
	Columns  []rowColumn
	Labels   rowLabels
	Time     *stamp // nil if the run lacks the time of the heading
	Duration string
	Pick     *pick

	actual filter.Status // Status may say that it is retrying
}

// A rowColumn is a row's cell in the column of a label.
type rowColumn struct {
	Name   string
	Values []labelLink
	More   int // values that are not shown
}

// errorText returns the text of the row's error, without its marks.
func (r row) errorText() string {
	var text strings.Builder
	for _, p := range r.Error {
		text.WriteString(p.Text)
	}
	return text.String()
}

// Dir returns the direction of the row's error.
func (r row) Dir() string { return direction(r.errorText()) }

// takenByError returns how many characters stand before the row's labels.
func (r row) takenByError() int {
	taken := utf8.RuneCountInString(r.errorText())
	if r.Attempt > 0 {
		taken += len("attempt 10")
	}
	return taken
}

// add appends the rows of other that t lacks.
func (t *table) add(other table) {
	t.Named = t.Named || other.Named
	for _, r := range other.Rows {
		if !slices.ContainsFunc(t.Rows, func(had row) bool { return had.Key == r.Key }) {
			t.Rows = append(t.Rows, r)
		}
	}
}

// A labelLink shows a label's value, and narrows the list to it.
type labelLink struct {
	Name, Value string // the name is empty for a tag
	URL         string // empty if the list cannot be filtered by it
}

// table returns rows whose labels narrow from.
func (v *visit) table(runs []storage.Run, from view) table {
	t := table{TimeHeading: "Created", Columns: v.columns(), Rows: make([]row, len(runs))}
	byFinish := from.list.Sort == runlist.ByFinish
	if byFinish {
		t.TimeHeading = "Finished"
	}
	links := map[filter.Pair]labelLink{} // most rows share theirs
	linkOf := func(p filter.Pair) labelLink {
		if _, ok := links[p]; !ok {
			links[p] = v.labelLink(from, p)
		}
		return links[p]
	}
	sought := from.sought()
	for i := range runs {
		run := &runs[i]
		r := row{
			Key: run.ID.Opaque, ID: display.ID(run), URL: v.rowAddress(run), Name: display.Name(run),
			Status: shownStatus(run), OwnWord: display.State(run) != "", Attempt: display.Attempt(run), Workflow: display.Workflow(run),
			Child: !run.ParentRunID.IsZero(), Damaged: run.Damaged, Duration: from.clock.elapsed(run), actual: run.Status,
		}
		when := run.CreatedAt
		if byFinish {
			when = runfile.FinishedAt(run)
		}
		if !when.IsZero() {
			r.Time = new(from.clock.stamp(when))
		}
		if run.Error != nil {
			r.Error, r.Overcome = excerpt(run.Error.Message, sought), run.Status == filter.Completed
		}
		if headline := display.Error(run); r.Error == nil && headline != "" {
			r.Error = []piece{{Text: headline}}
		}
		t.Named = t.Named || r.Name != ""
		for _, name := range t.Columns {
			column := rowColumn{Name: name}
			for _, value := range labelValues(run, name) {
				column.Values = append(column.Values, linkOf(filter.Pair{Name: name, Value: value}))
			}
			column.More = max(len(column.Values)-maxRowLabels, 0)
			column.Values = column.Values[:len(column.Values)-column.More]
			r.Columns = append(r.Columns, column)
		}
		var labels []labelLink
		for _, p := range looseLabels(run, t.Columns) {
			labels = append(labels, linkOf(p))
		}
		r.Labels = fitLabels(labels, r.takenByError())
		t.Rows[i] = r
	}
	return t
}

// addPicks gives a checkbox to each row. runs are those that the table was made of.
func (t *table) addPicks(runs []storage.Run) {
	t.Pickable = true
	for i := range runs {
		t.Rows[i].Pick = pickOf(&runs[i])
	}
}

func (v *visit) labelLink(from view, p filter.Pair) labelLink {
	l := labelLink{Name: p.Name, Value: display.LabelValue(p.Name, p.Value)}
	if p.Name == filter.LabelTag {
		l.Name = ""
	}
	if only := (filter.Label{Name: p.Name, Values: []string{p.Value}}); v.offer.HasLabel(p.Name) && only.Validate() == nil {
		l.URL = from.with(only).address()
	}
	return l
}

// rowAddress carries the viewer's list to a run's screen, and on to its relatives', so that
// each leads back to it.
func (v *visit) rowAddress(run *storage.Run) string {
	if v.config.RunURL != nil {
		if address := v.config.RunURL(run); address != "" {
			return address
		}
	}
	return v.view.address(v.runParams(run)...)
}

// runParams name a run in an address. A store that cannot look an id up finds the
// run quickly by its time.
func (v *visit) runParams(run *storage.Run) []string {
	if v.offer.Lookup || v.offer.Terms&filter.ByCreated == 0 {
		return []string{"run", run.ID.Opaque}
	}
	return []string{"run", run.ID.Opaque, "created", run.CreatedAt.UTC().Format(time.RFC3339)}
}

// elapsed says how long a run took, or has been going.
func (c clock) elapsed(run *storage.Run) string {
	if d, ok := runfile.Duration(run); ok {
		return duration(d)
	}
	queued := run.Status == filter.Pending || run.Status == filter.Cancelling && run.StartedAt.IsZero()
	if run.Status.Finished() || queued {
		return ""
	}
	return duration(max(c.now.Sub(cmp.Or(run.StartedAt, run.CreatedAt)), 0))
}
