package storagetest

import (
	"slices"

	"github.com/listruns/listruns/internal/uuid"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

var auditRules = []rule.Rule[*historyFixture]{{
	Name:  "audit/each_page",
	Says:  "each page has exactly one audit record, with the values that were given",
	Cause: "the record is not written before the call returns, or a field is lost",
	Check: func(f *historyFixture) {
		f.admitAt(1, 2, 3)
		first, second := f.query(3, nil), f.query(3, positionOf(&f.model[1]))
		f.expect(first)
		f.expectLog("", first.Audit)
		f.expect(second)
		f.expectLog("", first.Audit, second.Audit)
	},
}, {
	Name:  "audit/empty_page",
	Says:  "an empty page is recorded too",
	Cause: "the store returns early when there are no rows",
	Check: func(f *historyFixture) {
		q := f.query(3, nil)
		f.expect(q)
		f.expectLog("", q.Audit)
	},
}, {
	Name:  "audit/refused_row",
	Says:  "if the page refuses a row, the call fails and records nothing",
	Cause: "the error of Add is ignored, or rows are added only after the commit",
	Check: func(f *historyFixture) {
		f.admitAt(1, 2, 3)
		for n := 1; n <= 3; n++ {
			expectError(f.Store.ListHistory(f.ctx, f.query(3, nil), &historyPage{refuseAt: n}), errRefused, "ListHistory")
			f.expectLog("")
		}
	},
}, {
	Name:  "audit/denial",
	Says:  "a denial is recorded, whatever the state of the authority",
	Cause: "RecordDenial writes nothing, or checks the fence",
	Check: func(f *historyFixture) {
		f.change(func(a *storage.Authority) { a.IdentityActive = false })
		forbidden, fenced := f.denial(), f.denial()
		fenced.Reasons, fenced.Fence = []string{"authorization_fence_changed"}, f.query(3, nil).Audit.Fence
		expectError(f.Store.RecordDenial(f.ctx, forbidden), nil, "RecordDenial")
		expectError(f.Store.RecordDenial(f.ctx, fenced), nil, "RecordDenial")
		f.expectLog("", forbidden, fenced)
	},
}, {
	Name:  "audit/repeat",
	Says:  "a repeated request adds no record: it is served if the store allows replays, and else a conflict",
	Cause: "event ids are not unique, the time is compared, or HistoryHarness.Replays is wrong",
	Check: func(f *historyFixture) {
		f.admitAt(1, 2)
		q, denial := f.query(3, nil), f.denial()
		f.expect(q)
		expectError(f.Store.RecordDenial(f.ctx, denial), nil, "RecordDenial")
		repeat, repeatedDenial := q, denial
		repeat.Audit.OccurredAtMs++
		repeatedDenial.OccurredAtMs++
		want := storage.ErrAuditConflict
		if f.Replays {
			want = nil
		}
		expectError(f.Store.ListHistory(f.ctx, repeat, new(historyPage)), want, "ListHistory, again")
		expectError(f.Store.RecordDenial(f.ctx, repeatedDenial), want, "RecordDenial, again")
		if f.Replays {
			f.expect(repeat)
		}
		f.expectLog("", q.Audit, denial)
	},
}, {
	Name:  "audit/repeat_is_fenced",
	Says:  "a repeated request is fenced like the first",
	Cause: "a replay is recognized before the fence is checked",
	Check: func(f *historyFixture) {
		q := f.query(3, nil)
		f.expect(q)
		f.change(func(a *storage.Authority) { a.Credential = storage.Versioned{Version: a.Credential.Version + 1} })
		expectError(f.Store.ListHistory(f.ctx, q, new(historyPage)), storage.ErrFenceChanged, "ListHistory, again")
	},
}, {
	Name:  "audit/conflict",
	Says:  "another request under a used event id gets ErrAuditConflict, and records nothing",
	Cause: "a replay is recognized by its event id, or by only some of its fields",
	Check: checkConflicts,
}, {
	Name:  "audit/concurrent",
	Says:  "among calls that overlap, one's refusal has no effect on another's page or record",
	Cause: "calls share a transaction, a connection or a buffer",
	Check: checkOverlap,
}}

func checkConflicts(f *historyFixture) {
	f.admitAt(1, 2, 3)
	first := f.query(3, positionOf(&f.model[0]))
	f.expect(first)
	for _, other := range []struct {
		differs string
		edit    func(*storage.HistoryQuery)
	}{
		{"limit", func(q *storage.HistoryQuery) { q.Limit, q.Audit.Limit = 5, 4 }},
		{"cursor", func(q *storage.HistoryQuery) { q.After, q.Audit.After = nil, storage.EntryPosition{} }},
		{"cursor time", func(q *storage.HistoryQuery) { q.Audit.After.AdmittedAtMs++; q.After = &q.Audit.After }},
		{"cursor run id", func(q *storage.HistoryQuery) { q.Audit.After.RunID += "x"; q.After = &q.Audit.After }},
		{"package", func(q *storage.HistoryQuery) { q.Target.PackageName += "x"; q.Audit.Target = q.Target }},
		{"workflow", func(q *storage.HistoryQuery) { q.Target.WorkflowID += "x"; q.Audit.Target = q.Target }},
		{"request id", func(q *storage.HistoryQuery) { q.Audit.RequestID += "x" }},
		{"authentication id", func(q *storage.HistoryQuery) { q.Audit.AuthenticationID += "0" }},
		{"reason", func(q *storage.HistoryQuery) { q.Audit.Reasons = []string{"other"} }},
	} {
		q := first
		other.edit(&q)
		expectError(f.Store.ListHistory(f.ctx, q, new(historyPage)), storage.ErrAuditConflict, "ListHistory with another "+other.differs)
	}
	denial := f.denial()
	denial.EventID = first.Audit.EventID
	expectError(f.Store.RecordDenial(f.ctx, denial), storage.ErrAuditConflict, "RecordDenial under the id of a page")
	f.expectLog("", first.Audit)
}

func checkOverlap(f *historyFixture) {
	const callers, calls = 8, 5
	f.admitAt(1, 2, 3, 4, 5, 6, 7, 8, 9)
	served := make([][]storage.Audit, callers)
	var steps []func()
	for i := range callers {
		steps = append(steps, func() {
			for range calls {
				q := f.query(2+i, nil)
				f.expect(q)
				served[i] = append(served[i], q.Audit)
				// Each caller goes wrong in one of three ways.
				page, want := new(historyPage), storage.ErrAuditConflict
				q.Audit.RequestID += "x"
				switch i % 3 {
				case 0:
					q.Audit.EventID, page.refuseAt, want = uuid.New(), 2, errRefused
				case 1:
					q.Audit.EventID, q.Fence.BindingVersion, want = uuid.New(), 1, storage.ErrFenceChanged
				}
				expectError(f.Store.ListHistory(f.ctx, q, page), want, "ListHistory")
			}
		})
	}
	rule.Together(steps...)
	f.expectLog("", slices.Concat(served...)...)
}
