package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib"       // registers "pgx"
	_ "github.com/ncruces/go-sqlite3/driver" // registers "sqlite3"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A bench is what the sections share.
type bench struct {
	runs, largest int
	dir, postgres string // a scratch folder, and a superuser's URL
	missed        []error
	cleanups      []func()
}

func (b *bench) start() (err error) {
	if b.dir, err = os.MkdirTemp("", "listruns-bench-"); err != nil {
		return err
	}
	b.cleanups = append(b.cleanups, func() { os.RemoveAll(b.dir) })
	if b.postgres = os.Getenv("LISTRUNS_POSTGRES_DSN"); b.postgres != "" {
		return nil
	}
	// Every contender's tables fit in the buffers at once, and are compressed as the
	// bundled one is. Commits stay durable.
	p, err := server.StartPostgres("shared_buffers=2GB", "max_wal_size=8GB", "default_toast_compression=lz4")
	if err != nil {
		return err
	}
	b.postgres, b.cleanups = p.DSN(), append(b.cleanups, p.Close)
	return nil
}

func (b *bench) close() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
}

// A database is a new one with the bundled tables.
type database struct {
	*sql.DB
	name    string
	dialect sqlstore.Dialect
	url     string // as the reference host's --store
	store   *sqlstore.Store
	drop    func() error
}

var dialects = []sqlstore.Dialect{sqlstore.SQLite, sqlstore.PostgreSQL}

// eachDatabase calls fn with a database of each dialect that holds n runs.
func (b *bench) eachDatabase(ctx context.Context, n, size int, fn func(*database) error) error {
	for _, dialect := range dialects {
		if err := b.withDatabase(ctx, dialect, n, size, fn); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) withDatabase(ctx context.Context, dialect sqlstore.Dialect, n, size int, fn func(*database) error) error {
	d, err := b.create(dialect)
	if err != nil {
		return err
	}
	defer d.drop() //nolint:errcheck // it is scratch
	defer d.Close()
	config := sqlstore.Config{Dialect: dialect}
	if err := sqlstore.Migrate(ctx, d.DB, config); err != nil {
		return err
	}
	if d.store, err = sqlstore.Open(ctx, d.DB, config); err != nil {
		return err
	}
	if err := dataset.Load(ctx, d.store.Put, n, size); err != nil {
		return err
	}
	if err := fn(d); err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	return nil
}

func (b *bench) create(dialect sqlstore.Dialect) (d *database, err error) {
	d = &database{dialect: dialect}
	if dialect == sqlstore.PostgreSQL {
		d.name = "PostgreSQL"
		if d.url, d.drop, err = server.CreateDatabase(b.postgres); err == nil {
			d.DB, err = sql.Open("pgx", d.url)
		}
		return d, err
	}
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "runs.db")
	d.name, d.url, d.drop = "SQLite", "sqlite:"+path, func() error { return os.RemoveAll(dir) }
	d.DB, err = sql.Open("sqlite3", "file:"+path+"?_pragma=busy_timeout(60000)&_pragma=synchronous(full)")
	return d, err
}

func (d *database) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := d.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

// settle finishes the database's background work, so that it is not timed.
func (d *database) settle(ctx context.Context) error {
	if d.dialect == sqlstore.PostgreSQL {
		return d.exec(ctx, "VACUUM ANALYZE", "CHECKPOINT")
	}
	// With statistics, SQLite would compile the peers' statements anew for each page.
	return d.exec(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
}

// build compiles a stripped program and returns its path.
func (b *bench) build(ctx context.Context, pkg string) (string, error) {
	path := filepath.Join(b.dir, filepath.Base(pkg)+".exe")
	_, err := command(ctx, "go", "build", "-ldflags=-s -w", "-o", path, "github.com/listruns/listruns/"+pkg)
	return path, err
}

func command(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}
