package storagetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

// The model filters the store's own plain list, so these rules all say that a
// declared term and the engine's own give the same walk.
var termRules = []rule.Rule[*fixture]{{
	Name:  "term/workflows",
	Says:  "a run matches filter.Workflows by any of its ids or names, exactly; a workflow without a name has its id as its name",
	Cause: "only the first id is used, the names are ignored or must hold as well, a name is taken to have one id, or one unknown id spoils the rest",
	Check: func(f *fixture) {
		f.expectKind(byWorkflows)
		f.expectTerms(f.insertNamesakes()...)
	},
}, {
	Name:  "term/label_names",
	Says:  "Features.Labels names every label that a run has of its own",
	Cause: "a name is missing from Features.Labels or misspelled there, so a filter by it is refused",
	Check: func(f *fixture) {
		f.needFeature(f.features.Labels != nil, "Features.Labels")
		for _, name := range f.features.Labels {
			if err := ident.CheckLabelName(name); err != nil {
				rule.Fail(rule.Line("error", "%v", err))
			}
		}
		f.insertDescribed(6)
		for _, run := range f.expect(f.query(10)) {
			for _, name := range slices.Sorted(maps.Keys(run.Labels)) {
				if !slices.Contains(f.features.Labels, name) {
					rule.Fail(rule.Line("got", "%s with the label %q", f.showID(run), name), rule.Line("want", "one of %q", f.features.Labels))
				}
			}
		}
	},
}, {
	Name:  "term/lacks",
	Says:  "no run has a member that Features.Lacks names",
	Cause: "the store has come to keep that member, and a filter by its label would find nothing",
	Check: func(f *fixture) {
		f.needFeature(f.features.Lacks != 0, "Features.Lacks")
		f.insertDescribed(24)
		for _, run := range f.expect(f.query(30)) {
			if has := paging.Filled(run) & f.features.Lacks; has != 0 {
				rule.Fail(rule.Line("got", "%s with %s", f.showID(run), has))
			}
		}
	},
}, {
	Name:  "term/label",
	Says:  "a run matches filter.Label once if it meets any of Values, Any and None, for own and derived labels alike",
	Cause: "Any or None is ignored, the values must all hold, a join repeats a run, one name is taken for the start of another, or the labels of Run.Facts are not all indexed",
	Check: func(f *fixture) {
		f.expectKind(byLabel)
		f.needLabels()
	},
}, {
	Name:  "term/label_exact",
	Says:  "a label's name and value are compared exactly, whatever characters they hold",
	Cause: "a collation, LIKE, a prefix or a number type makes different values equal, or a comma or another character that they may hold joins several values, or a name and a value",
	Check: func(f *fixture) {
		f.needKind(byLabel)
		f.needLabels()
		runs := f.insertAwkward()
		for _, name := range f.labelNames(f.model) {
			if _, derived := record.Derived[name]; derived && name != filter.LabelTag {
				continue
			}
			values := append(labelValues(f.model, name, len(runs)), "absent", "%")
			for _, value := range slices.Concat(values, spellings(values[0])) {
				f.expectTerms(filter.Label{Name: name, Values: []string{value}})
			}
		}
	},
}, {
	Name:  "term/text",
	Says:  "filter.Text is found in any letter case within the id, the workflow, a label's value but the subject, or the error's message, and nowhere else",
	Cause: "the search is not over what Facts.AppendText writes: it lacks a part, has one too many, joins two, folds otherwise than ident.Fold, or takes a character for a wildcard or an escape",
	Check: func(f *fixture) {
		f.expectKind(byText)
		runs := f.insertFilled(`{"secret":"xyzzy"}`, f.query(5))
		f.insertAwkward()
		texts := []string{
			"xyzzy", "secret", "writer", "review", "legacy", "branch", "runid", string(f.tenant), string(f.statuses[0]), `"`, `'`, `\`, "%", "_", ".", ".*",
			"(", "[a-z]", "m%n", "m_in", "НЕТ ОТВЕТА", "ответа нет", "οδος", "ÜBER", "uber", "100% of", "<b>&amp;", "😀", "ыa", "ж", "ai", "x", "ΤΈΛΟΣ", "τέλος", "a\nb", "a b", awkwardValues[len(awkwardValues)-1],
		}
		// No text spans two parts, whatever stands between them.
		for _, between := range []string{"", " ", ",", "\n"} {
			texts = append(texts, runs[0].ID.Opaque+between+runs[0].WorkflowID, "nightly"+between+"urgent", "main"+between+"next")
		}
		for _, text := range texts {
			f.expectTerms(filter.Text(text))
		}
	},
}, {
	Name:  "term/largest",
	Says:  "a term finds the last of a run's many labels and tags and the end of its long message, and may itself have 32 values",
	Cause: "only so many values or characters are indexed, or only so many of a term's values are used",
	Check: func(f *fixture) {
		f.needFeature(f.can(filter.ByLabel) || f.can(filter.ByText) || f.can(filter.ByWorkflows), "these kinds in Features.Terms")
		runs := f.described(3)
		run, values := &runs[1], make([]string, 100)
		for i := range values {
			values[i] = fmt.Sprintf("value-%03d", i)
		}
		if f.Members&storage.MemberTags != 0 {
			run.Tags = slices.Clone(values)
		}
		if i := slices.IndexFunc(f.labels, func(l ownLabel) bool { return l.Several && l.Values.isText() }); i >= 0 {
			run.Labels = filter.Labels{f.labels[i].name: slices.Clone(values[:storage.MaxLabelValues])}
		}
		if f.Members&storage.MemberError != 0 {
			run.Error = &storage.RunError{Code: "panic", Message: "start\n" + strings.Repeat("\tat frame\n", 4000) + "root cause"}
		}
		run.WorkflowName = strings.Repeat("я", 1010) + "of a long name"
		f.insert(runs)
		terms := []filter.Term{
			filter.Text("start"), filter.Text("root cause"), filter.Text("of a long name"), filter.Text(values[99]), filter.Text(values[63]),
			filter.Workflows{Names: []string{run.WorkflowName}}, filter.Workflows{IDs: append(Shape{}.fresh("0", 31), run.WorkflowID)},
		}
		for _, name := range f.labelNames(f.model) {
			for _, last := range []string{values[63], values[99]} {
				terms = append(terms, filter.Label{Name: name, Values: append(Shape{}.fresh("absent", 31), last)})
			}
		}
		f.expectTerms(terms...)
	},
}, {
	Name:  "term/id",
	Says:  "filter.ID lists the tenant's run of exactly that id, or nothing",
	Cause: "the look-up lacks the tenant, is an error when it finds nothing, or compares by case, prefix or numeric value",
	Check: func(f *fixture) {
		f.expectKind(byID)
		id := f.model.list(f.query(1))[0].ID.Opaque
		for _, other := range append(spellings(id), id[:len(id)-1], id+"0", id[:len(id)-1]+"_", f.runsAt(0)[0].ID.Opaque, "no-such.run~at_all", tooLarge()) {
			f.expectTerms(filter.ID(other))
		}
	},
}, {
	Name:  "term/created",
	Says:  "filter.Created lists the runs of [Since, Until), whose bounds may be open, of any year or finer than the store's times",
	Cause: "a bound is ignored, includes the wrong end, is rounded the wrong way or overflows the column's type",
	Check: func(f *fixture) {
		f.expectKind(byCreated)
		for _, r := range awkwardRanges(f.model[len(f.model)/2].CreatedAt) {
			f.expectTerms(filter.Created(r))
		}
	},
}, {
	Name:  "term/finished",
	Says:  "filter.Finished lists the runs whose finish time lies in [Since, Until), and none that has no such time",
	Cause: "no finish time is taken for zero, the status is asked instead, or a bound includes the wrong end, is rounded the wrong way or overflows",
	Check: func(f *fixture) {
		f.expectKind(byFinished)
		for _, run := range f.needFinished()[:2] {
			for _, r := range awkwardRanges(run.CompletedAt) {
				f.expectTerms(filter.Finished(r))
			}
		}
	},
}, {
	Name:  "term/combined",
	Says:  "a run must match every term, and the workflow and the statuses too",
	Cause: "only one term is applied, a short cut for one of them passes over the rest, or they are joined by OR",
	Check: func(f *fixture) {
		f.needTerms()
		f.insertDescribed(16)
		terms := f.broad(f.terms(), 2)
		for _, name := range f.labelNames(f.model) {
			terms = append(terms, filter.Label{Name: name, Values: labelValues(f.model, name, 2)})
		}
		terms = f.applied(terms)
		for i, term := range terms {
			for _, q := range f.filterings(f.query(20)) {
				f.expect(with(q, term))
			}
			for _, other := range terms[:i] {
				if (filter.Terms{term}).Like(other) == nil {
					f.expect(with(f.query(20), term, other))
				}
			}
		}
	},
}, {
	Name:  "term/every_page",
	Says:  "a term that the store applies gives the same walk as the engine's own, on every page and in each direction",
	Cause: "the query for a term lacks the position or the direction, or later pages lack the term",
	Check: func(f *fixture) {
		f.needTerms()
		f.insertDescribed(16)
		for _, q := range f.directions(f.query(3)) {
			f.walkTerms(q)
		}
	},
}}

func (f *fixture) needKind(kind termKind) {
	f.needFeature(f.can(kind.fields), "these kinds in Features.Terms")
}

func (f *fixture) needTerms() {
	f.needFeature(f.features.Terms&^(filter.ByWorkflow|filter.ByStatus) != 0, "these kinds in Features.Terms")
}

const noLabels = "the harness has no Labels, and its Members lack storage.MemberLabels"

func (f *fixture) needLabels() {
	rule.Need(len(f.labels) > 0 || f.Members&storage.MemberTags != 0, noLabels)
}

// expectKind inserts runs, and expects each term of a kind about them.
func (f *fixture) expectKind(kind termKind) {
	f.needKind(kind)
	f.insertDescribed(8)
	f.expectTerms(kind.about(f, f.model)...)
}

// expectTerms expects each of terms by itself, as far as the store takes them.
func (f *fixture) expectTerms(terms ...filter.Term) {
	for _, term := range f.applied(terms) {
		f.expect(with(f.query(100), term))
	}
}

// walkTerms walks q under terms of each kind, and starts a time range under them.
func (f *fixture) walkTerms(q storage.Query) {
	all := f.terms()
	terms := f.broad(all, 2)
	// A label's forms often have a query each.
	for _, term := range all {
		if l, ok := term.(filter.Label); ok && slices.ContainsFunc(terms, func(t filter.Term) bool { return filter.Terms{t}.Like(l) != nil }) {
			terms = append(terms, l)
		}
	}
	runs := f.model.list(whole(q))
	for _, term := range terms {
		f.walk(with(q, term))
		f.expect(lean(with(q, term)))
		for _, run := range []*storage.Run{runs[0], runs[len(runs)/2]} {
			f.expect(with(after(q, run), term))
			f.expect(with(from(q, q.Position(run).CreatedAt.Truncate(f.rangeUnit())), term))
		}
	}
}

// awkwardRanges returns ranges whose bounds lie just beside t, or far from it.
func awkwardRanges(t time.Time) (all []filter.Range) {
	for _, bound := range []time.Time{t.Add(-1), t, t.Add(1), year(0), year(1500), year(1970), year(2500), year(10000)} {
		all = append(all, filter.Range{Since: bound}, filter.Range{Until: bound})
	}
	return append(all, filter.Range{Since: t, Until: t}, filter.Range{Since: t, Until: t.Add(1)})
}
