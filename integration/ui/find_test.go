package ui_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
)

func TestFindingRuns(t *testing.T) {
	runs := history()
	eachStore(t, runs, func(t *testing.T, s *site) {
		b := newTab(t, s.url)
		for _, ability := range []struct {
			name string
			test func(*tab, *site, []storage.Run)
		}{
			{"tabs", testTabs}, {"chart", testChart}, {"filters", testFilters}, {"search", testSearch},
			{"pages", testPages}, {"sort", testSort}, {"run", testRun}, {"download", testDownload},
		} {
			t.Run(ability.name, func(t *testing.T) { ability.test(b.in(t), s, runs) })
		}
		assert.Empty(t, s.logged())
	})
}

func isFailed(r *storage.Run) bool { return r.Status == filter.Failed }

func testTabs(b *tab, s *site, runs []storage.Run) {
	before := s.calls.Load()
	b.open("")
	assert.EqualValues(b, 4, s.calls.Load()-before, "a page, the oldest run, a summary and a count of retries")
	b.see(".tabs a", "All 120", "Failed 8", "Running 1", "Completed 111")
	b.see(`[data-run="`+id(3)+`"] td`, "Failed", "deploy", id(3), "Disk is FULLbranch main",
		runs[3].CreatedAt.Format("Jan 2 15:04:05"), "1m 30s")

	b.follow(".tabs a", "Failed")
	b.seeRows(ids(runs, isFailed)...)
	b.see(".tabs a", "All 120", "Failed 8", "Running 1", "Completed 111")
	b.see(".cause a", "deploy 3", "export 3", "report 2", "timed out 6", "Disk is FULL 2")
	b.follow(".cause a", "Disk is FULL")
	b.seeRows(id(3), id(4))
}

func testChart(b *tab, _ *site, runs []storage.Run) {
	within := func(since time.Time, d time.Duration) []string {
		return ids(runs, func(r *storage.Run) bool {
			return filter.Range{Since: since, Until: since.Add(d)}.Contains(r.CreatedAt)
		})
	}
	day, hour := runs[29].CreatedAt.Truncate(24*time.Hour), runs[29].CreatedAt.Truncate(time.Hour)
	b.open("")
	b.follow(".bars a", day.Format("Jan 2")+": 1 failed, 11 completed")
	b.seeRows(within(day, 24*time.Hour)...)
	assert.Len(b, b.texts(".bars a"), 24)
	b.follow(".bars a", "1 failed")
	b.seeRows(id(29))
	assert.Contains(b, b.query(), "since="+hour.Format(time.RFC3339))

	b.open("")
	fromX, y := b.locate(".bars a", day.Format("Jan 2:"))
	toX, _ := b.locate(".bars a", day.AddDate(0, 0, -1).Format("Jan 2:"))
	b.loading(func() { b.drag(fromX, toX, y) })
	b.seeRows(within(day.AddDate(0, 0, -1), 48*time.Hour)...)
}

func testFilters(b *tab, _ *site, runs []storage.Run) {
	b.open("")
	b.click("#Workflow summary", "")
	b.see("#Workflow .values a", "deploy 40", "export 40", "report 40")
	b.follow("#Workflow .values a", "export")
	b.choose("#Workflow", "report")
	b.click("#Label summary", "")
	b.see("#Label .values a", "main 60", "ветка 20", "Runs with no branch")
	b.follow("#Label .values a", "ветка")
	b.follow(".toggle", "Hide child runs")
	b.follow(".toggle", "My runs")
	b.choose("#range", "Last 7 days")
	b.seeRows(id(10), id(50), id(70))
	b.see(".chip", "workflow export", "workflow report", "branch ветка", "No child runs", "My runs", "created last 7 days")

	b.followChip("export", ".off")
	b.seeRows(id(50))
	b.followChip("7 days", ".off")
	b.seeRows(id(50), id(110))
	b.followChip("My runs", ".off")
	b.seeRows(ids(runs, func(r *storage.Run) bool {
		return r.WorkflowID == "report" && r.Labels["branch"][0] == "ветка" && r.ParentRunID.IsZero()
	})...)
	b.run("history.back()")
	b.seeRows(id(50), id(110))
	b.follow(".clear", "")
	b.seeRows(ids(runs[:50], nil)...)
}

func testSearch(b *tab, _ *site, _ []storage.Run) {
	b.open("?workflowId=deploy")
	b.press("/" + kb.Backspace) // unlike a keyboard, chromedp types the slash too
	b.loading(func() { b.press("disk is full" + kb.Enter) })
	b.seeRows(id(3))
	b.open("?q=acme/" + id(117))
	b.seeRows(id(117))
	b.open("?search=parent:" + id(4))
	b.seeRows(id(2), id(3))
	b.see(".chip", "parent "+id(4))
	b.open("?q=nothing&last=1h")
	b.see(".notice :is(h2, a)", "No runs match", "Look at any time", "Clear all filters")
}

func testPages(b *tab, s *site, runs []storage.Run) {
	b.open("?last=30d")
	before := s.calls.Load()
	b.click(".pager a", "Older")
	b.seeRows(ids(runs[50:100], nil)...)
	assert.EqualValues(b, 1, s.calls.Load()-before, "another page needs no new counts")
	b.click(".pager a", "Older")
	b.seeRows(ids(runs[100:], nil)...)
	b.loading(func() { b.run("location.reload()") })
	b.seeRows(ids(runs[100:], nil)...)
	if s.offer.Oldest {
		b.see(".pager a[href]", "Newest", "Newer")
		b.click(".pager a", "Newer")
	} else {
		b.see(".pager a[href]", "Newest")
		b.run("history.back()")
	}
	b.seeRows(ids(runs[50:100], nil)...)
}

func testSort(b *tab, s *site, _ []storage.Run) {
	b.open("?limit=3")
	b.choose("#sort", "Slowest first")
	b.seeRows(id(7), id(0), id(2))
	b.click(".pager a", "Faster")
	b.seeRows(id(3), id(4), id(5))
	if !s.offer.Oldest {
		b.click("#sort summary", "")
		b.see("#sort a", "Newest first", "Slowest first", "Fastest first")
		return
	}
	b.choose("#sort", "Oldest first")
	b.seeRows(id(119), id(118), id(117))
	b.choose("#sort", "Last finished first")
	b.seeRows(id(7), id(0), id(2))
}

func TestTimesAreInTheViewersZone(t *testing.T) {
	// In Berlin, 29 March 2026 has 23 hours.
	at := func(n int, instant string) storage.Run {
		created, err := time.Parse(time.RFC3339, instant)
		require.NoError(t, err)
		return newRun(n, began.Sub(created))
	}
	runs := []storage.Run{at(0, "2026-03-29T22:00:00Z"), at(1, "2026-03-29T21:59:59Z"), at(2, "2026-03-28T23:00:00Z"), at(3, "2026-03-28T22:59:59Z")}
	eachStore(t, runs, func(t *testing.T, s *site) {
		b := newTab(t, s.url)
		b.setZone("Europe/Berlin")
		b.open("")
		b.see("#zone", "Times are in Europe/Berlin. Use UTC")
		b.follow(".bars a", "2 completed")
		b.seeRows(id(1), id(2))
		assert.Len(t, b.texts(".bars a"), 23)
		assert.Regexp(t, `23:59:59\|.*00:00:00$`, b.text("td.time"))

		b.click("#range summary", "")
		b.run(`document.querySelector("[name=from]").value = "2026-03-28T23:59"`)
		b.follow("#range button", "Apply")
		b.seeRows(id(1), id(2), id(3))
		assert.Equal(t, "?since=2026-03-28T22:59:00Z&until=2026-03-29T22:00:00Z", b.query())
	})

	b := newTab(t, serve(t, inMemory(t), runs[:1]).url)
	b.setZone("Asia/Calcutta")
	b.open("")
	await(b, textsOf("td.time")+`[0].slice(-8)`, "03:30:00")
	b.follow("#zone a", "Use UTC")
	assert.Regexp(t, `22:00:00$`, b.text("td.time"))
}

func TestWithoutScript(t *testing.T) {
	runs := history()
	eachStore(t, runs, func(t *testing.T, s *site) {
		b := newTab(t, s.url)
		b.disableScript()
		b.open("")
		b.see("#live")
		b.follow(".pager a", "Older")
		b.seeRows(ids(runs[50:100], nil)...)
		b.choose("#Workflow", "Show the choices")
		b.click("#Workflow [name=find]", "")
		b.loading(func() { b.press("EXP" + kb.Enter) })
		b.follow("#Workflow .values a", "export 40")
		b.click("#query", "")
		b.loading(func() { b.press("full" + kb.Enter) })
		b.seeRows(id(4))
		b.follow("td.workflow a", "")
		b.see("#error pre", "Disk is FULL at step 2")
	})
}

func TestByKeyboard(t *testing.T) {
	b := newTab(t, serve(t, inMemory(t), history()).url)
	focused := `document.activeElement.textContent.trim()`
	b.open("")
	b.press("/" + kb.Tab + kb.Tab + kb.Enter)
	b.see("#Workflow .values a", "deploy 40", "export 40", "report 40")
	b.press(kb.Escape)
	b.see(".sheet")
	await(b, focused, "Workflow")
	b.press(kb.Enter)
	await(b, `document.activeElement.name + !document.querySelector("[aria-busy=true]")`, "findtrue")
	b.loading(func() { b.press(kb.ArrowDown + kb.ArrowDown + kb.Enter) })
	assert.Equal(t, "?workflowId=export", b.query())

	b.run(`document.querySelector(".tabs a:last-child").focus()`)
	b.press(kb.Tab + kb.ArrowLeft + kb.ArrowLeft)
	assert.Contains(t, b.text(".readout"), time.Now().UTC().AddDate(0, 0, -2).Format("Jan 2: "))
	b.press(kb.Tab)
	await(b, focused, "export")
	b.loading(func() { b.press("jjk" + kb.Enter) })
	assert.Equal(t, "?run="+id(4)+"&workflowId=export", b.query())
}

func TestMenuOfThousands(t *testing.T) {
	var runs []storage.Run
	for n := range 3000 {
		run := newRun(n, time.Duration(n)*time.Second)
		run.WorkflowID = fmt.Sprintf("flow-%04d", n)
		runs = append(runs, run)
	}
	runs[2999].Labels = filter.Labels{"rare": {"a:b"}}
	b := newTab(t, serve(t, inMemory(t), runs).url)
	b.open("")
	b.click("#Workflow summary", "")
	b.see("#Workflow .note", "The most frequent 100 of 3,000. Type to find another.")
	b.press("W-299")
	await(b, textsOf("#Workflow .values a")+".length", 10)
	b.loading(func() { b.press("8" + kb.Enter) })
	b.seeRows(id(2998))

	b.open("")
	b.click("#Label summary", "")
	b.see("#Label .note", "None among the listed runs.")
	b.press("rare:a:b")
	b.see("#Label .values a", "rare a:b 1")
	b.follow("#Label .values a", "rare a:b")
	b.seeRows(id(2999))
}

func TestWorkflowsHaveTheirOwnNames(t *testing.T) {
	const name = "Ежедневная выгрузка/EU"
	runs := []storage.Run{newRun(0, time.Hour), newRun(1, 2*time.Hour)}
	runs[1].WorkflowName = name
	b := newTab(t, serve(t, table(t), runs).url)
	b.open("")
	b.choose("#Workflow", name)
	b.see("td.workflow", name)
	b.follow(".tabs a", "Failed")
	b.see(".chip", "workflow "+name, "status Failed")
}

func TestOffersOnlyWhatTheEngineAccepts(t *testing.T) {
	s := serve(t, oneMethod(t), history(), func(c *runlist.Config, _ *ui.Config) {
		c.DisableFilters = filter.ByWorkflow | filter.ByStatus | filter.ByText | filter.ByLabel | filter.ByCreated
	})
	b := newTab(t, s.url)
	b.open("")
	b.see(".tabs a, .search, .toggle, .menu:not(#download, #sort), .label[href], .bars [href]")
	b.follow("td.id", id(4))
	b.see("#error pre", "Disk is FULL at step 2")
	b.see(".more, h1 a[href], #error a[href]")
}

func TestEveryOrderIsCountedWithoutTheFilterThatItImplies(t *testing.T) {
	s := serve(t, inMemory(t), history(), func(c *runlist.Config, _ *ui.Config) {
		c.DisableFilters = filter.ByFinished | filter.ByExpr
	})
	for _, address := range []string{"?sort=finished", "?sort=duration", "?sort=finished&last=30d"} {
		_, body := s.get(t, address)
		assert.Contains(t, body, `All <span class="count">119<`, address)
		assert.Contains(t, body, `119 runs · since `, address)
	}
	assert.Empty(t, s.logged())
}

func TestSearchGoesOnAfterItsBudget(t *testing.T) {
	runs := manyRuns(4000)
	for _, n := range []int{0, 300, 599} {
		runs[n] = failed(runs[n], "needle")
	}
	// There is time for two queries at most.
	slow := hook(t, func(storage.Query, storage.Page) error { time.Sleep(20 * time.Millisecond); return nil })
	s := serve(t, slow, runs, func(c *runlist.Config, _ *ui.Config) { c.Budget = 35 * time.Millisecond })

	b := newTab(t, s.url)
	b.open("")
	assert.True(t, strings.HasPrefix(b.text(".tabs a"), "All at least "), b.text(".tabs a"))
	assert.True(t, strings.HasPrefix(b.text(".caption"), "At least "))
	// The script pauses after some steps, as it does not know how long the list is.
	finish := `document.querySelector("#search a:not([hidden])")?.click(); !document.querySelector("#search")`
	since := "&since=" + runs[599].CreatedAt.Format(time.RFC3339)
	b.open("?q=needle" + since)
	await(b, finish, true)
	b.seeRows(id(0), id(300), id(599))
	b.open("?q=haystack" + since)
	await(b, finish, true)
	b.see(".searching", "The search is done, and no run matches.")

	b.disableScript()
	b.open("?q=needle&until=" + began.Format(time.RFC3339))
	first := b.text("#search span")
	assert.Regexp(t, `^Searched as far as \w+ \d`, first)
	b.follow("#search a", "Keep searching")
	assert.NotContains(t, []string{first, ""}, b.text("#search span"), "it has got further")
}
