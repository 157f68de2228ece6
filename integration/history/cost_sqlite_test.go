//go:build !mattn

package history_test

import (
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
)

// SQLite counts the steps of its virtual machine, of which a row takes a few
// dozen, and says which statements it ran.
func TestSQLiteReadsOnlyThePage(t *testing.T) {
	size := dbtest.Size(10_000, 500_000)
	b := dbtest.SQLiteBackends()[0]
	w := newWorld(t, b, b.NewDSN(t))
	tables := w.ownTables(t, "TEXT")
	w.fill(t, size)
	require.NoError(t, w.admin.Put(t.Context(), admissions(rare, 12)...))
	w.fillOwn(t)

	var statements []string
	var steps, rows, compiled int
	db, err := driver.Open(w.dsn, func(c *sqlite3.Conn) error {
		return c.Trace(sqlite3.TRACE_PROFILE|sqlite3.TRACE_ROW, func(event sqlite3.TraceEvent, arg, _ any) error {
			stmt := arg.(*sqlite3.Stmt)
			switch {
			case !strings.Contains(stmt.SQL(), "admitted") || strings.HasPrefix(stmt.SQL(), "INSERT"):
			case event == sqlite3.TRACE_ROW:
				rows++
			default:
				statements, steps = append(statements, stmt.SQL()), steps+stmt.Status(sqlite3.STMTSTATUS_VM_STEP, true)
				compiled += stmt.Status(sqlite3.STMTSTATUS_REPREPARE, true)
			}
			return nil
		})
	})
	require.NoError(t, err)
	defer db.Close()
	w.runtime = db
	stores := []storage.History{w.open(t, db, readAuthority), w.openTables(t, tables)}
	for range 2 {
		for _, store := range stores {
			statements, steps, rows = nil, 0, 0
			eachDepth(t, newEngine(t, store), size, func(name string) {
				assert.Len(t, statements, 1, name)
				assert.Equal(t, 11, rows, name)
				assert.Less(t, steps, 11*60, name)
				statements, steps, rows = nil, 0, 0
			})
			// ANALYZE itself makes each of the two kept statements compile once more.
			assert.LessOrEqual(t, compiled, 2, "times that a statement was compiled again")
			compiled = 0
		}
		dbtest.Exec(t, db, "ANALYZE")
	}
}
