package operations_test

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// A site is a database as a host has it open.
type site struct {
	db      *sql.DB
	runs    *sqlstore.Store
	history *sqlstore.History
}

func noAuthority(context.Context, sqlstore.HistoryTx, storage.Fence) (storage.Authority, error) {
	return storage.Authority{}, nil
}

func (d database) tryOpen(t testing.TB) (s site, err error) {
	s.db = dbtest.Open(t, d.driver, d.dsn)
	s.runs, err = sqlstore.Open(t.Context(), s.db, d.config)
	if err != nil {
		return s, err
	}
	s.history, err = sqlstore.OpenHistory(t.Context(), s.db, d.config, noAuthority)
	return s, err
}

func (d database) open(t testing.TB) site {
	t.Helper()
	s, err := d.tryOpen(t)
	require.NoError(t, err)
	return s
}

// An oracle writes to a store, and knows without it what the store must answer.
type oracle struct {
	runs       map[tenant.RunID]storage.Run
	tenants    map[tenant.ID]bool // that ever had a run
	next       int                // the number of the next sample
	admissions []storage.Admission
	audits     []string // their event ids
}

func newOracle() *oracle {
	return &oracle{runs: map[tenant.RunID]storage.Run{}, tenants: map[tenant.ID]bool{}}
}

func (o *oracle) clone() *oracle {
	return &oracle{
		runs:       maps.Clone(o.runs),
		tenants:    maps.Clone(o.tenants),
		next:       o.next,
		admissions: slices.Clone(o.admissions),
		audits:     slices.Clone(o.audits),
	}
}

func (o *oracle) expect(runs ...storage.Run) {
	for _, run := range runs {
		o.runs[run.ID] = run
		o.tenants[run.ID.Tenant] = true
	}
}

func (o *oracle) forget(gone func(storage.Run) bool) {
	maps.DeleteFunc(o.runs, func(_ tenant.RunID, run storage.Run) bool { return gone(run) })
}

const sampleTenants = 2

// fill migrates d and gives it so many runs that their counts are summed, and then some more.
func fill(t testing.TB, d database) (*oracle, site) {
	d.migrate(t)
	o, s := newOracle(), d.open(t)
	o.add(t, s, 150)
	_, err := s.runs.Repair(t.Context()) // which sums them now, and not by chance
	require.NoError(t, err)
	require.Positive(t, d.number(t, "SELECT count(*) FROM "+d.table("listruns_counts")+" WHERE tenant <> ''"))
	o.write(t, s)
	return o, s
}

// add puts n new runs, of which every fifth is still running.
func (o *oracle) add(t testing.TB, s site, n int) {
	t.Helper()
	var batch []storage.Run
	for range n {
		run := started(o.next, sampleTenants)
		if o.next%5 != 0 {
			finish(&run)
		}
		batch = append(batch, run)
		o.next++
	}
	require.NoError(t, s.runs.Put(t.Context(), batch...))
	o.expect(batch...)
}

// write makes some of each kind of change that a host makes, to old runs and new.
func (o *oracle) write(t testing.TB, s site) {
	t.Helper()
	ctx := t.Context()
	o.add(t, s, 10)
	all := o.sorted()
	for i, run := range []storage.Run{all[0], all[len(all)/3], all[len(all)/2], all[len(all)-2]} {
		change := func(run *storage.Run) error {
			run.Status = filter.Cancelled
			run.CompletedAt = run.CreatedAt.Add(time.Hour)
			run.Labels = filter.Labels{"branch": {fmt.Sprint("fix-", i%2)}}
			return nil
		}
		require.NoError(t, s.runs.Update(ctx, run.ID, change))
		require.NoError(t, change(&run))
		o.expect(run)
	}
	deleted := all[len(all)/4].ID
	require.NoError(t, s.runs.Delete(ctx, deleted))
	delete(o.runs, deleted)

	tx, err := s.db.BeginTx(ctx, nil)
	require.NoError(t, err)
	defer tx.Rollback() //nolint:errcheck // it fails only after the commit
	run := finished(o.next, sampleTenants)
	run.ID.Tenant = "small"
	o.next++
	require.NoError(t, s.runs.In(tx).Put(ctx, run))
	require.NoError(t, tx.Commit())
	o.expect(run)

	o.writeHistory(t, s)
}

// deleteByHand deletes a run with SQL.
func (o *oracle) deleteByHand(t testing.TB, d database) {
	t.Helper()
	all := o.sorted()
	id := all[len(all)/5].ID
	d.exec(t, fmt.Sprintf("DELETE FROM %s WHERE tenant = '%s' AND id = '%s'", d.table("listruns_runs"), id.Tenant, id.Opaque))
	delete(o.runs, id)
}

var target = storage.Target{ProjectID: "shop", PackageName: "reports", WorkflowID: "daily"}

func (o *oracle) writeHistory(t testing.TB, s site) {
	t.Helper()
	for range 2 {
		n := len(o.admissions)
		admission := storage.Admission{Target: target, Entry: storage.Entry{RunID: fmt.Sprint("run-", n), Status: "queued", Version: 2, StepCount: 1}}
		require.NoError(t, s.history.Put(t.Context(), admission))
		o.admissions = append(o.admissions, admission)

		record := storage.Audit{EventID: fmt.Sprint("event-", n), Target: target, Outcome: "denied", OccurredAtMs: int64(n)}
		require.NoError(t, s.history.RecordDenial(t.Context(), record))
		o.audits = append(o.audits, record.EventID)
	}
}

// sorted returns all the runs, newest first.
func (o *oracle) sorted() []storage.Run {
	return slices.SortedFunc(maps.Values(o.runs), func(a, b storage.Run) int {
		return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), strings.Compare(b.ID.String(), a.ID.String()))
	})
}

// A question is a filter, and the same in Go.
type question struct {
	term  filter.Term
	match func(storage.Run) bool
}

func hasLabel(name, value string) question {
	return question{
		term:  filter.Label{Name: name, Values: []string{value}},
		match: func(run storage.Run) bool { return slices.Contains(groupValues(run, "label:"+name), value) },
	}
}

// The first is the whole list. Each of the others is answered from another index, table or sum.
var questions = []question{
	{filter.Created{Since: time.Unix(-1e6, 0)}, func(storage.Run) bool { return true }},
	{filter.Created{Since: epoch.Add(3 * time.Minute)}, func(run storage.Run) bool { return !run.CreatedAt.Before(epoch.Add(3 * time.Minute)) }},
	{filter.Statuses(filter.Running), func(run storage.Run) bool { return run.Status == filter.Running }},
	{filter.Finished{Since: epoch}, func(run storage.Run) bool { return !run.CompletedAt.Before(epoch) }},
	{filter.Text("FROM ZÜRICH"), func(run storage.Run) bool {
		return run.Error != nil && strings.Contains(run.Error.Message, "from Zürich")
	}},
	hasLabel("branch", "ветка один"),
	hasLabel("branch", "fix-1"),
	hasLabel("tag", "nightly"),
	{filter.Not{Expr: filter.Is("branch", "main")}, func(run storage.Run) bool { return !slices.Contains(run.Labels["branch"], "main") }},
}

var groups = []string{"status", "workflow", "label:error", "label:branch"}

func groupValues(run storage.Run, group string) []string {
	switch group {
	case "status":
		return []string{string(run.Status)}
	case "workflow":
		return []string{run.WorkflowID}
	case "label:tag":
		return run.Tags
	case "label:error":
		if run.Error == nil {
			return nil
		}
		return []string{run.Error.Code}
	}
	return run.Labels[strings.TrimPrefix(group, "label:")]
}

// check holds every tenant's lists and counts, and the history, against what was written.
func (o *oracle) check(t testing.TB, s site) {
	t.Helper()
	o.checkRuns(t, s.runs)

	var audits []string
	for record, err := range s.history.Audits(t.Context(), target.ProjectID) {
		require.NoError(t, err)
		audits = append(audits, record.EventID)
	}
	require.Equal(t, o.audits, audits, "the audit log")
	for _, older := range o.admissions {
		older.Version--
		require.ErrorIs(t, s.history.CheckPut(t.Context(), older), storage.ErrStale, "the admission of %s is there", older.RunID)
	}
}

func (o *oracle) checkRuns(t testing.TB, store storage.Storage) {
	t.Helper()
	engine := apitest.Engine(t, store, runlist.Config{Budget: time.Minute})
	all := o.sorted()
	for owner := range o.tenants {
		for i, q := range questions {
			want := slices.DeleteFunc(slices.Clone(all), func(run storage.Run) bool { return run.ID.Tenant != owner || !q.match(run) })
			about := fmt.Sprintf("tenant %s, filter %+v", owner, q.term)
			got := apitest.All(t, engine, runlist.Request{Tenant: owner, Terms: filter.Terms{q.term}})
			require.Equal(t, len(want), len(got), "runs listed: %s", about)
			require.Equal(t, items(t, want), items(t, got), about)

			// One group at a time, since with all at once a store need not use its sums.
			by := groups
			if i > 0 {
				by = []string{groups[(i-1)%len(groups)]}
			}
			for _, group := range by {
				summary, err := engine.Summarize(t.Context(), runlist.SummaryRequest{Tenant: owner, Terms: filter.Terms{q.term}, By: []string{group}})
				require.NoError(t, err, about)
				require.True(t, summary.Exact, about)
				require.Equal(t, len(want), summary.Total, "runs counted: %s", about)
				require.Equal(t, countBy(want, group), asMap(summary.By[group]), "by %s: %s", group, about)
			}
		}
	}
}

func items(t testing.TB, runs []storage.Run) (lines []string) {
	for _, run := range runs {
		line, err := run.AppendItem(nil)
		require.NoError(t, err)
		lines = append(lines, string(line))
	}
	return lines
}

func countBy(runs []storage.Run, group string) map[string]int {
	counts := map[string]int{}
	for _, run := range runs {
		for _, value := range groupValues(run, group) {
			counts[value]++
		}
	}
	return counts
}

func asMap(group []runlist.Count) map[string]int {
	counts := map[string]int{}
	for _, c := range group {
		counts[c.Value] = c.Count
	}
	return counts
}

// requireRight wants d to open, and to answer rightly before and after more writes.
func (o *oracle) requireRight(t testing.TB, d database) {
	t.Helper()
	s := d.open(t)
	o.check(t, s)
	o.write(t, s)
	o.deleteByHand(t, d)
	require.NoError(t, s.runs.Ready(t.Context()))
	o.check(t, s)
	repairs, err := s.runs.Repair(t.Context())
	require.NoError(t, err)
	require.Zero(t, repairs)
}

// requireRightOrRefused is requireRight, but lets opening refuse d if Migrate then mends it.
func (o *oracle) requireRightOrRefused(t testing.TB, d database) {
	t.Helper()
	if _, err := d.tryOpen(t); err != nil {
		requireRefusal(t, err)
		d.migrate(t)
	}
	o.requireRight(t, d)
}

// requireRefusal wants an error that says how to mend the store.
func requireRefusal(t testing.TB, err error) {
	t.Helper()
	t.Log("refused:", err)
	if _, ok := errors.AsType[*sqlstore.IndexError](err); !ok {
		require.ErrorIs(t, err, sqlstore.ErrNeedsMigration)
		require.ErrorContains(t, err, "Migrate")
	}
}
