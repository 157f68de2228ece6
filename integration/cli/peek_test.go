package cli_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/runlist"
)

var jobs = []string{
	`create table jobs (id integer primary key, org varchar(40) not null, kind varchar(40) not null, state varchar(20) not null, created_at bigint not null)`,
	`insert into jobs values (1, 'acme', 'build', 'done', 1772323200), (2, 'acme', 'build', 'failed', 1772323201), (3, '<b>Ёж & Co', 'secret-plan, полный', 'done', 1772323202)`,
}

func get(t testing.TB, browser *http.Client, address string) (status int, body string) {
	t.Helper()
	resp, err := browser.Get(address)
	require.NoError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, string(text)
}

func TestPeekFromItsLinkToATenantsPage(t *testing.T) {
	db := newDatabase(t, sqlite, jobs...)
	before, err := os.ReadFile(db.dsn)
	require.NoError(t, err)
	t.Setenv("LISTRUNS_DB", db.url)
	p := startPeek(t)
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	browser := &http.Client{Jar: jar}

	for _, path := range []string{"/", "/?token=wrong", "/tenants", "/runs", "/t/acme/", "/t/acme/browse", "/t/acme/browse/summary"} {
		status, body := get(t, browser, p.root+path)
		assert.Equal(t, http.StatusUnauthorized, status, path)
		assert.NotContains(t, body, "build", path)
		assert.NotContains(t, body, "Ёж", path)
	}
	_, body := get(t, browser, p.link)
	assert.Contains(t, body, `href="/t/acme/">acme</a>`)
	assert.Contains(t, body, "&lt;b&gt;Ёж &amp; Co")
	_, body = get(t, browser, p.root+"/t/acme/")
	assert.Contains(t, body, "build")
	assert.NotContains(t, body, "secret-plan")
	_, body = get(t, browser, p.root+"/tenants?value="+url.QueryEscape("<b>Ёж & Co"))
	assert.Contains(t, body, "secret-plan")

	t.Setenv("RUNLIST_TOKEN", p.token)
	assert.Equal(t, 1, strings.Count(listruns(t, "list", "--url", p.root, "--status", "failed", "--format", "json").Stdout, "\n"))
	odd := p.root + "/t/" + url.PathEscape("<b>Ёж & Co")
	for flag, address := range map[string]string{"--url": odd, "--browse": odd + "/browse"} {
		assert.Contains(t, listruns(t, "list", flag, address, "--workflow", "secret-plan, полный").Stdout, "  secret-plan, полный  ", flag)
	}
	assert.Contains(t, listruns(t, "list", "--url", p.root, "--workflow", "build,deploy").Stderr, "repeat --workflow")
	assert.Contains(t, listruns(t, "summary", "--url", p.root, "--browse", "/browse").Stdout, "2 runs")
	assert.Contains(t, listruns(t, "list", "--url", p.link).Stderr, "RUNLIST_TOKEN")
	checked := listruns(t, "check", "--url", p.root+"/t/acme/runs", "--format", "json")
	assert.Zero(t, checked.Exit, checked.Stdout)

	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	defer writer.Close()
	var stderr strings.Builder
	list := command(t, "list", "--url", p.root)
	list.Stdout, list.Stderr = writer, &stderr
	assert.NoError(t, list.Run(), "a closed pipe")
	assert.Empty(t, stderr.String())

	after, err := os.ReadFile(db.dsn)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

func TestASlowPageNamesTheIndex(t *testing.T) {
	db := newDatabase(t, postgres, jobs...)
	p := startPeek(t, "--db", db.url, "--table", "jobs", "--timeout", "50ms", "--where", "id <> 1 or pg_sleep(id) is not null")
	for _, path := range []string{"/t/acme/", "/t/acme/runs"} {
		_, body := get(t, http.DefaultClient, p.root+path+"?token="+p.token)
		assert.Contains(t, body, "needs an index", path)
		assert.Contains(t, body, "CREATE INDEX", path)
	}
}

func TestOnlyReads(t *testing.T) {
	db := newDatabase(t, postgres, append(jobs, `create sequence counter`)...)
	result := listruns(t, "map", "--db", db.url, "--table", "jobs", "--status", "nextval('counter')")
	assert.Contains(t, result.Stderr, "read-only transaction")
}

func TestAReaderNeedsOnlyTheTable(t *testing.T) {
	db := newDatabase(t, postgres, `create schema "Ops"`, `create table "Ops".flows (id int primary key, name text)`,
		`create table "Ops"."Job Runs" (id int primary key, "flowId" int references "Ops".flows, "Status" text, "createdAt" timestamptz not null)`,
		`insert into "Ops".flows values (7, 'hidden')`, `insert into "Ops"."Job Runs" values (1, 7, 'Running', now())`,
		`create role cli_reader`, `grant usage on schema "Ops" to cli_reader`, `grant select on "Ops"."Job Runs" to cli_reader`)
	t.Cleanup(func() {
		_, err := db.Exec(`drop owned by cli_reader; drop role cli_reader`)
		assert.NoError(t, err)
	})
	p := startPeek(t, "--db", withParameter(t, db.url, "role", "cli_reader"), "--table", "Ops.Job Runs")
	assert.Equal(t, "7", p.runs(t, "default", runlist.Request{})[0].WorkflowID)
}

func withParameter(t *testing.T, address, name, value string) string {
	u, err := url.Parse(address)
	require.NoError(t, err)
	query := u.Query()
	query.Set(name, value)
	u.RawQuery = query.Encode()
	return u.String()
}

func TestNoMessageHasThePassword(t *testing.T) {
	dbtest.Each(t, []dbtest.Backend{postgres, mariadb}, func(t *testing.T, b dbtest.Backend) {
		u, err := url.Parse(newDatabase(t, b).url)
		require.NoError(t, err)
		at := "@" + u.Host + u.Path
		for address, want := range map[string]string{
			"://nobody:hunter2" + at:                        "nobody",
			"://nobody:hunter2" + at + "?connect_timeout=x": "",
			"://nobody:hunter2" + at + "?timeout=x":         "",
			"://nobody:12/hunter2" + at:                     "%2F",
			"://nobody:12#hunter2" + at:                     "%23",
			"://nobody:hunter2%zz" + at:                     "%25",
			"x://nobody:hunter2" + at:                       "must be sqlite:PATH",
		} {
			fails(t, listruns(t, "peek", "--table", "jobs", "--db", u.Scheme+address), want)
		}
	})
}

func fails(t *testing.T, result hosttest.Result, want string) {
	t.Helper()
	assert.NotZero(t, result.Exit)
	assert.Empty(t, result.Stdout)
	assert.Contains(t, result.Stderr, want)
	assert.NotContains(t, result.Stderr, "hunter2")
}
