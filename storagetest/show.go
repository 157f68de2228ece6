package storagetest

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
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
	brief := q.Filter == filter.Filter{} && !slices.ContainsFunc(f.model, func(r *known) bool {
		return r.WorkflowID != f.model[0].WorkflowID || r.Status != f.model[0].Status
	})
	var lines []string
	for _, r := range slices.Backward(f.model) {
		switch {
		case len(q.Terms) > 0 || q.ByFinish:
			lines = append(lines, f.showFacts(&r.Run, &q))
		case brief:
			lines = append(lines, f.showPlace(&r.Run))
		default:
			lines = append(lines, f.showRun(&r.Run))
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
	for _, term := range q.Terms {
		s += " " + f.showTerm(term)
	}
	if q.After != nil {
		s += " after=" + f.showPosition(*q.After)
	}
	if q.Hint != "" {
		s += " hint=" + showJSON(q.Hint)
	}
	if q.ByFinish {
		s += " by finish"
	}
	switch kept := droppable &^ q.Drop; {
	case kept == 0:
		s += " drop=every optional member"
	case bits.OnesCount32(uint32(kept)) < 6:
		s += " drop=all but [" + strings.ReplaceAll(kept.String(), " ", "") + "]"
	case q.Drop != 0:
		s += " drop=" + strings.ReplaceAll(q.Drop.String(), " ", "")
	}
	if q.MaxBytes != 0 {
		s += fmt.Sprint(" maxBytes=", q.MaxBytes)
	}
	if paging.Overdue(q.Deadline) {
		s += " deadline=passed"
	}
	if q.Ascending {
		s += " ascending"
	}
	return rule.Line("query", "%s limit=%d", s, q.Limit)
}

func (f *fixture) showPosition(p storage.Position) string {
	return fmt.Sprintf("(%s, %s)", f.showTime(p.CreatedAt), f.showKey(p.TieKey))
}

func (f *fixture) showTerm(term filter.Term) string {
	switch t := term.(type) {
	case filter.Created:
		return "Created" + f.showRange(filter.Range(t))
	case filter.Finished:
		return "Finished" + f.showRange(filter.Range(t))
	case filter.Expr:
		return "Expr(" + t.String() + ")"
	}
	unset := strings.NewReplacer("filter.", "", ":[]string(nil)", ":{}", "[]string", "", ", Any:false", "", ", None:false", "")
	if text := unset.Replace(fmt.Sprintf("%#v", term)); text[0] != '"' {
		return text
	}
	return unset.Replace(fmt.Sprintf("%T(%q)", term, term))
}

func (f *fixture) showRange(r filter.Range) string {
	bounds := []string{"…", "…"}
	for i, t := range []time.Time{r.Since, r.Until} {
		if !t.IsZero() {
			bounds[i] = f.showTime(t)
		}
	}
	return "[" + strings.Join(bounds, ", ") + ")"
}

// showFacts is showRun with all else that q looks at.
func (f *fixture) showFacts(r *storage.Run, q *storage.Query) string {
	s, facts, kinds := f.showRun(r), r.Facts(), q.Terms.Fields()
	if kinds&filter.ByExpr != 0 {
		kinds |= filter.ByText | filter.ByFinished
		s += f.showTested(facts, record.Needs(q.Terms))
	}
	if facts.WorkflowName != "" && kinds&(filter.ByWorkflows|filter.ByText) != 0 {
		s += " name=" + showJSON(facts.WorkflowName)
	}
	if !r.CompletedAt.IsZero() && (q.ByFinish || kinds&filter.ByFinished != 0) {
		s += " finished=" + f.showTime(r.CompletedAt)
	}
	var labels []string
	for _, p := range facts.Labels {
		if kinds&filter.ByText != 0 || q.Terms.Like(filter.Label{Name: p.Name}) != nil {
			labels = append(labels, " "+p.Name+":"+showJSON(p.Value))
		}
	}
	if n := len(labels); n > 2*mostShown+1 {
		labels = slices.Replace(labels, mostShown, n-mostShown, fmt.Sprintf(" (%d more)", n-2*mostShown))
	}
	s += strings.Join(labels, "")
	if facts.Message != "" && kinds&filter.ByText != 0 {
		s += " message=" + showJSON(facts.Message)
	}
	return s
}

// showTested prints those of some members that only an expression looks at.
func (f *fixture) showTested(facts *filter.Facts, members uint32) (s string) {
	if members&(1<<record.StartedAt) != 0 && !facts.StartedAt.IsZero() {
		s += " started=" + f.showTime(facts.StartedAt)
	}
	if members&(1<<record.Inputs) != 0 && facts.Inputs != nil {
		s += " inputs=" + string(facts.Inputs)
	}
	if members&(1<<record.Metadata) != 0 && facts.Metadata != nil {
		s += " metadata=" + string(facts.Metadata)
	}
	return s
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
	t = t.UTC()
	if t.Nanosecond()%1e6 != 0 {
		layout += "000000"
	}
	if t.Format(time.DateOnly) != f.start.Format(time.DateOnly) {
		layout = time.DateOnly + "T" + layout
	}
	return t.Format(layout)
}
