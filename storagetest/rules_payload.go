package storagetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/listruns/listruns/internal/record"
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
		f.needMembers(storage.Members(record.Snapshot))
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
		f.needMembers(storage.Members(record.Snapshot))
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
		f.needOneFreeFormMember()
		runs := f.series(1, 1)
		f.fill(&runs[0], tenant.RunID{}, textOf(256<<10))
		f.expectPayloads(runs, false)
	},
}, {
	Name:  "payload/labels",
	Says:  "a run comes back with its own labels, whatever characters their values hold",
	Cause: "the labels are not read, are joined by a character that a value may hold, or stay in a reused Run; a store that keeps none has Harness.Members without storage.MemberLabels",
	Check: func(f *fixture) {
		rule.Need(len(f.labels) > 0, noLabels)
		f.Members = storage.MemberLabels
		runs := f.series(len(awkwardValues)+12, 1)
		for i := range runs {
			if i < len(awkwardValues) {
				f.label(&runs[i], strings.TrimSpace(awkwardValues[i])) // CHAR(n) cannot keep a space at the end
			} else {
				f.describe(&runs[i], i)
			}
		}
		f.expectPayloads(runs, false)
	},
}, {
	Name:  "payload/drop",
	Says:  "Query.Drop costs a run only the members that it names, and only in that call",
	Cause: "the wrong member is left out, or the stored or cached run is left without it",
	Check: func(f *fixture) {
		f.needMembers(droppable)
		q := f.query(5)
		runs := f.insertFilled(awkwardJSON, lean(q))
		// Of any two members, each is dropped once while the other is kept.
		for _, half := range []storage.Members{0x55555, 0x33333, 0xf0f0f, 0xf00ff, 0x0ffff, droppable} {
			for _, q.Drop = range []storage.Members{droppable & half, droppable &^ half} {
				f.comparePayloads(q, runs, false)
			}
		}
		for _, q := range f.forms(2) {
			f.walk(lean(q))
		}
	},
}, {
	Name:  "payload/max_bytes",
	Says:  "Query.MaxBytes costs no run its place, and a member that it costs is named in Run.Omitted",
	Cause: "the list ends at that size, or a member is left out silently or for good",
	Check: func(f *fixture) {
		f.needOneFreeFormMember()
		q := f.query(5)
		q.MaxBytes = 2000
		runs := f.insertFilled(textOf(20_000), q)
		for _, q.MaxBytes = range []int{32 << 20, 30_000, 2000, ampleBytes, ampleBytes, ampleBytes, 0} {
			f.comparePayloads(q, runs, false)
		}
	},
}}

// ampleBytes is more than twice the page of payload/max_bytes.
const ampleBytes = 100_000

// textOf returns a JSON object of about n bytes.
func textOf(n int) string { return `{"text":"` + strings.Repeat("0123456789abcdef", n/16) + `"}` }

// needOneFreeFormMember leaves f.Members with one member that can be large.
func (f *fixture) needOneFreeFormMember() {
	f.needMembers(freeForm)
	f.Members &= freeForm
	f.Members &= -f.Members
}

// insertFilled inserts a bare run and two that have every member, and returns them.
// The first query to meet those is cold, so that a cache is filled by it.
func (f *fixture) insertFilled(object string, cold storage.Query) []storage.Run {
	runs := f.series(3, 1)
	f.insert(runs[:1])
	f.fill(&runs[1], runs[0].ID, object)
	f.fill(&runs[2], runs[0].ID, object)
	f.write(runs[1:])
	f.list(cold)
	f.learn(runs[1:])
	return runs
}

func (f *fixture) needMembers(among storage.Members) {
	rule.Need(f.Members != 0, "Harness.Members names no optional member")
	rule.Need(f.Members&among != 0, "Harness.Members names none of "+among.String())
}

// expectPayloads inserts runs and compares what the store keeps of each.
func (f *fixture) expectPayloads(runs []storage.Run, spelling bool) {
	f.insert(runs)
	f.comparePayloads(f.query(len(f.model)), runs, spelling)
}

// comparePayloads expects q, and the members that runs were written with.
func (f *fixture) comparePayloads(q storage.Query, runs []storage.Run, spelling bool) {
	p := f.expectPage(q)
	for i := range runs {
		got, members := find(p.runs, runs[i].ID), f.Members&^q.Drop
		if q.MaxBytes != 0 && q.MaxBytes < ampleBytes {
			members &^= got.Omitted
		}
		f.compareMembers(q, p, got, &runs[i], members, spelling)
	}
}

func (f *fixture) compareMembers(q storage.Query, p *page, got, want *storage.Run, members storage.Members, spelling bool) {
	if !want.Status.Finished() && got.CompletedAt.IsZero() {
		members &^= storage.MemberCompletedAt // a store may take it for that of an earlier attempt
	}
	if bytes.Equal(item(got, members), item(want, members)) {
		return
	}
	path, g, w := difference("", f.kept(got, members), f.kept(want, members), spelling)
	if path == "" {
		return
	}
	details := []report.Detail{f.showQuery(q), rule.Line("run", "%s", f.showID(got)), rule.Line("member", "%s", path[1:]),
		rule.Line("got", "%s", showJSON(g)), rule.Line("want", "%s", showJSON(w))}
	for _, err := range p.warnings {
		details = append(details, rule.Line("note", "%v", err))
	}
	rule.Fail(details...)
}

// item returns run as browse would show it with only some members.
func item(run *storage.Run, members storage.Members) []byte {
	shown := *run
	shown.Dropped = droppable &^ members
	text, err := shown.AppendItem(nil)
	if err != nil {
		mustDeclare(fmt.Errorf("the harness left a run invalid: %w", err))
	}
	return text
}

// kept returns some members of run as parsed JSON, and its owner if the store
// keeps that.
func (f *fixture) kept(run *storage.Run, members storage.Members) map[string]any {
	var parsed map[string]any
	decoder := json.NewDecoder(bytes.NewReader(item(run, members)))
	decoder.UseNumber()
	_ = decoder.Decode(&parsed) // the encoder wrote it
	maps.DeleteFunc(parsed, func(name string, _ any) bool {
		member := storage.Members(record.Named(name)) & droppable // none, for a required one
		return member&members == 0 && (name != "owner" || !f.KeepsOwner)
	})
	// A store may show further labels, such as one that it makes of the status.
	labels, _ := parsed["labels"].(map[string]any)
	maps.DeleteFunc(labels, func(name string, _ any) bool {
		return !slices.ContainsFunc(f.labels, func(l ownLabel) bool { return l.name == name })
	})
	if len(labels) == 0 {
		delete(parsed, "labels")
	}
	return parsed
}
