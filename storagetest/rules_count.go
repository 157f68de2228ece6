package storagetest

import (
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/tenant"
)

var countRules = []rule.Rule[*fixture]{{
	Name:  "count/matches",
	Says:  "a count is that of the tenant's runs that match the filter",
	Cause: "the count does not share the list's conditions",
	Check: func(f *fixture) {
		f.needCounter()
		runs := f.vary(f.series(24, 2))
		for i, t := range f.others {
			runs[12*i].ID.Tenant = t
		}
		f.insert(runs)
		for _, by := range f.filters() {
			for _, name := range append(spellings(string(f.tenant)), f.Tenants.absent(f.tenantNames())) {
				if t := tenant.ID(name); t.Valid() {
					f.expectCount(storage.CountQuery{Tenant: t, Filter: by, Limit: 100})
				}
			}
		}
	},
}, {
	Name:  "count/limit",
	Says:  "a count stops at its limit",
	Cause: "LIMIT stands beside count(*), where it limits nothing, or applies to each status alone",
	Check: func(f *fixture) {
		f.needCounter()
		f.insert(f.vary(f.series(24, 2)))
		for _, by := range f.filters() {
			for _, limit := range []int{1, 3, 24, 25} {
				f.expectCount(storage.CountQuery{Tenant: f.tenant, Filter: by, Limit: limit})
			}
		}
	},
}, {
	Name:  "count/range",
	Says:  "a count takes the runs created in [Since, Until), whose bounds may be open or of any year",
	Cause: "a bound is ignored, includes the wrong end, overflows the column's type, or is rounded where Features.Precision is not declared",
	Check: func(f *fixture) {
		f.needCounter()
		runs := f.insert(f.runsAt(0, 1, 1, 2))
		first, middle, last := runs[0].CreatedAt, runs[1].CreatedAt, runs[3].CreatedAt
		// Unless the store declares a precision, bounds are not rounded at all.
		unit := max(f.features.Precision, time.Nanosecond)
		bounds := []time.Time{year(0), year(1500), year(1970), first, middle.Add(-unit), middle, middle.Add(unit), last, year(2500), year(10000)}
		for i, t := range bounds {
			next := bounds[min(i+2, len(bounds)-1)].Truncate(unit)
			next, t = next.UTC(), t.Truncate(unit).UTC()
			for _, created := range []filter.Range{{Since: t}, {Until: t}, {Since: t, Until: t}, {Since: t, Until: next}} {
				if created.Validate() == nil {
					f.expectCount(storage.CountQuery{Tenant: f.tenant, Created: created, Limit: 100})
				}
			}
		}
	},
}}

func (f *fixture) needCounter() {
	_, ok := f.Store.(storage.Counter)
	rule.Need(ok, "the store is not a storage.Counter, which few need to be")
}

func (f *fixture) expectCount(q storage.CountQuery) {
	got, err := f.Store.(storage.Counter).CountRuns(f.Context(f.ctx), q)
	want := f.model.count(q)
	if err == nil && got == want {
		return
	}
	list := storage.Query{Tenant: q.Tenant, Filter: q.Filter, Limit: q.Limit}
	query := f.showQuery(list)
	query.Label = "count"
	if q.Created != (filter.Range{}) {
		query.Text += " created=" + f.showRange(q.Created)
	}
	outcome := rule.Line("got", "%d", got)
	if err != nil {
		outcome = rule.Line("error", "%v", err)
	}
	rule.Fail(append(f.showModel(list), query, outcome, rule.Line("want", "%d", want))...)
}
