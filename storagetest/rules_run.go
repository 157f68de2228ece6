package storagetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/storagetest/report"
	"github.com/listruns/listruns/tenant"
)

var runRules = []rule.Rule[*fixture]{{
	Name:  "run/required",
	Says:  "a run comes back with the id, workflow and status that it was written with",
	Cause: "a column is read into the wrong field, or mapped differently on the way in and out",
	Check: func(f *fixture) {
		for i := range f.statuses {
			runs := f.runsAt(i)
			runs[0].Status, runs[0].WorkflowID = f.statuses[i], f.workflows[i%len(f.workflows)]
			f.insert(runs)
			f.expect(f.query(len(f.statuses)))
		}
	},
}, {
	Name:  "run/created_at",
	Says:  "a creation time comes back as the same instant, to the store's precision",
	Cause: "times are kept or compared as local times, without their zone",
	Check: func(f *fixture) {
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
		need(f.IDs.isText() || f.Tenants.isText() || f.Workflows.isText(), "no shape of the harness is text")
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
		need(f.KeepsOwner, "Harness.KeepsOwner is not set")
		runs := f.series(3, 1)
		user := storage.Subject{Issuer: "https://id.example.com", ID: "user-7", Lane: "oidc", Kind: "user"}
		runs[1].Owner = storage.Owner{Subject: user}
		user.Actor = &storage.Subject{Issuer: "urn:example:agents", ID: "planner", Lane: "workload", Kind: "agent"}
		runs[2].Owner = storage.Owner{Workspace: "Team_1", Subject: user}
		f.expectPayloads(runs, false)
	},
}, {
	Name:  "payload/members",
	Says:  "each optional member that the store keeps comes back with the same value",
	Cause: "a member is not read, or its text or numbers pass through a lossy type such as float64 or utf8mb3",
	Check: func(f *fixture) {
		f.needMembers(storage.AllMembers)
		runs := f.series(2, 1)
		// The parent is a stored run, in case a foreign key demands it.
		f.insert(runs[:1])
		f.fill(&runs[1], runs[0].ID, awkwardJSON)
		f.expectPayloads(runs[1:], false)
	},
}, {
	Name:  "payload/absent",
	Says:  "a member that a run lacks stays absent",
	Cause: "a Run is reused without being cleared, or NULL is read as an empty value",
	Check: func(f *fixture) {
		f.needMembers(storage.AllMembers)
		runs := f.series(4, 1)
		f.insert(runs[:1])
		f.fill(&runs[2], runs[0].ID, `{"a":1}`)
		f.expectPayloads(runs[1:], false)
	},
}, {
	Name:  "payload/numbers",
	Says:  "numbers in free-form JSON keep their spelling",
	Cause: "the JSON is parsed and written again; keep its bytes, or declare Harness.NormalizesJSON",
	Check: func(f *fixture) {
		f.needMembers(freeForm)
		need(!f.NormalizesJSON, "Harness.NormalizesJSON is set")
		f.Members &= freeForm
		runs := f.series(1, 1)
		f.fill(&runs[0], tenant.RunID{}, `{"a":1.0,"b":1e3,"c":-0,"d":1.50,"e":1E+400,"f":0.10000000000000000000001}`)
		f.expectPayloads(runs, true)
	},
}, {
	Name:  "payload/large",
	Says:  "a member of 256 KiB comes back whole",
	Cause: "a column or a buffer cuts it, as MySQL's TEXT and BLOB do at 64 KiB",
	Check: func(f *fixture) {
		f.needMembers(freeForm)
		f.Members &= freeForm
		f.Members &= -f.Members // one is enough
		runs := f.series(1, 1)
		f.fill(&runs[0], tenant.RunID{}, `{"text":"`+strings.Repeat("0123456789abcdef", 1<<14)+`"}`)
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

func (f *fixture) needMembers(among storage.Members) {
	need(f.Members != 0, "Harness.Members names no optional member")
	need(f.Members&among != 0, "Harness.Members names no member that is free-form JSON")
}

// expectPayloads inserts runs and compares what the store keeps of each.
func (f *fixture) expectPayloads(runs []storage.Run, spelling bool) {
	f.insert(runs)
	q := f.query(len(f.model))
	p, want := f.list(q), f.model.list(q)
	f.compare(q, p.runs, want)
	for i, got := range p.runs {
		path, g, w := difference("", f.kept(got), f.kept(want[i]), spelling)
		if path == "" {
			continue
		}
		details := []report.Detail{rule.Line("run", "%s", f.showID(got)), rule.Line("member", "%s", path[1:]),
			rule.Line("got", "%s", showJSON(g)), rule.Line("want", "%s", showJSON(w))}
		for _, err := range p.warnings {
			details = append(details, rule.Line("note", "%v", err))
		}
		rule.Fail(details...)
	}
}

// kept returns, as parsed JSON, the members of run that the harness declares.
func (f *fixture) kept(run *storage.Run) map[string]any {
	var members map[string]any
	snapshot, err := run.MarshalJSON()
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(snapshot))
		decoder.UseNumber()
		err = decoder.Decode(&members)
	}
	if err != nil {
		mustDeclare(fmt.Errorf("the harness left a run invalid: %w", err))
	}
	maps.DeleteFunc(members, func(name string, _ any) bool {
		member, _ := storage.ParseMembers(name) // none, for a required one
		return member&f.Members == 0 && (name != "owner" || !f.KeepsOwner)
	})
	return members
}
