// Package hosttest runs the reference host as a real process.
//
// A package that uses it calls dbtest.Main from TestMain.
package hosttest

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
)

var binary = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "listruns-host-")
	if err != nil {
		return "", err
	}
	dbtest.AtExit(func() { os.RemoveAll(dir) })
	path := filepath.Join(dir, "host.exe")
	out, err := exec.CommandContext(context.Background(), "go", "build", "-o", path, "github.com/listruns/listruns/examples/host").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build the host: %w\n%s", err, out)
	}
	return path, nil
})

// Command returns a command of the host that has not been started. It is killed
// when the test ends.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	path, err := binary()
	require.NoError(t, err)
	return exec.CommandContext(t.Context(), path, args...)
}

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// Run runs cmd to its end.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		require.NoError(t, err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// A Store is a value of --store.
type Store string

// SQLite returns a new store that has not been migrated.
func SQLite(t testing.TB) Store { return Store("sqlite:" + filepath.Join(t.TempDir(), "host.db")) }

// Postgres returns a new store that has not been migrated.
func Postgres(t testing.TB) Store { return Store(dbtest.PostgresDSN(t)) }

// Each runs a subtest on a new store of each kind, not yet migrated.
func Each(t *testing.T, test func(*testing.T, Store)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// Connect lets a test reach behind the host.
func (s Store) Connect(t testing.TB) *sql.DB {
	if path, ok := strings.CutPrefix(string(s), "sqlite:"); ok {
		return dbtest.Open(t, dbtest.SQLiteBackends()[0].Driver, path)
	}
	return dbtest.Open(t, dbtest.PostgresBackend.Driver, string(s))
}

// Command returns the host's command name on s.
func (s Store) Command(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	return Command(t, append([]string{name, "--store", string(s)}, args...)...)
}

// Try runs a command on s with some standard input, which may be nil.
func (s Store) Try(t testing.TB, stdin io.Reader, name string, args ...string) Result {
	t.Helper()
	cmd := s.Command(t, name, args...)
	cmd.Stdin = stdin
	return Run(t, cmd)
}

// Must runs a command that must succeed, and returns its output.
func (s Store) Must(t testing.TB, name string, args ...string) string {
	t.Helper()
	r := s.Try(t, nil, name, args...)
	require.Zero(t, r.Exit, r.Stderr)
	return r.Stdout
}

// Import imports lines, which must succeed.
func (s Store) Import(t testing.TB, lines string, flags ...string) {
	t.Helper()
	r := s.Try(t, strings.NewReader(lines), "import", append(flags, "-")...)
	require.Zero(t, r.Exit, r.Stderr)
}

// Key returns a new token of a tenant.
func (s Store) Key(t testing.TB, tenant string, flags ...string) string {
	t.Helper()
	return strings.TrimSpace(s.Must(t, "key", append(flags, "--tenant", tenant)...))
}
