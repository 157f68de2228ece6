package storagetest

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

// A store that takes expressions may add runs that do not match. These rules hold it to
// losing none that does, and to showing what the engine decides by.
var exprRules = []rule.Rule[*fixture]{{
	Name:  "expr/tests",
	Says:  "no run that meets a filter.Test is left out, whatever its field, operator and value are",
	Cause: "a character is taken for a wildcard or an escape, only one of several values is tried, numbers are compared as text or as floats, or a bound is rounded the wrong way",
	Check: func(f *fixture) {
		for _, test := range f.insertTested() {
			f.expectTerms(test)
		}
	},
}, {
	Name:  "expr/negation",
	Says:  "a negated test holds for every run that does not meet the test, also for one that lacks the field",
	Cause: "NOT of NULL is not true in SQL, or a condition that only narrows the rows, such as one that ignores letter case, is negated",
	Check: func(f *fixture) {
		for _, test := range f.insertTested() {
			f.expectTerms(filter.Not{Expr: test})
		}
	},
}, {
	Name:  "expr/groups",
	Says:  "filter.And, filter.Or and filter.Not nest, and each of two tests of one label may be met by another of its values",
	Cause: "parentheses are missing, a part that the store cannot apply is left out of an Or or a Not, or two tests share one joined row",
	Check: func(f *fixture) { f.expectTerms(f.groupsOf(f.insertTested())...) },
}, {
	Name:  "expr/members",
	Says:  "a run that is added under an expression has the members that this looks at, whatever else is dropped",
	Cause: "a member that only the expression needs is not loaded, so the engine decides without it",
	Check: func(f *fixture) {
		for _, test := range f.telling(f.insertTested()) {
			for _, term := range f.applied([]filter.Term{test, filter.Not{Expr: test}}) {
				f.expect(lean(with(f.query(100), term)))
			}
		}
	},
}}

// testedObjects are inputs and metadata whose values a careless store takes for one another.
var testedObjects = []string{
	``, `{"a":7,"b":{"c":"x"}}`, `{"a":"7","b":"x"}`, `{"a":[10,"main"],"b":{"c":["x","y"]}}`, `{"a":null,"b.c":"x"}`,
	`{"a":true,"A":"main"}`, `{"a":"Main","é":-0.5}`, `{"a":9007199254740993}`, `{"a":""}`,
}

// insertTested inserts runs that differ in every field, and returns tests about them.
func (f *fixture) insertTested() []filter.Test {
	f.needFeature(f.can(filter.ByExpr), "Features.Expressions")
	runs := f.described(2 * len(testedObjects))
	for i := range runs {
		if f.Members&storage.MemberStartedAt != 0 && i%3 != 0 {
			runs[i].StartedAt = runs[i].CreatedAt.Add(time.Duration(i%2) * max(time.Second, f.Precision))
		}
		if object := testedObjects[i/2]; f.Members&storage.MemberInputs != 0 && object != "" {
			runs[i].Inputs = json.RawMessage(object)
		}
		if object := testedObjects[i%len(testedObjects)]; f.Members&storage.MemberMetadata != 0 && object != "" {
			runs[i].Metadata = json.RawMessage(object)
		}
	}
	f.insert(runs)
	f.insertAwkward()
	return slices.Concat(f.textTests(), f.timeTests())
}

var orderings = []filter.Op{filter.Less, filter.LessOrEqual, filter.Greater, filter.GreaterOrEqual}

func (f *fixture) textTests() (tests []filter.Test) {
	// Each value is tried whole, by its ends, and by its middle.
	add := func(field filter.Field, values ...string) {
		tests = append(tests, filter.Has(field))
		for _, value := range values {
			runes := []rune(value)
			tests = append(tests,
				filter.Test{Field: field, Value: value},
				filter.Test{Field: field, Op: filter.Prefix, Value: string(runes[:(len(runes)+1)/2])},
				filter.Test{Field: field, Op: filter.Suffix, Value: string(runes[len(runes)/2:])},
				filter.Test{Field: field, Op: filter.Contains, Value: string(runes[len(runes)/3 : len(runes)-len(runes)/3])})
		}
	}
	compare := func(field filter.Field, numbers ...string) {
		for i, op := range orderings {
			tests = append(tests, filter.Test{Field: field, Op: op, Value: numbers[i%len(numbers)]})
		}
	}
	add(filter.FieldStatus, string(f.statuses[0]))
	add(filter.FieldWorkflow, sample(f.model, 3, func(r *filter.Facts) []string { return []string{r.WorkflowID, r.WorkflowName} })...)
	add(filter.FieldID, f.model[0].ID.Opaque)
	add(filter.FieldMessage, sample(f.model, 2, func(r *filter.Facts) []string { return []string{r.Message} })...)
	add(filter.FieldCause, sample(f.model, 2, func(r *filter.Facts) []string { return []string{cause.Of(r.Message)} })...)
	for i, name := range f.labelNames(f.model) {
		field := filter.LabelField(name)
		add(field, labelValues(f.model, name, 2)...)
		if slices.Contains(labelValues(f.model, name, len(f.model)), "07") {
			add(field, [][]string{{"main", "ma%", `a\b`}, {"Main", "ma_n", "é"}}[i%2]...)
			compare(field, "10", "7", "6.5")
		}
	}
	add("inputs.a", "7", "main", "true")
	add("metadata.b.c", "x")
	compare("inputs.a", "10", "7", "9007199254740992", "7e0")
	compare("metadata.é", "0", "-0.5")
	return append(tests,
		filter.Test{Field: "inputs.a", Value: "7.0"}, filter.Test{Field: "inputs.a", Value: "9007199254740992"}, filter.Test{Field: "inputs.a"},
		filter.Word("ÜBER"), filter.Word("100%"), filter.Word("a_n"))
}

func (f *fixture) timeTests() (tests []filter.Test) {
	var durations []time.Duration
	times := map[filter.Field][]time.Time{}
	for _, k := range f.model {
		if d, ok := filter.DurationOf(k.Status, k.CreatedAt, k.StartedAt, k.CompletedAt); ok {
			durations = append(durations, d)
		}
		for field, t := range map[filter.Field]time.Time{filter.FieldCreated: k.CreatedAt, filter.FieldStarted: k.StartedAt, filter.FieldFinished: k.CompletedAt} {
			if !t.IsZero() {
				times[field] = append(times[field], t)
			}
		}
	}
	// A bound lies on a run's value, and a nanosecond to each side.
	for _, op := range append([]filter.Op{filter.Equal}, orderings...) {
		for _, beside := range []time.Duration{-1, 0, 1} {
			for _, field := range []filter.Field{filter.FieldCreated, filter.FieldStarted, filter.FieldFinished} {
				if all := times[field]; len(all) > 0 {
					tests = append(tests, filter.Compare(field, op, all[len(all)/2].Add(beside)))
				}
			}
			if len(durations) > 0 {
				tests = append(tests, filter.Compare(filter.FieldDuration, op, durations[len(durations)/2]+beside))
			}
		}
	}
	return append(tests, filter.Has(filter.FieldStarted), filter.Has(filter.FieldFinished), filter.Has(filter.FieldDuration),
		filter.Compare(filter.FieldCreated, filter.Greater, year(1500)), filter.Compare(filter.FieldFinished, filter.Less, year(9999)))
}

// telling returns, for each field that the store takes, the test that comes nearest to matching half of the runs.
func (f *fixture) telling(tests []filter.Test) (chosen []filter.Expr) {
	var fields []filter.Field
	byField := map[filter.Field][]filter.Term{}
	for _, test := range tests {
		if byField[test.Field] == nil {
			fields = append(fields, test.Field)
		}
		byField[test.Field] = append(byField[test.Field], test)
	}
	for _, field := range fields {
		for _, term := range f.broad(f.applied(byField[field]), 1) {
			chosen = append(chosen, term.(filter.Expr))
		}
	}
	return chosen
}

// groupsOf returns trees of some of tests.
func (f *fixture) groupsOf(tests []filter.Test) (groups []filter.Term) {
	parts := f.telling(tests)
	for i, a := range parts {
		b, c := parts[(i+1)%len(parts)], parts[(i+5)%len(parts)]
		groups = append(groups, filter.Or{a, c}, filter.And{a, filter.Or{b, filter.Not{Expr: c}}},
			filter.Not{Expr: filter.And{a, c}}, filter.Not{Expr: filter.Or{a, filter.And{b, c}}})
	}
	for _, k := range f.model {
		for i, p := range k.facts.Labels[min(1, len(k.facts.Labels)):] {
			if before := k.facts.Labels[i]; before.Name == p.Name {
				field := filter.LabelField(p.Name)
				groups = append(groups, filter.And{filter.Is(field, before.Value), filter.Is(field, p.Value)})
			}
		}
	}
	return groups
}

// exprTerms returns a few expressions, for the rules that try every kind of term.
func (f *fixture) exprTerms(m model) (terms []filter.Term) {
	for _, id := range sample(m, 2, func(r *filter.Facts) []string { return []string{r.WorkflowID} }) {
		other := filter.Not{Expr: filter.Is(filter.FieldWorkflow, id)}
		terms = append(terms, other, filter.Or{other, filter.Has(filter.FieldDuration)})
	}
	for _, name := range f.labelNames(m) {
		for _, value := range labelValues(m, name, 2) {
			terms = append(terms, filter.Not{Expr: filter.Test{Field: filter.LabelField(name), Op: filter.Prefix, Value: value}})
		}
	}
	return terms[:min(len(terms), 10)]
}

// withoutExpr returns q without the term that a store need only narrow the runs by.
func withoutExpr(q storage.Query) storage.Query {
	q.Terms = slices.DeleteFunc(slices.Clone(q.Terms), func(t filter.Term) bool { return t.Fields() == filter.ByExpr })
	return q
}

// owed returns the model's answer to q. Under an expression, that also holds those of
// the added runs that meet the rest of the query.
func (f *fixture) owed(q storage.Query, added []*storage.Run) []*storage.Run {
	expr, ok := filter.Find[filter.Expr](q.Terms)
	if !ok {
		return f.model.list(q)
	}
	isAdded := map[string]bool{}
	for _, run := range added {
		isAdded[run.ID.Opaque] = true
	}
	rest := slices.DeleteFunc(slices.Clone(f.model), func(k *known) bool { return !isAdded[k.ID.Opaque] && !expr.Match(k.facts) })
	return rest.list(withoutExpr(q))
}
