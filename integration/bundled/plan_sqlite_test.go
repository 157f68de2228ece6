//go:build !mattn

package bundled_test

import (
	"math/bits"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage/sqlstore"
)

// SQLite does not count rows, but it counts the steps of its virtual machine,
// and a row, kept or not, takes several.
func TestSQLiteReadsOnlyAPage(t *testing.T) {
	var steps, sorts, recompiled int
	db, err := driver.Open(filepath.Join(t.TempDir(), "test.db"), func(c *sqlite3.Conn) error {
		return c.Trace(sqlite3.TRACE_PROFILE, func(_ sqlite3.TraceEvent, stmt, _ any) error {
			steps += stmt.(*sqlite3.Stmt).Status(sqlite3.STMTSTATUS_VM_STEP, true)
			sorts += stmt.(*sqlite3.Stmt).Status(sqlite3.STMTSTATUS_SORT, true)
			recompiled += stmt.(*sqlite3.Stmt).Status(sqlite3.STMTSTATUS_REPREPARE, true)
			return nil
		})
	})
	require.NoError(t, err)
	defer db.Close()
	n, store := dbtest.Size(20_000, 1_000_000), dbtest.Store(t, db, sqlstore.Config{Dialect: sqlstore.SQLite})
	load(t, store, n)

	measure := func(t *testing.T, rows, seeks int, do func()) {
		t.Helper()
		steps, sorts = 0, 0
		do()
		require.Positive(t, steps)
		merges := bits.Len(uint(seeks - 1)) // that a row passes through
		require.LessOrEqual(t, steps, (16+12*merges)*rows+200)
		require.True(t, seeks > 1 || sorts == 0)
	}
	t.Run("never analyzed", func(t *testing.T) { checkPlans(t, store, n, measure) })
	dbtest.Exec(t, db, "ANALYZE")
	t.Run("analyzed", func(t *testing.T) { checkPlans(t, store, n, measure) })
	recompiled = 0
	t.Run("again", func(t *testing.T) { checkPlans(t, store, n, measure) })
	require.Zero(t, recompiled, "statements stay compiled")
}
