package storagetest

import (
	"context"
	"strings"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

var entryRules = []rule.Rule[*historyFixture]{{
	Name:  "entry/fields",
	Says:  "an admission comes back with the values that it was given",
	Cause: "two columns are swapped, one has 32 bits, or NULL and 0 are confused",
	Check: func(f *historyFixture) {
		full, zeros, bare := f.admission("full", 0), f.admission("zeros", 0), f.admission("bare", 0)
		full.Entry = storage.Entry{
			RunID: "full", Status: "cancelled", Version: 7, EventSequence: 9, StepCount: 128, AdmittedAtMs: ident.MaxNumber,
			QueuedAtMs: new(int64(historyEpoch + 4)), StartedAtMs: new(int64(historyEpoch + 3)), FinishedAtMs: new(int64(historyEpoch + 2)),
			CancelRequestedAtMs: new(int64(historyEpoch + 1)), CancelReason: "policy",
		}
		zeros.Status, zeros.AdmittedAtMs, zeros.QueuedAtMs, zeros.FinishedAtMs = "timed_out", 0, new(int64(0)), new(int64(0))
		f.admit(full, zeros, bare)
		f.walk(5)
	},
}, {
	Name:  "order/newest_first",
	Says:  "admissions are listed by time, newest first, and a page starts strictly below the position",
	Cause: "the list is sorted or cut by run id, or the position is ignored or compared with <=",
	Check: func(f *historyFixture) {
		f.admitAt(2, 4, 0, 3, 1)
		f.walk(2)
	},
}, {
	Name:  "order/equal_times",
	Says:  "admissions of the same millisecond are ordered by run id, bytewise, descending",
	Cause: "the position is compared by time alone, or the run id has a linguistic or case-blind collation",
	Check: func(f *historyFixture) {
		for _, id := range []string{"a-b", "B", "ab", "a", "a_z", "10", "9"} {
			f.admit(f.admission(id, 1))
		}
		f.walk(2)
	},
}, {
	Name:  "order/any_position",
	Says:  "a position need not be that of an admission",
	Cause: "the position is looked up instead of compared with",
	Check: func(f *historyFixture) {
		f.admitAt(0, 2, 2, 4)
		for tick := range int64(6) {
			f.expect(f.query(3, &storage.EntryPosition{AdmittedAtMs: historyEpoch + tick, RunID: "run-001x"}))
		}
	},
}, {
	Name:  "limit/exact",
	Says:  "a store adds as many admissions as were asked for, if there are that many",
	Cause: "the limit is ignored, or capped below 65",
	Check: func(f *historyFixture) {
		f.admitAt(make([]int64, 70)...)
		f.expect(f.query(2, nil))
		f.expect(f.query(65, nil))
	},
}, {
	Name:  "context/canceled",
	Says:  "a call whose context has ended fails, and records nothing",
	Cause: "the context does not reach the transaction",
	Check: func(f *historyFixture) {
		ctx, cancel := context.WithCancel(f.ctx)
		cancel()
		expectError(f.Store.ListHistory(ctx, f.query(3, nil), new(historyPage)), context.Canceled, "ListHistory")
		f.expectLog("")
	},
},
	targetRule("project", "project", func(t *storage.Target) { t.ProjectID += "x" }),
	targetRule("project_case", "project, even one that differs only in letter case", func(t *storage.Target) { t.ProjectID = strings.ToUpper(t.ProjectID) }),
	targetRule("package", "package", func(t *storage.Target) { t.PackageName += "x" }),
	targetRule("workflow", "workflow", func(t *storage.Target) { t.WorkflowID += "x" }),
	{
		Name:  "target/same_run_id",
		Says:  "a run of the same id in another project has no effect on an entry",
		Cause: "admissions are joined to runs by run id alone, without the project",
		Check: func(f *historyFixture) {
			ours, theirs := f.admission("run", 1), f.admission("run", 1)
			theirs.ProjectID, theirs.Status = theirs.ProjectID+"x", "failed"
			f.admit(theirs, ours)
			f.walk(3)
		},
	},
}

func targetRule(name, other string, move func(*storage.Target)) rule.Rule[*historyFixture] {
	return rule.Rule[*historyFixture]{
		Name:  "target/" + name,
		Says:  "no page holds an admission of another " + other,
		Cause: "the query lacks that condition, or compares loosely",
		Check: func(f *historyFixture) {
			foreign := []storage.Admission{f.admission("other-1", 0), f.admission("other-2", 2), f.admission("other-3", 9)}
			for i := range foreign {
				move(&foreign[i].Target)
			}
			f.admit(foreign...)
			f.walk(2)
			f.admitAt(1, 2, 3)
			f.walk(2)
		},
	}
}
