package main

import (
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

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "github.com/ncruces/go-sqlite3/driver" // registers "sqlite3"

	"github.com/listruns/listruns/storage/sqlstore"
)

// openDB opens the database that --store names. Only with create does it make
// a SQLite file, so that a mistyped path leaves none behind.
func openDB(store string, create bool) (db *sql.DB, config sqlstore.Config, err error) {
	switch scheme, path, _ := strings.Cut(store, ":"); {
	case scheme == "sqlite" && (path == ":memory:" || strings.HasPrefix(path, "//") && !strings.HasPrefix(path, "///")):
		return nil, config, usageError("--store takes the plain path of a file, as in sqlite:runs.db or sqlite:/var/lib/runs.db")
	case scheme == "sqlite" && path != "":
		db, err = openSQLite(path, create)
		return db, sqlstore.Config{Dialect: sqlstore.SQLite}, err
	case strings.HasPrefix(store, "postgres://") || strings.HasPrefix(store, "postgresql://"):
		db, err = openPostgres(store)
		return db, sqlstore.Config{Dialect: sqlstore.PostgreSQL}, err
	}
	// The value is not repeated, as it may hold a password.
	return nil, config, usageError("--store must be sqlite:PATH or a postgres:// URL")
}

func openSQLite(path string, create bool) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if !create {
			return nil, fmt.Errorf("%w: %s does not exist", sqlstore.ErrNeedsMigration, path)
		}
		// The file will hold the cursor key, so only its owner may read it.
		var f *os.File
		if f, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600); err == nil {
			err = f.Close()
		}
	}
	if err != nil {
		return nil, err
	}
	// The library needs none of these options; the host's own statements do.
	// modeof gives the write-ahead log the permissions of the database.
	dsn := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path),
		RawQuery: "mode=rw&_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=synchronous(full)&modeof=" + escape(path)}
	db, err := sql.Open("sqlite3", dsn.String())
	if err != nil {
		return nil, err
	}
	setPoolSize(db, runtime.GOMAXPROCS(0)+1) // each connection has a page cache of 2 MB
	return db, nil
}

// escape encodes a parameter of a SQLite URI, in which + is not a space.
func escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

func openPostgres(dsn string) (*sql.DB, error) {
	config, err := pgx.ParseConfig(dsn)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 3 * time.Second // leaves a request time to try a second host
	}
	db := stdlib.OpenDB(*config)
	setPoolSize(db, 16)
	return db, nil
}

// setPoolSize keeps every connection: by default, database/sql opens any number
// and closes all but two.
func setPoolSize(db *sql.DB, n int) {
	db.SetMaxOpenConns(n)
	db.SetMaxIdleConns(n)
}
