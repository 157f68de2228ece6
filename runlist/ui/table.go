package ui

import (
	"cmp"
	"slices"
	"time"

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
	Named       bool // some run has a name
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
	Labels   []labelLink
	More     int    // labels that are not shown
	Time     *stamp // nil if the run lacks the time of the heading
	Duration string
}

// A labelLink shows a label's value, and narrows the list to it.
type labelLink struct {
	Name, Value string // the name is empty for a tag
	URL         string // empty if the list cannot be filtered by it
}

// table returns rows whose labels narrow from.
func (v *visit) table(runs []storage.Run, from view) table {
	const maxLabels = 6
	t := table{TimeHeading: "Created", Rows: make([]row, len(runs))}
	byFinish := from.list.Sort == runlist.ByFinish
	if byFinish {
		t.TimeHeading = "Finished"
	}
	links := map[filter.Pair]labelLink{} // most rows share theirs
	sought := from.sought()
	for i := range runs {
		run := &runs[i]
		r := row{
			Key: run.ID.Opaque, ID: display.ID(run), URL: v.rowAddress(run, from), Name: display.Name(run),
			Status: shownStatus(run), OwnWord: display.State(run) != "", Attempt: display.Attempt(run), Workflow: display.Workflow(run),
			Child: !run.ParentRunID.IsZero(), Damaged: run.Damaged, Duration: from.clock.elapsed(run),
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
		pairs := slices.DeleteFunc(runfile.Labels(run), display.Worded)
		r.More = max(len(pairs)-maxLabels, 0)
		for _, p := range pairs[:len(pairs)-r.More] {
			if _, ok := links[p]; !ok {
				links[p] = v.labelLink(from, p)
			}
			r.Labels = append(r.Labels, links[p])
		}
		t.Rows[i] = r
	}
	return t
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

// rowAddress carries a list's view to the run's screen, whose links lead back to it.
func (v *visit) rowAddress(run *storage.Run, from view) string {
	if v.config.RunURL != nil {
		if address := v.config.RunURL(run); address != "" {
			return address
		}
	}
	return from.address(v.runParams(run)...)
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
