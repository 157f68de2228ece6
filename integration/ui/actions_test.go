package ui_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
)

// An operator gives a site the actions Retry and Cancel, and notes the runs that they are used on.
type operator struct {
	mu    sync.Mutex
	acted []string
	do    func(ui.Act) error
}

func (o *operator) option(_ *runlist.Config, page *ui.Config) {
	allowed := func(runlist.Caller) bool { return true }
	do := func(_ context.Context, act ui.Act) error {
		o.mu.Lock()
		o.acted = append(o.acted, act.Run.ID.Opaque)
		do := o.do
		o.mu.Unlock()
		if do == nil {
			return nil
		}
		return do(act)
	}
	page.Actions = ui.Actions{
		Viewer: func(runlist.Caller) string { return "ann" }, Ledger: ui.MemoryLedger(),
		List: []ui.Action{
			{Name: "Retry", Statuses: filter.Statuses(filter.Failed), Allowed: allowed, Do: do},
			{Name: "Cancel", Statuses: filter.Statuses(filter.Running), Allowed: allowed, Do: do},
		},
	}
}

// reset forgets the runs so far, and sets what an action does from now on.
func (o *operator) reset(do func(ui.Act) error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.acted, o.do = nil, do
}

func (o *operator) runs() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.acted)
}

// outage is n failed runs, newest first.
func outage(n int) (runs []storage.Run) {
	for i := range n {
		runs = append(runs, failed(newRun(i, time.Hour+time.Duration(i)*time.Second), "gateway timed out"))
	}
	return runs
}

func stillRunning(run storage.Run) storage.Run {
	run.Status, run.CompletedAt, run.Error = filter.Running, time.Time{}, nil
	return run
}

func checkboxOf(n int) string { return fmt.Sprintf(`tr[data-run="%s"] .pick input`, id(n)) }

const tickedRows = `[...document.querySelectorAll("tr:has(td.pick :checked)")].map(row => row.dataset.run)`

func TestActions(t *testing.T) {
	var o operator
	eachStore(t, append(outage(120), stillRunning(newRun(500, time.Minute))), func(t *testing.T, s *site) {
		o.reset(func(act ui.Act) error {
			if act.Run.ID.Opaque == id(7) {
				return ui.Reason("Its card has expired.")
			}
			return nil
		})
		b := newTab(t, s.url)
		b.open("")
		b.see(".matching button", "Retry all", "Cancel all")
		b.follow("#tabs a", "Failed")
		b.click(".matching button", "Retry all")
		b.see("#acting h1", "Retry 120 runs?")
		b.see("#acting:modal .conditions span", "status Failed")
		b.click("#acting button", "Retry 120 runs")
		b.see(".tally", "Finished: 119 done, 1 failed.")
		b.see(".setbacks :is(h2, a)", "1 run failed. Its card has expired.", id(7))
		assert.Len(t, o.runs(), 120)
		b.follow("#acting a", "Close")

		o.reset(func(act ui.Act) error {
			run := *act.Run
			run.Status, run.CompletedAt = filter.Completed, began
			return s.put(context.Background(), run)
		})
		b.open("?run=" + id(500))
		b.see("#heading button", "Cancel")
		b.click("#heading button", "Cancel")
		b.click("#acting button", "Cancel 1 run")
		b.follow("#acting a", "Close")
		b.see("#heading :is(.badge, button)", "Completed")
		assert.Equal(t, []string{id(500)}, o.runs())
	}, o.option)
}

func TestARunThatIsHiddenAfterTheQuestion(t *testing.T) {
	var o operator
	runs := outage(2)
	s := serve(t, table(t), runs, o.option)
	b := newTab(t, s.url)
	b.open("")
	b.click(".matching button", "Retry all")
	b.see("#acting h1", "Retry 2 runs?")
	runs[0].Owner.Subject.ID = "mallory" // whose runs the table keeps from ann
	s.add(t, runs[0])
	b.click("#acting button", "Retry 2 runs")
	b.see(".tally", "Finished: 1 done, 1 skipped.")
	assert.Equal(t, []string{id(1)}, o.runs())
}

func TestSelectingRuns(t *testing.T) {
	var o operator
	runs := outage(60)
	runs[1] = stillRunning(runs[1])
	s := serve(t, bundled(t), runs, o.option)
	b := newTab(t, s.url)
	b.open("")
	b.see(".chosen")
	b.press("jx")
	b.click(checkboxOf(1), "")
	b.see(".chosen b", "2 selected")
	assert.Empty(t, b.query(), "a click on a checkbox does not open the run")

	// The ticked row changes, and a new run moves them all.
	s.add(t, outage(2)[1], failed(newRun(100, time.Minute), "late"))
	b.run(`document.dispatchEvent(new Event("visibilitychange"))`)
	b.see(fmt.Sprintf(`tr[data-run="%s"] .status`, id(1)), "Failed")
	await(b, js(`document.activeElement.matches(%s)`, checkboxOf(1)), true)
	b.click("#news", "")
	await(b, rowIDs+"[0]", id(100))
	await(b, tickedRows, []string{id(0), id(1)})

	b.click(".pager a[rel=next]", "")
	b.see(".chosen b", "2 selected, 2 not on this page")
	b.click("th.pick input", "")
	b.see(".chosen b", "13 selected, 2 not on this page")
	b.click("th.pick input", "")
	b.click(checkboxOf(55), "")

	b.press(kb.Enter) // to the buttons
	b.press(kb.Enter)
	b.see("#acting h1", "Retry 3 runs?")
	b.press(kb.Escape)
	b.see("#acting h1")
	b.press(kb.Enter)
	b.see("#acting h1", "Retry 3 runs?")
	b.press(kb.Tab + kb.Tab + kb.Enter)
	b.see(".tally", "Finished: 3 done.")
	assert.Equal(t, []string{id(55), id(1), id(0)}, o.runs())
	b.loading(func() { b.press(kb.Escape) })
	b.see(".chosen")
}

func TestActionsOnAPhone(t *testing.T) {
	var o operator
	b := newTab(t, serve(t, inMemory(t), outage(30), o.option).url)
	b.resize(390, 700)
	b.open("")
	b.click(checkboxOf(0), "")
	b.click(".chosen button", "Clear")
	b.click(checkboxOf(29), "")
	assert.GreaterOrEqual(t, eval[float64](b, `{const r = document.querySelector("td.pick label").getBoundingClientRect(); Math.min(r.width, r.height)}`), 44.0)
	b.click(".chosen button", "Retry")
	b.click("#acting button", "Retry 1 run")
	b.see(".tally", "Finished: 1 done.")
	assert.Equal(t, []string{id(29)}, o.runs())
	assert.True(t, eval[bool](b, `[document.documentElement, document.querySelector("#acting")].every(e => e.scrollWidth <= e.clientWidth)`))
}

func TestStoppingAndResumingABatch(t *testing.T) {
	var o operator
	s := serve(t, inMemory(t), outage(10), o.option)
	proceed := make(chan struct{})
	o.reset(func(ui.Act) error {
		<-proceed
		time.Sleep(time.Second) // the whole of a step
		return nil
	})
	b := newTab(t, s.url)
	b.open("")
	b.click(".matching button", "Retry all")
	x, y := b.locate("#acting button", "Retry 10 runs")
	b.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	proceed <- struct{}{}
	b.see("#acting :is(.tally, button)", "1 done, 9 to go.", "Stop")
	b.click("#acting button", "Stop")
	close(proceed)
	b.see("#acting :is(.tally, button)", "Stopped: 2 done, 8 to go.", "Continue")
	assert.Equal(t, []string{id(9), id(8)}, o.runs())

	// The host goes away for a moment, and the batch goes on by itself.
	o.reset(nil)
	s.refuse(errDown)
	b.click("#acting button", "Continue")
	await(b, `document.querySelector(".stalled")?.textContent.includes("cannot be reached") ?? false`, true)
	s.refuse(nil)
	b.see("#acting :is(.tally, .stalled)", "Finished: 10 done.")
	assert.Len(t, o.runs(), 8)
}

func TestActionsWithoutScript(t *testing.T) {
	for _, open := range []func(testing.TB) backend{bundled, table} {
		var o operator
		b := newTab(t, serve(t, open(t), outage(5), o.option).url)
		b.disableScript()
		b.open("?status=failed")
		b.click(checkboxOf(1), "")
		b.click(checkboxOf(3), "")
		b.follow(".chosen button", "Retry")
		b.follow("#batch button", "Retry 2 runs")
		b.see(".tally", "Finished: 2 done.")
		b.loading(func() { b.do(chromedp.Reload()) })
		b.see(".tally", "Finished: 0 done, 2 skipped.")
		assert.Equal(t, []string{id(3), id(1)}, o.runs())

		b.follow("#batch a", "Close")
		assert.Equal(t, "?status=failed", b.query())
		b.follow(".matching button", "Retry all")
		b.follow("#batch button", "Retry 5 runs")
		assert.Len(t, o.runs(), 7)
	}
}
