package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"       // registers "pgx"
	_ "github.com/ncruces/go-sqlite3/driver" // registers "sqlite3"
	"golang.org/x/sync/errgroup"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/server"
)

// A depot holds the databases. Each is loaded once, and shared by the trials.
type depot struct {
	dir       string
	keep      bool // dir outlives the process
	reload    bool // do not trust the bundled stores that are in dir
	databases []*database
	postgres  func() (*server.Postgres, error) // starts the server on its first call
	started   *server.Postgres
}

// A database holds the runs in one layout.
type database struct {
	system *system
	set    dataset.Busy
	layout *layout

	dsn  string
	pool *sql.DB
	err  error // why it could not be loaded
}

func (db *database) name() string { return fmt.Sprint(db.layout.name, "_", db.set.Runs) }

// openDepot returns the depot in dir, or a temporary one if dir is empty.
func openDepot(dir string, reload bool) (_ *depot, err error) {
	d := &depot{keep: dir != "", reload: reload}
	d.postgres = sync.OnceValues(d.startPostgres)
	if !d.keep {
		d.dir, err = server.TempDir()
		return d, err
	}
	d.dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	return d, os.MkdirAll(d.dir, 0o755)
}

func (d *depot) close() {
	for _, db := range d.databases {
		if db.pool != nil {
			db.pool.Close()
		}
	}
	if d.started != nil {
		if d.keep {
			_ = d.started.Run("pg_ctl", "stop", "-D", "data", "-m", "fast") // after a crash, the next start only takes longer
		}
		d.started.Crash()
	}
	if !d.keep {
		os.RemoveAll(d.dir)
	}
}

func (d *depot) startPostgres() (*server.Postgres, error) {
	p, err := server.NewPostgres()
	if err != nil {
		return nil, err
	}
	temporary := p.Dir
	defer os.RemoveAll(temporary)
	p.Dir = filepath.Join(d.dir, "postgres")
	if _, err := os.Stat(p.Dir); errors.Is(err, fs.ErrNotExist) {
		// The server's user owns the temporary directory. Unlike os.Rename, mv crosses file systems.
		if out, err := exec.CommandContext(context.Background(), "mv", temporary, p.Dir).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w: %s", err, out)
		}
		if err := p.Run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"); err != nil {
			return nil, err
		}
	}
	// What a race reads fits in the buffers, and no GROUP BY spills to disk. The planner is told
	// that the disk is solid-state. Commits stay durable.
	err = p.Start("shared_buffers=4GB", "work_mem=256MB", "maintenance_work_mem=512MB", "random_page_cost=1.1",
		"max_wal_size=16GB", "checkpoint_timeout=1h")
	if err != nil {
		return nil, err
	}
	d.started = p
	return p, nil
}

// database returns a database, whether or not it has been loaded.
func (d *depot) database(s *system, set dataset.Busy, l *layout) *database {
	i := slices.IndexFunc(d.databases, func(db *database) bool { return db.system == s && db.set == set && db.layout == l })
	if i >= 0 {
		return d.databases[i]
	}
	db := &database{system: s, set: set, layout: l}
	d.databases = append(d.databases, db)
	return db
}

// load opens all the databases that trials need. One that fails keeps only its own trials from running.
func (d *depot) load(ctx context.Context, trials []*trial) {
	for _, t := range trials {
		for _, l := range t.layouts() {
			d.database(t.system, t.set, l)
		}
	}
	slices.SortStableFunc(d.databases, func(a, b *database) int {
		return slices.Index(allLayouts, a.layout) - slices.Index(allLayouts, b.layout)
	})
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU() + 1) // each also waits for the disk
	for _, db := range d.databases {
		group.Go(func() error {
			if err := d.open(ctx, db); err != nil {
				db.err = fmt.Errorf("load %s: %w", db.name(), err)
			}
			return nil
		})
	}
	_ = group.Wait() // the databases have the errors
}

// open connects to db, after loading it if that has not been done to the end.
func (d *depot) open(ctx context.Context, db *database) error {
	if err := d.connect(db, true); err != nil {
		return err
	}
	outdated := d.reload && db.layout == bundledLayout
	if !outdated && db.exec(ctx, "SELECT * FROM loaded") == nil {
		return nil
	}
	began := time.Now()
	db.pool.Close()
	if err := d.recreate(db); err != nil {
		return err
	}
	if err := d.connect(db, false); err != nil {
		return err
	}
	if err := db.layout.load(ctx, db); err != nil {
		return err
	}
	if err := db.settle(ctx); err != nil {
		return err
	}
	log.Printf("loading %s on %v took %.0f s", db.name(), db.system, time.Since(began).Seconds())
	db.pool.Close()
	return d.connect(db, true)
}

// connect opens the pool of db. Only loading does without durable commits.
func (d *depot) connect(db *database, durable bool) (err error) {
	if db.system == sqlite {
		options := "&_pragma=synchronous(full)"
		if !durable {
			options = "&_pragma=synchronous(off)&_pragma=cache_size(-50000)"
		}
		db.dsn = "file:" + d.path(db) + "?_pragma=busy_timeout(60000)" + options
		db.pool, err = sql.Open("sqlite3", db.dsn)
		return err
	}
	p, err := d.postgres()
	if err != nil {
		return err
	}
	db.dsn = strings.Replace(p.DSN(), "/postgres?", "/"+db.name()+"?", 1)
	if !durable {
		db.dsn += "&synchronous_commit=off"
	}
	db.pool, err = sql.Open("pgx", db.dsn)
	return err
}

func (d *depot) path(db *database) string { return filepath.Join(d.dir, db.name()+".db") }

// recreate makes db empty.
func (d *depot) recreate(db *database) error {
	if db.system == sqlite {
		path := d.path(db)
		return errors.Join(os.RemoveAll(path), os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm"))
	}
	if err := server.ExecPostgres(d.started.DSN(), "DROP DATABASE IF EXISTS "+db.name()+" WITH (FORCE)"); err != nil {
		return err
	}
	return server.ExecPostgres(d.started.DSN(), "CREATE DATABASE "+db.name()+" TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
}

// settle analyzes db and marks it as loaded. It does the background work now, so that none is timed.
func (db *database) settle(ctx context.Context) error {
	const mark = "CREATE TABLE loaded (n INTEGER)"
	if db.system == sqlite {
		// With the samples in sqlite_stat4, SQLite would compile a prepared statement anew for each value.
		return db.exec(ctx, "ANALYZE", "DELETE FROM sqlite_stat4", "PRAGMA journal_mode=WAL", mark, "PRAGMA wal_checkpoint(TRUNCATE)")
	}
	// PostgreSQL reads an index alone only if the commits were on disk before the VACUUM.
	return db.exec(ctx, "CHECKPOINT", "VACUUM ANALYZE", mark, "CHECKPOINT")
}

func (db *database) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := db.pool.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}
