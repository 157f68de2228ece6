package storagetest

import (
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/tenant"
)

// separators are what may stand between two parts of a key and within a name.
var separators = []string{"", ".", "_", "-", "~", ":"}

var keyRules = []rule.Rule[*fixture]{{
	Name:  "key/same_id",
	Says:  "two tenants may each have a run of the same id, and neither affects the other",
	Cause: "a row, an index entry or a cached run is keyed by the id without its tenant; if ids are unique among all tenants, let Insert refuse the second",
	Check: func(f *fixture) {
		rule.Need(len(f.others) > 0, "Harness.Tenants holds only one")
		const unique = "the store's ids are unique among all tenants"
		ours, theirs := f.insert(f.described(4)), f.described(5)[1:]
		f.survey(f.terms())
		for i := range theirs {
			theirs[i].ID = tenant.RunID{Tenant: f.others[0], Opaque: ours[i].ID.Opaque}
		}
		rule.Need(f.offer(f.Insert, theirs) == nil && theirs[0].ID.Opaque == ours[0].ID.Opaque, unique)
		// Integers and UUIDs are a table's own keys, which an upsert may well replace.
		rule.Need(f.IDs.isText() || len(f.glance(f.tenant, 4))+len(f.glance(f.others[0], 4)) > 4, unique)
		f.learn(theirs)
		f.surveyTenants(f.others[0], f.tenant)
		f.comparePayloads(f.query(5), ours, false)
		if f.Update != nil {
			theirs[1].Status = f.statuses[len(f.statuses)-1]
			f.describe(&theirs[1], 0)
			f.update(&theirs[1])
		}
		if f.Delete != nil {
			f.delete(theirs[2].ID)
		}
		f.surveyTenants(f.others[0], f.tenant)
	},
}, {
	Name:  "key/separators",
	Says:  "a tenant, a workflow or an id may hold any of . _ - and a workflow also ~ and :; no two keys run together",
	Cause: "the parts of a key are joined, or split, at a character that a part may hold, or a name such as - stands for all",
	Check: func(f *fixture) {
		rule.Need(f.Workflows.isText(), "Harness.Workflows is not text")
		workflow, status := f.workflows[0], string(f.statuses[0])
		type pair struct{ tenant, workflow string }
		home := string(f.tenant)
		pairs := []pair{{home, workflow}, {home, "x"}, {home, status}, {home, "all"}, {home, "0"}}
		for _, s := range separators {
			pairs = append(pairs, pair{home, s}, pair{home, workflow + s + status}, pair{home, workflow + s + "0"}, pair{home, "x" + s + workflow})
			if f.Tenants.isText() && s != "~" {
				pairs = append(pairs, pair{home + s + "x", workflow}, pair{home + s + status, workflow})
			}
		}
		if f.Tenants.isText() {
			pairs = append(pairs, pair{"anon:" + home, workflow}, pair{"anon", home}, pair{"anon", home + ":" + workflow})
		}
		pairs = slices.DeleteFunc(pairs, func(p pair) bool {
			return !tenant.ID(p.tenant).Valid() || len(p.tenant) > f.Tenants.longest() || p.workflow == "" || len(p.workflow) > f.Workflows.longest()
		})
		runs := f.series(len(pairs), 1)
		for i, p := range pairs {
			runs[i].ID.Tenant, runs[i].WorkflowID = tenant.ID(p.tenant), p.workflow
			if id := runs[i].ID.Opaque; f.IDs.isText() {
				runs[i].ID.Opaque = id[:3] + "._-"[i%3:][:1] + id[4:]
			}
		}
		f.insert(runs)
		for _, run := range runs {
			q := storage.Query{Tenant: run.ID.Tenant, Limit: 50}
			for _, q.Filter = range []filter.Filter{{}, {Statuses: filter.Statuses(run.Status)}, {WorkflowID: run.WorkflowID},
				{WorkflowID: run.WorkflowID, Statuses: filter.Statuses(run.Status)}} {
				// The tenant anon is not the rule's alone.
				if f.can(q.Filter.Fields()) && (q.Tenant != "anon" || q.Filter.WorkflowID != "") {
					f.expect(q)
				}
			}
		}
		f.survey(f.terms())
	},
}}

// surveyTenants surveys each of some tenants, and leaves the last as the rule's.
func (f *fixture) surveyTenants(tenants ...tenant.ID) {
	for _, f.tenant = range tenants {
		f.survey(f.terms())
	}
}
