package main

import (
	"context"
	"encoding/json"
	"log/slog"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/listruns/listruns/storage"
)

// riverJobs keeps runs in River. A run is a job: its tenant is the queue, its workflow the kind
// and its snapshot the arguments. The table has only River's own indexes.
type riverJobs struct {
	client interface {
		InsertMany(context.Context, []river.InsertManyParams) ([]*rivertype.JobInsertResult, error)
		InsertManyFast(context.Context, []river.InsertManyParams) (int, error)
		JobList(context.Context, *river.JobListParams) (*river.JobListResult, error)
	}
	close func()
}

// openRiver creates River's tables if they are missing. On PostgreSQL it uses pgx's own
// interface, which is faster than database/sql.
func openRiver(ctx context.Context, db *database) (riverJobs, error) {
	if db.system == sqlite {
		client, err := newRiverClient(ctx, riversqlite.New(db.pool))
		return riverJobs{client, func() {}}, err
	}
	pool, err := pgxpool.New(ctx, db.dsn)
	if err != nil {
		return riverJobs{}, err
	}
	client, err := newRiverClient(ctx, riverpgxv5.New(pool))
	if err != nil {
		pool.Close()
	}
	return riverJobs{client, pool.Close}, err
}

// openRiver opens River until the race is over.
func (a *arena) openRiver(ctx context.Context) (riverJobs, error) {
	jobs, err := openRiver(ctx, a.databases[riverLayout])
	if err != nil {
		return riverJobs{}, err
	}
	a.cleanups = append(a.cleanups, func() error {
		jobs.close()
		return nil
	})
	return jobs, nil
}

func newRiverClient[Tx any](ctx context.Context, driver riverdriver.Driver[Tx]) (*river.Client[Tx], error) {
	quiet := slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	return river.NewClient(driver, &river.Config{Logger: quiet})
}

func loadRiver(ctx context.Context, db *database) error {
	jobs, err := openRiver(ctx, db)
	if err != nil {
		return err
	}
	defer jobs.close()
	return db.set.Load(ctx, jobs.insertFast)
}

type jobArgs struct{ run *storage.Run }

func (a jobArgs) Kind() string                 { return a.run.WorkflowID }
func (a jobArgs) MarshalJSON() ([]byte, error) { return a.run.MarshalJSON() }

func jobsOf(runs []storage.Run) []river.InsertManyParams {
	jobs := make([]river.InsertManyParams, len(runs))
	for i := range runs {
		jobs[i] = river.InsertManyParams{Args: jobArgs{&runs[i]}, InsertOpts: &river.InsertOpts{Queue: string(runs[i].ID.Tenant)}}
	}
	return jobs
}

func (r riverJobs) insert(ctx context.Context, runs ...storage.Run) error {
	_, err := r.client.InsertMany(ctx, jobsOf(runs))
	return err
}

func (r riverJobs) insertFast(ctx context.Context, runs ...storage.Run) error {
	_, err := r.client.InsertManyFast(ctx, jobsOf(runs))
	return err
}

// page lists jobs by id, which is River's fastest order.
func (r riverJobs) page(ctx context.Context, q pageQuery) (page pageOf[json.RawMessage], err error) {
	params := river.NewJobListParams().OrderBy(river.JobListOrderByID, river.SortOrderDesc).
		States().Where("queue = @tenant", river.NamedArgs{"tenant": q.tenant}).First(pageSize)
	if q.cursor != "" {
		var after river.JobListCursor
		if err := after.UnmarshalText([]byte(q.cursor)); err != nil {
			return page, err
		}
		params = params.After(&after)
	}
	result, err := r.client.JobList(ctx, params)
	if err != nil || result.LastCursor == nil {
		return page, err
	}
	page.Runs = make([]json.RawMessage, len(result.Jobs))
	for i, job := range result.Jobs {
		page.Runs[i] = job.EncodedArgs
	}
	next, err := result.LastCursor.MarshalText()
	page.NextCursor = string(next)
	return page, err
}
