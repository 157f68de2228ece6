package storagetest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/storage"
)

// terms returns what is worth asking about the runs that have been written,
// hidden ones too, of every kind that the store takes in Query.Terms.
func (f *fixture) terms() []filter.Term { return f.termsAbout(slices.Concat(f.model, f.hidden)) }

func (f *fixture) termsAbout(m model) []filter.Term {
	var terms []filter.Term
	for _, kind := range termKinds {
		if f.can(kind.fields) {
			terms = append(terms, kind.about(f, m)...)
		}
	}
	return f.applied(terms)
}

type termKind struct {
	fields filter.Fields
	about  func(*fixture, model) []filter.Term
}

var (
	byWorkflows = termKind{filter.ByWorkflows, (*fixture).workflowTerms}
	byLabel     = termKind{filter.ByLabel, (*fixture).labelTerms}
	byText      = termKind{filter.ByText, (*fixture).textTerms}
	byID        = termKind{filter.ByID, (*fixture).idTerms}
	byCreated   = termKind{filter.ByCreated, (*fixture).createdTerms}
	byFinished  = termKind{filter.ByFinished, (*fixture).finishedTerms}
	byExpr      = termKind{filter.ByExpr, (*fixture).exprTerms}

	termKinds = []termKind{byWorkflows, byLabel, byText, byID, byCreated, byFinished, byExpr}
)

// applied keeps the terms that an engine could send the store in Query.Terms.
func (f *fixture) applied(terms []filter.Term) []filter.Term {
	return slices.DeleteFunc(terms, func(t filter.Term) bool {
		return t.Validate() != nil || !scan.Declares(&f.features, t) || filter.Terms{t}.Normalize().Fields()&^filter.ByWorkflow == 0
	})
}

// sample returns up to n of the values that runs have, spread over them.
func sample[T comparable](m model, n int, of func(*filter.Facts) []T) []T {
	var values []T
	seen := map[T]bool{*new(T): true}
	for _, k := range m {
		for _, v := range of(k.facts) {
			if !seen[v] {
				seen[v], values = true, append(values, v)
			}
		}
	}
	if len(values) <= n {
		return values
	}
	spread := make([]T, n)
	for i := range spread {
		spread[i] = values[i*(len(values)-1)/(n-1)]
	}
	return spread
}

func (f *fixture) workflowTerms(m model) (terms []filter.Term) {
	ids := sample(m, 3, func(r *filter.Facts) []string { return []string{r.WorkflowID} })
	names := sample(m, 3, func(r *filter.Facts) []string { return []string{cmp.Or(r.WorkflowName, r.WorkflowID)} })
	absent := f.Workflows.absent(ids)
	for i, id := range ids {
		terms = append(terms,
			filter.Workflows{IDs: []string{id, ids[(i+1)%len(ids)]}},
			filter.Workflows{IDs: []string{absent, "no-such:workflow", id}},
			filter.Workflows{IDs: append(spellings(id)[1:], id[:len(id)-1]+"_", id+"2", absent)},
			filter.Workflows{Names: []string{id}})
	}
	for i, name := range names {
		terms = append(terms,
			filter.Workflows{Names: []string{name}},
			filter.Workflows{Names: []string{name, names[(i+1)%len(names)]}},
			filter.Workflows{Names: []string{name}, IDs: []string{ids[(i+1)%len(ids)]}},
			filter.Workflows{Names: []string{name}, IDs: ids},
			filter.Workflows{Names: []string{strings.ToUpper(name) + " ", strings.ToUpper(name), string([]rune(name)[1:]) + "%", "%"}})
	}
	return terms
}

// labelNames returns the names that the store may be asked about: all that it
// declares, or else the derived ones, those of m, and one that no run has.
func (f *fixture) labelNames(m model) []string {
	if f.features.Labels != nil {
		return f.features.Labels
	}
	names := append(slices.Sorted(maps.Keys(record.Derived)), "absent")
	for _, k := range m {
		for _, p := range k.facts.Labels {
			if !slices.Contains(names, p.Name) {
				names = append(names, p.Name)
			}
		}
	}
	return names
}

func labelValues(m model, name string, n int) []string {
	return sample(m, n, func(r *filter.Facts) (values []string) {
		for _, p := range r.Labels {
			if p.Name == name {
				values = append(values, p.Value)
			}
		}
		return values
	})
}

func (f *fixture) labelTerms(m model) (terms []filter.Term) {
	for _, name := range f.labelNames(m) {
		values := labelValues(m, name, 4)
		for _, value := range values {
			terms = append(terms, filter.Label{Name: name, Values: []string{value}})
		}
		terms = append(terms, filter.Label{Name: name, Any: true}, filter.Label{Name: name, None: true},
			filter.Label{Name: name, Values: append(values, "absent")},
			filter.Label{Name: name, Values: values[:min(1, len(values))], None: true})
	}
	return terms
}

func (f *fixture) textTerms(m model) (terms []filter.Term) {
	texts := slices.Concat(
		sample(m, 2, func(r *filter.Facts) []string { return []string{r.ID} }),
		sample(m, 5, func(r *filter.Facts) []string { return []string{r.WorkflowID, r.WorkflowName} }),
		sample(m, 4, func(r *filter.Facts) []string { return []string{r.Message} }),
		sample(m, 20, func(r *filter.Facts) (values []string) {
			for _, p := range r.Labels {
				values = append(values, p.Value)
			}
			return values
		}))
	for _, text := range texts {
		runes := []rune(text)
		terms = append(terms, filter.Text(runes[len(runes)/4:]))
	}
	return terms
}

func (f *fixture) idTerms(m model) (terms []filter.Term) {
	for _, id := range sample(m, 6, func(r *filter.Facts) []string { return []string{r.ID} }) {
		terms = append(terms, filter.ID(id))
	}
	return terms
}

func creationTime(r *filter.Facts) []time.Time { return []time.Time{r.CreatedAt.UTC()} }

func (f *fixture) createdTerms(m model) (terms []filter.Term) {
	for _, r := range ranges(sample(m, 3, creationTime)) {
		terms = append(terms, filter.Created(r))
	}
	return terms
}

func (f *fixture) finishedTerms(m model) (terms []filter.Term) {
	for _, r := range ranges(sample(m, 3, func(r *filter.Facts) []time.Time { return []time.Time{r.CompletedAt.UTC()} })) {
		terms = append(terms, filter.Finished(r))
	}
	return terms
}

// ranges returns some that start or end at each of times.
func ranges(times []time.Time) (all []filter.Range) {
	slices.SortFunc(times, time.Time.Compare)
	for i, t := range times {
		all = append(all, filter.Range{Since: t}, filter.Range{Until: t}, filter.Range{Since: times[max(0, i-1)], Until: t})
	}
	return all
}

// broad returns, of each kind among terms, the n that come nearest to matching
// half of the tenant's runs.
func (f *fixture) broad(terms []filter.Term, n int) []filter.Term {
	return f.nearest(terms, n, len(f.model.matching(f.query(1)))/2)
}

// nearest returns, of each kind among terms, the n whose number of matches is
// nearest to a goal.
func (f *fixture) nearest(terms []filter.Term, n, goal int) (chosen []filter.Term) {
	type rated struct {
		filter.Term
		miss int
	}
	var all []rated
	for _, t := range terms {
		matches := len(f.model.matching(storage.Query{Tenant: f.tenant, Terms: filter.Terms{t}}))
		all = append(all, rated{t, max(matches-goal, goal-matches)})
	}
	slices.SortStableFunc(all, func(a, b rated) int { return a.miss - b.miss })
	taken := map[filter.Fields]int{}
	for _, t := range all {
		taken[t.Fields()]++
		if taken[t.Fields()] <= n {
			chosen = append(chosen, t.Term)
		}
	}
	return chosen
}
