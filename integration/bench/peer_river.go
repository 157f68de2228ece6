package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// In River a run is a job: its tenant is the queue, its workflow the kind and
// its snapshot the arguments. Jobs are listed by id, River's fastest order.

const riverName = "River"

type riverClient interface {
	InsertMany(context.Context, []river.InsertManyParams) ([]*rivertype.JobInsertResult, error)
	JobList(context.Context, *river.JobListParams) (*river.JobListResult, error)
}

type riverPeer struct {
	client riverClient
	close  func()
}

// openRiver creates River's tables. On PostgreSQL it uses pgx's own interface,
// which is faster than database/sql.
func openRiver(ctx context.Context, d *database) (p riverPeer, err error) {
	if d.dialect == sqlstore.SQLite {
		client, err := newRiverClient(ctx, riversqlite.New(d.DB))
		return riverPeer{client, func() {}}, err
	}
	pool, err := pgxpool.New(ctx, d.url)
	if err != nil {
		return p, err
	}
	client, err := newRiverClient(ctx, riverpgxv5.New(pool))
	return riverPeer{client, pool.Close}, err
}

func newRiverClient[Tx any](ctx context.Context, driver riverdriver.Driver[Tx]) (riverClient, error) {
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

type jobArgs struct{ run *storage.Run }

func (a jobArgs) Kind() string                 { return a.run.WorkflowID }
func (a jobArgs) MarshalJSON() ([]byte, error) { return a.run.MarshalJSON() }

// riverStates are the statuses that the benchmark filters by, as states that a
// job can be inserted in. Every other run is available.
var riverStates = map[filter.Status]rivertype.JobState{
	filter.Completed: rivertype.JobStatePending,
	filter.Paused:    rivertype.JobStateScheduled,
}

func (p riverPeer) insert(ctx context.Context, runs ...storage.Run) error {
	jobs := make([]river.InsertManyParams, len(runs))
	for i := range runs {
		opts := &river.InsertOpts{Queue: string(runs[i].ID.Tenant), Pending: runs[i].Status == filter.Completed}
		if runs[i].Status == filter.Paused {
			opts.ScheduledAt = dataset.Epoch.AddDate(100, 0, 0)
		}
		jobs[i] = river.InsertManyParams{Args: jobArgs{&runs[i]}, InsertOpts: opts}
	}
	_, err := p.client.InsertMany(ctx, jobs)
	return err
}

// riverLayout has run i as job i+1, and an index for each filter. An empty table
// is there to be written to, and keeps to River's own indexes.
var riverLayout = layout{"river", func(ctx context.Context, db *database) error {
	if db.dialect == sqlstore.SQLite {
		if err := db.exec(ctx, "PRAGMA journal_mode=WAL"); err != nil {
			return err
		}
	}
	p, err := openRiver(ctx, db)
	if err != nil {
		return err
	}
	defer p.close()
	if err := db.set.Load(ctx, p.insert); err != nil || db.set.Runs == 0 {
		return err
	}
	for i, columns := range []string{"", "kind,", "state,", "kind, state,"} {
		if err := db.exec(ctx, fmt.Sprintf("CREATE INDEX river_job_%d ON river_job (queue, %s id)", i, columns)); err != nil {
			return err
		}
	}
	return nil
}}

// newestJobs lists a tenant's jobs. Queues, Kinds and States compare with lists,
// which would lose the index's order.
func newestJobs(q query) *river.JobListParams {
	where, args := "queue = @tenant", river.NamedArgs{"tenant": q.tenant}
	if q.workflows != "" {
		where, args["workflow"] = where+" AND kind = @workflow", q.workflows
	}
	if q.statuses != "" {
		where, args["status"] = where+" AND state = @status", string(riverStates[filter.Status(q.statuses)])
	}
	return byID.States().Where(where, args).First(q.limit)
}

var byID = river.NewJobListParams().OrderBy(river.JobListOrderByID, river.SortOrderDesc)

func (p riverPeer) contender(ctx context.Context) contender {
	return contender{
		name: riverName,
		cursor: func(l *list, k int) (string, error) {
			result, err := p.client.JobList(ctx, byID.IDs(int64(l.entries[k].number+1)))
			if err != nil {
				return "", err
			}
			text, err := result.LastCursor.MarshalText()
			return string(text), err
		},
		handler: handle(func(r *http.Request, q query) (any, error) {
			params := newestJobs(q)
			if q.cursor != "" {
				var after river.JobListCursor
				if err := after.UnmarshalText([]byte(q.cursor)); err != nil {
					return nil, err
				}
				params = params.After(&after)
			}
			result, err := p.client.JobList(r.Context(), params)
			if err != nil || result.LastCursor == nil {
				return response[json.RawMessage]{Runs: []json.RawMessage{}}, err
			}
			next, err := result.LastCursor.MarshalText()
			page := response[json.RawMessage]{make([]json.RawMessage, len(result.Jobs)), string(next)}
			for i, job := range result.Jobs {
				page.Runs[i] = job.EncodedArgs
			}
			return page, err
		}),
	}
}
