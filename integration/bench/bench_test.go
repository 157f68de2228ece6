package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
)

func TestContendersAgree(t *testing.T) {
	d, err := openDepot("", false)
	require.NoError(t, err)
	t.Cleanup(d.close)
	trials := allTrials(2 * smallSize)
	d.load(t.Context(), trials)
	for _, trial := range trials {
		t.Run(trial.target.id+"/"+trial.system.id, func(t *testing.T) {
			_, err := trial.measure(t.Context(), d, pace{rounds: 1})
			dbtest.Need(t, err)
		})
	}
}

func TestAnotherAnswerIsRefused(t *testing.T) {
	answering := func(name string, numbers ...int) contender {
		return asking(name, func() ([]int, error) { return numbers, nil })
	}
	require.NoError(t, agree([]contender{answering("a", 1, 2), answering("b", 1, 2)}))
	assert.ErrorContains(t, agree([]contender{answering("a", 1, 2), answering("b", 1, 2), answering("c", 1, 3)}), "c: …[1,3]")
}

func TestTheFastestPeerCounts(t *testing.T) {
	o := compare([]timing{
		{ourName, []time.Duration{10, 10, 90}},
		{"slow", []time.Duration{50, 50, 50}},
		{"fast", []time.Duration{20, 20, 20}},
	})
	assert.InDelta(t, 2, o.ratio, 0)
	assert.EqualValues(t, 20, o.peer)
}

func TestReportFailsUnlessEveryMustIsMet(t *testing.T) {
	for _, c := range []struct {
		ratio float64
		err   error
		ok    bool
		cell  string
	}{
		{ratio: 80, ok: true, cell: "| 80× ("},
		{ratio: 79, cell: "| **missed: 79×** ("},
		{ratio: 80, err: errors.New("no server"), cell: "| **not measured** |"},
	} {
		trials, err := choose("^screen$", "sqlite", fullSize)
		require.NoError(t, err)
		trials[0].outcome.ratio, trials[0].err = c.ratio, c.err
		var out strings.Builder
		assert.Equal(t, c.ok, report(&out, trials, fullSize, time.Second))
		assert.Contains(t, out.String(), c.cell)
	}
}

// A recorder notes what its store is asked.
type recorder struct {
	*memory.Store
	asked []string
}

func (r *recorder) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	note := fmt.Sprintf("%+v %v, limit %d, without %v", q.Filter, q.Terms, q.Limit, q.Drop)
	if tally := storage.TallyOf(page); tally != nil {
		note += fmt.Sprint(", counted by ", tally.ByWorkflow, tally.Labels, tally.Edges)
	}
	r.asked = append(r.asked, note)
	return r.Store.ListRuns(ctx, q, page)
}

func TestScreensAskWhatThePageDoes(t *testing.T) { synctest.Test(t, testScreens) }

func testScreens(t *testing.T) {
	time.Sleep(time.Until(now))
	store := &recorder{Store: memory.New()}
	require.NoError(t, dataset.Busy{Runs: 60_000}.Load(t.Context(), store.Put)) // some queues are long, and some short
	engine, err := newEngine(store)
	require.NoError(t, err)
	page := ui.New(engine, ui.Config{})
	for _, s := range []screen{unfiltered, failures, commonLabel, rareLabel, noChildren} {
		store.asked = nil
		w := httptest.NewRecorder()
		page.ServeHTTP(w, newRequest(t.Context(), s.address))
		require.Equal(t, http.StatusOK, w.Code, s.address)
		want := store.asked

		store.asked = nil
		_, err := s.ask(t.Context(), engine)
		require.NoError(t, err)
		assert.ElementsMatch(t, want, store.asked, s.address)
	}
}
