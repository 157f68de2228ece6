package existing

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

var riverTable = sqlstore.Table{
	Dialect: sqlstore.PostgreSQL, Name: "river_job",
	Tenant: []string{"queue"}, ID: "id", CreatedAt: "created_at", Workflow: "kind", Status: "state",
	Statuses: map[string]filter.Status{
		"available": filter.Pending, "scheduled": filter.Pending, "retryable": filter.Pending,
		"running": filter.Running, "completed": filter.Completed, "discarded": filter.Failed, "cancelled": filter.Cancelled,
	},
	StatusRules: []sqlstore.StatusRule{{Stored: "running", If: "metadata ? 'cancel_attempted_at'", Status: filter.Cancelling}},
	OtherStatus: filter.WaitingExternal,
	Columns: sqlstore.Columns{
		"args":         func(r *storage.Run, v *sqlstore.Value) { r.Inputs = v.Bytes() },
		"finalized_at": func(r *storage.Run, v *sqlstore.Value) { r.CompletedAt = v.Time() },
		"errors[cardinality(errors)] ->> 'error'": func(r *storage.Run, v *sqlstore.Value) {
			r.Error = &storage.RunError{Code: "job_failed", Message: v.Text()}
		},
	},
}

type reportArgs struct {
	Fail bool `json:"fail"`
}

func (reportArgs) Kind() string { return "reports/daily<pdf>" }

type emailArgs struct{}

func (emailArgs) Kind() string { return "email" }

func TestRiver(t *testing.T) {
	ctx, b := t.Context(), dbtest.PostgresBackend
	dsn := b.NewDSN(t)
	pool, err := pgxpool.New(ctx, dsn)
	require.NoError(t, err)
	defer pool.Close()
	driver, quiet := riverpgxv5.New(pool), slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	require.NoError(t, err)
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	require.NoError(t, err)

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[emailArgs]) error { return nil }))
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[reportArgs]) error {
		if job.Args.Fail {
			return errors.New("out of paper")
		}
		return nil
	}))
	client, err := river.NewClient(driver, &river.Config{
		Logger: quiet, Workers: workers, MaxAttempts: 1, Queues: map[string]river.QueueConfig{"acme": {MaxWorkers: 100}},
	})
	require.NoError(t, err)

	// One batch, so that all have the same creation time.
	const each = 10
	var jobs []river.InsertManyParams
	for range each {
		jobs = append(jobs,
			river.InsertManyParams{Args: reportArgs{}, InsertOpts: &river.InsertOpts{Queue: "acme"}},
			river.InsertManyParams{Args: reportArgs{Fail: true}, InsertOpts: &river.InsertOpts{Queue: "acme"}},
			river.InsertManyParams{Args: emailArgs{}, InsertOpts: &river.InsertOpts{Queue: "acme", ScheduledAt: time.Now().Add(time.Hour)}},
			river.InsertManyParams{Args: emailArgs{}, InsertOpts: &river.InsertOpts{Queue: "other"}})
	}
	_, err = client.InsertMany(ctx, jobs)
	require.NoError(t, err)
	held, err := client.Insert(ctx, emailArgs{}, &river.InsertOpts{Queue: "acme", Pending: true})
	require.NoError(t, err)
	finished, cancel := client.Subscribe(river.EventKindJobCompleted, river.EventKindJobFailed)
	defer cancel()
	require.NoError(t, client.Start(ctx))
	for range 2 * each {
		select {
		case <-finished:
		case <-time.After(time.Minute):
			require.Fail(t, "River did not work its jobs")
		}
	}
	require.NoError(t, client.Stop(ctx))

	store := (&host{b, dbtest.Open(t, b.Driver, dsn)}).open(t, riverTable)
	l := newList(t, store)
	byRiver := func(params *river.JobListParams) (ids []int) {
		result, err := client.JobList(ctx, params.Queues("acme").OrderBy(river.JobListOrderByID, river.SortOrderDesc))
		require.NoError(t, err)
		require.NotEmpty(t, result.Jobs)
		for _, job := range result.Jobs {
			ids = append(ids, int(job.ID))
		}
		return ids
	}
	const report = "reports~2Fdaily~3Cpdf~3E"
	all := river.NewJobListParams
	assert.Equal(t, byRiver(all()), l.ids(t, "acme", ""))
	assert.Equal(t, byRiver(all().Kinds(reportArgs{}.Kind())), l.ids(t, "acme", report))
	assert.Equal(t, byRiver(all().States("scheduled")), l.ids(t, "acme", "", filter.Pending))
	assert.Equal(t, byRiver(all().States("completed")), l.ids(t, "acme", report, filter.Completed))
	assert.Equal(t, []int{int(held.Job.ID)}, l.ids(t, "acme", "", filter.WaitingExternal, filter.Cancelling))

	failed := l.walk(ctx, t, runlist.Request{Tenant: "acme", Filter: filter.Filter{Statuses: filter.Statuses(filter.Failed)}})
	require.Len(t, failed, each)
	assert.Equal(t, report, failed[0].WorkflowID)
	assert.JSONEq(t, `{"fail":true}`, string(failed[0].Inputs))
	assert.Equal(t, "out of paper", failed[0].Error.Message)
	assert.False(t, slices.ContainsFunc(failed, func(r storage.Run) bool { return r.CompletedAt.Before(r.CreatedAt) }))

	// The mapping forgets River's state "pending".
	n, found := verify(t, store, "acme")
	assert.Equal(t, 3*each+1, n)
	assert.Equal(t, map[sqlstore.Cause][]string{sqlstore.CauseStatus: {strconv.FormatInt(held.Job.ID, 10)}}, found)
}
