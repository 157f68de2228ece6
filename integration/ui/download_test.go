package ui_test

import (
	"encoding/csv"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
)

// download chooses a format in the menu. It returns the file that the browser
// saved, if it says that it has.
func (b *tab) download(format string) (content string, complete bool) {
	return b.saved(func() {
		b.click("#download summary", "")
		b.click("#download a", format)
	})
}

func testDownload(b *tab, _ *site, runs []storage.Run) {
	want := ids(runs, func(r *storage.Run) bool { return r.Labels["branch"][0] == "main" })
	b.open("?label=branch:main&last=30d")

	file, _ := b.download("CSV")
	file, marked := strings.CutPrefix(file, "\ufeff")
	assert.True(b, marked, "Excel needs the byte order mark")
	rows, err := csv.NewReader(strings.NewReader(file)).ReadAll()
	require.NoError(b, err)
	var got []string
	for _, row := range rows[1:] {
		got = append(got, strings.TrimPrefix(row[0], "acme/"))
	}
	assert.Equal(b, want, got)

	file, _ = b.download("JSON Lines")
	var whole []storage.Run
	for line := range strings.Lines(file) {
		whole = append(whole, storage.Run{})
		require.NoError(b, whole[len(whole)-1].UnmarshalJSON([]byte(line)))
	}
	require.Equal(b, want, ids(whole, nil))
	assert.JSONEq(b, `{"n":0}`, string(whole[0].Inputs))
}

func manyRuns(count int) (runs []storage.Run) {
	for n := range count {
		runs = append(runs, newRun(n, time.Duration(n)*time.Minute))
	}
	return runs
}

func TestFailedDownloadDoesNotLookComplete(t *testing.T) {
	runs := manyRuns(3000)
	s := serve(t, hook(t, func(q storage.Query, _ storage.Page) error {
		if q.After != nil && q.After.CreatedAt.Before(runs[1500].CreatedAt) {
			return errDown
		}
		return nil
	}), runs)
	b := newTab(t, s.url)
	b.open("")
	_, complete := b.download("CSV")
	assert.False(t, complete)

	for _, format := range []string{"csv", "jsonl"} {
		response, err := http.Get(s.url + "?download=" + format)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
		assert.Contains(t, string(body), id(1500), "it was streamed")
		assert.Regexp(t, `\nINCOMPLETE: .*\n$`, string(body[len(body)-200:]))
	}
	status, body := s.get(t, "?download=csv&until="+runs[2000].CreatedAt.Format(time.RFC3339))
	assert.Equal(t, http.StatusServiceUnavailable, status, "a failure before the first byte is explained")
	assert.Contains(t, body, "The runs cannot be reached")
}

func TestDownloadsAtOnceAreLimited(t *testing.T) {
	var waiting atomic.Int64
	release := make(chan struct{})
	s := serve(t, hook(t, func(storage.Query, storage.Page) error {
		waiting.Add(1)
		<-release
		return nil
	}), manyRuns(1))
	statuses := make(chan int)
	for range 4 {
		go func() {
			status, _ := s.get(t, "?download=csv")
			statuses <- status
		}()
	}
	assert.Eventually(t, func() bool { return waiting.Load() == 4 }, 20*time.Second, time.Millisecond)
	status, _ := s.get(t, "?download=csv")
	assert.Equal(t, http.StatusTooManyRequests, status)
	close(release)
	for range 4 {
		assert.Equal(t, http.StatusOK, <-statuses)
	}
	status, _ = s.get(t, "?download=csv")
	assert.Equal(t, http.StatusOK, status)
}

func TestRefusedDownloadLeadsBackToTheList(t *testing.T) {
	for _, refusal := range []error{&runlist.RateLimit{}, errDown} {
		var downloads atomic.Int64
		s := serve(t, inMemory(t), history()[:5], func(c *runlist.Config, _ *ui.Config) {
			c.Authenticate = func(r *http.Request) (runlist.Caller, error) {
				if r.URL.Query().Has("download") && downloads.Add(1) == 1 {
					return runlist.Caller{}, refusal
				}
				return ann, nil
			}
		})
		b := hurried(t, s.url)
		b.open("?status=failed")
		b.click("#download summary", "")
		b.click("#download a", "CSV")
		b.see(".reading", "The download did not start. Try again")
		b.seeRows(id(3), id(4))
		await(b, "location.search", "?status=failed")
		s.awaitRefreshes(t, 1)
		assert.EqualValues(t, 1, downloads.Load())
		file, _ := b.saved(func() { b.click(".reading a", "Try again") })
		assert.Contains(t, file, id(4))
	}
}
