package operations_test

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/storage"
)

// A churned store is one that a release has written, updated and deleted from, so that
// its tables have dead rows and free space.
type churned struct {
	release  *release
	postgres bool
	runs     int // how many are left in the end
}

func (c churned) tenants() int { return c.runs / 100 }

// written is how many runs there were. Those whose number ends in 00 are deleted.
func (c churned) written() int { return c.runs + (c.runs+98)/99 }

// every yields the runs whose number leaves a remainder.
func (c churned) every(step, remainder int, run func(i, tenants int) storage.Run) iter.Seq[storage.Run] {
	return func(yield func(storage.Run) bool) {
		for i := remainder; i < c.written(); i += step {
			if !yield(run(i, c.tenants())) {
				return
			}
		}
	}
}

func (c churned) write(t testing.TB, store hosttest.Store) {
	must(t, c.release.command(t, store, "migrate"))
	c.release.put(t, store, c.every(1, 0, func(i, tenants int) storage.Run {
		if i%20 == 1 || i%20 == 2 {
			return started(i, tenants)
		}
		return finished(i, tenants)
	}))
	c.release.put(t, store, c.every(20, 1, finished))
	db := store.Connect(t)
	defer db.Close()
	dbtest.Exec(t, db, "DELETE FROM listruns_runs WHERE id LIKE '%00'")
	if c.postgres {
		dbtest.Exec(t, db, "VACUUM ANALYZE")
	}
	c.release.put(t, store, c.every(20, 2, finished))
	if c.postgres {
		dbtest.Exec(t, db, "CHECKPOINT")
	}
}

// files returns a directory with the store's files: SQLite's host.db, or a PostgreSQL
// cluster. Writing them is slow, so they are kept in LISTRUNS_STORES if that is set.
func (c churned) files(t testing.TB) string {
	name := fmt.Sprintf("%s-sqlite-%d", c.release.commit, c.runs)
	if c.postgres {
		name = fmt.Sprintf("%s-postgres-%d", c.release.commit, c.runs)
	}
	kept := filepath.Join(cmp.Or(os.Getenv("LISTRUNS_STORES"), t.TempDir()), name)
	if _, err := os.Stat(kept); err == nil {
		return kept
	}
	var dir string
	if c.postgres {
		p, err := server.StartPostgres("fsync=off", "autovacuum=off", "max_wal_size=256MB")
		dbtest.Need(t, err)
		defer p.Close()
		c.write(t, hosttest.Store(p.DSN()))
		p.Crash()
		dir = filepath.Join(p.Dir, "data")
	} else {
		dir = filepath.Join(t.TempDir(), "data")
		require.NoError(t, os.Mkdir(dir, 0o700))
		c.write(t, hosttest.Store("sqlite:"+filepath.Join(dir, "host.db")))
	}
	must(t, exec.CommandContext(t.Context(), "mv", dir, kept))
	return kept
}
