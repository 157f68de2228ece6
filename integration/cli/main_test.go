// Package cli_test runs the built listruns tool against real databases.
package cli_test

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/client"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// installed is the directory into which the README's command has put the tool.
var installed = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "listruns-cli-")
	if err != nil {
		return "", err
	}
	dbtest.AtExit(func() { os.RemoveAll(dir) })
	install := exec.CommandContext(context.Background(), "go", "install", "./cmd/listruns")
	install.Dir, install.Env = "../..", append(os.Environ(), "GOBIN="+dir)
	if out, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("install the tool: %w\n%s", err, out)
	}
	return dir, nil
})

// command returns a command of the tool that runs outside the checkout.
func command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	dir, err := installed()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "listruns"), args...)
	cmd.Dir = dir
	return cmd
}

func listruns(t testing.TB, args ...string) hosttest.Result {
	t.Helper()
	return hosttest.Run(t, command(t, args...))
}

var (
	sqlite   = dbtest.SQLiteBackends()[0]
	postgres = dbtest.PostgresBackend
	mariadb  = dbtest.MariaDBBackend
)

// A database is a new one, with its address for a driver and for the tool.
type database struct {
	*sql.DB
	dsn, url string
}

// newDatabase runs statements, which are written with "quotes".
func newDatabase(t testing.TB, b dbtest.Backend, statements ...string) database {
	t.Helper()
	d := database{dsn: b.NewDSN(t)}
	d.DB, d.url = dbtest.Open(t, b.Driver, d.dsn), urlOf(t, b, d.dsn)
	for _, statement := range statements {
		dbtest.Exec(t, d.DB, b.Translate(statement))
	}
	return d
}

// urlOf returns the tool's address of the database that a driver knows as dsn.
func urlOf(t testing.TB, b dbtest.Backend, dsn string) string {
	switch b.Dialect {
	case sqlstore.SQLite:
		return "sqlite:" + dsn
	case sqlstore.MySQL:
		c, err := mysql.ParseDSN(dsn)
		require.NoError(t, err)
		return (&url.URL{Scheme: "mysql", User: url.User(c.User), Host: c.Addr, Path: c.DBName}).String()
	}
	return dsn
}

// A peek is a running listruns peek.
type peek struct {
	root, link, token string
	warns             bool // the test gives it a row that it cannot list whole
}

func startPeek(t testing.TB, args ...string) *peek {
	t.Helper()
	p := new(peek)
	cmd := command(t, append([]string{"peek"}, args...)...)
	var stderr strings.Builder
	cmd.Stderr, cmd.Cancel = &stderr, func() error { return cmd.Process.Signal(os.Interrupt) }
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // its error is the context's
		assert.Zero(t, cmd.ProcessState.ExitCode(), stderr.String())
		assert.Equal(t, p.warns, strings.Contains(stderr.String(), "warning:"), stderr.String())
	})
	_, err = fmt.Fscanf(bufio.NewReader(stdout), "listening on %s\nopen %s\n", &p.root, &p.link)
	require.NoError(t, err)
	_, p.token, _ = strings.Cut(p.link, "?token=")
	return p
}

func (p *peek) client(t testing.TB, tenant string) *client.Client {
	t.Helper()
	c, err := client.New(client.Config{Browse: p.root + "/t/" + tenant + "/browse", Token: p.token})
	require.NoError(t, err)
	return c
}

func (p *peek) runs(t testing.TB, tenant string, req runlist.Request) (runs []storage.Run) {
	t.Helper()
	for run, err := range p.client(t, tenant).All(t.Context(), req) {
		require.NoError(t, err)
		runs = append(runs, run)
	}
	return runs
}
