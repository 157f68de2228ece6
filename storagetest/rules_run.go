package storagetest

import (
	"strings"
	"time"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/tenant"
)

var runRules = []rule.Rule[*fixture]{{
	Name:  "run/created_at",
	Says:  "a creation time comes back as the same instant, to the store's precision",
	Cause: "times are kept or compared as local times, without their zone",
	Check: func(f *fixture) {
		f.needChosenTimes()
		runs := f.series(2, 1)
		for i, zone := range []*time.Location{time.FixedZone("", 5*3600+1800), time.FixedZone("", -8*3600)} {
			runs[i].CreatedAt = runs[i].CreatedAt.Add(987654321).Truncate(f.Precision).In(zone)
		}
		f.insert(runs)
		f.walk(f.query(1))
	},
}, {
	Name:  "run/longest",
	Says:  "the longest ids, tenants and workflows are kept whole",
	Cause: "a column or an index keeps only a prefix; declare a narrow column with storagetest.Text",
	Check: func(f *fixture) {
		rule.Need(f.IDs.isText() || f.Tenants.isText() || f.Workflows.isText(), "no shape of the harness is text")
		// Fresh values differ at their ends, which is where a short column cuts.
		tenants, runs := f.tenantNames(), f.series(4, 4)
		for i := range runs {
			run := &runs[i]
			run.ID = tenant.RunID{Tenant: tenant.ID(f.Tenants.lengthen(tenants[i/3%len(tenants)])), Opaque: f.IDs.lengthen(run.ID.Opaque)}
			run.WorkflowID = f.Workflows.lengthen(f.workflows[i%2%len(f.workflows)])
		}
		f.tenant, f.workflows[0] = runs[0].ID.Tenant, runs[0].WorkflowID
		f.insert(runs)
		for _, q := range f.forms(1) {
			f.walk(q)
		}
	},
}, {
	Name:  "run/owner",
	Says:  "a run comes back with its workspace and subject",
	Cause: "the owner is not read, so the run is listed with the legacy subject",
	Check: func(f *fixture) {
		rule.Need(f.KeepsOwner, "Harness.KeepsOwner is not set")
		f.Members = 0
		runs := f.series(3, 1)
		user := storage.Subject{Issuer: "https://id.example.com", ID: "user-7", Lane: "oidc", Kind: "user"}
		runs[1].Owner = storage.Owner{Subject: user}
		user.Actor = &storage.Subject{Issuer: "urn:example:agents", ID: "planner", Lane: "workload", Kind: "agent"}
		runs[2].Owner = storage.Owner{Workspace: "Team_1", Subject: user}
		f.expectPayloads(runs, false)
	},
}}

// lengthen pads text at its start to the greatest length.
func (s Shape) lengthen(value string) string {
	if !s.isText() {
		return value
	}
	return strings.Repeat("x", s.longest()-len(value)) + value
}
