package storagetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/storagetest/report"
	"github.com/listruns/listruns/tenant"
)

var payloadRules = []rule.Rule[*fixture]{{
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
		rule.Need(!f.NormalizesJSON, "Harness.NormalizesJSON is set")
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

func (f *fixture) needMembers(among storage.Members) {
	rule.Need(f.Members != 0, "Harness.Members names no optional member")
	rule.Need(f.Members&among != 0, "Harness.Members names no member that is free-form JSON")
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
