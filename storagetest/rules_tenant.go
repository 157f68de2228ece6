package storagetest

import (
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/tenant"
)

// No tenant rule is ever skipped: a tenant that the store cannot hold can
// still be asked for, and must have no runs.
var tenantRules = []rule.Rule[*fixture]{{
	Name:  "tenant/isolation",
	Says:  "a list holds the runs of its tenant and no others",
	Cause: "the query lacks the tenant",
	Check: func(f *fixture) {
		f.isolate(f.tenantNames(), f.tenantNames(), 2)
		f.expect(storage.Query{Tenant: tenant.ID(f.Tenants.absent(f.tenantNames())), Limit: 10})
	},
}, {
	Name:  "tenant/case",
	Says:  "tenants that differ in letter case are different",
	Cause: "the tenant column has a case-insensitive collation, or the tenant is folded",
	Check: func(f *fixture) { f.confuseTenants(byCase) },
}, {
	Name:  "tenant/wildcards",
	Says:  "_ and . in a tenant are ordinary characters",
	Cause: "the tenant is used in LIKE or a regular expression, or its punctuation is replaced",
	Check: func(f *fixture) { f.confuseTenants(byWildcard) },
}, {
	Name:  "tenant/prefix",
	Says:  "a tenant whose name starts or ends with another's is different",
	Cause: "runs are found by a key prefix that does not end in a separator, or by a substring",
	Check: func(f *fixture) { f.confuseTenants(byPrefix) },
}, {
	Name:  "tenant/anonymous",
	Says:  "anon:acme and acme are different tenants",
	Cause: "the prefix is stripped, or a key is split at the colon",
	Check: func(f *fixture) { f.confuseTenants(byAnonymity) },
}, {
	Name:  "tenant/numbers",
	Says:  "7, 07 and 7.0 are different tenants, as are the spellings of a UUID",
	Cause: "the database converts the tenant to the column's type; list nothing unless it is spelled as the column prints it",
	Check: func(f *fixture) {
		written, asked := f.Tenants.numbers(f.tenantNames())
		f.isolate(written, asked, 1)
	},
}}

var tenantQueryRules = []rule.Rule[*fixture]{{
	Name:  "tenant/every_query",
	Says:  "the tenant applies on every page, under every filter and in each direction",
	Cause: "an OR lacks its parentheses, or one form of the query lacks the tenant",
	Check: func(f *fixture) {
		// Each tenant has a run of each kind at each instant.
		tenants := f.tenantNames()
		runs := f.vary(f.series(12*len(tenants), 6*len(tenants)))
		for i := range runs {
			runs[i].ID.Tenant = tenant.ID(tenants[i/2%len(tenants)])
			runs[i].WorkflowID = f.workflows[0]
		}
		f.insert(runs)
		stranger := tenant.ID(f.Tenants.absent(tenants))
		for _, q := range f.forms(2) {
			f.walk(q)
			q.Tenant = stranger
			f.expect(q)
			f.expect(after(q, &runs[len(runs)/2+1]))
		}
	},
}}

// tenantNames returns the rule's tenant and then the others.
func (f *fixture) tenantNames() []string {
	names := []string{string(f.tenant)}
	for _, t := range f.others {
		names = append(names, string(t))
	}
	return names
}

func (f *fixture) confuseTenants(c confusion) {
	written, asked := f.Tenants.lookalikes(c, f.tenantNames())
	f.isolate(written, asked, 1)
}

// isolate gives each of some tenants a few runs, and lists those of others.
func (f *fixture) isolate(written, asked []string, each int) {
	runs := f.series(each*len(written), 1)
	for i := range runs {
		runs[i].ID.Tenant = tenant.ID(written[i%len(written)])
	}
	f.insert(runs)
	for _, name := range asked {
		if t := tenant.ID(name); t.Valid() {
			f.expect(storage.Query{Tenant: t, Limit: 20})
		}
	}
}
