package ui_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"html"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

// A desk is a host with the action Retry, which leaves its run as it is, and a browser
// at which ann of acme is signed in.
type desk struct {
	*testing.T
	runs   *memory.Store
	engine *runlist.Engine
	keys   *cursor.Keys
	config ui.Actions
	page   http.Handler
	header http.Header // of each request; User and Tenant say who is signed in
	log    bytes.Buffer

	do   func(context.Context, ui.Act) error
	down error              // what the store answers
	edit func(*storage.Run) // changes each run as the store lists it

	mu    sync.Mutex
	acted []string
}

type deskUser struct{}

// ListRuns makes the desk a store with one method.
func (d *desk) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	if d.down != nil {
		return d.down
	}
	if d.edit != nil {
		page = editedPage{page, d.edit}
	}
	return d.runs.ListRuns(ctx, q, page)
}

type editedPage struct {
	storage.Page
	edit func(*storage.Run)
}

func (p editedPage) AddEncoded(encoded []byte, _ string) bool {
	run, err := storage.Decode(encoded)
	if err != nil {
		panic(err)
	}
	p.edit(&run)
	return p.Add(&run)
}

// newDesk has n failed runs, of which run 0 is the oldest.
func newDesk(t *testing.T, n int) *desk {
	d := &desk{T: t, runs: memory.New(), header: http.Header{"User": {"ann"}, "Tenant": {"acme"}}}
	for i := range n {
		d.put(failedRun(i))
	}
	var err error
	d.keys, err = cursor.ParseKeys(cursor.GenerateKey())
	require.NoError(t, err)
	d.use(d.runs)
	return d
}

func (d *desk) use(store storage.Storage) {
	var err error
	d.engine, err = runlist.New(store, runlist.Config{
		Keys: d.keys, Logger: slog.New(slog.NewTextHandler(&d.log, nil)),
		Authenticate: func(r *http.Request) (runlist.Caller, error) {
			ctx := context.WithValue(r.Context(), deskUser{}, r.Header.Get("User"))
			return runlist.Caller{Tenant: tenant.ID(r.Header.Get("Tenant")), Scopes: []string{runlist.ScopeRead}, Context: ctx}, nil
		},
	})
	require.NoError(d, err)
	user := func(c runlist.Caller) string { return c.Context.Value(deskUser{}).(string) }
	d.config = ui.Actions{Viewer: user, Ledger: ui.MemoryLedger(), List: []ui.Action{{
		Name: "Retry", Statuses: filter.Statuses(filter.Failed),
		Allowed: func(c runlist.Caller) bool { return user(c) != "reader" && d.header.Get("Demoted") == "" },
		Do: func(ctx context.Context, act ui.Act) error {
			d.mu.Lock()
			d.acted = append(d.acted, act.Run.ID.Opaque)
			d.mu.Unlock()
			if d.do == nil {
				return nil
			}
			return d.do(ctx, act)
		},
	}}}
	d.restart()
}

func (d *desk) restart() { d.page = ui.New(d.engine, ui.Config{Actions: d.config}) }

func (d *desk) put(runs ...storage.Run) { require.NoError(d, d.runs.Put(d.Context(), runs...)) }

func runID(i int) string { return fmt.Sprintf("%016d", i) }

func runIDs(numbers ...int) (ids []string) {
	for _, i := range numbers {
		ids = append(ids, runID(i))
	}
	return ids
}

func failedRun(i int) storage.Run {
	created := time.Unix(9e8+int64(i), 0)
	return storage.Run{
		ID: tenant.RunID{Tenant: "acme", Opaque: runID(i)}, CreatedAt: created, CompletedAt: created.Add(time.Second),
		WorkflowID: []string{"build", "deploy"}[i%2], Status: filter.Failed, Owner: storage.Owner{Subject: storage.LegacySubject()},
	}
}

// A screen is an answer, and the form for actions on it.
type screen struct {
	status        int
	text, address string
	fields        url.Values
	picks         []string
}

var (
	formAddress = regexp.MustCompile(`<form id="(?:act|batch)"[^>]* action="([^"]*)"`)
	hiddenField = regexp.MustCompile(`type="hidden" name="(viewer|once|pick|batch)" value="([^"]*)"`)
	checkbox    = regexp.MustCompile(`form="act" name="pick" value="([^"]*)"`)
	markup      = regexp.MustCompile(`<[^>]*>`)
)

func (d *desk) send(ctx context.Context, method, address string, form url.Values) screen {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, method, "/"+address, strings.NewReader(form.Encode()))
	r.Header = d.header.Clone()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	d.page.ServeHTTP(w, r)
	body := w.Body.String()
	words := strings.Fields(html.UnescapeString(markup.ReplaceAllString(body, "")))
	s := screen{status: w.Code, text: strings.Join(words, " ") + " ", fields: url.Values{}}
	if m := formAddress.FindStringSubmatch(body); m != nil {
		s.address = html.UnescapeString(m[1])
	}
	for _, m := range hiddenField.FindAllStringSubmatch(body, -1) {
		s.fields.Set(m[1], m[2])
	}
	for _, m := range checkbox.FindAllStringSubmatch(body, -1) {
		s.picks = append(s.picks, m[1])
	}
	return s
}

func (d *desk) open(address string) screen { return d.send(d.Context(), http.MethodGet, address, nil) }

// submit sends a screen's form, with further fields as names and values.
func (d *desk) submit(s screen, fields ...string) screen {
	form := maps.Clone(s.fields)
	for pair := range slices.Chunk(fields, 2) {
		form.Add(pair[0], pair[1])
	}
	return d.send(d.Context(), http.MethodPost, s.address, form)
}

func (d *desk) askAll(address string) screen { return d.submit(d.open(address), "all", "Retry") }

func TestAllThatMatchIsWhatWasCounted(t *testing.T) {
	d := newDesk(t, 14)
	done, foreign := failedRun(12), failedRun(100)
	done.Status, foreign.ID.Tenant = filter.Completed, "globex"
	d.put(done, foreign)
	question := d.askAll("?workflowId=build")
	assert.Contains(t, question.text, "Retry 6 runs?")
	assert.Empty(t, d.acted)

	failedAgain, succeeded := failedRun(2), failedRun(4)
	failedAgain.CompletedAt, succeeded.Status = time.Now(), filter.Completed
	d.put(failedRun(20), failedAgain, succeeded)
	require.NoError(t, d.runs.Delete(t.Context(), failedRun(6).ID))
	d.do = func(context.Context, ui.Act) error {
		d.put(failedRun(30 + 2*len(d.acted))) // which matches too
		return nil
	}
	result := d.submit(question)
	assert.Equal(t, runIDs(0, 8, 10), d.acted, "the oldest first")
	assert.Contains(t, result.text, "Finished: 3 done, 3 skipped.")
	assert.Regexp(t, `2 runs skipped. It has changed since you were asked.\s*2 4 `, result.text)
	assert.Regexp(t, `1 run skipped. It was deleted.*\s*6 `, result.text)
}

func TestRunsOfOneInstantAreTakenOldestFirst(t *testing.T) {
	d := newDesk(t, 0)
	for i := range 3 {
		run := failedRun(0)
		run.ID.Opaque = runID(i)
		d.put(run)
	}
	d.submit(d.askAll(""))
	assert.Equal(t, runIDs(0, 1, 2), d.acted)
}

func TestRunsThatMatchButAreLeftOut(t *testing.T) {
	d := newDesk(t, 5003)
	d.config.List[0].Applies = func(_ runlist.Caller, run *storage.Run) bool { return run.WorkflowID == "deploy" }
	d.restart()
	question := d.askAll("?status=failed")
	assert.Contains(t, question.text, "Retry 2,501 runs?", "the others do not count against the limit")
	assert.Contains(t, question.text, "2,502 of the runs that match will be left alone")
	assert.NotContains(t, d.askAll("?workflowId=deploy").text, "left alone")
}

func TestAQuestionNamesWhatTheOrderLeavesOut(t *testing.T) {
	d := newDesk(t, 1)
	assert.Contains(t, d.askAll("").text, "There is no filter.")
	assert.Contains(t, d.askAll("?sort=finished").text, "has finish time")
	assert.Contains(t, d.askAll("?sort=duration").text, "has duration")
}

func TestAllThatMatchInEachView(t *testing.T) {
	d := newDesk(t, 1100)
	untimed := failedRun(1100)
	untimed.CompletedAt = time.Time{}
	d.put(untimed)
	for address, want := range map[string]string{
		"":                                     "Retry 1,101 runs?",
		"?limit=10&order=oldest":               "Retry 1,101 runs?",
		"?sort=finished":                       "Retry 1,100 runs?",
		"?sort=duration":                       "Retry 1,100 runs?",
		"?sort=duration&filter=workflow:build": "Retry 550 runs?",
		"?sort=finished&last=24h":              "Nothing to do",
		"?status=failed&status=running":        "Retry 1,101 runs?",
		"?search=workflow:deploy":              "Retry 550 runs?",
		"?search=" + runID(7):                  "Retry 1 run?",
		"?filter=-status:failed":               "Nothing to do",
		"?since=2020-01-01T00:00:00Z":          "Nothing to do",
		"?until=1998-07-09T16:00:03.000Z":      "Retry 3 runs?",
	} {
		assert.Contains(t, d.askAll(address).text, want, address)
	}
	list := d.open("")
	list.address = "?status=running"
	assert.Contains(t, d.submit(list, "all", "Retry").text, "Nothing to do")
	assert.Empty(t, d.open("?status=running").fields, "no run there can be retried")
}

func TestSelectedRuns(t *testing.T) {
	for _, oneMethod := range []bool{false, true} {
		d := newDesk(t, 5)
		if oneMethod {
			d.use(d)
		}
		d.config.List[0].Applies = func(_ runlist.Caller, run *storage.Run) bool {
			if run.ID.Opaque == runID(0) {
				panic("oops")
			}
			return run.ID.Opaque != runID(3)
		}
		d.restart()
		foreign := failedRun(9)
		foreign.ID.Tenant = "globex"
		d.put(foreign)
		list := d.open("")
		require.Len(t, list.picks, 5)
		list.fields["pick"] = []string{list.picks[0], list.picks[0], list.picks[1], list.picks[3], list.picks[4], runID(9) + "/900000009"}
		question := d.submit(list, "selected", "Retry")
		assert.Contains(t, question.text, "Retry 2 runs?")
		assert.Contains(t, question.text, "3 of the selected runs will be left alone")
		d.submit(question)
		assert.Equal(t, runIDs(1, 4), d.acted)

		assert.NotContains(t, d.open("?run="+runID(3)).text, "Retry")
		assert.Contains(t, d.submit(d.open("?run="+runID(2)), "selected", "Retry").text, "Retry 1 run?")
	}
}

func TestADamagedRunIsNeverTaken(t *testing.T) {
	d := newDesk(t, 3)
	d.use(d)
	earlier := d.askAll("")
	d.edit = func(run *storage.Run) {
		if run.ID.Opaque == runID(1) {
			run.Owner.Workspace = "not a workspace"
		}
	}
	later := d.askAll("")
	assert.Contains(t, later.text, "Retry 2 runs?")
	assert.Contains(t, later.text, "1 of the runs that match will be left alone")
	assert.Contains(t, d.submit(earlier).text, "Finished: 2 done, 1 skipped.")
	assert.Equal(t, runIDs(0, 2), d.acted)
}

func TestAStoreThatAnswersWithAnotherTenantsRun(t *testing.T) {
	d := newDesk(t, 1)
	d.use(d)
	question := d.askAll("")
	d.edit = func(run *storage.Run) { run.ID.Tenant = "globex" }
	assert.Contains(t, d.submit(question).text, "1 run failed. The run could not be read.")
	assert.Empty(t, d.acted)
}

func TestARunThatMovesOn(t *testing.T) {
	d := newDesk(t, 0)
	d.config.List[0].Statuses = 0
	d.restart()
	at := func(i int, status filter.Status, node string) storage.Run {
		run := failedRun(i)
		run.Status, run.CurrentNodeID, run.CompletedAt = status, node, time.Time{}
		return run
	}
	d.put(at(0, filter.Pending, ""), at(1, filter.Running, "a"), at(2, filter.Running, "a"), at(3, filter.WaitingApproval, "a"), at(4, filter.WaitingApproval, "a"), failedRun(5))
	question := d.askAll("")
	reborn := failedRun(5)
	reborn.CreatedAt = time.Now()
	require.NoError(t, d.runs.Delete(t.Context(), reborn.ID))
	d.put(at(0, filter.Running, "a"), at(1, filter.Running, "b"), at(2, filter.Completed, ""), at(4, filter.WaitingApproval, "b"), reborn)
	d.submit(question)
	assert.Equal(t, runIDs(0, 1, 3), d.acted)
}

func TestAConfirmationActsOnce(t *testing.T) {
	d := newDesk(t, 40)
	list := d.open("")
	question := d.submit(list, "all", "Retry")
	var clicks sync.WaitGroup
	for range 4 {
		clicks.Go(func() { d.submit(question) })
	}
	clicks.Wait()
	assert.Len(t, d.acted, 40)

	assert.Contains(t, d.submit(question).text, "0 done, 40 skipped", "a reload")
	assert.Contains(t, d.submit(d.submit(list, "all", "Retry")).text, "0 done, 40 skipped", "back to the question, which is asked anew")

	d.config.Ledger = ui.MemoryLedger()
	d.restart()
	assert.Equal(t, http.StatusConflict, d.submit(question).status, "a ledger that has forgotten")
	assert.Len(t, d.acted, 40)

	d.submit(d.askAll(""))
	assert.Len(t, d.acted, 80, "a new decision")
}

// The second of two batches skips ahead until it meets the first. From there on both
// want the same run at the same time.
func TestTwoViewersRetryTheSameOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, 20)
		d.do = func(ctx context.Context, act ui.Act) error {
			time.Sleep(100 * time.Millisecond)
			return d.runs.Update(ctx, act.Run.ID, func(run *storage.Run) error {
				run.Status = filter.Pending
				return nil
			})
		}
		var viewers sync.WaitGroup
		for _, question := range []screen{d.askAll(""), d.askAll("")} {
			viewers.Go(func() { assert.Contains(t, d.submit(question).text, "Finished") })
			time.Sleep(250 * time.Millisecond)
		}
		viewers.Wait()
		assert.Len(t, d.acted, 20)
	})
}

func TestAConfirmationExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, 1)
		question := d.askAll("")
		time.Sleep(4*time.Hour - time.Second)
		assert.Contains(t, d.submit(question).text, "1 done")
		time.Sleep(2 * time.Second)
		assert.Contains(t, d.submit(question).text, "has expired")
	})
}

func TestALedgerRefusesWhatItHasForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, 3)
		d.config.Ledger = ui.MemoryLedgerOf(4)
		d.restart()
		var questions []screen
		for range 4 {
			time.Sleep(time.Second)
			questions = append(questions, d.askAll(""))
			assert.Contains(t, d.submit(questions[len(questions)-1]).text, "Finished: 3 done.")
			for _, earlier := range questions {
				assert.Regexp(t, "0 done, 3 skipped|has expired", d.submit(earlier).text)
			}
		}
		assert.Contains(t, d.submit(questions[0]).text, "has expired")
		assert.Len(t, d.acted, 12)
	})
}

// sharedClaims stands for a table that several processes use.
type sharedClaims struct {
	keys sync.Map
	down error
}

func (s *sharedClaims) claim(_ context.Context, key string) (bool, error) {
	if s.down != nil {
		return false, s.down
	}
	_, had := s.keys.LoadOrStore(key, true)
	return !had, nil
}

func TestEachStepOnAnotherProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, 25)
		d.use(d)
		var claims sharedClaims
		next := func(s screen) screen {
			d.config.Ledger = ui.SharedLedger(d.keys, claims.claim)
			d.restart()
			return d.submit(s)
		}
		d.do = func(_ context.Context, act ui.Act) error {
			time.Sleep(time.Second)
			if act.Run.ID.Opaque == runID(3) {
				return ui.Reason("It is locked.")
			}
			return nil
		}
		next(screen{fields: url.Values{}})
		question := d.askAll("")
		first := next(question)
		assert.Contains(t, first.text, "9 done, 1 failed, 15 to go.")

		for _, part := range []*error{&d.down, &claims.down} {
			*part = errors.New("password hunter2 refused")
			first = next(first)
			*part = nil
			assert.Contains(t, first.text, "cannot be reached just now")
			assert.Contains(t, first.text, "15 to go.")
			assert.NotContains(t, first.text, "hunter2")
		}
		last := next(next(first))
		assert.Contains(t, last.text, "Finished: 24 done, 1 failed.")
		assert.Regexp(t, `It is locked.\s*3 `, last.text)
		assert.Contains(t, next(question).text, "0 done, 25 skipped")
		assert.Len(t, d.acted, 25)
	})
}

func TestAStepEndsWithinTheHostsTimeouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, 25)
		d.do = func(context.Context, ui.Act) error {
			time.Sleep(time.Second)
			return nil
		}
		question := d.askAll("")
		ctx := context.WithValue(t.Context(), http.ServerContextKey, &http.Server{WriteTimeout: 6 * time.Second})
		assert.Contains(t, d.send(ctx, http.MethodPost, "", question.fields).text, "3 done, 22 to go")
		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		assert.Contains(t, d.send(ctx, http.MethodPost, "", d.askAll("").fields).text, "2 done, 23 to go")
	})
}

func TestLeavingStopsBetweenRuns(t *testing.T) {
	d := newDesk(t, 5)
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	d.do = func(ctx context.Context, _ ui.Act) error {
		leave()
		assert.NoError(t, ctx.Err())
		assert.Equal(t, "ann", ctx.Value(deskUser{}))
		return nil
	}
	d.send(ctx, http.MethodPost, "", d.askAll("").fields)
	assert.Equal(t, runIDs(0), d.acted)
	assert.Regexp(t, `action=Retry viewer=ann run=acme/0+ batch=\w+\n`, d.log.String(), "the default audit")
}

func TestFailuresAndTheAudit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, 6)
		var audit []string
		d.config.Audit = func(ctx context.Context, act ui.Act, err error) {
			assert.NoError(t, ctx.Err())
			first, _, _ := strings.Cut(fmt.Sprint(err), "\n")
			audit = append(audit, fmt.Sprint(act.Viewer, " ", act.Action, " ", strings.TrimLeft(act.Run.ID.Opaque, "0"), ": ", first))
			panic("the audit is broken too")
		}
		d.restart()
		d.do = func(ctx context.Context, act ui.Act) error {
			switch act.Run.ID.Opaque {
			case runID(1):
				return errors.New("hunter2")
			case runID(2):
				panic("hunter2")
			case runID(3):
				return fmt.Errorf("hunter2: %w", ui.Reason("<b>Zu spät</b>"))
			case runID(4):
				act.Run.ID.Opaque = runID(99)
			case runID(5):
				<-ctx.Done()
			}
			return ctx.Err()
		}
		result := d.submit(d.askAll(""))
		assert.Contains(t, result.text, "2 done, 4 failed.")
		assert.Contains(t, result.text, "1 run failed. <b>Zu spät</b>")
		assert.Contains(t, result.text, "may or may not have been done")
		assert.NotContains(t, result.text, "hunter2")
		assert.Contains(t, d.log.String(), "panic: hunter2")
		assert.Equal(t, []string{
			"ann Retry : <nil>", "ann Retry 1: hunter2", "ann Retry 2: panic: hunter2", "ann Retry 3: hunter2: <b>Zu spät</b>",
			"ann Retry 4: <nil>", "ann Retry 5: context deadline exceeded",
		}, audit)
	})
}

func TestWhoMayAct(t *testing.T) {
	d := newDesk(t, 2)
	twin := failedRun(0)
	twin.ID.Tenant = "globex"
	d.put(twin)
	list := d.open("")
	question, ann := d.submit(list, "all", "Retry"), d.header
	for name, c := range map[string]struct {
		header http.Header
		status int
	}{
		"another user":         {http.Header{"User": {"bob"}}, http.StatusConflict},
		"another tenant":       {http.Header{"Tenant": {"globex"}}, http.StatusConflict},
		"no longer allowed":    {http.Header{"Demoted": {"1"}}, http.StatusForbidden},
		"another site":         {http.Header{"Sec-Fetch-Site": {"cross-site"}, "Listruns-Part": {"batch"}}, http.StatusForbidden},
		"a sibling site":       {http.Header{"Sec-Fetch-Site": {"same-site"}}, http.StatusForbidden},
		"another site by HTTP": {http.Header{"Origin": {"http://other.example"}, "X-Forwarded-Host": {"runs.example"}}, http.StatusForbidden},
		"a sandbox":            {http.Header{"Origin": {"null"}}, http.StatusForbidden},
	} {
		d.header = ann.Clone()
		maps.Copy(d.header, c.header)
		assert.Equal(t, c.status, d.submit(list, "all", "Retry").status, name)
		assert.Equal(t, c.status, d.submit(question).status, name)
		if c.status == http.StatusConflict {
			own := d.open("")
			assert.Equal(t, c.status, d.submit(own, "batch", question.fields.Get("batch")).status, "%s, in a form of their own", name)
		}
	}
	for _, user := range []string{"reader", ""} {
		d.header = http.Header{"User": {user}, "Tenant": {"acme"}}
		page := d.open("")
		assert.Empty(t, page.fields)
		assert.Empty(t, page.picks)
		assert.Empty(t, d.open("?run="+runID(0)).fields)
	}
	d.header = ann
	d.open("?" + question.fields.Encode())
	assert.Empty(t, d.acted)

	for _, proxied := range []http.Header{
		{"Origin": {"https://runs.example"}, "Sec-Fetch-Site": {"same-origin"}},
		{"Origin": {"http://runs.example:81"}, "X-Forwarded-Host": {"runs.example:81"}},
		{"Origin": {"http://runs.example"}, "Listruns-Part": {"batch"}},
	} {
		d.header = ann.Clone()
		maps.Copy(d.header, proxied)
		assert.Equal(t, http.StatusOK, d.submit(question).status, proxied)
	}
}

func TestBadForms(t *testing.T) {
	d := newDesk(t, 1)
	list := d.open("")
	assert.Contains(t, d.submit(list, "selected", "Retry").text, "No run is selected")
	assert.Equal(t, http.StatusForbidden, d.submit(list, "all", "Delete").status)
	assert.Equal(t, http.StatusConflict, d.submit(list, "batch", "x").status)
	for _, pick := range []string{"", "/1", runID(0), "a b/1", runID(0) + "/x", strings.Repeat("x", 2<<20)} {
		assert.Equal(t, http.StatusBadRequest, d.submit(list, "selected", "Retry", "pick", pick).status)
	}
	assert.Equal(t, http.StatusMethodNotAllowed, d.send(t.Context(), http.MethodPut, "", nil).status)
	assert.Empty(t, d.acted)

	d.config = ui.Actions{}
	d.restart()
	assert.Equal(t, http.StatusMethodNotAllowed, d.submit(list, "all", "Retry").status)
	assert.Empty(t, d.open("").picks)
}

// The largest batch has the longest ids of runs and of nodes, and each run fails in its own words.
func TestTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		noise := func(n int) string {
			bytes := make([]byte, n)
			rand.Read(bytes)
			for i, b := range bytes {
				bytes[i] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"[b%64]
			}
			return string(bytes)
		}
		d := newDesk(t, 0)
		d.config.List[0].Statuses = 0
		d.restart()
		for i := range 5000 {
			run := failedRun(i)
			run.ID.Opaque, run.CurrentNodeID = noise(128), noise(128)
			run.Status, run.CompletedAt = filter.WaitingApproval, time.Time{}
			d.put(run)
		}
		d.do = func(context.Context, ui.Act) error {
			if len(d.acted) == 4999 {
				time.Sleep(15 * time.Second)
			}
			return ui.Reason(noise(500))
		}
		question := d.askAll("")
		require.Less(t, len(question.fields.Encode()), 1<<20)
		almost := d.submit(question)
		assert.Contains(t, d.submit(almost).text, "Finished: 0 done, 5,000 failed.")

		d.put(failedRun(5000))
		refusal := d.askAll("")
		assert.Equal(t, http.StatusUnprocessableEntity, refusal.status)
		assert.Contains(t, refusal.text, "at most 5,000 runs")
	})
}

func TestActionsThatLackSomething(t *testing.T) {
	d := newDesk(t, 0)
	for want, spoil := range map[string]func(*ui.Actions){
		"Config.Actions.Viewer is required":                                          func(a *ui.Actions) { a.Viewer = nil },
		"Config.Actions.Ledger is required; see ui.MemoryLedger and ui.SharedLedger": func(a *ui.Actions) { a.Ledger = new(ui.Ledger) },
		"Config.Actions.List[0] has no Name":                                         func(a *ui.Actions) { a.List[0].Name = "" },
		`the action "Retry" has no Allowed, which says who may use it`:               func(a *ui.Actions) { a.List[0].Allowed = nil },
		`the action "Retry" has no Do`:                                               func(a *ui.Actions) { a.List[0].Do = nil },
		`two actions have the name "Retry"`:                                          func(a *ui.Actions) { a.List = append(a.List, a.List[0]) },
	} {
		actions := d.config
		actions.List = slices.Clone(actions.List)
		spoil(&actions)
		assert.PanicsWithValue(t, "runlist/ui: "+want, func() { ui.New(d.engine, ui.Config{Actions: actions}) })
	}
}
