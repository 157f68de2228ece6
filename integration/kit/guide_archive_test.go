//go:build !race

package kit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/compose"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// This file is the recipe by which docs/compose.md moves runs to an archive.

// listed returns the runs of both stores that a user may see. visible takes the place of Table.Visible.
func listed(table, archive storage.Storage) storage.Storage {
	visible := func(ctx context.Context, run *storage.Run) bool {
		repo := run.Labels["repo"]
		return len(repo) == 1 && slices.Contains(reposOf(ctx), repo[0])
	}
	return compose.Narrow(compose.Merge(table, archive), visible)
}

type reposKey struct{}

func reposOf(ctx context.Context) []string {
	repos, _ := ctx.Value(reposKey{}).([]string)
	return repos
}

type Archiver struct {
	DB     *sql.DB
	Codecs sqlstore.Codecs                             // table.Codecs()
	Live   *runlist.Engine                             // over the table alone, without Config.Drop
	Put    func(context.Context, ...storage.Run) error // archive.Put
}

// Move archives an organization's runs that finished before a time.
func (a *Archiver) Move(ctx context.Context, org string, before time.Time) error {
	req := runlist.Request{
		Tenant: tenant.ID(a.Codecs.Tenant.Encode(org)),
		Terms:  filter.Terms{filter.Statuses(filter.Completed, filter.Failed, filter.Cancelled), filter.Finished{Until: before}},
	}
	for run, err := range a.Live.All(ctx, req) {
		if err != nil {
			return err
		}
		id, ok := a.Codecs.ID.Decode(run.ID.Opaque)
		if !ok || run.Damaged || run.Omitted != 0 {
			log.Printf("run %s stays in the table: it cannot be copied whole", run.ID)
			continue
		}
		// The row with the highest id stays, or the database might give that id to the next job.
		var hasHigher bool
		if err := a.DB.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM jobs WHERE id > $1)", id).Scan(&hasHigher); err != nil {
			return err
		}
		if !hasHigher {
			continue
		}
		err = a.Put(ctx, run)
		if _, refused := errors.AsType[*storage.BatchError](err); refused {
			log.Printf("run %s stays in the table: %v", run.ID, err)
			continue
		}
		if err != nil {
			return err
		}
		// The filter is repeated, in case the run has been retried since it was read.
		_, err = a.DB.ExecContext(ctx, "DELETE FROM jobs WHERE org = $1 AND id = $2 AND state IN ('ok', 'error', 'cancelled') AND finished_at < $3",
			org, id, before.Unix())
		if err != nil {
			return err
		}
	}
	return nil
}

const jobsPerOrg = 120

var jobsStart = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

// An archiveSite is a host's table of jobs, an archive, and the list of both.
type archiveSite struct {
	Archiver
	list  *runlist.Engine
	newID func(n int) any
	jobs  int
}

func newList(t *testing.T, store storage.Storage) *runlist.Engine {
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	require.NoError(t, err)
	nobody := func(*http.Request) (runlist.Caller, error) { return runlist.Caller{}, runlist.ErrUnauthenticated }
	list, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: nobody, Budget: time.Minute, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return list
}

func eachArchiveSite(t *testing.T, test func(*testing.T, *archiveSite)) {
	dbtest.Each(t, []dbtest.Backend{dbtest.SQLiteBackends()[0], dbtest.PostgresBackend}, func(t *testing.T, b dbtest.Backend) {
		for idType, newID := range map[string]func(n int) any{
			"bigint": func(n int) any { return n },
			// Stored and listed, these sort differently.
			"text": func(n int) any { return fmt.Sprint([]string{"job-", "job ", "Jöb/", "0000000000000000"}[n%4], n) },
		} {
			t.Run(idType, func(t *testing.T) {
				db := b.Open(t)
				dbtest.Exec(t, db, "CREATE TABLE jobs (org text NOT NULL, id "+idType+" NOT NULL PRIMARY KEY, created_at bigint NOT NULL, "+
					"name text NOT NULL, state text NOT NULL, finished_at bigint, branch text, input text, starter text)")
				// Another organization has the highest id, whose row is never moved.
				dbtest.Exec(t, db, "INSERT INTO jobs (org, id, created_at, name, state) VALUES ('other', "+
					map[string]string{"bigint": "1000000", "text": "'zzz'"}[idType]+", 1, 'build', 'active')")
				archive := dbtest.Store(t, db, b.Config())
				table := dbtest.Table(t, db, sqlstore.Table{
					Dialect: b.Dialect, Name: "jobs", Tenant: []string{"org"}, ID: "id", Workflow: "name", Status: "state",
					CreatedAt: "created_at", FinishedAt: "finished_at", TimeUnit: time.Second,
					Statuses:    map[string]filter.Status{"active": filter.Running, "ok": filter.Completed, "error": filter.Failed},
					OtherStatus: filter.Pending,
					Labels:      sqlstore.Labels{"branch": {Column: "branch"}},
					Columns: sqlstore.Columns{"starter": func(r *storage.Run, v *sqlstore.Value) {
						r.Owner.Subject = storage.Subject{Issuer: "app", ID: v.Text(), Lane: storage.LaneSession, Kind: storage.KindUser}
					}},
					Members: sqlstore.Members{"input": storage.MemberInputs, "starter": sqlstore.OnlySubject},
				})
				store := compose.Merge(table, archive)
				test(t, &archiveSite{
					Archiver: Archiver{DB: db, Codecs: table.Codecs(), Live: newList(t, table), Put: archive.Put},
					list:     newList(t, store), newID: newID,
				})
			})
		}
	})
}

// fill gives an organization jobs that were created in two seconds, and finished in
// six. Three cannot be archived: one runs, one has broken inputs, and one a broken owner.
func (s *archiveSite) fill(t *testing.T, org string) tenant.ID {
	tx, err := s.DB.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	for i := range jobsPerOrg {
		s.jobs++
		state, finished, input, starter := []string{"ok", "error"}[i%2], any(jobsStart.Unix()+10+int64(i%6)), fmt.Sprintf(`{"n":%d}`, i), "ann"
		switch i {
		case 30:
			state, finished = "active", nil
		case 31:
			input = `{"n":`
		case 32:
			starter = "Ann Lee"
		}
		_, err := tx.ExecContext(t.Context(), "INSERT INTO jobs VALUES ($1, $2, $3, $4, $5, $6, 'main', $7, $8)", org, s.newID(s.jobs),
			jobsStart.Unix()+int64(i/100), []string{"Weekly sales/EU", "Отчёт", "build"}[i%3], state, finished, input, starter)
		require.NoError(t, err)
	}
	require.NoError(t, tx.Commit())
	return tenant.ID(s.Codecs.Tenant.Encode(org))
}

// items returns every page of a list as browse shows it, and calls between after each.
func items(t *testing.T, list *runlist.Engine, req runlist.Request, between func()) (items []string) {
	for {
		page, err := list.List(t.Context(), req)
		require.NoError(t, err)
		for _, run := range page.Runs {
			item, err := run.AppendItem(nil)
			require.NoError(t, err)
			items = append(items, string(item))
		}
		if page.NextCursor == "" {
			return items
		}
		req.Cursor = page.NextCursor
		between()
	}
}

func summarize(t *testing.T, list *runlist.Engine, org tenant.ID) runlist.Summary {
	summary, err := list.Summarize(t.Context(), runlist.SummaryRequest{Tenant: org, By: []string{"status", "workflow", "label:branch"}})
	require.NoError(t, err)
	return summary
}

func TestArchivingWhileAReaderPages(t *testing.T) {
	eachArchiveSite(t, func(t *testing.T, s *archiveSite) {
		for i, req := range []runlist.Request{
			{}, {Order: runlist.Oldest}, {Sort: runlist.ByFinish}, {Sort: runlist.ByFinish, Order: runlist.Oldest},
			{Terms: filter.Terms{filter.Workflows{Names: []string{"Weekly sales/EU"}}}},
		} {
			org := fmt.Sprint("Acme & Co ", i)
			req.Tenant, req.Limit = s.fill(t, org), 5
			want, wantSummary := items(t, s.Live, req, func() {}), summarize(t, s.Live, req.Tenant)
			require.GreaterOrEqual(t, len(want), jobsPerOrg/3)

			// After each of the first pages, another sixth of the runs moves.
			before := jobsStart.Add(10 * time.Second)
			assert.Equal(t, want, items(t, s.list, req, func() {
				if before.After(jobsStart.Add(15 * time.Second)) {
					return
				}
				before = before.Add(time.Second)
				require.NoError(t, s.Move(t.Context(), org, before))
				require.Equal(t, wantSummary, summarize(t, s.list, req.Tenant))
			}), "%+v", req)
			assert.Equal(t, want, items(t, s.list, req, func() {}), "afterwards, %+v", req)
			assert.Equal(t, 3, summarize(t, s.Live, req.Tenant).Total, "runs left in the table")
		}
	})
}

func TestArchivingBesideReaders(t *testing.T) {
	eachArchiveSite(t, func(t *testing.T, s *archiveSite) {
		req := runlist.Request{Tenant: s.fill(t, "acme"), Limit: 25, Count: true}
		want := items(t, s.Live, req, func() {})
		ctx, moved := context.WithCancel(t.Context())
		var mover sync.WaitGroup
		defer mover.Wait()
		mover.Go(func() {
			defer moved()
			assert.NoError(t, s.Move(t.Context(), "acme", jobsStart.Add(time.Hour)))
		})
		for last := false; !last; {
			last = ctx.Err() != nil
			require.Equal(t, want, items(t, s.list, req, func() {}))
			page, err := s.list.List(t.Context(), req)
			require.NoError(t, err)
			require.Equal(t, []any{jobsPerOrg, false}, []any{page.Total, page.TotalCapped})
			summary := summarize(t, s.list, req.Tenant)
			require.LessOrEqual(t, summary.Total, jobsPerOrg)
			if summary.Exact || last {
				require.Equal(t, []any{jobsPerOrg, true}, []any{summary.Total, summary.Exact})
			}
		}
	})
}

func TestARunThatIsRetriedWhileItIsArchivedStays(t *testing.T) {
	eachArchiveSite(t, func(t *testing.T, s *archiveSite) {
		org, put := s.fill(t, "acme"), s.Put
		s.Put = func(ctx context.Context, runs ...storage.Run) error {
			dbtest.Exec(t, s.DB, "UPDATE jobs SET state = 'active' WHERE state = 'error'")
			return put(ctx, runs...)
		}
		require.NoError(t, s.Move(t.Context(), "acme", jobsStart.Add(time.Hour)))
		assert.Equal(t, []runlist.Count{{Value: "running", Count: 61}, {Value: "completed", Count: 59}}, summarize(t, s.list, org).By["status"])
	})
}

// A rowidSite has a table in which SQLite gives each job the highest id plus one.
type rowidSite struct {
	Archiver
	list *runlist.Engine
	jobs int64
}

func newRowidSite(t *testing.T) *rowidSite {
	b := dbtest.SQLiteBackends()[0]
	db := b.Open(t)
	dbtest.Exec(t, db, "CREATE TABLE jobs (id INTEGER PRIMARY KEY, org text NOT NULL, created_at bigint NOT NULL, "+
		"name text NOT NULL, state text NOT NULL, finished_at bigint, repo text)")
	archive := dbtest.Store(t, db, b.Config())
	table := dbtest.Table(t, db, sqlstore.Table{
		Dialect: b.Dialect, Name: "jobs", Tenant: []string{"org"}, ID: "id", Workflow: "name", Status: "state",
		CreatedAt: "created_at", FinishedAt: "finished_at", TimeUnit: time.Second,
		Statuses:    map[string]filter.Status{"ok": filter.Completed, "error": filter.Failed, "cancelled": filter.Cancelled},
		OtherStatus: filter.Pending,
		Labels:      sqlstore.Labels{"repo": {Column: "repo"}},
	})
	return &rowidSite{
		Archiver: Archiver{DB: db, Codecs: table.Codecs(), Live: newList(t, table), Put: archive.Put},
		list:     newList(t, listed(table, archive)),
	}
}

// addAndMove adds a finished job, a minute after the last, and archives all that it can.
func (s *rowidSite) addAndMove(t *testing.T, name, state string, repo any) {
	s.jobs++
	at := jobsStart.Unix() + 60*s.jobs
	_, err := s.DB.ExecContext(t.Context(), "INSERT INTO jobs VALUES (NULL, 'acme', $1, $2, $3, $4, $5)", at, name, state, at+1, repo)
	require.NoError(t, err)
	require.NoError(t, s.Move(t.Context(), "acme", jobsStart.Add(time.Hour)))
}

// namesIn returns the workflows of the runs that a user of some repositories sees, and checks their count.
func namesIn(t *testing.T, list *runlist.Engine, repos ...string) (names []string) {
	ctx := context.WithValue(t.Context(), reposKey{}, repos)
	page, err := list.List(ctx, runlist.Request{Tenant: "acme", Order: runlist.Oldest})
	require.NoError(t, err)
	for _, run := range page.Runs {
		names = append(names, run.WorkflowID)
	}
	summary, err := list.Summarize(ctx, runlist.SummaryRequest{Tenant: "acme"})
	require.NoError(t, err)
	assert.Equal(t, runlist.Summary{Total: len(names), Exact: true}, summary)
	return names
}

func TestArchivingFreesNoID(t *testing.T) {
	s := newRowidSite(t)
	for _, state := range []string{"ok", "cancelled", "error", "ok"} {
		s.addAndMove(t, state, state, "web")
		assert.Equal(t, []string{state}, namesIn(t, s.Live), "left in the table")
	}
	assert.Equal(t, []string{"ok", "cancelled", "error", "ok"}, namesIn(t, s.list, "web"))
}

func TestArchivingGoesOnPastAReusedID(t *testing.T) {
	s := newRowidSite(t)
	s.addAndMove(t, "old", "ok", "web")
	s.addAndMove(t, "deleted", "ok", "web")
	dbtest.Exec(t, s.DB, "DELETE FROM jobs")
	for _, name := range []string{"reused", "next", "last"} {
		s.addAndMove(t, name, "ok", "web")
	}
	assert.Equal(t, []string{"reused", "last"}, namesIn(t, s.Live))
	assert.Equal(t, []string{"old", "reused", "next", "last"}, namesIn(t, s.list, "web"))

	down := errors.New("the archive is down")
	s.Put = func(context.Context, ...storage.Run) error { return down }
	assert.ErrorIs(t, s.Move(t.Context(), "acme", jobsStart.Add(time.Hour)), down)
}

func TestArchivedRunsStayHidden(t *testing.T) {
	s := newRowidSite(t)
	s.addAndMove(t, "site", "ok", "web")
	s.addAndMove(t, "salaries", "ok", "payroll")
	s.addAndMove(t, "unlabelled", "ok", nil)
	s.addAndMove(t, "live", "ok", "web")
	assert.Equal(t, []string{"site", "live"}, namesIn(t, s.list, "web"))
	assert.Equal(t, []string{"salaries"}, namesIn(t, s.list, "payroll"))
	assert.Empty(t, namesIn(t, s.list))
}

// The archive's mapping cannot tell that its times are all whole seconds.
func TestMergeOfTablesWithAndWithoutFractions(t *testing.T) {
	b := dbtest.SQLiteBackends()[0]
	db := b.Open(t)
	open := func(name, layout string, first int) storage.Storage {
		dbtest.Exec(t, db, "CREATE TABLE "+name+" (id INTEGER PRIMARY KEY, created_at TIMESTAMP NOT NULL, name TEXT, state TEXT)")
		for id := first; id < first+6 && id < 10; id++ {
			created := jobsStart.Add(time.Duration(id) * 370 * time.Millisecond).Format(layout)
			dbtest.Exec(t, db, fmt.Sprintf("INSERT INTO %s VALUES (%d, '%s', 'build', 'ok')", name, id, created))
		}
		return dbtest.Table(t, db, sqlstore.Table{
			Dialect: b.Dialect, Name: name, OnlyTenant: "acme", ID: "id", CreatedAt: "created_at", Workflow: "name", Status: "state",
			Statuses: map[string]filter.Status{"ok": filter.Completed}, OtherStatus: filter.Pending,
		})
	}
	list := newList(t, compose.Merge(open("live", time.DateTime+".000", 4), open("archive", time.DateTime, 1)))
	for limit := 1; limit < 11; limit++ {
		for _, req := range []runlist.Request{{}, {Order: runlist.Oldest}, {Terms: filter.Terms{filter.Statuses(filter.Completed)}}} {
			req.Tenant, req.Limit = "acme", limit
			assert.Len(t, items(t, list, req, func() {}), 9, "%+v", req)
		}
	}
	summary, err := list.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme"})
	require.NoError(t, err)
	assert.Equal(t, runlist.Summary{Total: 9, Exact: true}, summary)
}
