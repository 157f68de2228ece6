// Package source reads a host's database for map and peek: its catalogue, and a
// bounded sample of one table. It never writes.
package source

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/listruns/listruns/cmd/listruns/internal/sqlitefile"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

const connectTimeout = 10 * time.Second

// A DB is a database that is only read.
type DB struct {
	pool    *sql.DB
	dialect *dialect
}

// Open connects to sqlite:PATH, a postgres:// URL or a mysql:// URL.
func Open(ctx context.Context, address string) (db *DB, err error) {
	db = new(DB)
	switch scheme, path, _ := strings.Cut(address, ":"); scheme {
	case "sqlite":
		db.dialect = &sqliteDialect
		db.pool, err = openSQLite(path)
	case "postgres", "postgresql":
		db.dialect = &postgresDialect
		db.pool, err = openPostgres(address)
	case "mysql", "mariadb":
		db.dialect = &mysqlDialect
		db.pool, err = openMySQL(address)
	default:
		err = ErrScheme
	}
	if err != nil {
		return nil, err
	}
	db.pool.SetMaxOpenConns(4) // the database may be a busy host's
	db.pool.SetMaxIdleConns(4)
	if err := db.pool.PingContext(ctx); err != nil {
		db.Close()
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	return db, nil
}

func openSQLite(path string) (*sql.DB, error) {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") { // no shell expands it after sqlite:
		path = home + path[1:]
	}
	absolute, err := filepath.Abs(strings.TrimPrefix(path, "//"))
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(absolute); err == nil && !info.IsDir() {
		return sqlitefile.Open(absolute), nil
	}
	if strings.ContainsAny(path, "@=") { // it has options, and so perhaps a password
		absolute = "that path"
	}
	return nil, fmt.Errorf("there is no SQLite file at %s; sqlite: is followed by a file's path, and nothing else", absolute)
}

func openPostgres(address string) (*sql.DB, error) {
	u, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, fmt.Errorf("the database's URL: %w", cause(err))
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // which also works through PgBouncer
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	// By default pgx cancels an abandoned query in the background, and the tool may exit first.
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: stopTimeout}
	}
	return stdlib.OpenDB(*config), nil
}

// cause leaves out the text of pgx's own error, which quotes the URL.
func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return errors.New("it has an invalid setting")
}

func openMySQL(address string) (*sql.DB, error) {
	u, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	config, err := mysql.ParseDSN("tcp(" + u.Host + ")/?" + u.Query().Encode())
	if err != nil {
		return nil, fmt.Errorf("the database's URL: %w", err)
	}
	config.User, config.DBName, config.Logger = u.User.Username(), strings.TrimPrefix(u.Path, "/"), &mysql.NopLogger{}
	config.Passwd, _ = u.User.Password()
	if config.DBName == "" {
		return nil, errors.New("the URL names no database; write mysql://USER:PASSWORD@HOST/NAME")
	}
	if config.Timeout == 0 {
		config.Timeout = connectTimeout
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// Close closes the connections.
func (db *DB) Close() { db.pool.Close() }

// OpenTable opens a store whose every read is in a read-only transaction.
func (db *DB) OpenTable(ctx context.Context, t sqlstore.Table) (*sqlstore.TableStore, error) {
	t.Within = func(ctx context.Context, _ tenant.ID, read func(sqlstore.Querier) error) error {
		return db.readOnly(ctx, read)
	}
	return sqlstore.OpenTable(ctx, db.pool, t)
}

// readOnly runs read in a transaction that cannot write. A setting of the
// session would not do: a pooler would pass it on to the host's own clients.
func (db *DB) readOnly(ctx context.Context, read func(sqlstore.Querier) error) error {
	tx, err := db.pool.BeginTx(ctx, &sql.TxOptions{Isolation: db.dialect.snapshot, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // there is nothing to undo
	err = read(tx)
	if errors.Is(err, sqlitefile.ErrChanged) {
		return errChanged
	}
	return err
}

var errChanged = errors.New("another program opened and rewrote the database while it was being read; try again")

// query calls row after it has scanned each row into dest.
func (db *DB) query(ctx context.Context, query string, args, dest []any, row func()) error {
	mark := newMark()
	err := db.readOnly(ctx, func(q sqlstore.Querier) error {
		rows, err := q.QueryContext(ctx, mark+query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if err := rows.Scan(dest...); err != nil {
				return err
			}
			row()
		}
		return rows.Err()
	})
	if err != nil && ctx.Err() != nil && db.dialect.Dialect == sqlstore.MySQL {
		return errors.Join(err, db.killMySQL(ctx, mark))
	}
	return err
}
