package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	_ "github.com/ncruces/go-sqlite3/driver" // registers "sqlite3"

	"github.com/listruns/listruns/storage/sqlstore"
)

// A database is what --store names. It has two pools, so that writers who wait
// for a lock never hold the connections that readers need.
type database struct {
	reads, writes *sql.DB
	config        sqlstore.Config
	maxLists      int // store calls in flight, which leave some of reads free
}

// Besides the lists' connections, these are for the host's own look-ups, such as
// of a token, and for writes.
const lookupConns, writeConns = 2, 8

// openDatabase makes a SQLite file only with create, so that a mistyped path
// leaves none behind.
func openDatabase(store string, create bool) (d database, err error) {
	switch scheme, path, _ := strings.Cut(store, ":"); {
	case scheme == "sqlite" && (path == ":memory:" || passwordSetting.MatchString(path) || strings.HasPrefix(path, "//") && !strings.HasPrefix(path, "///")):
		return d, usageError("--store takes the plain path of a file, as in sqlite:runs.db or sqlite:/var/lib/runs.db")
	case scheme == "sqlite" && path != "":
		d, err = openSQLite(path, create)
	case strings.HasPrefix(store, "postgres://") || strings.HasPrefix(store, "postgresql://"):
		d, err = openPostgres(store)
	default:
		// The value is not repeated, as it may hold a password.
		return d, usageError("--store must be sqlite:PATH or a postgres:// URL")
	}
	if err == nil {
		setPoolSize(d.reads, d.maxLists+lookupConns)
		setPoolSize(d.writes, writeConns)
	}
	return d, err
}

func (d database) close() error { return errors.Join(d.reads.Close(), d.writes.Close()) }

func (d database) transact(ctx context.Context, fn func(*sql.Tx) error) error {
	tx, err := d.writes.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := fn(tx); err != nil {
		_ = tx.Rollback() // fn's error says more
		return err
	}
	return tx.Commit()
}

func openSQLite(path string, create bool) (d database, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return d, err
	}
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if !create {
			return d, fmt.Errorf("%w: %s does not exist", sqlstore.ErrNeedsMigration, path)
		}
		// The file will hold the cursor key, so only its owner may read it.
		var f *os.File
		if f, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600); err == nil {
			err = f.Close()
		}
	}
	if err != nil {
		return d, err
	}
	// The library needs none of these options; the host's own statements do.
	// modeof gives the write-ahead log the permissions of the database.
	dsn := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path),
		RawQuery: "mode=rw&_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=synchronous(full)&modeof=" + escape(path)}
	// SQLite works on this process's cores, and each connection has a heap of its own.
	d = database{config: sqlstore.Config{Dialect: sqlstore.SQLite}, maxLists: min(max(4, runtime.GOMAXPROCS(0)), 16)}
	if d.reads, err = sql.Open("sqlite3", dsn.String()); err == nil {
		d.writes, err = sql.Open("sqlite3", dsn.String())
	}
	return d, err
}

// escape encodes a parameter of a SQLite URI, in which + is not a space.
func escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

func openPostgres(dsn string) (database, error) {
	config, err := parsePostgresURL(dsn)
	if err != nil {
		return database{}, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 3 * time.Second // leaves a request time to try a second host
	}
	return database{
		reads: stdlib.OpenDB(*config), writes: stdlib.OpenDB(*config),
		config: sqlstore.Config{Dialect: sqlstore.PostgreSQL}, maxLists: 10,
	}, nil
}

// setPoolSize keeps every connection: by default, database/sql opens any number
// and closes all but two.
func setPoolSize(db *sql.DB, n int) {
	db.SetMaxOpenConns(n)
	db.SetMaxIdleConns(n)
}
