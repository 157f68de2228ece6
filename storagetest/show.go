package storagetest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/storagetest/report"
)

// mostShown is how many runs of a list a failure prints.
const mostShown = 8

// showModel lists what has been written, if that is little.
func (f *fixture) showModel(q storage.Query) []report.Detail {
	if len(f.model) == 0 || len(f.model) > mostShown {
		return nil
	}
	// A workflow and a status that all runs share explain nothing, unless filtered.
	brief := q.Filter == filter.Filter{} && !slices.ContainsFunc(f.model, func(r *storage.Run) bool {
		return r.WorkflowID != f.model[0].WorkflowID || r.Status != f.model[0].Status
	})
	var lines []string
	for _, r := range slices.Backward(f.model) {
		if brief {
			lines = append(lines, f.showPlace(r))
		} else {
			lines = append(lines, f.showRun(r))
		}
	}
	return []report.Detail{rule.Line("runs", "%s", strings.Join(lines, "\n"))}
}

func (f *fixture) showQuery(q storage.Query) report.Detail {
	s := "tenant=" + string(q.Tenant)
	if q.Filter.WorkflowID != "" {
		s += " workflow=" + q.Filter.WorkflowID
	}
	if q.Filter.Statuses != 0 {
		s += " status=" + strings.ReplaceAll(q.Filter.Statuses.String(), " ", "")
	}
	if q.After != nil {
		s += fmt.Sprintf(" after=(%s, %s)", f.showTime(q.After.CreatedAt), f.showKey(q.After.TieKey))
	}
	if q.Ascending {
		s += " ascending"
	}
	return rule.Line("query", "%s limit=%d", s, q.Limit)
}

// showRuns prints the part of a list around an index.
func (f *fixture) showRuns(runs []*storage.Run, around int) string {
	first := 0
	if around >= mostShown {
		first = around - 2
	}
	last := min(len(runs), first+mostShown)
	var parts []string
	if first > 0 {
		parts = append(parts, fmt.Sprintf("(%d more)", first))
	}
	for _, r := range runs[first:last] {
		parts = append(parts, f.showID(r))
	}
	if last < len(runs) {
		parts = append(parts, fmt.Sprintf("(%d more)", len(runs)-last))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func (f *fixture) showRun(r *storage.Run) string {
	return fmt.Sprintf("%s workflow=%s status=%s", f.showPlace(r), r.WorkflowID, r.Status)
}

func (f *fixture) showPlace(r *storage.Run) string {
	s := f.showID(r) + " created=" + f.showTime(r.CreatedAt)
	if r.TieKey != "" && r.TieKey != r.ID.Opaque {
		s += " tie=" + f.showKey(r.TieKey)
	}
	return s
}

// showID names the tenant only if it is not the rule's own.
func (f *fixture) showID(r *storage.Run) string {
	if r.ID.Tenant != f.tenant {
		return string(r.ID.Tenant) + "/" + f.showKey(r.ID.Opaque)
	}
	return f.showKey(r.ID.Opaque)
}

// showKey leaves out the start that all written ids share.
func (f *fixture) showKey(key string) string {
	if len(f.model) > 0 {
		shared := f.model[0].ID.Opaque
		for _, r := range f.model {
			for shared != "" && (shared == r.ID.Opaque || !strings.HasPrefix(r.ID.Opaque, shared)) {
				shared = shared[:len(shared)-1]
			}
		}
		if rest, ok := strings.CutPrefix(key, shared); ok && len(shared) > 3 {
			return "…" + rest
		}
	}
	if key == "" || strings.ContainsFunc(key, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return fmt.Sprintf("%q", key)
	}
	return key
}

// showTime leaves out the day on which the rule's runs are created.
func (f *fixture) showTime(t time.Time) string {
	layout := "15:04:05.000"
	if t = t.UTC(); t.Nanosecond()%1e6 != 0 {
		layout += "000000"
	}
	if t.Format(time.DateOnly) != f.start.Format(time.DateOnly) {
		layout = time.DateOnly + "T" + layout
	}
	return t.Format(layout)
}
