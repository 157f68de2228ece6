// Package released_test holds the code that the first release's docs showed, word
// for word, with just enough around it to run. People have copied that code, so
// when it stops building or passing, mend the library and not this package.
package released_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func openTestDB(t testing.TB) *sql.DB {
	db := dbtest.Open(t, "sqlite", filepath.Join(t.TempDir(), "runs.db")+
		"?_pragma=journal_mode(wal)&_pragma=synchronous(off)&_pragma=busy_timeout(5000)")
	dbtest.Exec(t, db, `
CREATE TABLE runs (
  id TEXT PRIMARY KEY, tenant TEXT NOT NULL, created_ms INTEGER NOT NULL,
  workflow TEXT NOT NULL, status TEXT NOT NULL
);
CREATE INDEX runs_all         ON runs (tenant, created_ms, id);
CREATE INDEX runs_by_workflow ON runs (tenant, workflow, created_ms, id);
CREATE INDEX runs_by_status   ON runs (tenant, status, created_ms, id);
CREATE INDEX runs_by_both     ON runs (tenant, workflow, status, created_ms, id);`)
	return db
}

type Store struct{ db *sql.DB }

func (s Store) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	where, args := "tenant = ?", []any{q.Tenant}
	if workflow := q.Filter.WorkflowID; workflow != "" {
		where, args = where+" AND workflow = ?", append(args, workflow)
	}
	if status := q.Filter.Status(); status != "" {
		where, args = where+" AND status = ?", append(args, status)
	}
	if p := q.After; p != nil {
		where, args = where+" AND (created_ms, id) < (?, ?)", append(args, p.CreatedAt.UnixMilli(), p.TieKey)
	}
	rows, err := s.db.QueryContext(ctx, "SELECT tenant, id, created_ms, workflow, status FROM runs WHERE "+
		where+" ORDER BY created_ms DESC, id DESC LIMIT ?", append(args, q.Limit)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var run storage.Run
		var ms int64
		if err := rows.Scan(&run.ID.Tenant, &run.ID.Opaque, &ms, &run.WorkflowID, &run.Status); err != nil {
			return err
		}
		if run.CreatedAt = time.UnixMilli(ms); !page.Add(&run) {
			return nil
		}
	}
	return rows.Err()
}

func newHarness(t testing.TB) storagetest.Harness {
	db := openTestDB(t)
	insert := func(ctx context.Context, runs ...storage.Run) error {
		for _, r := range runs {
			if _, err := db.ExecContext(ctx, "INSERT INTO runs VALUES (?, ?, ?, ?, ?)",
				r.ID.Opaque, r.ID.Tenant, r.CreatedAt.UnixMilli(), r.WorkflowID, r.Status); err != nil {
				return err
			}
		}
		return nil
	}
	return storagetest.Harness{Store: Store{db}, Insert: insert, Precision: time.Millisecond}
}

func TestStore(t *testing.T) { storagetest.Run(t, newHarness) }

func BenchmarkStore(b *testing.B) { storagetest.Benchmark(b, newHarness) }
