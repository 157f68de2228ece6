package faults_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/storage"
)

// memoryCap is an RLIMIT_DATA, which counts all private writable memory. Go
// reserves too much address space for RLIMIT_AS.
const memoryCap = 768 << 20

// largest is the size of inputs that bring a run just under its limit.
const largest = storage.MaxRunSize - 1024

func padding(size int) string { return `{"a":"` + strings.Repeat("x", size-len(`{"a":""}`)) + `"}` }

// nested returns inputs that give a run so many levels.
func nested(depth int) string {
	return `{"a":` + strings.Repeat("[", depth-2) + strings.Repeat("]", depth-2) + "}"
}

// capped runs a command under a memory cap, and gives it its input only then.
func capped(t *testing.T, s site, limit uint64, in io.Reader, out io.Writer, name string, args ...string) (stderr string, exit int) {
	t.Helper()
	var log strings.Builder
	cmd := s.Command(t, name, args...)
	cmd.Stdout, cmd.Stderr = out, &log
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	setLimit(t, cmd.Process, unix.RLIMIT_DATA, limit)
	_, _ = io.Copy(stdin, in) // a command that refuses its input stops reading
	stdin.Close()
	_ = cmd.Wait() // the status is returned
	return log.String(), cmd.ProcessState.ExitCode()
}

// endless is a line that has no end.
type endless struct{}

func (endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = '['
	}
	return len(p), nil
}

func TestLimits(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		s := newSite(t, store)
		host := s.Serve(t)
		limit := uint64(memoryCap)
		if s.isSQLite() {
			// Each of the host's connections has a heap of its own, which never shrinks.
			limit *= 2
		}
		setLimit(t, host.Cmd.Process, unix.RLIMIT_DATA, limit)
		l := startLoad(t, s, host, http.StatusServiceUnavailable)
		t.Run("request", func(t *testing.T) { testRequestLimits(t, s, host) })
		t.Run("run", func(t *testing.T) { testRunLimits(t, s, host) })
		t.Run("page", func(t *testing.T) { testPageLimit(t, s, host) })
		l.verify()
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", host.Cmd.Process.Pid))
		require.NoError(t, err)
		t.Logf("%s", regexp.MustCompile(`Vm(HWM|Data).*`).FindAll(status, -1))
	})
}

func testRequestLimits(t *testing.T, s site, host *hosttest.Server) {
	query := func(size int) string { return "?limit=" + strings.Repeat("9", size-len("limit=")) }
	for _, c := range []struct {
		path         string
		status, runs int
	}{
		{"/runs", 200, 50}, {"/runs?limit=99", 200, 99}, {"/runs?limit=100", 200, 100}, {"/runs?limit=101", 200, 100},
		{"/runs" + query(8<<10), 200, 100}, {"/runs" + query(8<<10+1), 400, 0}, {"/runs" + query(1000<<10), 400, 0},
		{"/host/example/runs" + query(8<<10), 200, 100}, {"/host/example/runs" + query(1000<<10), 400, 0},
		{historyPath + "?limit=64", 200, 64}, {historyPath + "?limit=65", 400, 0}, {historyPath + query(1000<<10), 400, 0},
	} {
		r := host.Get(t, c.path, s.token)
		runs, _ := r.JSON(t)["runs"].([]any)
		assert.Equal(t, []int{c.status, c.runs}, []int{r.Status, len(runs)}, "%.80s", c.path)
	}
	c := dial(t, host, "GET /runs?")
	_, err := io.Copy(c, endless{})
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded, "the host hangs up on an endless query")
}

func testRunLimits(t *testing.T, s site, host *hosttest.Server) {
	token := s.Key(t, "limits")
	for i, c := range []struct{ inputs, refusal string }{
		{padding(largest), ""}, {padding(storage.MaxRunSize), "8 MiB"}, {padding(40 << 20), "8 MiB"},
		{nested(storage.MaxRunDepth), ""}, {nested(storage.MaxRunDepth + 1), "deep"}, {nested(4_000_000), "deep"},
	} {
		stderr, exit := capped(t, s, memoryCap, strings.NewReader(runWith("limits", i, c.inputs)), nil, "import", "-")
		if c.refusal == "" {
			require.Zero(t, exit, stderr)
			assert.True(t, strings.Contains(string(host.Get(t, "/runs?limit=1", token).Body), c.inputs), "case %d is listed whole", i)
		} else {
			assert.Regexp(t, "^host: line 1: .{0,200}"+c.refusal+".{0,100}nothing was imported\n$", stderr)
		}
	}
	stderr, _ := capped(t, s, memoryCap, endless{}, nil, "import", "-")
	assert.Contains(t, stderr, "line 1: longer than 16 MiB")

	stderr, exit := capped(t, s, 16<<20, strings.NewReader(runWith("limits", 9, padding(largest))), nil, "import", "-")
	assert.NotZero(t, exit, "the cap binds: %s", stderr)
}

// In the long form, the runs of one page are larger than memoryCap.
func testPageLimit(t *testing.T, s site, host *hosttest.Server) {
	const maxPage, fit = 32 << 20, 4
	count, inputs, token := dbtest.Size(10, 100), padding(largest), s.Key(t, "large")
	statuses := strings.Fields("pending running paused waiting-approval waiting-input waiting-external completed failed cancelling cancelled")
	var parts []io.Reader
	for i := range count {
		before, after, _ := strings.Cut(runWith("large", i, "@"), "@")
		before = regexp.MustCompile("completed|failed").ReplaceAllString(before, statuses[i%len(statuses)])
		parts = append(parts, strings.NewReader(before), strings.NewReader(inputs), strings.NewReader(after))
	}
	stderr, exit := capped(t, s, memoryCap, io.MultiReader(parts...), nil, "import", "-")
	require.Zero(t, exit, stderr)

	for path, want := range map[string]int{
		"/runs?limit=4": fit, "/runs?limit=100": count,
		"/host/example/runs?limit=100&status=" + strings.Join(statuses[1:], ","): count - count/len(statuses),
	} {
		// Memory must not pile up, in pooled pages or on each connection in turn.
		for range dbtest.Size(0, 5) {
			require.Contains(t, []int{http.StatusOK, http.StatusServiceUnavailable}, host.Get(t, path, token).Status, "%s\n%.3000s", path, host.Log())
		}
		r := host.Get(t, path, token)
		for attempt := 0; r.Status == http.StatusServiceUnavailable && attempt < 5; attempt++ {
			t.Logf("%s timed out", path) // as it may on a loaded machine
			r = host.Get(t, path, token)
		}
		require.Equal(t, http.StatusOK, r.Status, "%s\n%.3000s", path, host.Log())
		assert.Less(t, len(r.Body), maxPage+512*count)
		var page struct {
			Runs []struct{ Inputs, Extensions json.RawMessage }
		}
		require.NoError(t, json.Unmarshal(r.Body, &page))
		require.Equal(t, want, len(page.Runs), path)
		for i, run := range page.Runs {
			// The last that would fit may give way to what is left of the others.
			if i < fit-1 || i == fit-1 && (want == fit || run.Extensions == nil) {
				assert.True(t, string(run.Inputs) == inputs && run.Extensions == nil, "run %d of %s is whole", i, path)
			} else {
				assert.Zero(t, len(run.Inputs))
				assert.JSONEq(t, `{"listruns.omitted":{"members":["inputs"]}}`, string(run.Extensions))
			}
		}
	}

	exported, out := io.Pipe()
	whole := make(chan int, 1)
	go func() {
		n, lines := 0, bufio.NewScanner(exported)
		for lines.Buffer(nil, 2*largest); lines.Scan(); {
			if len(lines.Bytes()) > largest {
				n++
			}
		}
		whole <- n
	}()
	stderr, exit = capped(t, s, memoryCap, http.NoBody, out, "export", "--tenant", "large")
	out.Close()
	assert.Zero(t, exit, "%.500s", stderr)
	assert.Equal(t, count, <-whole)
}
