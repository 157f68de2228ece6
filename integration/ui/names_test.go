package ui_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// queue serves a job queue's table to the organisation Café Müller. A nil codec is the default.
func queue(t *testing.T, ids codec.Codec, options ...option) *site {
	db := dbtest.SQLiteBackends()[0].Open(t)
	dbtest.Exec(t, db, `CREATE TABLE jobs (id INTEGER PRIMARY KEY, org TEXT NOT NULL DEFAULT 'Café Müller', created_at INTEGER NOT NULL DEFAULT (unixepoch()),
		kind TEXT NOT NULL DEFAULT 'Send invoice', actor TEXT DEFAULT 'Ann Lee', title TEXT, state TEXT NOT NULL, attempt INTEGER, error TEXT)`,
		`INSERT INTO jobs (id, title, state, attempt, error) VALUES
			(13692, NULL, 'available', 0, NULL),
			(3695, 'Invoice 5', 'retryable', 1, 'timed out'),
			(3694, 'Invoice 4', 'running', 2, NULL),
			(3693, 'Invoice 3', 'completed', 3, 'timed out'),
			(3692, 'Invoice 2', 'discarded', 25, '{"error":"no address"}')`)
	store := dbtest.Table(t, db, sqlstore.Table{
		Dialect: sqlstore.SQLite, Name: "jobs", Tenant: []string{"org"}, ID: "id", Workflow: "kind", Status: "state",
		CreatedAt: "created_at", TimeUnit: time.Second, Codecs: sqlstore.Codecs{ID: ids},
		Statuses:    map[string]filter.Status{"running": filter.Running, "completed": filter.Completed, "discarded": filter.Failed},
		OtherStatus: filter.Pending,
		Labels:      sqlstore.Labels{"name": {Column: "title"}, "state": {Column: "state"}, "attempt": {Column: "attempt"}, "subject": {Column: "actor"}},
		Members:     sqlstore.Members{"error": storage.MemberError},
	})
	caller := runlist.Caller{Tenant: tenant.ID(codec.Tenant().Encode("Café Müller")), Scopes: ann.Scopes}
	options = append(options, func(c *runlist.Config, _ *ui.Config) {
		c.Authenticate = func(*http.Request) (runlist.Caller, error) { return caller, nil }
	})
	return serve(t, backend{Storage: store}, nil, options...)
}

func TestRunsInTheHostsOwnWords(t *testing.T) {
	b := newTab(t, queue(t, nil).url)
	b.open("")
	b.see(".tenant", "Café Müller")
	b.see("td.id", "13692", "3695", "3694", "3693", "3692")
	b.see("td.status", "available", "retryable", "running", "completed", "discarded")
	b.see("td.workflow", "Send invoice", "Invoice 5 Send invoice", "Invoice 4 Send invoice", "Invoice 3 Send invoice", "Invoice 2 Send invoice")
	b.see("td.about", "", "timed out", "attempt 2", "attempt 3", "attempt 25no address")

	b.follow(".tabs a", "Retrying 2")
	b.see("td.id", "3695", "3694")
	b.follow(".tabs a", "Pending 2")
	b.see(".states a", "available 1", "retryable 1")
	b.follow(".states a", "retryable")
	b.see("td.id", "3695")
	b.follow(".tabs a", "Failed 1")
	b.see("td.id", "3692")

	b.search("3693")
	b.see("td.id", "3693")
	b.follow("td.id", "3693")
	b.see("#error h2", "Error of an earlier attempt")
	b.see(".failure")

	b.open("?search=3692")
	b.see("td.id", "3692")
	b.follow("#reading a", "Search for it instead")
	b.see("td.id", "13692", "3692")

	b.search(`subject:"Ann Lee" attempt:>2`)
	b.see("td.id", "3693", "3692")
	b.followChip("Ann Lee", ".opposite")
	b.seeRows()
	await(b, typed, `attempt:>2 -subject:"Ann Lee"`)

	b.open("?run=3692")
	b.see("h1, .heading code", "discarded Invoice 2 Send invoice", "3692")
	assert.Contains(t, b.text("#facts"), "Ann Lee")
	assert.NotRegexp(t, `~20|_C3|0003692|listruns\.failed`, eval[string](b, `document.body.innerText`))
}

// letters hides a number, by writing a letter for each digit.
type letters struct{}

func (letters) Encode(stored string) string {
	return "hidden-job-id-" + strings.Map(func(r rune) rune { return r - '0' + 'a' }, stored)
}

func (letters) Decode(name string) (string, bool) {
	hidden, ok := strings.CutPrefix(name, "hidden-job-id-")
	return strings.Map(func(r rune) rune { return r - 'a' + '0' }, hidden), ok
}

func TestWhatAHostsCodecHidesStaysHidden(t *testing.T) {
	s := queue(t, letters{}, func(_ *runlist.Config, c *ui.Config) {
		c.TenantName = func(runlist.Caller) string { return "Müller & Söhne" }
		c.Notice = func(runlist.Caller) string { return "Imports are <late>" }
	})
	b := newTab(t, s.url)
	b.open("?status=failed")
	b.see(".tenant, .banner, td.id", "Müller & Söhne", "Imports are <late>", "hidden-job-id-dgjc")
	for _, text := range []string{"3692", "id:3692"} {
		b.search(text)
		b.seeRows()
	}
	assert.Equal(t, http.StatusNotFound, b.open("?run=3692"))
}
