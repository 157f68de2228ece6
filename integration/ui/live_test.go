package ui_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
)

// hurried returns a tab in which the seconds between two updates pass in 100 ms.
func hurried(t *testing.T, url string) *tab {
	b := newTab(t, url)
	b.beforeEachPage(`{
		const later = setTimeout, now = Date.now;
		let skipped = 0;
		Date.now = () => now() + skipped;
		window.setTimeout = (f, ms) => ms < 5000 ? later(f, ms) : later(() => { skipped += ms; f() }, 100);
	}`)
	return b
}

func TestKeepsCurrent(t *testing.T) {
	eachStore(t, nil, func(t *testing.T, s *site) {
		runs := history()[:40]
		b := hurried(t, s.url)
		b.open("")
		b.see(".notice h2", "No runs yet")
		s.add(t, runs[1:]...)
		b.seeRows(ids(runs[1:], nil)...)

		// Someone reads: the rows stay where they are, and change in place.
		b.run(`scrollTo(0, 200); getSelection().selectAllChildren(document.querySelector(".error"))`)
		tops := `[...document.querySelectorAll("tr[data-run]")].map(row => row.getBoundingClientRect().top)`
		before := eval[[]float64](b, tops)
		runs[1] = failed(runs[1], "out of memory")
		s.add(t, runs[:2]...)
		b.see("#news", "Show 1 new run")
		b.see(".tabs a", "All 40", "Failed 5", "Running 0", "Completed 35")
		b.see(`[data-run="`+id(1)+`"] :is(.status, .error)`, "Failed", "out of memory")
		assert.Equal(t, before, eval[[]float64](b, tops))
		assert.Equal(t, "Disk is FULL", eval[string](b, `String(getSelection())`))
		b.click("#news", "")
		b.seeRows(ids(runs, nil)...)
		b.see("#news")
	})
}

func TestRunKeepsCurrentUntilItEnds(t *testing.T) {
	run := newRun(0, time.Hour)
	run.Status, run.CompletedAt = filter.Running, time.Time{}
	s := serve(t, inMemory(t), []storage.Run{run})
	b := hurried(t, s.url)
	b.open("?run=" + id(0))
	b.see("#live", "Live")
	s.add(t, failed(run, "gave up"))
	b.see("#error pre", "gave up")
	b.see("#live")
}

// rests reports whether the page asks for nothing in the time of many updates.
func (s *site) rests() bool {
	before := s.requests.Load()
	time.Sleep(500 * time.Millisecond)
	return s.requests.Load() == before
}

func TestRestsWhenHiddenOrPaused(t *testing.T) {
	s := serve(t, inMemory(t), history()[:3])
	b := hurried(t, s.url)
	call(b, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: false})
	b.open("")
	window, err := chromedp.Call(b.ctx, browser.GetWindowForTarget, browser.GetWindowForTargetParams{})
	require.NoError(t, err)
	setWindow := func(state browser.WindowState) {
		call(b, browser.SetWindowBounds, browser.SetWindowBoundsParams{WindowID: window.WindowID, Bounds: &browser.Bounds{WindowState: state}})
	}
	setWindow(browser.WindowStateMinimized)
	await(b, `document.hidden`, true)
	require.Eventually(t, s.rests, 10*time.Second, time.Millisecond)
	s.add(t, newRun(9, 0))
	setWindow(browser.WindowStateNormal)
	b.seeRows(id(9), id(0), id(1), id(2))

	b.click("#live", "Live")
	b.see("#live", "Paused")
	require.Eventually(t, s.rests, 10*time.Second, time.Millisecond)
}

func TestSaysWhenItIsNoLongerCurrent(t *testing.T) {
	s := serve(t, inMemory(t), history()[:2])
	b := hurried(t, s.url)
	b.open("")
	s.refuse(errDown)
	b.see("#trouble, #live", "Retrying", "Not up to date. The runs cannot be reached.Try again")
	b.seeRows(id(0), id(1))
	s.refuse(nil)
	b.see("#trouble, #live", "Live")

	s.refuse(errDown)
	b.open("")
	b.see("h2", "The runs cannot be reached")
	s.refuse(nil)
	b.seeRows(id(0), id(1))
}

func TestNoticesAHostThatStandsStill(t *testing.T) {
	s := serve(t, inMemory(t), history()[1:2])
	b := hurried(t, s.url)
	b.beforeEachPage(`{const every = setInterval; window.setInterval = (f, ms) => every(f, ms / 20)}`)
	b.open("")
	s.running.Lock()
	resume := sync.OnceFunc(s.running.Unlock)
	defer resume()
	b.see("#trouble, #live", "Retrying", "Not up to date. The server does not answer.")
	s.awaitRefreshes(t, 1) // it gives up on a connection that may be dead
	s.add(t, history()[0])
	b.run(`window.delays = []; {const later = setTimeout; window.setTimeout = (f, ms) => (delays.push(ms), later(f, ms))}`)
	resume()
	b.seeRows(id(0), id(1))
	b.see("#trouble, #live", "Live")
	assert.LessOrEqual(t, eval[float64](b, `Math.max(...delays)`), 60_000.0)
}

func TestBackAtTheStartNewRunsShow(t *testing.T) {
	runs := history()[:6]
	s := serve(t, table(t), runs[1:])
	b := hurried(t, s.url)
	b.open("?limit=2")
	b.click(".pager a", "Older")
	b.seeRows(id(3), id(4))
	back := eval[string](b, `document.querySelector("[rel=prev]").search`)
	b.click(".pager a", "Newer")
	b.seeRows(id(1), id(2))
	assert.Equal(t, "?limit=2", b.query())
	s.add(t, runs[0])
	b.click("#news", "Show 1 new run")
	b.seeRows(id(0), id(1))

	b.disableScript()
	b.open(back)
	b.follow(".pager a", "Newer")
	b.seeRows(id(0), id(1))
	assert.Equal(t, "?limit=2", b.query())
}

func TestMarksARunThatNoLongerMatches(t *testing.T) {
	var runs []storage.Run
	for n := range 9 {
		runs = append(runs, failed(newRun(n, time.Duration(n)*time.Minute), "timed out"))
	}
	store := memory.New()
	s := serve(t, backend{store, store.Put}, runs[4:])
	retry := func(n int) {
		require.NoError(t, store.Update(t.Context(), runs[n].ID, func(run *storage.Run) error {
			run.Status, run.Error, run.CompletedAt = filter.Running, nil, time.Time{}
			return nil
		}))
	}
	b := hurried(t, s.url)
	b.open("?status=failed&limit=3")
	b.press("j")
	retry(5)
	b.see(".left :is(.id, .left-note)", id(5), "No longer matches")
	b.see("#news, .tabs [aria-current]", "Show the changes", "Failed 4")

	// A row that newer runs have pushed off the page is marked only if it has changed.
	s.add(t, runs[:4]...)
	retry(6)
	b.see(".left .id", id(5), id(6))
	b.see(".stale")
	b.see("#news", "Show 3+ new runs")
	s.add(t, runs[5])
	b.see(".left .id", id(6))
	b.seeRows(id(4), id(5), id(6))

	// Older runs that move up in place of all those on the screen are not new.
	b.click("#news", "")
	b.seeRows(id(0), id(1), id(2))
	b.press("j")
	for n := range 3 {
		retry(n)
	}
	b.see(".left .id", id(0), id(1), id(2))
	b.see("#news", "Show the changes")
}

func TestARunThatFinishesAgainDoesNotMarkOthers(t *testing.T) {
	runs := outage(5)
	s := serve(t, inMemory(t), runs[1:])
	b := hurried(t, s.url)
	b.open("?sort=finished&limit=3")
	b.press("j")
	runs[3].CompletedAt = began
	s.add(t, runs[0], runs[3]) // they push run 2 off the page
	b.see("#news", "Show 1 new run")
	s.awaitRefreshes(t, 4)
	b.see(".left, .stale")
}

func TestTabsStayPut(t *testing.T) {
	runs := history()[2:5]
	runs[0].Status = filter.Cancelled
	s := serve(t, inMemory(t), runs)
	b := hurried(t, s.url)
	b.open("")
	lefts := visible(".tabs a") + `.slice(0, 5).map(tab => tab.offsetLeft)`
	before := eval[[]int](b, lefts)
	retrying := failed(newRun(9, 0), "timed out")
	retrying.Status, retrying.CompletedAt = filter.Pending, time.Time{}
	runs[0].Status = filter.Completed
	s.add(t, retrying, runs[0])
	b.see(".tabs a", "All 4", "Failed 2", "Running 0", "Completed 1", "Cancelled 0", "Retrying 1", "Pending 1")
	assert.Equal(t, before, eval[[]int](b, lefts))
}

// slowCounts is a store whose counts wait for a word.
type slowCounts struct {
	*memory.Store
	goOn chan struct{}
}

func (s slowCounts) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	if q.Limit != 51 { // that of the rows
		select {
		case <-s.goOn:
		case <-ctx.Done():
		}
	}
	return s.Store.ListRuns(ctx, q, page)
}

func TestRowsDoNotWaitForCounts(t *testing.T) { testLateCounts(t, true) }

func TestLateCountsNeedNoScript(t *testing.T) { testLateCounts(t, false) }

func testLateCounts(t *testing.T, script bool) {
	runs := history()
	store := slowCounts{memory.New(), make(chan struct{})}
	s := serve(t, backend{struct{ storage.Storage }{store}, store.Put}, runs)
	b := newTab(t, s.url)
	if !script {
		b.disableScript()
	}
	b.open("?asset=icon.svg")
	b.run(js(`location.assign(%s)`, b.base+"?status=failed"))
	b.seeRows(ids(runs, isFailed)...)
	b.see(".tabs a, .chart", "All", "Failed", "Running", "Completed", "Counting…")
	top := `document.querySelector("#page").offsetTop`
	before := eval[int](b, top)
	if script {
		b.see("#live", "Live")
		b.press("j")
		await(b, `document.activeElement.closest("tr")?.dataset.run ?? ""`, id(3))
	}
	close(store.goOn)
	b.see(".tabs a", "All 120", "Failed 8", "Running 1", "Completed 111")
	b.see(".cause.wide a, .counting", "timed out 6", "Disk is FULL 2")
	assert.InDelta(t, before, eval[int](b, top), 1, "the rows stay where they are, below the counts")
	assert.Empty(t, s.logged())
}

func TestAsksOnlyForWhatMayHaveChanged(t *testing.T) {
	runs := history()[:20]
	s := serve(t, inMemory(t), runs)
	b := hurried(t, s.url)
	b.open("?status=failed")
	s.awaitRefreshes(t, 3)
	assert.Zero(t, s.asked("causes"))
	s.add(t, failed(runs[0], "out of memory"))
	b.see(".cause.wide a", "Disk is FULL 2", "out of memory 1", "timed out 1")
	s.awaitRefreshes(t, 3)
	assert.Equal(t, 1, s.asked("causes"))
}
