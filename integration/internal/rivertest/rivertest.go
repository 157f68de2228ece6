// Package rivertest gives tests a database of the job queue River as its users
// have one: made by River's own migrations with nothing added, and filled by a
// client that has run jobs into each state.
package rivertest

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage/sqlstore"
)

// The queues and the kinds of the jobs, and the error of those that fail.
const (
	WorkedQueue = "default"
	IdleQueue   = "idle" // no client works it, so its jobs stay available
	ReportKind  = "reports/daily<pdf>"
	EmailKind   = "email"
	Failure     = "out of paper"
)

// A Database has jobs in each state. Its client stays at work until the test
// ends, and no job changes meanwhile.
type Database struct {
	DSN string // for the backend's driver; on SQLite, the path of a file in WAL mode

	list func(context.Context, *river.JobListParams) (*river.JobListResult, error)
}

// New returns a database on a backend for SQLite or PostgreSQL.
func New(t testing.TB, b dbtest.Backend) *Database {
	t.Helper()
	d := &Database{DSN: b.NewDSN(t)}
	if b.Dialect == sqlstore.SQLite {
		fill(t, d, riversqlite.New(openSQLite(t, b.Driver, d.DSN)))
		return d
	}
	pool, err := pgxpool.New(t.Context(), d.DSN)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	fill(t, d, riverpgxv5.New(pool))
	return d
}

// openSQLite opens the one connection that River's driver asks for.
func openSQLite(t testing.TB, driver, path string) *sql.DB {
	db := dbtest.Open(t, driver, path)
	db.SetMaxOpenConns(1)
	dbtest.Exec(t, db, "PRAGMA busy_timeout = 10000", "PRAGMA journal_mode = WAL")
	return db
}

// List returns what River's own JobList does, the newest job first.
func (d *Database) List(t testing.TB, params *river.JobListParams) []*rivertype.JobRow {
	t.Helper()
	result, err := d.list(t.Context(), params.OrderBy(river.JobListOrderByID, river.SortOrderDesc).First(10_000))
	require.NoError(t, err)
	return result.Jobs
}

// A step is what the worker does with a job.
type step string

const (
	succeed step = "succeed"
	fail    step = "fail"
	cancel  step = "cancel"
	block   step = "block" // until the client stops
)

type task struct {
	Step step `json:"step"`
}

func (t task) work(ctx context.Context) error {
	switch t.Step {
	case fail:
		return errors.New(Failure)
	case cancel:
		return river.JobCancel(errors.New("no longer wanted"))
	case block:
		<-ctx.Done()
	}
	return nil
}

type (
	report struct{ task }
	email  struct{ task }
)

func (report) Kind() string { return ReportKind }
func (email) Kind() string  { return EmailKind }

// A batch is some jobs that end in one state.
type batch struct {
	state rivertype.JobState
	jobs  int
	step  step
	opts  river.InsertOpts

	withdrawn bool // cancelled while still queued
}

// batches gives each state a count of its own, so that no two can be confused.
func batches() []batch {
	return []batch{
		{state: rivertype.JobStateCompleted, jobs: 60, step: succeed},
		{state: rivertype.JobStateRunning, jobs: 10, step: block},
		{state: rivertype.JobStateDiscarded, jobs: 9, step: fail, opts: river.InsertOpts{MaxAttempts: 1}},
		{state: rivertype.JobStateRetryable, jobs: 8, step: fail},
		{state: rivertype.JobStateCancelled, jobs: 4, step: cancel},
		{state: rivertype.JobStateCancelled, jobs: 3, opts: river.InsertOpts{Queue: IdleQueue}, withdrawn: true},
		{state: rivertype.JobStateAvailable, jobs: 6, opts: river.InsertOpts{Queue: IdleQueue}},
		{state: rivertype.JobStateScheduled, jobs: 5, opts: river.InsertOpts{ScheduledAt: time.Now().Add(24 * time.Hour)}},
		{state: rivertype.JobStatePending, jobs: 4, opts: river.InsertOpts{Pending: true}},
	}
}

type retryTomorrow struct{}

func (retryTomorrow) NextRetry(*rivertype.JobRow) time.Time { return time.Now().Add(24 * time.Hour) }

func fill[Tx any](t testing.TB, d *Database, driver riverdriver.Driver[Tx]) {
	client := newClient(t, driver)
	d.list = client.JobList
	want := map[rivertype.JobState]int{}
	for _, b := range batches() {
		insert(t, client, b)
		want[b.state] += b.jobs
	}

	// The client outlives t.Context, which ends before the cleanups begin.
	require.NoError(t, client.Start(context.WithoutCancel(t.Context())))
	t.Cleanup(func() { assert.NoError(t, client.StopAndCancel(context.Background())) })
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		result, err := client.JobList(t.Context(), river.NewJobListParams().First(10_000))
		require.NoError(c, err)
		got := map[rivertype.JobState]int{}
		for _, job := range result.Jobs {
			got[job.State]++
		}
		assert.Equal(c, want, got)
	}, time.Minute, 50*time.Millisecond, "River did not work its jobs")
}

func newClient[Tx any](t testing.TB, driver riverdriver.Driver[Tx]) *river.Client[Tx] {
	quiet := slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[report]) error { return job.Args.work(ctx) }))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[email]) error { return job.Args.work(ctx) }))
	client, err := river.NewClient(driver, &river.Config{
		Logger: quiet, Workers: workers, RetryPolicy: retryTomorrow{}, JobTimeout: -1,
		Queues: map[string]river.QueueConfig{WorkedQueue: {MaxWorkers: 100}},
	})
	require.NoError(t, err)
	return client
}

// insert adds a batch in one call, which gives its jobs one creation time on PostgreSQL.
func insert[Tx any](t testing.TB, client *river.Client[Tx], b batch) {
	jobs := make([]river.InsertManyParams, b.jobs)
	for i := range jobs {
		jobs[i] = river.InsertManyParams{Args: report{task{b.step}}, InsertOpts: &b.opts}
		if i%3 == 0 {
			jobs[i].Args = email{task{b.step}}
		}
	}
	inserted, err := client.InsertMany(t.Context(), jobs)
	require.NoError(t, err)
	if !b.withdrawn {
		return
	}
	for _, result := range inserted {
		_, err := client.JobCancel(t.Context(), result.Job.ID)
		require.NoError(t, err)
	}
}
