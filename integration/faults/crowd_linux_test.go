package faults_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
)

// procValue returns a number from a file in a process's directory of /proc.
func procValue(t *testing.T, p *os.Process, file, name string) int {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.Pid, file))
	require.NoError(t, err)
	found := regexp.MustCompile(`(?m)^` + name + `:\s*(\d+)`).FindSubmatch(text)
	require.NotNil(t, found, "%s", text)
	n, err := strconv.Atoi(string(found[1]))
	require.NoError(t, err)
	return n
}

// A crowd asks for one tenant's 50 runs of 1 MiB, while another tenant lists its
// small ones. The test is not parallel, so that the others do not slow it down.
func TestACrowdAtLargeRuns(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		s := newSite(t, store)
		s.Import(t, lines(func(tenant string, i int) string { return runWith(tenant, i, padding(1<<20)) }, "large", 50))
		token := s.Key(t, "large")

		for name, path := range map[string]string{"list": "/runs", "one run": "/runs/large~2F" + opaque(0)} {
			t.Run("that does not read/"+name, func(t *testing.T) {
				host := s.Serve(t)
				for range 200 {
					require.NoError(t, dial(t, host, request(path, token)).SetReadBuffer(4096))
				}
				end := time.Now().Add(time.Duration(dbtest.Size(1, 60)) * time.Second)
				assertServesOthers(t, s, host, func() bool { return time.Now().Before(end) })
			})
		}

		t.Run("that reads one run", func(t *testing.T) {
			host := s.Serve(t)
			var readers sync.WaitGroup
			for range 24 {
				readers.Go(func() { assert.Greater(t, len(host.Get(t, "/runs/large~2F"+opaque(0), token).Body), 1<<20) })
			}
			readers.Wait()
		})

		t.Run("that reads", func(t *testing.T) {
			host := s.Serve(t)
			var readers sync.WaitGroup
			for range dbtest.Size(8, 32) {
				readers.Go(func() {
					c := dial(t, host, strings.Replace(request("/runs", token), "\r\n\r\n", "\r\nConnection: close\r\n\r\n", 1))
					n, err := io.Copy(io.Discard, c)
					assert.NoError(t, err)
					assert.Greater(t, int(n), 30<<20, "each waits its turn and gets its page")
				})
			}
			done := make(chan struct{})
			go func() { readers.Wait(); close(done) }()
			defer readers.Wait()
			assertServesOthers(t, s, host, func() bool {
				select {
				case <-done:
					return false
				default:
					return true
				}
			})
		})
	})
}

// assertServesOthers lists acme's runs for a while, and checks the host's memory.
func assertServesOthers(t *testing.T, s site, host *hosttest.Server, going func() bool) {
	var slowest time.Duration
	for ; going(); time.Sleep(4 * tick) {
		for _, path := range []string{"/runs", "/readyz"} {
			start := time.Now()
			require.Equal(t, http.StatusOK, host.Get(t, path, s.token).Status, path)
			slowest = max(slowest, time.Since(start))
		}
	}
	peak := procValue(t, host.Cmd.Process, "status", "VmHWM") >> 10
	t.Logf("at most %d MiB resident; the slowest small page took %s", peak, slowest)
	assert.Less(t, peak, 512, "MiB resident")
	assert.Less(t, slowest, time.Second)
}

// SQLite reads its file, and PostgreSQL's client its socket, with read calls,
// whose bytes the kernel counts.
func TestExportReadsAboutWhatItWrites(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		const size = 1 << 20
		count := dbtest.Size(100, 420)
		store.Must(t, "migrate")
		store.Import(t, lines(func(tenant string, i int) string { return runWith(tenant, i, padding(size)) }, "large", count))
		cmd := store.Command(t, "export", "--tenant", "large")
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		// With half a run unread, the command has read everything but cannot exit.
		_, err = io.CopyN(io.Discard, out, int64(count*size-size/2))
		require.NoError(t, err)
		read := procValue(t, cmd.Process, "io", "rchar")
		_, err = io.Copy(io.Discard, out)
		require.NoError(t, err)
		require.NoError(t, cmd.Wait())
		t.Logf("read %d MiB to write %d", read>>20, count)
		assert.InDelta(t, 1.1, float64(read)/float64(count*size), 0.2)
	})
}
