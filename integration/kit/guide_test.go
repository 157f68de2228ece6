//go:build !race

package kit

import (
	"context"
	"database/sql"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/storagetest/report"
)

// This file is the first store that docs/storage.md builds.

const schema = `
CREATE TABLE runs (
  id TEXT NOT NULL, tenant TEXT NOT NULL, created_ms INTEGER NOT NULL,
  workflow TEXT NOT NULL, status TEXT NOT NULL, PRIMARY KEY (tenant, id)
);
CREATE INDEX runs_all         ON runs (tenant, created_ms, id);
CREATE INDEX runs_by_workflow ON runs (tenant, workflow, created_ms, id);
CREATE INDEX runs_by_status   ON runs (tenant, status, created_ms, id);
CREATE INDEX runs_by_both     ON runs (tenant, workflow, status, created_ms, id);
`

func openTestDB(t testing.TB) *sql.DB {
	db := dbtest.Open(t, "sqlite", filepath.Join(t.TempDir(), "runs.db")+
		"?_pragma=journal_mode(wal)&_pragma=synchronous(off)&_pragma=busy_timeout(5000)")
	dbtest.Exec(t, db, schema)
	return db
}

type Store struct{ db *sql.DB }

func (s Store) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	where, args := conditions(q)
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

func conditions(q storage.Query) (where string, args []any) {
	where, args = "tenant = ?", []any{q.Tenant}
	if workflow := q.Filter.WorkflowID; workflow != "" {
		where, args = where+" AND workflow = ?", append(args, workflow)
	}
	if status := q.Filter.Status(); status != "" {
		where, args = where+" AND status = ?", append(args, status)
	}
	if p := q.After; p != nil {
		where, args = where+" AND (created_ms, id) < (?, ?)", append(args, p.CreatedAt.UnixMilli(), p.TieKey)
	}
	return where, args
}

func (Store) Features() storage.Features { return storage.Features{Precision: time.Millisecond} }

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
	return storagetest.Harness{Store: Store{db}, Insert: insert}
}

func TestStore(t *testing.T) { storagetest.Run(t, newHarness) }

func BenchmarkStore(b *testing.B) { storagetest.Benchmark(b, newHarness) }

// BenchmarkStoreWithOneIndex shows what a scan looks like.
func BenchmarkStoreWithOneIndex(b *testing.B) {
	storagetest.Benchmark(b, func(t testing.TB) storagetest.Harness {
		h := newHarness(t)
		dbtest.Exec(t, h.Store.(Store).db, "DROP INDEX runs_by_workflow", "DROP INDEX runs_by_status", "DROP INDEX runs_by_both")
		return h
	})
}

// The kit's own broken stores imitate databases. These are the real thing.
func TestMistakesInTheSchemaAreCaught(t *testing.T) {
	for _, c := range []struct{ column, mistake, rule string }{
		{"tenant TEXT", "tenant TEXT COLLATE NOCASE", "tenant/case"},
		{"id TEXT", "id TEXT COLLATE NOCASE", "order/bytewise"},
		{"workflow TEXT", "workflow TEXT COLLATE NOCASE", "filter/workflow_exact"},
		{"tenant TEXT", "tenant STRING", "tenant/numbers"},     // an unknown type has numeric affinity
		{"created_ms INTEGER", "created_ms TEXT", "range/far"}, // text sorts as numbers only at one length
	} {
		t.Run(c.mistake, func(t *testing.T) {
			h := newHarness(t)
			dbtest.Exec(t, h.Store.(Store).db, "DROP TABLE runs", strings.Replace(schema, c.column, c.mistake, 1))
			results := storagetest.Check(t.Context(), func(context.Context) (storagetest.Harness, error) { return h, nil })
			require.Error(t, results.Err())
			assert.Equal(t, c.rule, results.Rules(report.Fail)[0], results.Err())
		})
	}
}
