package cli_test

import (
	"html"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"strconv"
	"testing"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/rivertest"
)

var (
	tabPattern  = regexp.MustCompile(`(?s)<nav id="tabs".*?</nav>`)
	linkPattern = regexp.MustCompile(`<a href="([^"]*)"[^>]*>(?:<svg.*?</svg>)?([^<]*) (.*?)</a>`)
	rowPattern  = regexp.MustCompile(`<tr data-run="([^"]*)">`)
	nextPattern = regexp.MustCompile(`rel="next" href="([^"]*)"`)
	tagPattern  = regexp.MustCompile(`<[^>]*>`)
)

// A tab is what a viewer finds under one tab of the runs page.
type tab struct {
	Count string
	Rows  []int64 // on all its pages
}

// tabs opens peek's link, and follows each tab to its last page.
func (p *peek) tabs(t *testing.T) map[string]tab {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	browser := &http.Client{Jar: jar}
	open := func(address string) string {
		status, body := get(t, browser, address)
		require.Equal(t, http.StatusOK, status, body)
		return body
	}

	tabs := map[string]tab{}
	for _, link := range linkPattern.FindAllStringSubmatch(tabPattern.FindString(open(p.link)), -1) {
		found := tab{Count: tagPattern.ReplaceAllString(link[3], "")}
		for next := link; next != nil; {
			page := open(p.root + "/" + html.UnescapeString(next[1]))
			for _, row := range rowPattern.FindAllStringSubmatch(page, -1) {
				id, err := strconv.ParseInt(row[1], 10, 64)
				require.NoError(t, err)
				found.Rows = append(found.Rows, id)
			}
			next = nextPattern.FindStringSubmatch(page)
		}
		tabs[link[2]] = found
	}
	return tabs
}

func TestEachTabEqualsRiversOwnList(t *testing.T) {
	states := map[string][]rivertype.JobState{
		"All":       rivertype.JobStates(),
		"Failed":    {rivertype.JobStateDiscarded},
		"Running":   {rivertype.JobStateRunning},
		"Retrying":  {rivertype.JobStateRetryable},
		"Completed": {rivertype.JobStateCompleted},
		"Cancelled": {rivertype.JobStateCancelled},
		"Pending":   {rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable, rivertype.JobStateScheduled},
	}
	dbtest.Each(t, []dbtest.Backend{sqlite, postgres}, func(t *testing.T, b dbtest.Backend) {
		db := rivertest.New(t, b)
		want := map[string]tab{}
		for name, states := range states {
			var ids []int64
			for _, job := range db.List(t, river.NewJobListParams().States(states...)) {
				ids = append(ids, job.ID)
			}
			want[name] = tab{Count: strconv.Itoa(len(ids)), Rows: ids}
		}

		t.Setenv("LISTRUNS_DB", urlOf(t, b, db.DSN))
		assert.Equal(t, want, startPeek(t).tabs(t))

		for _, job := range db.List(t, river.NewJobListParams().States(rivertype.JobStateDiscarded, rivertype.JobStateRetryable))[:3] {
			printed := listruns(t, "get", strconv.FormatInt(job.ID, 10)).Stdout
			require.NotEmpty(t, job.Errors)
			assert.Contains(t, printed, job.Errors[len(job.Errors)-1].Error)
			assert.Contains(t, printed, "("+string(job.State)+")")
		}
	})
}
