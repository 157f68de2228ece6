package ui_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

func TestLabelMenuTakesWhatIsTyped(t *testing.T) {
	runs := manyRuns(4)
	for i, region := range []string{"eu-west-2", "eu-west-2", "eu-west", "jp"} {
		runs[i].Labels = filter.Labels{"branch": {"main"}, "region": {region}}
	}
	b := newTab(t, serve(t, inMemory(t), runs).url)
	openMenu := func() {
		b.open("")
		b.click("#Label summary", "")
		b.see("#Label .values a", "main 4", "Runs with no branch")
	}
	openMenu()
	b.press("region:eu-west")
	b.see("#Label .values a", "region eu-west 1", "region eu-west-2 2")
	b.loading(func() { b.press(kb.Enter) })
	assert.Equal(t, "?label=region:eu-west", b.query())

	openMenu()
	b.click("#Label .groups a", "region")
	b.loading(func() { b.press("jp" + kb.Enter) })
	assert.Equal(t, "?label=region:jp", b.query())
}

func TestClearingTheSearchBoxTakesItsFilterOff(t *testing.T) {
	b := newTab(t, serve(t, inMemory(t), history()[:6]).url)
	b.open("?workflowId=deploy&search=full")
	b.seeRows(id(3))
	b.follow(".wipe", "")
	b.seeRows(id(0), id(3))
	b.see(".wipe")

	b.search("full")
	b.loading(func() { b.press("/" + kb.Escape + kb.Escape) })
	b.seeRows(id(0), id(3))
}

func TestParametersOfOthers(t *testing.T) {
	s := serve(t, inMemory(t), history()[:6])
	b := newTab(t, s.url)
	assert.Equal(t, http.StatusOK, b.open("?status=failed&utm_source=alert&fbclid=1"))
	b.seeRows(id(3), id(4))
	b.see(".reading")
	assert.Equal(t, http.StatusOK, b.open("?run="+id(3)+"&from_app=chat"))

	b.open("?stauts=failed&ref=main")
	b.see(".reading", "This list is not filtered by ref, stauts: the page has no such parameter.")
	status, body := s.get(t, "?stauts=failed&download=csv")
	assert.Equal(t, http.StatusBadRequest, status, "a file has nowhere to say so")
	assert.Contains(t, body, "stauts")
}

func TestEveryWayBackFromARunLeadsToItsList(t *testing.T) {
	runs := history()[:6]
	runs[0].ParentRunID = newRun(99, 0).ID // which has been deleted
	b := newTab(t, serve(t, inMemory(t), runs).url)
	for _, way := range [][2]string{{id(3), "#up"}, {id(3), ".brand"}, {id(0), ".notice a"}} {
		b.open("?workflowId=deploy&last=7d")
		b.follow("td.id", way[0])
		b.follow("#facts a", "run-")
		b.follow(way[1], "")
		assert.Equal(t, "?last=7d&workflowId=deploy", b.query())
	}
}

func TestOnAPhone(t *testing.T) {
	const message = "connection to the payments database was refused after the third try, giving up"
	runs := history()
	runs[0] = failed(newRun(0, -time.Since(began)), message) // in the shortest range, however long the tests have run
	runs[0].WorkflowID = "nightly-export-of-all-invoices"
	b := newTab(t, serve(t, inMemory(t), append([]storage.Run{newRun(999, 400*24*time.Hour)}, runs...)).url)
	b.resize(390, 800)
	for _, last := range []string{"15m", "1h", "6h", "24h", "7d", "30d", ""} {
		b.open("?status=failed&last=" + last)
		assert.GreaterOrEqual(t, eval[float64](b, visible(".bars rect")+`[0].getBoundingClientRect().width`), 23.0, last)
		ticks := b.texts(".axis text")
		assert.Regexp(t, `^[A-Z][a-z]{2} \d`, strings.Join(ticks, "|"), last)
		assert.GreaterOrEqual(t, len(ticks), 3, last)
	}
	assert.Contains(t, b.text(".cause bdi"), message)
	await(b, visible(".cause bdi")+`.filter(e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight).length`, 0)

	b.open("")
	b.click("#sort summary", "")
	b.click(`[data-run="`+id(5)+`"] .workflow a`, "")
	b.see(".sheet")
	assert.Empty(t, b.query(), "the click has only closed the menu")
	b.follow(`[data-run="`+id(5)+`"] .workflow a`, "")
}

// Safari before 17.5 drops a declaration that has light-dark().
func TestColoursNeedNoRecentBrowser(t *testing.T) {
	_, styles := serve(t, inMemory(t), nil).get(t, "?asset=page.css")
	assert.Contains(t, styles, "prefers-color-scheme: dark")
	assert.NotContains(t, styles, "light-dark(")
}
