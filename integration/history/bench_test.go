package history_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/internal/uuid"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
)

// BenchmarkHistory serves pages of 32 from all over a history, with durable
// commits, by the handler and by a plain one over the same tables. They take
// turns, so that the ratio of their rates holds on a noisy machine.
func BenchmarkHistory(b *testing.B) {
	size := dbtest.Size(20_000, 1_000_000)
	for _, backend := range dbtest.Backends() {
		b.Run(backend.Name, func(b *testing.B) {
			w := newWorld(b, backend, durableDSN(b, backend))
			w.fill(b, size)
			var paths []string
			for i := range 997 {
				at := 33 + i*7919%(size-33)
				paths = append(paths, fmt.Sprint(dailyPath, "?after_admitted_at_ms=", admittedAt(at), "&after_run_id=", runID(daily, at)))
			}
			for _, callers := range []int{1, 32} {
				b.Run(fmt.Sprint("callers=", callers), func(b *testing.B) {
					ours, theirs := newEngine(b, w.open(b, w.pool(b, w.runtimeDSN, callers), readAuthority)), newPlain(b, w, callers)
					require.Equal(b, get(b.Context(), theirs, paths[1]).Body.String(), get(b.Context(), ours, paths[1]).Body.String()+"\n")
					race(b, callers, paths, ours, theirs)
				})
			}
		})
	}
}

// race reports the rates of two handlers, over rounds of pages that they take in turn.
func race(b *testing.B, callers int, paths []string, ours, plain http.Handler) {
	pages := 16 * callers
	var next atomic.Int64
	round := func(h http.Handler) time.Duration {
		start, end := time.Now(), next.Load()+int64(pages)
		var wg sync.WaitGroup
		for range callers {
			wg.Go(func() {
				for n := next.Add(1); n <= end; n = next.Add(1) {
					if w := get(b.Context(), h, paths[int(n)%len(paths)]); w.Code != http.StatusOK {
						b.Error(w.Code, w.Body)
					}
				}
			})
		}
		wg.Wait()
		return time.Since(start)
	}
	round(ours) // opens the connections
	round(plain)
	var oursTook, plainTook time.Duration
	for b.Loop() {
		oursTook += round(ours)
		plainTook += round(plain)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*pages)/oursTook.Seconds(), "pages/s")
	b.ReportMetric(float64(b.N*pages)/plainTook.Seconds(), "plain-pages/s")
	b.ReportMetric(plainTook.Seconds()/oursTook.Seconds(), "x-plain")
}

// durableDSN avoids the tests' shared PostgreSQL server, which does not flush.
func durableDSN(t testing.TB, b dbtest.Backend) string {
	if b.Name != dbtest.PostgresBackend.Name || os.Getenv("LISTRUNS_POSTGRES_DSN") != "" {
		return b.NewDSN(t)
	}
	dsn, _, err := server.CreateDatabase(dbtest.StartPostgres(t, "fsync=on").DSN())
	require.NoError(t, err)
	return dsn
}

func (w *world) fill(t testing.TB, n int) {
	for batch := range slices.Chunk(admissions(daily, n), 10_000) {
		require.NoError(t, w.admin.Put(t.Context(), batch...))
	}
}

func (w *world) pool(t testing.TB, dsn string, size int) *sql.DB {
	db := dbtest.Open(t, w.Driver, dsn)
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

// plain is the history as one would write it without the library: a transaction
// for each request, and a statement for each check. It validates nothing.
type plain struct {
	db      *sql.DB
	options sql.TxOptions
	collate string // lets PostgreSQL use the bundled index
}

func newPlain(t testing.TB, w *world, callers int) http.Handler {
	p := new(plain)
	if w.isPostgres() {
		p.db, p.options.Isolation, p.collate = w.pool(t, w.runtimeDSN, callers), sql.LevelSerializable, ` COLLATE "POSIX"`
	} else {
		// With one connection, callers queue instead of polling for the lock, which is faster.
		p.db = w.pool(t, "file:"+w.dsn+"?_txlock=immediate&_sync=FULL&_pragma=synchronous(full)", 1)
	}
	mux := http.NewServeMux()
	mux.Handle(history.Pattern, p)
	return mux
}

func (p *plain) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	ms, _ := strconv.ParseInt(query.Get("after_admitted_at_ms"), 10, 64)
	page := history.Page{
		Target: storage.Target{ProjectID: r.PathValue("projectId"), PackageName: r.PathValue("packageName"), WorkflowID: r.PathValue("workflowId")},
		After:  &storage.EntryPosition{AdmittedAtMs: ms, RunID: query.Get("after_run_id")},
	}
	if err := p.list(r.Context(), &page); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	_ = json.NewEncoder(w).Encode(struct {
		Schema string `json:"schema"`
		history.Page
	}{"qinglong/plugin-package-workflow-run-list@v1", page})
}

func (p *plain) list(ctx context.Context, page *history.Page) error {
	const limit = 32
	tx, err := p.db.BeginTx(ctx, &p.options)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	for _, check := range []statement{
		stmt("SELECT version = 1 AND active AND subject = $1 AND not_before <= $2 FROM credentials WHERE id = $3 ORDER BY version DESC LIMIT 1",
			"alice", time.Now().Unix(), "key"),
		stmt("SELECT active FROM identities WHERE subject = $1", "alice"),
		stmt("SELECT version = 1 AND active FROM projects WHERE id = $1", page.ProjectID),
		stmt("SELECT version = 1 AND active FROM role_bindings WHERE project = $1 AND subject = $2 ORDER BY version DESC LIMIT 1", page.ProjectID, "alice"),
	} {
		var holds bool
		if err := tx.QueryRowContext(ctx, check.text, check.args...).Scan(&holds); err != nil || !holds {
			return errors.Join(err, storage.ErrFenceChanged)
		}
	}
	rows, err := tx.QueryContext(ctx, `SELECT run_id, status, version, event_sequence, step_count, admitted_at_ms,
			queued_at_ms, started_at_ms, finished_at_ms, cancel_requested_at_ms, coalesce(cancel_reason, '')
		FROM listruns_admissions WHERE project_id`+p.collate+` = $1 AND package_name = $2 AND workflow_id = $3 AND (admitted_at_ms, run_id) < ($4, $5)
		ORDER BY admitted_at_ms DESC, run_id DESC LIMIT 33`,
		page.ProjectID, page.PackageName, page.WorkflowID, page.After.AdmittedAtMs, page.After.RunID)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var e storage.Entry
		if err := rows.Scan(&e.RunID, &e.Status, &e.Version, &e.EventSequence, &e.StepCount, &e.AdmittedAtMs,
			&e.QueuedAtMs, &e.StartedAtMs, &e.FinishedAtMs, &e.CancelRequestedAtMs, &e.CancelReason); err != nil {
			return err
		}
		page.Runs = append(page.Runs, e)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	if page.Truncated = len(page.Runs) > limit; page.Truncated {
		page.Runs = page.Runs[:limit]
		page.Next = &storage.EntryPosition{AdmittedAtMs: page.Runs[limit-1].AdmittedAtMs, RunID: page.Runs[limit-1].RunID}
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO listruns_audit (event_id, request_id, operation_id, project_id, package_name, workflow_id,
			subject_type, subject_id, authentication_id, outcome, reasons, project_version, binding_version,
			occurred_at_ms, page_limit, after_admitted_at_ms, after_run_id)
		VALUES ($1, $2, 'workflow.run.list', $3, $4, $5, 'user', $6, $7, 'allowed', 'role_grant', 1, 1, $8, 32, $9, $10)`,
		uuid.New(), uuid.New(), page.ProjectID, page.PackageName, page.WorkflowID, "alice", "key:1",
		time.Now().UnixMilli(), page.After.AdmittedAtMs, page.After.RunID)
	if err != nil {
		return err
	}
	return tx.Commit()
}
