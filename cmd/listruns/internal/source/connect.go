package source

import (
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/listruns/listruns/cmd/listruns/internal/sqlitefile"
)

const connectTimeout = 10 * time.Second

// Each function here takes what follows an address's scheme and colon.

func openSQLite(rest string) (*sql.DB, error) {
	paths := sqlitePaths(rest)
	found := slices.IndexFunc(paths, isFile)
	absolute, err := filepath.Abs(paths[max(found, 0)])
	if err != nil {
		return nil, err
	}
	if found >= 0 {
		return sqlitefile.Open(absolute), nil
	}
	if strings.ContainsAny(rest, "@=") { // it has options, and so perhaps a password
		absolute = "that path"
	}
	return nil, fmt.Errorf("there is no SQLite file at %s; sqlite: is followed by a file's path", absolute)
}

// openPostgres also returns the schema that the URL names, if any.
func openPostgres(rest string) (pool *sql.DB, schema string, err error) {
	u, params, err := parseURL("postgres:" + rest)
	if err != nil {
		return nil, "", err
	}
	schema = params.forPostgres()
	u.RawQuery = params.encode()
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, "", fmt.Errorf("the database's URL: %w", cause(err))
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // which also works through PgBouncer
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	// By default pgx cancels an abandoned query in the background, and the tool may exit first.
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: stopTimeout}
	}
	return stdlib.OpenDB(*config), schema, nil
}

// cause leaves out the text of pgx's own error, which quotes the URL.
func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return errors.New("it has an invalid setting")
}

func openMySQL(rest string) (*sql.DB, error) {
	u, params, err := parseURL("mysql:" + rest)
	if err != nil {
		return nil, err
	}
	socket, rootCertificate := params.forMySQL()
	config, err := mysql.ParseDSN("tcp(" + u.Host + ")/?" + params.encode())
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
	if socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	if rootCertificate != "" && config.TLS != nil {
		config.TLS.RootCAs, err = readCertificates(rootCertificate)
		if err != nil {
			return nil, err
		}
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func readCertificates(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("the root certificate of the database's URL: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", path)
	}
	return pool, nil
}
