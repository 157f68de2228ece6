package storagetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/uuid"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

// A historyFixture is a caller whose fence holds, the target that it reads, and
// a model of what has been admitted.
type historyFixture struct {
	HistoryHarness
	ctx       context.Context
	target    storage.Target
	fence     storage.Fence
	authority storage.Authority
	model     []storage.Admission
}

func newHistoryFixture(ctx context.Context, h HistoryHarness) *historyFixture {
	if h.Store == nil || h.Insert == nil || h.SetAuthority == nil || h.Audits == nil {
		mustDeclare(errors.New("HistoryHarness needs Store, Insert, SetAuthority and Audits"))
	}
	name := strings.ToLower(rand.Text()[:12])
	f := &historyFixture{HistoryHarness: h, ctx: ctx}
	f.target = storage.Target{ProjectID: "project-" + name, PackageName: "reports", WorkflowID: "daily"}
	// The versions differ, so that a store cannot mistake one for another.
	f.fence = storage.Fence{
		Subject: storage.Principal{Type: "user", ID: "user-" + name}, CredentialID: "key-" + name, CredentialVersion: 2,
		ProjectID: f.target.ProjectID, ProjectVersion: 5, BindingVersion: 8,
	}
	f.change(func(a *storage.Authority) {
		*a = storage.Authority{
			Credential: storage.Versioned{Version: 2, Active: true}, CredentialSubject: f.fence.Subject,
			NotBefore: hoursAhead(-2), ExpiresAt: hoursAhead(2), IdentityActive: true,
			Project: storage.Versioned{Version: 5, Active: true}, Binding: storage.Versioned{Version: 8, Active: true},
		}
	})
	return f
}

func hoursAhead(n time.Duration) time.Time {
	return time.Now().Add(n * time.Hour).Truncate(time.Second)
}

func (f *historyFixture) change(edit func(*storage.Authority)) {
	edit(&f.authority)
	mustWrite("SetAuthority", f.SetAuthority(f.ctx, f.fence, f.authority))
}

// historyEpoch is beyond 32 bits, as times are.
const historyEpoch = 1_700_000_000_000

// admission returns a run of the fixture's target, admitted at a tick.
func (f *historyFixture) admission(runID string, tick int64) storage.Admission {
	return storage.Admission{Target: f.target, Entry: storage.Entry{
		RunID: runID, Status: "created", Version: 1, StepCount: 1, AdmittedAtMs: historyEpoch + tick,
	}}
}

// admitAt inserts a run for each tick, with ids in increasing order.
func (f *historyFixture) admitAt(ticks ...int64) {
	var admissions []storage.Admission
	for i, tick := range ticks {
		admissions = append(admissions, f.admission(fmt.Sprintf("run-%03d", len(f.model)+i), tick))
	}
	f.admit(admissions...)
}

func (f *historyFixture) admit(admissions ...storage.Admission) {
	f.model = append(f.model, admissions...)
	slices.SortFunc(f.model, func(a, b storage.Admission) int { return comparePositions(positionOf(&b), positionOf(&a)) })
	mustWrite("Insert", f.Insert(f.ctx, admissions...))
}

func positionOf(a *storage.Admission) *storage.EntryPosition {
	return &storage.EntryPosition{AdmittedAtMs: a.AdmittedAtMs, RunID: a.RunID}
}

func comparePositions(a, b *storage.EntryPosition) int {
	return cmp.Or(cmp.Compare(a.AdmittedAtMs, b.AdmittedAtMs), strings.Compare(a.RunID, b.RunID))
}

// query returns a new request for limit rows, with its audit record as an
// engine would make it.
func (f *historyFixture) query(limit int, after *storage.EntryPosition) storage.HistoryQuery {
	q := storage.HistoryQuery{Target: f.target, After: after, Limit: limit, Fence: f.fence, Audit: storage.Audit{
		EventID: uuid.New(), RequestID: "request-1", OperationID: "workflow.run.list", Target: f.target,
		Subject: f.fence.Subject, AuthenticationID: fmt.Sprint(f.fence.CredentialID, ":", f.fence.CredentialVersion),
		Outcome: storage.Allowed, Reasons: []string{"role_grant", "viewer"},
		Fence:        &storage.AuditFence{ProjectVersion: f.fence.ProjectVersion, BindingVersion: f.fence.BindingVersion},
		OccurredAtMs: time.Now().UnixMilli(), Limit: limit - 1,
	}}
	if after != nil {
		q.Audit.After = *after
	}
	return q
}

// denial returns the record of a new request that authorization has refused.
func (f *historyFixture) denial() storage.Audit {
	a := f.query(3, nil).Audit
	a.Outcome, a.Reasons, a.Fence = storage.Denied, []string{"forbidden"}, nil
	return a
}

// A historyPage keeps each admission as JSON, which copies and compares it.
type historyPage struct {
	rows     []string
	refuseAt int // the number of the row to refuse, from 1; or 0
}

var errRefused = &storage.Breach{Rule: storage.RuleValid, Err: errors.New("the kit refuses this row")}

func (p *historyPage) Add(a *storage.Admission) error {
	if len(p.rows)+1 == p.refuseAt {
		return errRefused
	}
	p.rows = append(p.rows, asJSON(a))
	return nil
}

func (p *historyPage) Reset() { p.rows = nil }

func asJSON(v any) string {
	text, _ := json.Marshal(v) // the history's records always marshal
	return string(text)
}

// expect fails unless the store answers q as the model does. It returns the
// model's rows.
func (f *historyFixture) expect(q storage.HistoryQuery) (rows []storage.Admission) {
	var want []string
	for _, a := range f.model {
		if len(rows) < q.Limit && a.Target == q.Target && (q.After == nil || comparePositions(positionOf(&a), q.After) < 0) {
			rows, want = append(rows, a), append(want, asJSON(a))
		}
	}
	query := rule.Line("query", "%s after=%s limit=%d", asJSON(q.Target), asJSON(q.After), q.Limit)
	var page historyPage
	if err := f.Store.ListHistory(f.ctx, q, &page); err != nil {
		rule.FailBecause("the store refuses a request whose fence holds", query, rule.Line("error", "%v", err))
	}
	if !slices.Equal(page.rows, want) {
		rule.Fail(query, rule.Line("got", "%s", showLines(page.rows)), rule.Line("want", "%s", showLines(want)))
	}
	return rows
}

// walk expects every page of the target, as an engine would ask for them.
func (f *historyFixture) walk(pageSize int) {
	for rows := f.expect(f.query(pageSize+1, nil)); len(rows) > pageSize; {
		rows = f.expect(f.query(pageSize+1, positionOf(&rows[pageSize-1])))
	}
}

func expectError(got, want error, doing string) {
	if !errors.Is(got, want) {
		rule.Fail(rule.Line("call", "%s", doing), rule.Line("got", "%v", got), rule.Line("want", "%v", want))
	}
}

// expectLog fails unless the project's audit log holds exactly these records.
func (f *historyFixture) expectLog(cause string, records ...storage.Audit) {
	var got, want []string
	for a, err := range f.Audits(f.ctx, f.target.ProjectID) {
		if err != nil {
			rule.FailBecause("the harness cannot read the audit log", rule.Line("error", "HistoryHarness.Audits: %v", err))
		}
		got = append(got, asJSON(a))
	}
	for _, a := range records {
		want = append(want, asJSON(a))
	}
	missing := slices.DeleteFunc(slices.Clone(want), func(a string) bool { return slices.Contains(got, a) })
	if len(missing) > 0 || len(got) != len(want) {
		extra := slices.DeleteFunc(slices.Clone(got), func(a string) bool { return slices.Contains(want, a) })
		rule.FailBecause(cause, rule.Line("log", "%d records, want %d", len(got), len(want)),
			rule.Line("lacks", "%s", showLines(missing)), rule.Line("extra", "%s", showLines(extra)))
	}
}

func showLines(lines []string) string {
	const most = 8
	if len(lines) > most {
		lines = append(lines[:most:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return cmp.Or(strings.Join(lines, "\n"), "nothing")
}
