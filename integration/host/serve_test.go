package host_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/integration/internal/server"
)

func TestDemo(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		dbtest.Missing(t, "curl is not installed")
	}
	dir := t.TempDir()
	for range 2 { // the second start finds the samples of the first
		cmd := hosttest.Command(t, "--addr", "127.0.0.1:0")
		cmd.Dir = dir
		host, pasted := hosttest.Start(t, cmd), 0
		for {
			line, err := host.Stdout.ReadString('\n')
			require.NoError(t, err, host.Log())
			if strings.Contains(line, "Ctrl-C") {
				break
			}
			if link, ok := strings.CutPrefix(strings.TrimSpace(line), host.URL); ok {
				v := newVisitor(t, host.URL)
				assert.Equal(t, "/ui/", v.send(link, nil).path)
				assert.Contains(t, v.send("/ui/?label=error:gateway_timeout", nil).body, "payment gateway did not answer")
				retryInTheDemo(t, v)
				pasted++
			}
			if !strings.HasPrefix(line, "curl ") {
				continue
			}
			out, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output()
			require.NoError(t, err)
			var page struct{ Runs, Buckets []any }
			require.NoError(t, json.Unmarshal(out, &page))
			assert.NotEmpty(t, append(page.Runs, page.Buckets...), line)
			pasted++
		}
		assert.Equal(t, 7, pasted)
		assert.InDelta(t, 50_000, strings.Count(export(t, hosttest.Store("sqlite:"+dir+"/.demo/runs.db")), "\n"), 2_500)
		assert.Zero(t, host.Stop(os.Interrupt))
	}
}

func TestCreateGetAndList(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		store.Must(t, "migrate")
		host := store.Serve(t)
		token, other := store.Key(t, "anon:acme"), store.Key(t, "globex")
		assert.Regexp(t, `^rl_[^_]+_\w+$`, token)

		var snapshots []any
		var path string
		for range 3 {
			r := host.Do(t, "POST", "/runs", token, `{"workflowId":"build","WORKFLOWID":"x","inputs":[],"tags":["夜間","Z\ud83d"]}`)
			require.Equal(t, http.StatusCreated, r.Status)
			created := r.JSON(t)
			path = created["statusUrl"].(string)
			assert.Equal(t, []any{"pending", path + "/events"}, []any{created["status"], created["eventsUrl"]})
			snapshot := host.Get(t, path, token).JSON(t)
			assert.Equal(t, []any{created["runId"], "build"}, []any{snapshot["runId"], snapshot["workflowId"]})
			assert.Equal(t, []any{"夜間", "Z\uFFFD"}, snapshot["tags"])
			snapshots = append([]any{snapshot}, snapshots...)
		}
		assert.Equal(t, snapshots, host.Get(t, "/runs", token).JSON(t)["runs"])
		assert.JSONEq(t, `{"runs":[]}`, string(host.Get(t, "/runs?tenantId=anon:acme", other).Body))

		reader := store.Key(t, "globex", "--scopes", "runs:read")
		for _, c := range []struct{ method, path, token, body, want string }{
			{"GET", strings.Replace(path, "~3Aacme~2F", ":acme%2F", 1), token, "", "200 <nil>"},
			{"GET", path, other, "", "403 id_tenant_mismatch"},
			{"GET", "/runs/nobody~2F0123456789abcdef", other, "", "403 id_tenant_mismatch"},
			{"GET", "/runs/globex~2F0123456789abcdef", other, "", "404 not_found"},
			{"GET", "/runs/0123456789abcdef", other, "", "400 validation_error"},
			{"GET", "/runs/globex~2F%ff", other, "", "400 validation_error"},
			{"GET", path, "", "", "401 unauthenticated"},
			{"GET", "/runs", token + "x", "", "401 unauthenticated"},
			{"GET", "/runs", "rl_\xff_x", "", "401 unauthenticated"},
			{"GET", "/runs", store.Key(t, "globex", "--scopes", "runs:create"), "", "403 forbidden"},
			{"POST", "/runs", reader, `{"workflowId":"w"}`, "403 forbidden"},
			{"POST", "/runs", token, `{"workflowId":"a b"}`, "400 validation_error"},
			{"POST", "/runs", token, `{"workflowId":null}`, "400 validation_error"},
			{"POST", "/runs", token, `{"workflowId":"w","tags":"a"}`, "400 validation_error"},
			{"POST", "/runs", token, `{"workflowId":"w","tags":[null]}`, "400 validation_error"},
			{"POST", "/runs", token, `{"workflowId":"w","tags":["` + strings.Repeat("я", 257) + `"]}`, "400 validation_error"},
			{"POST", "/runs", token, strings.Repeat(" ", 1<<20+1), "413 payload_too_large"},
			{"DELETE", "/runs", token, "", "404 not_found"},
			{"GET", "/livez", "", "", "200 <nil>"},
			{"GET", "/readyz", "", "", "200 <nil>"},
		} {
			r := host.Do(t, c.method, c.path, c.token, c.body)
			assert.Equal(t, c.want, fmt.Sprint(r.Status, " ", r.JSON(t)["error"]), "%s %s", c.method, c.path)
			assert.Equal(t, "2.0", r.Header.Get("OpenWOP-Version"))
		}
		assert.Empty(t, host.Log())
	})
}

func TestRevoke(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		store.Must(t, "migrate")
		host, token, kept := store.Serve(t), store.Key(t, "acme"), store.Key(t, "acme")
		require.Equal(t, http.StatusOK, host.Get(t, "/runs", token).Status)
		for range 2 {
			store.Must(t, "revoke", strings.Split(token, "_")[1])
		}
		assert.Equal(t, "credential_revoked", host.Get(t, "/runs", token).JSON(t)["error"])
		assert.Equal(t, "unauthenticated", host.Get(t, "/runs", token+"x").JSON(t)["error"])
		assert.Equal(t, http.StatusOK, host.Get(t, "/runs", kept).Status)
		assert.Contains(t, store.Try(t, nil, "revoke", "nokey").Stderr, `no key has the id "nokey"`)
	})
}

func TestSecretsAreStoredHashed(t *testing.T) {
	store := hosttest.SQLite(t)
	store.Must(t, "migrate")
	parts, path := strings.Split(store.Key(t, "acme"), "_"), strings.TrimPrefix(string(store), "sqlite:")
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.True(t, strings.Contains(string(file), parts[1]))
	assert.False(t, strings.Contains(string(file), parts[2]))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestDiscovery(t *testing.T) {
	store := hosttest.SQLite(t)
	store.Must(t, "migrate")
	host := store.Serve(t)
	r := host.Get(t, "/.well-known/openwop", "")
	assert.JSONEq(t, `{"protocolVersions":["2.0"],"preferredVersion":"2.0","runList":
		{"status":"stable","since":"2.0","witness":"witnessable-gated","maxPageSize":100,"filters":["workflowId","status"]}}`, string(r.Body))
	for etag, want := range map[string]int{r.Header.Get("ETag"): 304, `"x", W/` + r.Header.Get("ETag"): 304, `"x"`: 200} {
		assert.Equal(t, want, host.Do(t, "GET", "/.well-known/openwop", "", "", "If-None-Match", etag).Status)
	}
}

func TestCursorsOutliveTheProcess(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		store.Must(t, "migrate")
		store.Import(t, lines(0, 3))
		token := store.Key(t, "acme")
		next := "/runs?cursor=" + store.Serve(t).Get(t, "/runs?limit=1", token).JSON(t)["nextCursor"].(string)
		store.Must(t, "migrate")
		assert.Len(t, store.Serve(t).Get(t, next, token).JSON(t)["runs"], 2)
		assert.Equal(t, http.StatusBadRequest, store.Serve(t, "RUNLIST_CURSOR_KEYS="+cursor.GenerateKey()).Get(t, next, token).Status)

		cmd := store.Command(t, "serve", "--addr", "127.0.0.1:0")
		cmd.Env = append(os.Environ(), "RUNLIST_CURSOR_KEYS=c2hvcnQ=")
		assert.Contains(t, hosttest.Run(t, cmd).Stderr, "RUNLIST_CURSOR_KEYS: cursor: key 1 has 5 bytes")
	})
}

func TestSIGTERMDrains(t *testing.T) {
	store := hosttest.SQLite(t)
	store.Must(t, "migrate")
	host, token := store.Serve(t), store.Key(t, "acme")
	dial := func() (net.Conn, error) {
		return new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(host.URL, "http://"))
	}
	conn, err := dial()
	require.NoError(t, err)
	defer conn.Close()
	const body = `{"workflowId":"w"}`
	fmt.Fprintf(conn, "POST /runs HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", token, len(body))
	answers := bufio.NewReader(conn)
	expect := func(status int) {
		resp, err := http.ReadResponse(answers, nil)
		require.NoError(t, err)
		defer resp.Body.Close()
		require.Equal(t, status, resp.StatusCode)
	}
	expect(http.StatusContinue)

	exit := make(chan int)
	go func() { exit <- host.Stop(syscall.SIGTERM) }()
	require.Eventually(t, func() bool {
		conn, err := dial()
		return err != nil || conn.Close() != nil
	}, time.Minute, time.Millisecond, "it stops accepting")
	_, err = io.WriteString(conn, body)
	require.NoError(t, err)
	expect(http.StatusCreated)
	assert.Zero(t, <-exit)
}

func TestRecoversFromADatabaseOutage(t *testing.T) {
	pg := dbtest.StartPostgres(t)
	store := hosttest.Store(pg.DSN())
	store.Must(t, "migrate")
	store.Import(t, lines(0, 3))
	host, token := store.Serve(t), store.Key(t, "acme")
	next := "/runs?cursor=" + host.Get(t, "/runs?limit=1", token).JSON(t)["nextCursor"].(string)

	pg.Crash()
	for path, want := range map[string]int{next: 503, "/readyz": 503, "/livez": 200} {
		r := host.Get(t, path, token)
		assert.Equal(t, want, r.Status, path)
		assert.NotContains(t, string(r.Body), "127.0.0.1")
	}
	require.NoError(t, pg.Start())
	assert.Len(t, host.Get(t, next, token).JSON(t)["runs"], 2)

	require.NoError(t, server.ExecPostgres(pg.DSN(), "DROP INDEX listruns_runs_by_status"))
	assert.Equal(t, http.StatusServiceUnavailable, host.Get(t, "/readyz", "").Status)
	assert.Contains(t, host.Log(), "index listruns_runs_by_status is missing")
}
