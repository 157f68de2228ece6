package stored

import (
	"bytes"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
)

// A Selection is the whole filter of a query, sorted by kind.
type Selection struct {
	Statuses  filter.StatusSet
	Workflows []string // sorted ids; nil for any

	// Named is the term about workflows, if it has names. No index serves it, but
	// [Selection.Narrow] can turn it into Workflows.
	Named *filter.Workflows

	Labels            []filter.Label
	Text              []byte
	ID                string
	Created, Finished filter.Range
	HasFinished       bool // only runs with a finish time

	// Expr may be nil. [Selection.Match] leaves it to the engine.
	Expr filter.Expr
}

// Select returns what q selects.
func Select(q *storage.Query) Selection {
	s := Selection{Statuses: q.Filter.Statuses, HasFinished: q.ByFinish}
	if q.Filter.WorkflowID != "" {
		s.Workflows = []string{q.Filter.WorkflowID}
	}
	for _, term := range q.Terms {
		switch t := term.(type) {
		case filter.Workflows:
			if len(t.Names) > 0 {
				s.Named = &t
			} else {
				s.keepWorkflows(t.IDs)
			}
		case filter.Expr:
			s.Expr = t
			s.causeAsLabel()
		case filter.Label:
			s.Labels = append(s.Labels, t)
		case filter.Text:
			s.Text = []byte(t)
		case filter.ID:
			s.ID = string(t)
		case filter.Created:
			s.Created = filter.Range(t)
		case filter.Finished:
			s.Finished, s.HasFinished = filter.Range(t), true
		}
	}
	return s
}

// Narrow lets the indexes by workflow serve s.Named. ids must hold every workflow
// of which a run has one of its names.
func (s *Selection) Narrow(ids []string) {
	// A workflow without a name goes by its id.
	s.keepWorkflows(slices.Concat(ids, s.Named.IDs, s.Named.Names))
}

// keepWorkflows has s select only runs of some workflows. It passes over a text that is no id.
func (s *Selection) keepWorkflows(ids []string) {
	kept := []string{}
	for _, id := range ids {
		if filter.ValidateWorkflowID(id) == nil && (s.Workflows == nil || slices.Contains(s.Workflows, id)) {
			kept = append(kept, id)
		}
	}
	slices.Sort(kept)
	s.Workflows = slices.Compact(kept)
}

// Empty reports whether s is known to select nothing.
func (s *Selection) Empty() bool { return s.Workflows != nil && len(s.Workflows) == 0 }

// Fields returns what s selects by. Workflows are [filter.ByWorkflow], and Named is
// [filter.ByWorkflows].
func (s *Selection) Fields() (fields filter.Fields) {
	for _, kind := range [...]struct {
		field filter.Fields
		has   bool
	}{
		{filter.ByStatus, s.Statuses != 0}, {filter.ByWorkflow, s.Workflows != nil}, {filter.ByLabel, s.Labels != nil},
		{filter.ByText, s.Text != nil}, {filter.ByID, s.ID != ""}, {filter.ByCreated, s.Created != filter.Range{}},
		{filter.ByFinished, s.HasFinished}, {filter.ByWorkflows, s.Named != nil}, {filter.ByExpr, s.Expr != nil},
	} {
		if kind.has {
			fields |= kind.field
		}
	}
	return fields
}

// Countable reports whether s selects by nothing but status, workflow and
// creation time, so that its runs can be counted without reading them.
func (s *Selection) Countable() bool {
	return s.Fields()&^(filter.ByStatus|filter.ByWorkflow|filter.ByWorkflows|filter.ByCreated) == 0
}

// Match reports whether s selects a run.
func (s *Selection) Match(r *Row) bool {
	for i := range s.Labels {
		if !s.Labels[i].Match(&r.Facts) {
			return false
		}
	}
	return s.Statuses.Match(&r.Facts) && s.HasWorkflow(r.WorkflowID, r.WorkflowName) && (s.ID == "" || s.ID == r.ID.Opaque) &&
		bytes.Contains(r.Text, s.Text) && s.Created.Contains(r.CreatedAt) &&
		(!s.HasFinished || !r.CompletedAt.IsZero() && s.Finished.Contains(r.CompletedAt))
}

// HasWorkflow reports whether s admits the runs of a workflow. Its name may be empty.
func (s *Selection) HasWorkflow(id, name string) bool {
	if s.Workflows != nil && !slices.Contains(s.Workflows, id) {
		return false
	}
	return s.Named == nil || s.Named.Match(&filter.Facts{WorkflowID: id, WorkflowName: name})
}

// Rest returns what is left to test of each run on a path.
func (s Selection) Rest(p *Path) Selection {
	if p.Keys&filter.ByWorkflow != 0 {
		s.Workflows = nil
	}
	if p.Keys&filter.ByStatus != 0 {
		s.Statuses = 0
	}
	if p.Keys&filter.ByLabel != 0 {
		s.Labels = slices.DeleteFunc(slices.Clone(s.Labels), func(l filter.Label) bool { return l.Name == p.Lists[0].Label.Name })
		if len(s.Labels) == 0 {
			s.Labels = nil
		}
	}
	if p.Sort() == paging.ByFinish {
		s.Finished, s.HasFinished = filter.Range{}, false
	} else {
		s.Created = filter.Range{}
	}
	return s
}

// maxLists is the most lists by workflow and status that are worth merging.
const maxLists = 32

// Paths returns the ways to the runs of s that are worth comparing. One at least
// is in the order that is asked for. It reuses the memory of an earlier result.
func (s *Selection) Paths(sort paging.Sort, reuse []Path) []Path {
	paths := reuse[:0]
	add := func(keys filter.Fields, r filter.Range) *Path {
		paths = slices.Grow(paths, 1)[:len(paths)+1]
		p := &paths[len(paths)-1]
		*p = Path{keys, p.Lists[:0], r}
		return p
	}
	for _, l := range s.Labels {
		if !l.Any && !l.None {
			p := add(filter.ByLabel, s.Created)
			for _, value := range l.Values {
				p.Lists = append(p.Lists, List{Label: filter.Pair{Name: l.Name, Value: value}})
			}
		}
	}
	switch keys := s.Fields() & (filter.ByWorkflow | filter.ByStatus); {
	case len(s.Workflows)*s.Statuses.Len() > maxLists:
		s.fill(add(filter.ByWorkflow, s.Created))
		s.fill(add(filter.ByStatus, s.Created))
	case keys != 0, len(paths) == 0 && (sort == paging.ByCreation || s.Created != filter.Range{}):
		s.fill(add(keys, s.Created))
	}
	if s.HasFinished {
		s.fill(add(filter.ByFinished, s.Finished))
	}
	return paths
}

// Path returns the path through the index by workflow, status, both or neither.
func (s *Selection) Path(keys filter.Fields) *Path {
	return s.fill(&Path{Keys: keys, Range: s.Created})
}

// fill gives p a list for each workflow and status that its index tells apart.
func (s *Selection) fill(p *Path) *Path {
	workflows := []string{""}
	if p.Keys&filter.ByWorkflow != 0 {
		workflows = s.Workflows
	}
	for _, workflow := range workflows {
		if p.Keys&filter.ByStatus == 0 {
			p.Lists = append(p.Lists, List{Workflow: workflow})
			continue
		}
		for status := range s.Statuses.All() {
			p.Lists = append(p.Lists, List{Workflow: workflow, Status: status})
		}
	}
	return p
}
