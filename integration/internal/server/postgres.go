package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// Postgres is a PostgreSQL server that trusts every connection from loopback.
type Postgres struct {
	Bin     string // the directory of its programs
	Dir     string // its files; the cluster is in data/
	Port    int
	process *Process
}

// NewPostgres returns a server without a cluster. Its programs are those in
// LISTRUNS_POSTGRES_BIN, on PATH, or in Debian's place for them.
func NewPostgres() (*Postgres, error) {
	initdb, err := Find("initdb", "LISTRUNS_POSTGRES_BIN", "/usr/lib/postgresql/*/bin")
	if err == nil {
		initdb, err = filepath.EvalSymlinks(initdb) // the other tools may have no link beside it
	}
	if err != nil {
		return nil, err
	}
	p := &Postgres{Bin: filepath.Dir(initdb)}
	if p.Port, err = FreePort(); err == nil {
		p.Dir, err = TempDir()
	}
	return p, err
}

// StartPostgres creates a cluster and starts it with settings like "fsync=off".
func StartPostgres(settings ...string) (*Postgres, error) {
	return startCluster(settings, "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync", "--data-checksums")
}

// startCluster starts a new server on the cluster that a tool makes.
func startCluster(settings []string, tool string, args ...string) (*Postgres, error) {
	p, err := NewPostgres()
	if err != nil {
		return nil, err
	}
	err = p.Run(tool, args...)
	if err == nil {
		err = p.Start(settings...)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Run runs one of PostgreSQL's tools in p.Dir.
func (p *Postgres) Run(tool string, args ...string) error {
	return Run(p.Dir, filepath.Join(p.Bin, tool), args...)
}

// Start starts the cluster, or starts it again, and waits until it answers.
func (p *Postgres) Start(settings ...string) (err error) {
	args := []string{"-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(p.Port), "-k", "", "-c", "max_connections=200"}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	p.process, err = Start(p.Dir, func() error { return ExecPostgres(p.DSN(), "SELECT 1") }, filepath.Join(p.Bin, "postgres"), args...)
	return err
}

// Crash stops the server at once, without a checkpoint.
func (p *Postgres) Crash() {
	if p.process != nil {
		p.process.Stop(syscall.SIGQUIT)
		p.process = nil
	}
}

// Close stops the server and removes its files.
func (p *Postgres) Close() {
	p.Crash()
	os.RemoveAll(p.Dir)
}

// DSN returns the superuser's URL.
func (p *Postgres) DSN() string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", p.Port)
}

// ExecPostgres runs one statement on a connection of its own.
func ExecPostgres(dsn, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, dsn)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

// CreateDatabase creates a database with a linguistic collation on the server
// at the URL admin, and returns its URL and a function that drops it.
func CreateDatabase(admin string) (dsn string, drop func() error, err error) {
	u, err := url.Parse(admin)
	if err != nil {
		return "", nil, err
	}
	name := "listruns_" + strings.ToLower(rand.Text())
	create := "CREATE DATABASE " + name + " TEMPLATE template0 "
	if err := ExecPostgres(admin, create+"LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"); err != nil {
		// PostgreSQL 14 has no ICU databases.
		if libcErr := ExecPostgres(admin, create+"LOCALE 'en_US.UTF-8'"); libcErr != nil {
			return "", nil, errors.Join(err, libcErr)
		}
	}
	u.Path = "/" + name
	return u.String(), func() error { return ExecPostgres(admin, "DROP DATABASE "+name+" WITH (FORCE)") }, nil
}
