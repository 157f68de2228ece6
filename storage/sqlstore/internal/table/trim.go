package table

import (
	"fmt"
	"maps"
	"slices"

	"github.com/listruns/listruns/filter"
)

// trim cuts a run's labels down to as many values as a list can show. It keeps those by which
// the database may have selected the run, so that Go judges it as the database did.
func trim(labels filter.Labels, most int, terms filter.Terms) error {
	count := 0
	for _, values := range labels {
		count += len(values)
	}
	if count <= most {
		return nil
	}
	var all []filter.Pair
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		for _, value := range slices.Compact(slices.Sorted(slices.Values(labels[name]))) {
			all = append(all, filter.Pair{Name: name, Value: value})
		}
	}
	var kept []filter.Pair
	for _, test := range singleTests(terms) {
		meets := func(p filter.Pair) bool { return test.Match(&filter.Facts{Labels: []filter.Pair{p}}) }
		i := slices.IndexFunc(all, meets)
		if i >= 0 && !slices.ContainsFunc(kept, meets) {
			kept = append(kept, all[i])
			all = slices.Delete(all, i, i+1)
		}
	}
	kept = append(kept, all...)
	clear(labels)
	for _, p := range kept[:min(most, len(kept))] {
		labels[p.Name] = append(labels[p.Name], p.Value)
	}
	if len(kept) > most {
		return fmt.Errorf("only %d of its %d values are listed", most, len(kept))
	}
	return nil
}

// singleTests returns the parts of terms that one value of a label may meet.
func singleTests(terms filter.Terms) (tests []filter.Term) {
	for _, term := range terms {
		switch term := term.(type) {
		case filter.Label:
			tests = append(tests, filter.Label{Name: term.Name, Values: term.Values}, filter.Label{Name: term.Name, Any: true})
		case filter.Text:
			tests = append(tests, term)
		case filter.Expr:
			for test := range filter.Tests(term) {
				tests = append(tests, test)
			}
		}
	}
	return tests
}
