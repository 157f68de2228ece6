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

// plainJobs are the same in ASCII, for a database of any character set.
var plainJobs = []string{jobs[0], strings.NewReplacer("Ёж", "Hog", "полный", "full").Replace(jobs[1])}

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
	assert.Contains(t, body, `href="/t/acme/">acme <span class="count">2 runs</span></a>`)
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

func TestTenantsGoByTheirNames(t *testing.T) {
	dbtest.Each(t, []dbtest.Backend{sqlite, postgres, mariadb, dbtest.MySQLBackend}, func(t *testing.T, b dbtest.Backend) {
		db := newDatabase(t, b, `create table companies (id integer primary key, name varchar(40))`,
			`create table jobs (id integer primary key, org_id integer not null, kind varchar(9), state varchar(9), created_at bigint not null, deleted_at bigint,
				foreign key (org_id) references companies (id))`,
			`insert into companies values (7, 'Café Müller'), (8, 'Acme'), (9, 'Late')`,
			`insert into jobs values (1, 7, 'brew', 'done', 1772323200, null), (2, 7, 'brew', 'done', 1772323201, null), (3, 7, 'brew', 'done', 1772323202, 1772323203),
				(4, 8, 'launch', 'done', 1772323203, null)`)
		t.Setenv("LISTRUNS_DB", db.url)
		p := startPeek(t)
		open := func(path string) (int, string) { return get(t, http.DefaultClient, p.root+path+"?token="+p.token) }
		_, body := open("/")
		assert.Regexp(t, `(?s)"/t/7/".*Café Müller.*2 runs.*"/t/8/".*Acme.*1 run<`, body)
		_, body = open("/t/7/")
		assert.Contains(t, body, "Café Müller")
		_, body = open("/t/Acme/")
		assert.Contains(t, body, "launch")
		for _, path := range []string{"/t/9/", "/t/nobody/", "/t/nobody/browse"} {
			status, body := open(path)
			assert.Equal(t, http.StatusNotFound, status, path)
			assert.Contains(t, strings.ToLower(body), "no such tenant", path)
		}
		dbtest.Exec(t, db.DB, `insert into jobs values (5, 9, 'arrive', 'done', 1772323204, null)`)
		_, body = open("/t/9/")
		assert.Contains(t, body, "arrive")

		assert.Regexp(t, `(?s)\n5 .*tenant:Late\n4 .*tenant:Acme\n2 .*tenant:Café Müller\n1 `, listruns(t, "list").Stdout)
		assert.Regexp(t, `^2 runs`, listruns(t, "summary", "--tenant", "Café Müller").Stdout)
		assert.Contains(t, listruns(t, "get", "4").Stdout, "launch")
		assert.Contains(t, listruns(t, "get", "8/0000000000000004").Stdout, "launch")
		fails(t, listruns(t, "get", "4", "--tenant", "7"), "no run has")
		fails(t, listruns(t, "list", "--tenant", "nobody"), "no such tenant")
	})
}

func TestThePageNamesAnUnmappedStatus(t *testing.T) {
	db := newDatabase(t, sqlite, jobs...)
	p := startPeek(t, "--db", db.url)
	p.warns = true
	dbtest.Exec(t, db.DB, `update jobs set state = 'failure' where id = 1`)
	_, body := get(t, http.DefaultClient, p.root+"/t/acme/?token="+p.token)
	assert.NotContains(t, body, "--statuses")

	dbtest.Exec(t, db.DB, `update jobs set state = 'draining' where id = 1`)
	_, body = get(t, http.DefaultClient, p.root+"/t/acme/?token="+p.token)
	assert.Regexp(t, `listed as pending.*draining.*--statuses`, body)
}

func TestAView(t *testing.T) {
	dbtest.Each(t, []dbtest.Backend{sqlite, postgres, mariadb}, func(t *testing.T, b dbtest.Backend) {
		db := newDatabase(t, b, append(plainJobs, `create view acme_jobs as select id, kind, state, created_at from jobs where org = 'acme'`)...)
		assert.Regexp(t, `^RUN.*\n2 +build +failed.*\n1 +build +completed.*\n$`, listruns(t, "list", "--db", db.url, "--table", "acme_jobs").Stdout)
		assert.Contains(t, listruns(t, "map", "--db", db.url, "--table", "acme_jobs").Stdout, "sqlstore.NoIndex")
	})
}

func TestURLsFromSettings(t *testing.T) {
	for b, forms := range map[*dbtest.Backend][]string{
		&sqlite:   {"PATH", "file:PATH?connection_limit=1", "sqlite:///PATH", "sqlite://PATH", "jdbc:sqlite:PATH", "'db+sqlite:///PATH'"},
		&postgres: {"postgresql://AT?schema=app&pgbouncer=true&connection_limit=1", "postgresql+psycopg2://AT?sslmode=prefer", "jdbc:postgresql://AT?currentSchema=app&prepareThreshold=0"},
		&mariadb:  {"mysql+pymysql://AT?charset=utf8mb4,utf8", "mysql2://AT?ssl-mode=DISABLED&pool=5", "jdbc:mysql://AT?useSSL=false&serverTimezone=UTC"},
	} {
		t.Run(b.Name, func(t *testing.T) {
			db := newDatabase(t, *b, plainJobs...)
			if b == &postgres {
				dbtest.Exec(t, db.DB, `create schema app; create table app.jobs as select * from jobs where id = 2`)
			}
			_, at, _ := strings.Cut(db.url, "://")
			at, _, _ = strings.Cut(at, "?")
			for _, form := range forms {
				result := listruns(t, "summary", "--table", "jobs", "--db", strings.NewReplacer("PATH", db.dsn, "AT", at).Replace(form))
				want := "3 runs"
				if strings.Contains(form, "=app") {
					want = "1 run"
				}
				assert.True(t, strings.HasPrefix(result.Stdout, want), "%s: %s%s", form, result.Stdout, result.Stderr)
			}
		})
	}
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

func TestAReaderOfSomeColumns(t *testing.T) {
	db := newDatabase(t, postgres, append(jobs, `alter table jobs add error text`, `create role cli_partial`,
		`grant select (id, org, kind, state, created_at) on jobs to cli_partial`)...)
	t.Cleanup(func() {
		_, err := db.Exec(`drop owned by cli_partial; drop role cli_partial`)
		assert.NoError(t, err)
	})
	result := listruns(t, "get", "2", "--db", withParameter(t, db.url, "role", "cli_partial"))
	assert.Contains(t, result.Stdout, "failed", result.Stderr)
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
