package storagetest

import (
	"maps"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

// The model filters the store's own plain list, so these rules all say that a
// declared term and the engine's own give the same walk.
var termRules = []rule.Rule[*fixture]{{
	Name:  "term/workflows",
	Says:  "a run matches filter.Workflows by any of its ids or names, exactly; a workflow without a name has its id as its name",
	Cause: "only the first id is used, the names are ignored or must hold as well, or one unknown id spoils the rest",
	Check: func(f *fixture) { f.expectKind(byWorkflows) },
}, {
	Name:  "term/label_names",
	Says:  "Features.Labels names every label that a run has of its own",
	Cause: "a name is missing from Features.Labels or misspelled there, so a filter by it is refused",
	Check: func(f *fixture) {
		f.needFeature(f.features.Labels != nil, "Features.Labels")
		for _, name := range f.features.Labels {
			if err := filter.ValidateLabelName(name); err != nil {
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
	Name:  "term/label",
	Says:  "a run matches filter.Label once if it meets any of Values, Any and None, for own and derived labels alike",
	Cause: "Any or None is ignored, the values must all hold, a join repeats a run, or the labels of Run.Facts are not all indexed",
	Check: func(f *fixture) {
		f.expectKind(byLabel)
		f.needLabels()
	},
}, {
	Name:  "term/label_exact",
	Says:  "a label's name and value are compared exactly, whatever characters they hold",
	Cause: "a collation, LIKE, a prefix or a number type makes different values equal, or a key joins name and value by a character that they may hold",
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
	Cause: "the search is not over what Facts.AppendText writes: it lacks a part, has one too many, joins two, folds only ASCII, or takes a character for a wildcard",
	Check: func(f *fixture) {
		f.expectKind(byText)
		runs := f.insertFilled(`{"secret":"xyzzy"}`)
		f.insertAwkward()
		texts := []string{
			"xyzzy", "secret", "writer", "review", "legacy", "branch", "runid", string(f.tenant), string(f.statuses[0]), `"`, `'`, `\`, "%", "_", ".", ".*",
			"(", "[a-z]", "m%n", "m_in", "НЕТ ОТВЕТА", "ответа нет", "οδος", "ÜBER", "uber", "100% of", "<b>&amp;", "😀", "ыa",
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
		terms = slices.DeleteFunc(valid(terms), func(t filter.Term) bool { return !f.can(t.Fields()) })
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

var rareTermRules = []rule.Rule[*fixture]{{
	Name:  "term/rare",
	Says:  "a page is full however many runs that do not match a term lie between its runs",
	Cause: "a term is applied after a limit, or the store gives up after reading some number",
	Check: func(f *fixture) {
		f.needTerms()
		rare := f.insertSparse(1200)
		for _, q := range f.sparseQueries(rare) {
			f.walk(q)
		}
	},
}}

func (f *fixture) needKind(kind termKind) {
	f.needFeature(f.can(kind.fields), "these kinds in Features.Terms")
}

func (f *fixture) needTerms() {
	f.needFeature(f.features.Terms&^(filter.ByWorkflow|filter.ByStatus) != 0, "these kinds in Features.Terms")
}

func (f *fixture) needLabels() {
	rule.Need(len(f.labels) > 0 || f.Members&storage.MemberTags != 0, "the harness declares no labels")
}

// expectKind inserts runs, and expects each term of a kind about them.
func (f *fixture) expectKind(kind termKind) {
	f.needKind(kind)
	f.insertDescribed(8)
	f.expectTerms(kind.about(f, f.model)...)
}

// expectTerms expects each of terms by itself, as far as they are valid.
func (f *fixture) expectTerms(terms ...filter.Term) {
	for _, term := range valid(terms) {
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

// insertAwkward inserts a run for each awkward value, which it has in its labels
// and as a tag.
func (f *fixture) insertAwkward() []storage.Run {
	runs := f.series(len(awkwardValues), 1)
	for i, value := range awkwardValues {
		if f.label(&runs[i], value); f.Members&storage.MemberTags != 0 {
			runs[i].Tags = []string{value}
		}
		// Two labels then differ, so that one cannot stand in for the other.
		if len(f.labels) > 1 {
			delete(runs[i].Labels, f.labels[i%len(f.labels)].name)
		}
	}
	return f.insert(runs)
}

// awkwardRanges returns ranges whose bounds lie just beside t, or far from it.
func awkwardRanges(t time.Time) (all []filter.Range) {
	for _, bound := range []time.Time{t.Add(-1), t, t.Add(1), year(0), year(1500), year(1970), year(2500), year(10000)} {
		all = append(all, filter.Range{Since: bound}, filter.Range{Until: bound})
	}
	return append(all, filter.Range{Since: t, Until: t}, filter.Range{Since: t, Until: t.Add(1)})
}

// sparseQueries returns queries that few of insertSparse's runs match, or none.
func (f *fixture) sparseQueries(rare filter.Filter) []storage.Query {
	few := storage.Query{Tenant: f.tenant, Filter: rare, Limit: 2}
	terms := f.terms()
	var queries []storage.Query
	if len(f.model.matching(few)) < len(f.model) {
		queries = f.orders(few)
	}
	for _, term := range f.nearest(terms, 1, 3) {
		queries = append(queries, with(f.query(2), term))
	}
	for _, term := range f.nearest(terms, 1, len(f.model)-1) {
		queries = append(queries, with(few, term))
	}
	return slices.DeleteFunc(queries, func(q storage.Query) bool { return len(f.model.matching(q)) > 10 })
}
