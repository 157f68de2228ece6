package storagetest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// An ownLabel is one that the kit may write.
type ownLabel struct {
	Label
	name  string
	usual []string // up to three values that it can hold
}

func (f *fixture) ownLabels() (labels []ownLabel) {
	declared := f.Labels
	if declared == nil && f.Members&storage.MemberLabels != 0 {
		names := f.features.Labels
		if names == nil {
			// They share their values, and differ by case or by what may be read as a path.
			names = []string{"branch", "Branch", "branch.a", "branch/a"}
		}
		declared = map[string]Label{}
		for _, name := range names {
			if _, derived := record.Derived[name]; !derived {
				declared[name] = Label{Several: true}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		label := ownLabel{declared[name], name, []string{"main", "next", "Überholt"}}
		if !label.Values.isText() {
			label.usual = label.Values.fresh("", 3)
		}
		labels = append(labels, label)
	}
	return labels[:min(len(labels), storage.MaxLabelValues/4)]
}

// awkwardValues are values of a label that a careless store takes for one another.
var awkwardValues = []string{
	"main", "Main", "main ", "main2", "mai", "ma_n", "ma%", "m.in", "*", "a", "b", "a,b", "a:b", "a=b", "a/b", "a.b", "a|b", "a b", "a\nb",
	`it's "so"`, `a\b`, "<a&b>", "$a", "e", "é", "e\u0301", "Ж", "ж", "世界", "😀", "😁", "7", "07", "7.0", "null",
	strings.Repeat("ы", 255) + "a", strings.Repeat("ы", 255) + "b",
}

// label gives run each of the store's labels: with value, where that can be held.
func (f *fixture) label(run *storage.Run, value string) {
	run.Labels = filter.Labels{}
	for _, l := range f.labels {
		run.Labels[l.name] = []string{value}
		if !l.Values.isText() || utf8.RuneCountInString(value) > cmp.Or(l.Values.maxLen, 256) {
			run.Labels[l.name] = []string{l.usual[0]}
		}
	}
}

// describe gives run, as far as the store keeps them, the members that terms
// look at. Each variant has another choice of them.
func (f *fixture) describe(run *storage.Run, variant int) {
	run.Labels, run.Tags, run.Error, run.CompletedAt = nil, nil, nil, time.Time{}
	keeps := func(member storage.Members) bool { return f.Members&member != 0 }
	for i, l := range f.labels {
		var values []string
		for _, n := range [][]int{{}, {0}, {1}, {0, 1}, {2}}[(variant+i)%5] {
			if n < len(l.usual) && (l.Several || values == nil) {
				values = append(values, l.usual[n])
			}
		}
		if values != nil {
			if run.Labels == nil {
				run.Labels = filter.Labels{}
			}
			run.Labels[l.name] = values
		}
	}
	if keeps(storage.MemberTags) {
		run.Tags = slices.Clone([][]string{nil, {"nightly", "main"}, {"urgent"}, {"nightly", "urgent", "nightly"}}[variant%4])
	}
	if keeps(storage.MemberError) && variant%3 != 0 {
		run.Error = new([]storage.RunError{{Code: "timeout", Message: "Нет ответа: 100% of ΟΔΟΣ, τέλος"}, {Code: "node_failed", Message: awkwardText}}[variant%3-1])
	}
	if keeps(storage.MemberCompletedAt) && variant%4 != 0 {
		// The order is not that of creation, and has ties and fractions of its own.
		late := time.Duration(variant*7%3*5+1)*max(time.Second, f.Precision) + time.Duration(variant%5/3)*123456789
		run.CompletedAt = run.CreatedAt.Add(late).Truncate(f.Precision)
	}
	if f.features.Tallies || f.features.Terms&(filter.ByWorkflows|filter.ByText|filter.ByExpr) != 0 {
		names := []string{"Weekly sales/EU, 100%", "", "Ежедневная выгрузка"}
		run.WorkflowName = names[max(0, slices.Index(f.workflows, run.WorkflowID))]
	}
}

// described returns n new runs that differ in all that a term can look at, but
// for their parents.
func (f *fixture) described(n int) []storage.Run {
	runs := f.vary(f.series(n, 2))
	for i := range runs {
		f.describe(&runs[i], i+i/12) // out of step with the status and the workflow
		if f.KeepsOwner && i%3 != 1 {
			runs[i].Owner = storage.Owner{
				Workspace: []string{"", "Team_1"}[i%2],
				Subject:   storage.Subject{Issuer: "https://id.example.com", ID: []string{"ann", "bob"}[i/2%2], Lane: "oidc", Kind: "user"},
			}
		}
	}
	return runs
}

// insertDescribed inserts and returns n described runs, of which some are
// children of the first. Another tenant gets a few that are like them.
func (f *fixture) insertDescribed(n int) []storage.Run {
	runs := f.described(n)
	f.insert(runs[:1]) // a foreign key may demand that the parent is stored
	for i := 2; i < n && f.Members&storage.MemberParentRunID != 0; i += 3 {
		runs[i].ParentRunID = runs[0].ID
	}
	f.insert(runs[1:])
	if len(f.others) > 0 {
		foreign := f.described(5)
		for i := range foreign {
			foreign[i].ID.Tenant = f.others[0]
		}
		f.insert(foreign)
	}
	return runs
}

// unwritten returns a model of n described runs that the store never sees.
func (f *fixture) unwritten(n int) (m model) {
	m.add(f.described(n)...)
	return m
}

// insertSparse inserts many runs that are alike, and at the two ends a few that
// differ from them in every way. It returns the narrowest filter for those.
func (f *fixture) insertSparse(n int) filter.Filter {
	runs, rare := f.sparse(n)
	f.insert(runs)
	return rare
}

func (f *fixture) sparse(n int) ([]storage.Run, filter.Filter) {
	runs, rare := f.series(n, 3), f.rareFilter()
	for i := range runs {
		if i < 2 || i == n-1 {
			makeMatch(&runs[i], rare)
			f.describe(&runs[i], 2)
		} else {
			f.describe(&runs[i], 5)
		}
	}
	return runs, rare
}

// finishAt gives a run a finished status and a finish time, as far as the store keeps them.
func (f *fixture) finishAt(run *storage.Run, at time.Time) {
	f.finish(run)
	if f.Members&storage.MemberCompletedAt != 0 {
		run.CompletedAt = at
	}
}

// finishInReverse has runs, which are oldest first, finish one by one from the newest on.
func (f *fixture) finishInReverse(runs []storage.Run) []storage.Run {
	for i := range runs {
		f.finishAt(&runs[i], f.at(2*len(runs)-i))
	}
	return runs
}

// insertAwkward inserts a run for each awkward value, which it has in its labels
// and as a tag.
func (f *fixture) insertAwkward() []storage.Run {
	runs := f.series(len(awkwardValues), 1)
	for i, value := range awkwardValues {
		f.label(&runs[i], value)
		if f.Members&storage.MemberTags != 0 {
			runs[i].Tags = []string{value}
		}
		// Two labels then differ, so that one cannot stand in for the other.
		if len(f.labels) > 1 {
			delete(runs[i].Labels, f.labels[i%len(f.labels)].name)
		}
	}
	return f.insert(runs)
}

// insertLikeFailures inserts runs that differ only in their ids and times, and have
// errors of two kinds. One kind has no message.
func (f *fixture) insertLikeFailures() {
	if f.Members&storage.MemberError == 0 {
		return
	}
	runs := f.series(4, 1)
	for i := range runs {
		if f.Statuses.Has(filter.Failed) {
			runs[i].Status = filter.Failed
		}
		runs[i].Error = &storage.RunError{Code: "timeout", Message: []string{"", "no answer in 30s"}[i%2]}
	}
	f.insert(runs)
}

// insertNamesakes inserts runs of new workflows, of which two share a name and
// one has another's id as its name. It returns terms about them.
func (f *fixture) insertNamesakes() []filter.Term {
	ids := f.Workflows.fresh("named", 4)
	if f.Workflows.fixed {
		return nil
	}
	runs := f.series(len(ids), 1)
	for i, name := range []string{"Deploy", "Deploy", ids[3], ""} {
		runs[i].WorkflowID, runs[i].WorkflowName = ids[i], name
	}
	f.insert(runs)
	return []filter.Term{
		filter.Workflows{Names: []string{"Deploy"}}, filter.Workflows{Names: ids[2:3]}, filter.Workflows{Names: ids[3:]},
		filter.Workflows{Names: []string{"Deploy"}, IDs: ids[:1]}, filter.Workflows{Names: ids[3:], IDs: ids[3:]},
		filter.Workflows{IDs: []string{"Deploy", ids[3]}},
	}
}
