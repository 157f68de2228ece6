package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "github.com/ncruces/go-sqlite3/driver" // registers "sqlite3"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A depot holds the databases. Each is loaded once, and shared by the sections.
type depot struct {
	data     string // the directory of the databases
	reload   bool
	scratch  string
	keep     bool
	postgres *url.URL // of a superuser

	mu       sync.Mutex
	fresh    []string // the URLs of those that this process has loaded
	cleanups []func()
}

func (d *depot) start(ctx context.Context) (err error) {
	if d.scratch, err = server.TempDir(); err != nil {
		return err
	}
	d.atExit(func() { os.RemoveAll(d.scratch) })
	d.keep = d.data != ""
	if d.data, err = filepath.Abs(cmp.Or(d.data, d.scratch)); err != nil {
		return err
	}
	if err := os.MkdirAll(d.data, 0o755); err != nil {
		return err
	}
	dsn := os.Getenv("LISTRUNS_POSTGRES_DSN")
	if dsn == "" {
		if dsn, err = d.startPostgres(ctx); err != nil {
			return err
		}
	}
	d.postgres, err = url.Parse(dsn)
	return err
}

// startPostgres starts the cluster in the directory of the data.
func (d *depot) startPostgres(ctx context.Context) (dsn string, err error) {
	p, err := server.NewPostgres()
	if err != nil {
		return "", err
	}
	temporary := p.Dir
	defer os.RemoveAll(temporary)
	p.Dir = filepath.Join(d.data, "postgres")
	if _, err = os.Stat(p.Dir); errors.Is(err, fs.ErrNotExist) {
		// The server's user owns the temporary directory. Unlike os.Rename, mv crosses file systems.
		if _, err = command(ctx, "mv", temporary, p.Dir); err == nil {
			err = p.Run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
		}
	}
	if err != nil {
		return "", err
	}
	// The tables of a comparison fit in the buffers at once, and are compressed as the
	// bundled one is. No GROUP BY spills to disk. Commits stay durable.
	if err := p.Start("shared_buffers=4GB", "work_mem=256MB", "max_wal_size=16GB", "default_toast_compression=lz4"); err != nil {
		return "", err
	}
	d.atExit(func() {
		_ = p.Run("pg_ctl", "stop", "-D", "data", "-m", "fast") // after a crash, the next start only takes longer
		p.Crash()
	})
	return p.DSN(), nil
}

func (d *depot) atExit(cleanup func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cleanups = append(d.cleanups, cleanup)
}

func (d *depot) close() {
	for _, cleanup := range slices.Backward(d.cleanups) {
		cleanup()
	}
}

// A layout is a way to keep runs in a database.
type layout struct {
	name string
	load func(context.Context, *database) error
}

var bundledLayout = layout{"bundled", func(ctx context.Context, db *database) error {
	config := sqlstore.Config{Dialect: db.dialect}
	if err := sqlstore.Migrate(ctx, db.DB, config); err != nil {
		return err
	}
	store, err := sqlstore.Open(ctx, db.DB, config)
	if err != nil {
		return err
	}
	defer store.Close()
	return db.set.Load(ctx, store.Put)
}}

// A database holds one data set in one layout.
type database struct {
	*sql.DB // once it is open
	dialect sqlstore.Dialect
	set     dataset.Set
	layout  layout
	name    string
	path    string // of a SQLite file
	url     string // as the reference host's --store

	unsorting *sql.DB // see inOrder
}

// database says where a database is, whether or not it has been loaded.
func (d *depot) database(dialect sqlstore.Dialect, set dataset.Set, l layout) *database {
	db := &database{dialect: dialect, set: set, layout: l, name: fmt.Sprint("listruns_", l.name, "_", set)}
	if dialect == sqlstore.SQLite {
		db.path = filepath.Join(d.data, db.name+".db")
		db.url = "sqlite:" + db.path
	} else {
		u := *d.postgres
		u.Path = "/" + db.name
		db.url = u.String()
	}
	return db
}

// open connects to db, after loading it if that has not been done to the end. A
// set without runs is there to be written to, so it is always new.
func (d *depot) open(ctx context.Context, db *database) error {
	if err := db.connect(false); err != nil {
		return err
	}
	d.mu.Lock()
	outdated := d.reload && db.layout.name == bundledLayout.name && !slices.Contains(d.fresh, db.url)
	d.fresh = append(d.fresh, db.url)
	d.mu.Unlock()
	if outdated || db.set.Runs == 0 || db.exec(ctx, "SELECT * FROM loaded") != nil {
		db.close()
		if err := cmp.Or(d.load(ctx, db), db.connect(false)); err != nil {
			return fmt.Errorf("load %s: %w", db.name, err)
		}
	}
	if db.dialect == sqlstore.SQLite {
		return nil
	}
	return db.exec(ctx, "CREATE EXTENSION IF NOT EXISTS pg_prewarm",
		"SELECT pg_prewarm(oid) FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')")
}

func (d *depot) load(ctx context.Context, db *database) error {
	began := time.Now()
	if err := cmp.Or(d.drop(db), d.create(db), db.connect(true)); err != nil {
		return err
	}
	defer db.close()
	if !d.keep && os.Getenv("LISTRUNS_POSTGRES_DSN") != "" {
		d.atExit(func() { _ = d.drop(db) }) // it is scratch
	}
	if err := db.layout.load(ctx, db); err != nil {
		return err
	}
	// Background work is done now, so that it is not timed. SQLite gets no statistics:
	// with them, it would compile the peers' statements anew for each page.
	// PostgreSQL reads an index alone only if the commits were on disk before the VACUUM.
	const mark = "CREATE TABLE loaded (n INTEGER)"
	settle := []string{"CHECKPOINT", "VACUUM ANALYZE", mark, "CHECKPOINT"}
	if db.dialect == sqlstore.SQLite {
		settle = []string{"PRAGMA journal_mode=WAL", mark, "PRAGMA wal_checkpoint(TRUNCATE)"}
	}
	if err := db.exec(ctx, settle...); err != nil {
		return err
	}
	if took := time.Since(began).Seconds(); took > 10 {
		fmt.Fprintf(os.Stderr, "(loading %s took %.0f s)\n", filepath.Base(cmp.Or(db.path, db.name)), took)
	}
	return nil
}

func (d *depot) create(db *database) error {
	if db.dialect == sqlstore.SQLite {
		return nil
	}
	return server.ExecPostgres(d.postgres.String(), "CREATE DATABASE "+db.name+" TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
}

func (d *depot) drop(db *database) error {
	if db.dialect == sqlstore.SQLite {
		return cmp.Or(os.RemoveAll(db.path), os.RemoveAll(db.path+"-wal"), os.RemoveAll(db.path+"-shm"))
	}
	return server.ExecPostgres(d.postgres.String(), "DROP DATABASE IF EXISTS "+db.name+" WITH (FORCE)")
}

// connect opens the pool. One for loading has much memory, and does not wait for the disk.
func (db *database) connect(loading bool) (err error) {
	if db.dialect == sqlstore.SQLite {
		options := "_pragma=synchronous(full)"
		if loading {
			options = "_pragma=synchronous(off)&_pragma=cache_size(-50000)"
		}
		db.DB, err = sql.Open("sqlite3", "file:"+db.path+"?_pragma=busy_timeout(60000)&"+options)
		return err
	}
	u, err := url.Parse(db.url)
	if err != nil {
		return err
	}
	if query := u.Query(); loading {
		query.Set("synchronous_commit", "off")
		query.Set("maintenance_work_mem", "512MB")
		u.RawQuery = query.Encode()
	}
	db.DB, err = sql.Open("pgx", u.String())
	return err
}

// inOrder returns a pool on which a keyset query follows its index. PostgreSQL's one plan
// for all values would otherwise sort the tenant's runs for a long page.
func (db *database) inOrder() (*sql.DB, error) {
	if db.dialect == sqlstore.SQLite {
		return db.DB, nil
	}
	if db.unsorting == nil {
		config, err := pgx.ParseConfig(db.url)
		if err != nil {
			return nil, err
		}
		config.RuntimeParams["enable_sort"], config.RuntimeParams["jit"] = "off", "off"
		db.unsorting = stdlib.OpenDB(*config)
	}
	return db.unsorting, nil
}

func (db *database) close() {
	for _, pool := range []*sql.DB{db.DB, db.unsorting} {
		if pool != nil {
			pool.Close()
		}
	}
}

func (db *database) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}
