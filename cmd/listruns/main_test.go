package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

type outcome struct {
	stdout, stderr string
	exit           int
}

func listruns(ctx context.Context, args ...string) outcome {
	var stdout, stderr strings.Builder
	exit := run(ctx, args, &stdout, &stderr)
	return outcome{stdout.String(), stderr.String(), exit}
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	o := listruns(t.Context(), args...)
	require.Zero(t, o.exit, o.stderr)
	return o.stdout
}

// newHost serves 12 runs, one every 6 hours from 1 March 2026, and returns its URL.
func newHost(t *testing.T) string {
	store := memory.New()
	for i := range 12 {
		created := time.Date(2026, 3, 1, 6*i, 0, 0, 0, time.UTC)
		run := storage.Run{
			ID: tenant.RunID{Tenant: "acme", Opaque: fmt.Sprintf("%016d", i)}, WorkflowID: []string{"build", "deploy", "build"}[i%3],
			Status: filter.Completed, CreatedAt: created, StartedAt: created, CompletedAt: created.Add(time.Duration(i) * 15 * time.Second),
			Owner: storage.Owner{Subject: storage.LegacySubject()}, Labels: filter.Labels{"branch": {[]string{"main", "夜间, v2"}[i%2]}},
		}
		if i%5 == 0 {
			run.Status, run.Error = filter.Failed, &storage.RunError{Code: "exit", Message: "=cmd|\x1b]0;title\a\u009b2J\u202e\r\nline two"}
		}
		require.NoError(t, store.Put(t.Context(), run))
	}
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	require.NoError(t, err)
	engine, err := runlist.New(store, runlist.Config{
		Keys: keys, MaxPageSize: 5, Logger: slog.New(slog.DiscardHandler),
		Authenticate: func(r *http.Request) (runlist.Caller, error) {
			if runlist.BearerToken(r) != "secret" {
				return runlist.Caller{}, runlist.ErrUnauthenticated
			}
			return runlist.Caller{Tenant: "acme", Scopes: []string{runlist.ScopeRead}}, nil
		},
	})
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/runs", engine)
	mux.Handle("/browse", engine.Browse())
	mux.Handle("/browse/summary", engine.Summary())
	mux.HandleFunc("/.well-known/openwop", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"protocolVersions": []string{"2.0"}, "preferredVersion": "2.0", "runList": engine.Capability()})
	})
	mux.HandleFunc("/portal/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in") })
	host := httptest.NewServer(mux)
	t.Cleanup(host.Close)
	t.Setenv(envToken, " secret\n")
	return host.URL
}

func TestListTable(t *testing.T) {
	host := newHost(t)
	assert.Equal(t, `RUN  WORKFLOW  STATUS     CREATED (Asia/Tokyo)   TOOK  DETAILS
11   build     completed  2026-03-04 03:00:00   2m45s  branch:夜间, v2
10   deploy    failed     2026-03-03 21:00:00   2m30s  =cmd| 2J\u202e
`, succeed(t, "list", "--url", host, "--browse", "/browse", "-n", "2", "--zone", "Asia/Tokyo"))
	assert.Contains(t, succeed(t, "list", "--url", host), "STARTED (UTC)")
	assert.Equal(t, outcome{stderr: "No runs.\n"}, listruns(t.Context(), "list", "--url", host, "--status", "paused"))
}

func TestListFilters(t *testing.T) {
	host := newHost(t)
	for _, c := range []struct {
		want []int
		args []string
	}{
		{[]int{11, 10, 9, 8, 7, 6, 5}, []string{"--limit", "7"}},
		{[]int{5, 0}, []string{"--status", "Failed,paused", "--workflow", "build"}},
		{[]int{7, 6, 5, 4}, []string{"--browse", "/browse", "--since", "2026-03-02", "--until", "2026-03-03"}},
		{[]int{2, 1, 0}, []string{"--browse", "/browse", "--until", "2026-03-02", "--zone", "Asia/Tokyo"}},
		{[]int{5, 7}, []string{"--browse", "/browse", "--label", "branch:夜间, v2", "--order", "oldest", "--skip", "2", "-n", "2"}},
		{[]int{10, 5}, []string{"--browse", "/browse", "--search", "LINE TWO", "--sort", "finished", "--finished-since", "2026-03-01 00:01"}},
		{[]int{11, 9, 5}, []string{"--browse", "/browse", "--filter", "-workflow:dep* duration:>1m", "--filter", "branch:夜*"}},
		{[]int{10, 2, 1, 0}, []string{"--browse", "/browse", "--filter", "created:<2026-03-02 OR id:10", "--zone", "Asia/Tokyo"}},
		{[]int{10, 5}, []string{"--browse", "/browse", "--status", "failed", "--sort", "duration", "-n", "2"}},
		{[]int{0, 1, 2, 3, 4, 5, 6}, []string{"--browse", "/browse", "--sort", "duration", "--order", "oldest", "-n", "7"}},
		{nil, []string{"--browse", "/browse", "--workflow", "Weekly sales/EU"}},
	} {
		var got []int
		for line := range strings.Lines(succeed(t, append([]string{"list", "--url", host, "--format", "json"}, c.args...)...)) {
			var run storage.Run
			require.NoError(t, run.UnmarshalJSON([]byte(line)))
			got = append(got, int(run.CompletedAt.Sub(run.StartedAt)/(15*time.Second)))
		}
		assert.Equal(t, c.want, got, c.args)
	}
}

func TestTextStaysText(t *testing.T) {
	host := newHost(t)
	output := map[string]string{}
	for _, format := range []string{"table", "csv", "json"} {
		output[format] = succeed(t, "list", "--browse", host+"/browse", "--format", format, "--status", "failed", "-n", "1")
		assert.False(t, strings.ContainsAny(output[format], "\x1b\a\r\u009b\u202e"), format)
	}
	assert.True(t, strings.HasPrefix(output["csv"], "\ufeff"), "the byte order mark, for Excel")
	rows, err := csv.NewReader(strings.NewReader(output["csv"])).ReadAll()
	require.NoError(t, err)
	assert.Contains(t, rows[1], `'=cmd|\x1b]0;title\a\u009b2J\u202e`+"\nline two")
	var run storage.Run
	require.NoError(t, run.UnmarshalJSON([]byte(output["json"])))
	assert.Equal(t, "=cmd|\x1b]0;title\a\u009b2J\u202e\r\nline two", run.Error.Message)
}

func TestParseTime(t *testing.T) {
	now, zone := time.Date(2026, 3, 30, 12, 0, 0, 0, time.UTC), time.FixedZone("", 2*3600)
	for text, want := range map[string]string{
		"90m": "03-30 10:30", "24h": "03-29 12:00", "7d": "03-23 12:00", "2w": "03-16 12:00", "1d12h": "03-29 00:00",
		"2026-03-10": "03-09 22:00", "2026-03-10T14:00": "03-10 12:00", "2026-03-10T14:00:00-01:00": "03-10 15:00",
		"": "", "24": "", "-1h": "", "yesterday": "", "3days": "", "2026-02-30": "",
	} {
		if got, ok := parseTime(text, now, zone); assert.Equal(t, want != "", ok, text) && ok {
			assert.Equal(t, want, got.UTC().Format("01-02 15:04"), text)
		}
	}
}

func TestSummary(t *testing.T) {
	url := newHost(t) + "/browse/summary"
	assert.Equal(t, `12 runs

STATUS        RUNS
completed        9  ████████████████████████
failed           3  ████████

LABEL:BRANCH  RUNS
main             6  ████████████████████████
夜间, v2         6  ████████████████████████

Created per day, 2026-02-28 to 2026-03-04 (UTC)
all        ·███·  peak 4
completed  ·███·  peak 3
failed     ·███·  peak 1
`, succeed(t, "summary", "--url", url, "--since", "2026-02-28", "--until", "2026-03-05", "--by", "status", "--by", "label:branch"))

	recent := succeed(t, "summary", "--url", url, "--until", "2026-03-31 12:00")
	assert.Contains(t, recent, "12 runs")
	assert.Contains(t, recent, "Created per day, 2026-03-02 to 2026-03-31")

	assert.JSONEq(t, `{"total":3,"exact":true,"by":{"workflow":[{"value":"build","count":2},{"value":"deploy","count":1}]}}`,
		succeed(t, "summary", "--url", url, "--status", "failed", "--by", "workflow", "--format", "json"))
}

func TestSummaryOfAFilter(t *testing.T) {
	counts := succeed(t, "summary", "--url", newHost(t)+"/browse", "--filter", "status:failed OR duration:>=150s", "--by", "status", "--format", "json")
	assert.JSONEq(t, `{"total":4,"exact":true,"by":{"status":[{"value":"failed","count":3},{"value":"completed","count":1}]}}`, counts)
}

func TestSummaryByCause(t *testing.T) {
	url := newHost(t) + "/browse"
	assert.Contains(t, succeed(t, "summary", "--url", url, "--by", "cause"), `=cmd| #\u202e     3`)

	var summary struct {
		By map[string][]struct{ Value string }
	}
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "summary", "--url", url, "--by", "cause", "--format", "json")), &summary))
	require.Len(t, summary.By["cause"], 1)
	assert.Contains(t, succeed(t, "summary", "--url", url, "--filter", `cause:"`+summary.By["cause"][0].Value+`"`), "3 runs")
}

func TestGet(t *testing.T) {
	browse := newHost(t) + "/browse"
	for _, id := range []string{"11", "0000000000000011", "acme/0000000000000011"} {
		assert.Equal(t, `Run       11
Workflow  build
Status    completed
Created   2026-03-03 18:00:00 UTC
Started   2026-03-03 18:00:00 UTC
Finished  2026-03-03 18:02:45 UTC
Took      2m45s
Labels    branch:夜间, v2
`, succeed(t, "get", id, "--browse", browse), id)
	}
	assert.Contains(t, succeed(t, "get", "10", "--browse", browse), "\nline two\n")
	assert.Contains(t, succeed(t, "get", "1", "--browse", browse, "--format", "json"), `"runId":"acme/0000000000000001"`)
}

func TestCheck(t *testing.T) {
	host := newHost(t)
	assert.Contains(t, succeed(t, "check", "--url", host), " 0 failed")
	t.Setenv(envToken, "wrong")
	o := listruns(t.Context(), "check", "--url", host, "--json")
	assert.Equal(t, exitFailed, o.exit)
	assert.Contains(t, o.stdout, `"outcome":"fail"`)
}

func TestMistakes(t *testing.T) {
	host := newHost(t)
	for _, c := range []struct {
		exit       int
		args, want string
	}{
		{exitUsage, "lsit", "Did you mean this?"},
		{exitUsage, "list", "--url"},
		{exitUsage, "list failed", "takes only flags"},
		{exitUsage, "list postgres://ann:hunter2@localhost/db", "goes in --db"},
		{exitUsage, "list --url localhost:8080", "http://"},
		{exitUsage, "list --url HOST --format xml", "table, json or csv"},
		{exitUsage, "list --url HOST --status faild", `--status "faild" is not one of pending`},
		{exitUsage, "list --url HOST --since 24h", "--since needs --browse"},
		{exitUsage, "list --browse HOST/browse --since yesterday", "--since \"yesterday\" is not a time"},
		{exitUsage, "list --browse HOST/browse --since 2026-03-01 --until 2026-03-01", "exclusive"},
		{exitUsage, "list --browse HOST/browse --since 1h --until 2h", "--until must be later than --since"},
		{exitUsage, "list --url HOST --token hunter2", "RUNLIST_TOKEN"},
		{exitUsage, "list --browse HOST/browse --zone Mars", "Europe/Berlin"},
		{exitUsage, "summary --url HOST/browse --by colour", "--by"},
		{exitUsage, "list --url HOST --filter status:failed", "--filter needs --browse"},
		{exitUsage, "list --browse HOST/browse --filter duration:>soon", "\n  duration:>soon\n            ^"},
		{exitUsage, "list --url HOST --table jobs", "not both"},
		{exitUsage, "get --browse HOST/browse", "one id"},
		{exitUsage, "get 7 --url HOST", "--browse"},
		{exitFailed, "get 77 --browse HOST/browse", `no run has the id or the name "77"`},
		{exitFailed, "list --url HOST/api", "--url takes the API's root"},
		{exitFailed, "list --url HOST/portal", "a web page"},
		{exitFailed, "summary --url HOST/runs", "whole address of the summary"},
	} {
		o := listruns(t.Context(), strings.Fields(strings.ReplaceAll(c.args, "HOST", host))...)
		assert.Equal(t, c.exit, o.exit, c.args)
		assert.Contains(t, o.stderr, c.want, c.args)
		assert.NotContains(t, o.stderr, "hunter2")
		assert.Empty(t, o.stdout, c.args)
	}
	t.Setenv(envToken, "")
	assert.Contains(t, listruns(t.Context(), "list", "--url", host).stderr, "Set RUNLIST_TOKEN")
}

func TestCompletion(t *testing.T) {
	assert.Contains(t, succeed(t, "completion", "bash"), "listruns")
	assert.Contains(t, succeed(t, "__complete", "list", "--status", ""), "waiting-approval")
}
