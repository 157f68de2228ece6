package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var hiddenField = regexp.MustCompile(`<input type="hidden" name="(viewer|once|pick|batch)" value="([^"]*)"`)

// submit presses a button of the action's form on a screen, and returns the next screen.
func submit(t *testing.T, page http.Handler, address, screen string, button url.Values) string {
	for _, field := range hiddenField.FindAllStringSubmatch(screen, -1) {
		button.Set(field[1], field[2])
	}
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, address, strings.NewReader(button.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	page.ServeHTTP(w, r)
	require.Equal(t, http.StatusOK, w.Code, w.Body)
	return w.Body.String()
}

func TestRetryCancelAndAttempts(t *testing.T) {
	const outage = 30
	ctx, stop := context.WithCancel(t.Context())
	jobs, page, err := start(ctx, filepath.Join(t.TempDir(), "river.db"), outage)
	require.NoError(t, err)
	defer func() {
		stop()
		<-jobs.Stopped()
	}()
	open := func(query string) string {
		w := httptest.NewRecorder()
		page.ServeHTTP(w, httptest.NewRequest(http.MethodGet, query, nil))
		return w.Body.String()
	}
	await := func(n int, params *river.JobListParams) (found []*rivertype.JobRow) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			result, err := jobs.JobList(ctx, params)
			require.NoError(c, err)
			require.Len(c, result.Jobs, n)
			found = result.Jobs
		}, time.Minute, 50*time.Millisecond)
		return found
	}
	ofOutage := river.NewJobListParams().Where("id <= @last", river.NamedArgs{"last": outage})
	reports := river.NewJobListParams().Kinds(report{}.Kind())

	await(outage, ofOutage.States(rivertype.JobStateDiscarded))
	const failed = "/?status=failed"
	question := submit(t, page, failed, open(failed), url.Values{"all": {"Retry"}})
	assert.Contains(t, question, "Retry 30 runs?")
	assert.Contains(t, submit(t, page, failed, question, url.Values{}), "30 done")
	for _, job := range await(outage, ofOutage.States(rivertype.JobStateCompleted)) {
		assert.Equal(t, 2, job.Attempt)
	}
	assert.Contains(t, submit(t, page, failed, question, url.Values{}), "0 done, 30 skipped", "the same form again")

	_, attempts, _ := strings.Cut(open("/?run=1"), "Failed attempts")
	assert.Contains(t, attempts, "send to user0@example.com: 421")

	running := fmt.Sprint("/?run=", await(1, reports.States(rivertype.JobStateRunning))[0].ID)
	question = submit(t, page, running, open(running), url.Values{"selected": {"Cancel"}})
	assert.Contains(t, submit(t, page, running, question, url.Values{}), "1 done")
	await(1, reports.States(rivertype.JobStateCancelled))
	assert.Contains(t, open(running), `value="Retry"`)
}
