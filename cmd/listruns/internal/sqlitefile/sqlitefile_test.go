package sqlitefile_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cmd/listruns/internal/sqlitefile"
)

// asHost opens the database as its owner does, and runs statements.
func asHost(t *testing.T, path, statements string) *sql.DB {
	db, err := sql.Open("sqlite3", "file:"+path+"?_pragma=busy_timeout(10000)&_pragma=synchronous(off)")
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec(statements)
	require.NoError(t, err)
	return db
}

// newFile returns a closed database of 200 rows on many pages, in all of which n is 0.
func newFile(t *testing.T, journalMode string) string {
	path := filepath.Join(t.TempDir(), "app.db")
	require.NoError(t, asHost(t, path, `PRAGMA journal_mode = `+journalMode+`;
		CREATE TABLE jobs AS WITH RECURSIVE r (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM r WHERE id < 200)
		SELECT id, 0 AS n, zeroblob(2000) AS padding FROM r`).Close())
	return path
}

const advance = `UPDATE jobs SET n = n + 1;`

func look(t *testing.T, path string) *sql.DB {
	db := sqlitefile.Open(path)
	t.Cleanup(func() { db.Close() })
	return db
}

// version returns the n that all rows have.
func version(t *testing.T, db *sql.DB) (n int, err error) {
	var highest int
	if err = db.QueryRow(`SELECT min(n), max(n) FROM jobs`).Scan(&n, &highest); err == nil {
		assert.Equal(t, n, highest, "the read mixed two states")
	}
	return n, err
}

func assertVersion(t *testing.T, want int, db *sql.DB) {
	t.Helper()
	got, err := version(t, db)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

// files returns the content of each file beside path.
func files(t *testing.T, path string) map[string]string {
	names, err := filepath.Glob(path + "*")
	require.NoError(t, err)
	content := map[string]string{}
	for _, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		content[name] = string(data)
	}
	return content
}

func TestLookingChangesNoFile(t *testing.T) {
	// A backup has the log, with a transaction that is nowhere else, but not the log's index.
	live, backup := newFile(t, "WAL"), filepath.Join(t.TempDir(), "app.db")
	asHost(t, live, advance)
	for _, suffix := range []string{"", "-wal"} {
		require.NoError(t, os.WriteFile(backup+suffix, []byte(files(t, live)[live+suffix]), 0o600))
	}

	for path, want := range map[string]int{newFile(t, "WAL"): 0, newFile(t, "DELETE"): 0, backup: 1} {
		before, db := files(t, path), look(t, path)
		assertVersion(t, want, db)
		_, err := db.Exec(advance)
		assert.Error(t, err)
		require.NoError(t, db.Close())
		assert.True(t, assert.ObjectsAreEqual(before, files(t, path)), "the files of %s have changed", path)
	}
}

func TestEachReadSeesWhatTheHostHasWritten(t *testing.T) {
	path := newFile(t, "DELETE")
	db := look(t, path)
	assertVersion(t, 0, db)

	host := asHost(t, path, `PRAGMA journal_mode = WAL;`+advance)
	assertVersion(t, 1, db)
	require.NoError(t, host.Close())
	assert.Len(t, files(t, path), 1, "nothing keeps the host from removing its log")
	assertVersion(t, 1, db)

	require.NoError(t, asHost(t, path, advance).Close())
	assertVersion(t, 2, db)
}

func TestAHostThatComesInTheMiddleOfARead(t *testing.T) {
	for statements, want := range map[string]error{advance: nil, advance + `PRAGMA wal_checkpoint(TRUNCATE)`: sqlitefile.ErrChanged} {
		path := newFile(t, "WAL")
		db := look(t, path)
		rows, err := db.Query(`SELECT n FROM jobs`)
		require.NoError(t, err)
		defer rows.Close()
		require.True(t, rows.Next())

		require.NoError(t, asHost(t, path, statements).Close())
		for rows.Next() {
			var n int
			require.NoError(t, rows.Scan(&n))
			require.Zero(t, n, "the read mixed two states")
		}
		assert.ErrorIs(t, rows.Err(), want)
		assertVersion(t, 1, db)
	}
}

func TestAHostThatKeepsComingAndGoing(t *testing.T) {
	const writes = 100
	path := newFile(t, "WAL")
	db := look(t, path)
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			for last := 0; last < writes && !t.Failed(); {
				n, err := version(t, db)
				if !errors.Is(err, sqlitefile.ErrChanged) && assert.NoError(t, err) {
					assert.GreaterOrEqual(t, n, last)
					last = n
				}
			}
		})
	}
	defer readers.Wait()
	for i := range writes {
		require.NoError(t, asHost(t, path, advance+[]string{"", "PRAGMA wal_checkpoint"}[i%2]).Close())
	}
}
