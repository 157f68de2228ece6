package main

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

type queue = river.Client[*sql.Tx]

// An email fails so many times, and is then sent.
type email struct {
	To       string `json:"to"`
	Failures int    `json:"failures"`
}

func (email) Kind() string { return "send_email" }

func sendEmail(_ context.Context, job *river.Job[email]) error {
	if job.Attempt <= job.Args.Failures {
		return fmt.Errorf("send to %s: 421 the mail server is not available", job.Args.To)
	}
	return nil
}

// A report takes long enough to be cancelled.
type report struct{}

func (report) Kind() string { return "build_report" }

func buildReport(ctx context.Context, _ *river.Job[report]) error {
	select {
	case <-time.After(5 * time.Minute):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// startQueue is plain River: it knows nothing of the page.
func startQueue(ctx context.Context, db *sql.DB, outage int) (*queue, error) {
	driver, quiet := riversqlite.New(db), slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(sendEmail))
	river.AddWorker(workers, river.WorkFunc(buildReport))
	every := func(interval time.Duration, args river.JobArgs) *river.PeriodicJob {
		next := func() (river.JobArgs, *river.InsertOpts) { return args, nil }
		return river.NewPeriodicJob(river.PeriodicInterval(interval), next, &river.PeriodicJobOpts{RunOnStart: true})
	}
	jobs, err := river.NewClient(driver, &river.Config{
		Workers: workers, JobTimeout: 10 * time.Minute, Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 50}},
		PeriodicJobs: []*river.PeriodicJob{every(time.Minute, report{}), every(10*time.Second, email{To: "ops@example.com", Failures: 2})},
	})
	if err != nil {
		return nil, err
	}
	emails := make([]river.InsertManyParams, outage)
	for i := range emails {
		emails[i] = river.InsertManyParams{Args: email{To: fmt.Sprintf("user%d@example.com", i), Failures: 1}, InsertOpts: &river.InsertOpts{MaxAttempts: 1}}
	}
	if _, err := jobs.InsertMany(ctx, emails); err != nil {
		return nil, err
	}
	return jobs, jobs.Start(ctx)
}
