package runlist

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/names"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/tenant"
)

// with returns terms and more of them, in normal form.
func with(terms filter.Terms, more ...filter.Term) filter.Terms {
	return slices.Concat(terms, more).Normalize()
}

// concreteTerms returns the terms of a walk as they are matched. A cursor carries the
// expression as it was given, with times ago, dates and ids without their tenant.
func concreteTerms(state *token.State, t tenant.ID) filter.Terms {
	expr, ok := filter.Find[filter.Expr](state.Terms)
	if !ok {
		return state.Terms
	}
	expr = filter.Resolve(expr, state.Now, time.UTC)
	expr = filter.Rewrite(expr, func(test filter.Test) filter.Expr { return bindTest(test, t) })
	terms := slices.Clone(state.Terms)
	terms[len(terms)-1] = expr // the normal form has it last
	return scan.Lower(terms)
}

// bindTest is [bind] for a test.
func bindTest(test filter.Test, t tenant.ID) filter.Expr {
	id, isID := wholeID(filter.Text(test.Value), t)
	switch {
	case test.Field == filter.FieldText && isID:
		test.Value = string(id)
	case test.Field == filter.LabelParent && test.Op == filter.Prefix:
		return filter.Or{test, filter.Test{Field: test.Field, Op: test.Op, Value: bindParent(test.Value, t)}}
	case test.Op != filter.Equal:
	case test.Field == filter.FieldID && test.Value == string(t)+"/"+string(id) && isID:
		return filter.Is(filter.FieldID, string(id), test.Value) // a stored id may look bound
	case test.Field == filter.LabelParent:
		test.Value = bindParent(test.Value, t)
	}
	return test
}

func bindParent(id string, t tenant.ID) string {
	if strings.Contains(id, "/") {
		return id
	}
	return string(t) + "/" + id
}

// narrowToIDs spares a filter such as id:42 the search of the whole list. It looks the runs up,
// and returns terms with the id of the one that it finds, or the time in which several lie.
func (e *Engine) narrowToIDs(ctx context.Context, t tenant.ID, terms filter.Terms) (filter.Terms, error) {
	expr, ok := filter.Find[filter.Expr](terms)
	if !ok || !e.offer.Lookup || terms.Fields()&filter.ByID != 0 {
		return terms, nil
	}
	candidates, ok := wantedIDs(expr)
	if !ok {
		return terms, nil
	}
	found := map[filter.ID]bool{}
	var times []time.Time
	take := func(row *scan.Row) bool {
		found[filter.ID(row.Record.Opaque)] = true
		times = append(times, row.Time)
		return e.features.ReusesIDs
	}
	for _, id := range candidates {
		var r scan.Reader
		r.Begin(e.plan(t, &token.State{Terms: filter.Terms{id}}), paging.Place{})
		_, err := r.Read(ctx, scan.Options{Take: take, Rows: 1, Drop: record.All})
		if err != nil {
			return nil, err
		}
	}
	if len(found) > 1 {
		slices.SortFunc(times, time.Time.Compare)
		since := filter.Compare(filter.FieldCreated, filter.GreaterOrEqual, times[0])
		until := filter.Compare(filter.FieldCreated, filter.LessOrEqual, times[len(times)-1])
		return with(terms, since, until), nil
	}
	for id := range found {
		return with(terms, id), nil
	}
	return with(terms, scan.Nothing), nil
}

// wantedIDs returns all the ids that a run may have to match expr, if a conjunct lists them.
func wantedIDs(expr filter.Expr) (ids []filter.ID, ok bool) {
	isOther := func(e filter.Expr) bool {
		test, _ := e.(filter.Test)
		return test.Field != filter.FieldID || test.Op != filter.Equal
	}
	for _, part := range filter.Conjuncts(expr) {
		if slices.ContainsFunc(scan.Alternatives(part), isOther) {
			continue
		}
		for test := range filter.Tests(part) {
			for _, opaque := range append(names.OpaqueIDs(test.Value), codec.Former(codec.ID()).Encode(test.Value)) {
				if id := filter.ID(opaque); id.Validate() == nil && !slices.Contains(ids, id) {
					ids = append(ids, id)
				}
			}
		}
		return ids, true
	}
	return nil, false
}
