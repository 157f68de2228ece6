package faults_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/listruns/listruns/integration/internal/hosttest"
)

// setLimit changes a soft limit of a process, and returns a function that lifts it.
func setLimit(t *testing.T, p *os.Process, resource int, value uint64) (lift func()) {
	t.Helper()
	var old unix.Rlimit
	require.NoError(t, unix.Prlimit(p.Pid, resource, nil, &old))
	require.NoError(t, unix.Prlimit(p.Pid, resource, &unix.Rlimit{Cur: value, Max: old.Max}, nil))
	return func() { require.NoError(t, unix.Prlimit(p.Pid, resource, &old, nil)) }
}

// sockets counts those that a host has open, besides the one that it listens on.
func sockets(host *hosttest.Server) int {
	n := -1
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", host.Cmd.Process.Pid))
	for _, path := range paths {
		if target, _ := os.Readlink(path); strings.HasPrefix(target, "socket:") {
			n++
		}
	}
	return n
}

var (
	blocked   = regexp.MustCompile(`^goroutine \d+ .*\[(IO wait|select|chan |sync\.|semacquire|sleep)`)
	ofRequest = regexp.MustCompile(`net/http\.\(\*conn|listruns/listruns/(runlist|storage)|awaitDone|jackc/pgx`)
)

// stuckGoroutines ends a host, and returns its goroutines that wait on behalf of a request.
func stuckGoroutines(t *testing.T, host *hosttest.Server) (stuck []string) {
	t.Helper()
	host.Stop(syscall.SIGQUIT)
	_, dump, _ := strings.Cut(host.Log(), "SIGQUIT: quit")
	require.Contains(t, dump, "net/http.(*Server).Serve")
	for stack := range strings.SplitSeq(dump, "\n\n") {
		// After a write that took over 15 ms, pgx reads ahead on that connection, even while it is idle.
		readsAhead := strings.Contains(stack, "(*BGReader).bgRead")
		if blocked.MatchString(stack) && ofRequest.MatchString(stack) && !readsAhead {
			stuck = append(stuck, stack)
		}
	}
	return stuck
}

// verifyNoLeak ends a host whose clients have left. All that it may still hold
// is idle connections to the database.
func verifyNoLeak(t *testing.T, s site, host *hosttest.Server) {
	t.Helper()
	db := s.Connect(t)
	db.SetMaxOpenConns(1)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var idle, busy int
		if !s.isSQLite() {
			require.NoError(c, db.QueryRowContext(t.Context(), `
				SELECT count(*) FILTER (WHERE state = 'idle'), count(*) FILTER (WHERE state <> 'idle') FROM pg_stat_activity
				WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`).Scan(&idle, &busy))
		}
		assert.Zero(c, busy, "busy sessions")
		assert.Equal(c, idle, sockets(host), "sockets")
	}, 2*patience, 10*tick) // the host waits up to two minutes for a client that has stalled
	if s.isSQLite() {
		// Any transaction left open, even one that reads, keeps this from finishing.
		require.Eventually(t, func() bool {
			var busy, frames, moved int
			return db.QueryRowContext(t.Context(), "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &moved) == nil && busy == 0
		}, patience, tick)
	}
	assert.Empty(t, stuckGoroutines(t, host))
}

func (s site) isSQLite() bool { return strings.HasPrefix(string(s.Store), "sqlite:") }
