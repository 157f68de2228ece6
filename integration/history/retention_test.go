package history_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
)

func TestTheDocumentedDeleteSeeksItsRecords(t *testing.T) {
	manual, err := os.ReadFile("../../docs/history.md")
	require.NoError(t, err)
	statement := string(regexp.MustCompile(`DELETE FROM listruns_audit .*\$1`).Find(manual))
	eachWorld(t, dbtest.Backends(), func(t *testing.T, w *world) {
		w.fillLog(t, 10_000)
		explain, seek := "EXPLAIN QUERY PLAN ", `SEARCH .*occurred_at_ms<\?\)`
		if w.isPostgres() {
			explain, seek = "EXPLAIN ", `Index Cond: .*occurred_at_ms <`
		}
		for _, statistics := range []string{"none", "fresh"} {
			rows, err := w.owner.QueryContext(t.Context(), explain+statement, 100)
			require.NoError(t, err)
			var plan, line string
			dest := []any{new(any), new(any), new(any), &line}
			if w.isPostgres() {
				dest = dest[3:]
			}
			for rows.Next() {
				require.NoError(t, rows.Scan(dest...))
				plan += line + "\n"
			}
			require.NoError(t, rows.Err())
			assert.Regexp(t, seek, plan, "statistics: %s", statistics)
			dbtest.Exec(t, w.owner, "ANALYZE listruns_audit")
		}
		result, err := w.owner.ExecContext(t.Context(), statement, 100)
		require.NoError(t, err)
		deleted, err := result.RowsAffected()
		require.NoError(t, err)
		assert.EqualValues(t, 100, deleted)
	})
}

// fillLog writes n audit records, one a millisecond, for acme and globex in turn.
func (w *world) fillLog(t *testing.T, n int) {
	dbtest.Exec(t, w.owner, fmt.Sprintf(`INSERT INTO listruns_audit (event_id, request_id, operation_id, project_id, package_name, workflow_id,
			subject_type, subject_id, authentication_id, outcome, reasons, project_version, binding_version,
			occurred_at_ms, page_limit, after_admitted_at_ms, after_run_id)
		WITH RECURSIVE series(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM series WHERE n + 1 < %d)
		SELECT 'e' || n, 'r' || n, '', CASE n %% 2 WHEN 0 THEN 'acme' ELSE 'globex' END, '', '', '', '', '', 'allowed', '', 1, 1, n, 0, 0, ''
		FROM series`, n))
}
