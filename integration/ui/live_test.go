package ui_test

import (
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// hurried returns a tab in which the seconds between two updates pass in 100 ms.
func hurried(t *testing.T, url string) *tab {
	b := newTab(t, url)
	b.beforeEachPage(`{const later = setTimeout; window.setTimeout = (f, ms) => later(f, ms >= 5000 ? 100 : ms)}`)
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
	s.refuse(runlist.ErrCredentialRevoked)
	b.see("#trouble, #live", "Retrying", "Not up to date. You are signed out.Try again")
	b.seeRows(id(0), id(1))
	s.refuse(nil)
	b.see("#trouble, #live", "Live")

	s.refuse(errDown)
	b.open("")
	b.see("h2", "The runs cannot be reached")
	s.refuse(nil)
	b.seeRows(id(0), id(1))
}
