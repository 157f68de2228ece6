package ui_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
)

// labelled are 60 failed runs with three labels each, and errors of many lengths.
func labelled() (runs []storage.Run) {
	for n := range 60 {
		run := failed(newRun(n, time.Duration(n)*time.Minute), "timed out"+strings.Repeat(" again", n%20))
		run.Labels = filter.Labels{"branch": {"main"}, "queue": {"bulk"}, "region": {"eu-west"}}
		runs = append(runs, run)
	}
	return runs
}

// inSight is a function that tells whether an element is on top at its own middle.
const inSight = `(e => {
	const r = e.getBoundingClientRect();
	return e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2))})`

func TestEveryLabelOfARowIsShownOrCounted(t *testing.T) {
	runs := labelled()[:21]
	runs[20].Status, runs[20].Error = filter.Completed, nil
	b := newTab(t, serve(t, inMemory(t), runs).url)
	// On a phone, an error takes all the room.
	for width, address := range map[int64]string{390: "?status=completed", 800: "", 1280: "", 1920: ""} {
		b.open(address)
		b.resize(width, 2000)
		await(b, `[...new Set([...document.querySelectorAll("tr[data-run]")].map(row => [...row.querySelectorAll(".label")]
			.filter(`+inSight+`).reduce((sum, label) => sum + (label.matches(".rest") ? +label.textContent : 1), 0)))]`, []int{3})
	}
	b.resize(1280, 800)
	b.open("")
	b.see(`[data-run="`+id(0)+`"] .label`, "branch main", "queue bulk", "region eu-west")
	b.see(`[data-run="`+id(4)+`"] .label`, "branch main", "+2")
}

func TestKeysInRows(t *testing.T) {
	b := newTab(t, serve(t, inMemory(t), labelled()).url)
	const focused = `document.activeElement.textContent.trim()`
	const focusedRow = `document.activeElement.closest("tr")?.dataset.run`
	b.open("")
	b.press("j")
	for n := range 30 {
		await(b, focusedRow+` + `+inSight+`(document.activeElement)`, id(n)+"true")
		b.press(kb.Tab)
	}
	b.press(kb.End + kb.Tab)
	await(b, focused, "Older")

	b.run(`document.querySelector("#page").focus()`)
	b.press(kb.Tab)
	await(b, focused+` + `+inSight+`(document.activeElement)`, "Skip past the runstrue")
	b.press(kb.Enter + kb.Tab)
	await(b, focused, "Older")

	b.press("j" + kb.ArrowRight + kb.ArrowDown + kb.ArrowRight + kb.ArrowRight)
	await(b, focusedRow+` + `+focused, id(1)+"queue bulk")
	b.loading(func() { b.press(kb.Enter) })
	assert.Equal(t, "?label=queue:bulk", b.query())
}

func TestLabelsAsColumns(t *testing.T) {
	eachStore(t, history(), func(t *testing.T, s *site) {
		b := newTab(t, s.url)
		firstRows := func(cells string) string { return "tbody tr:nth-child(-n+3) " + cells }
		b.open("")
		b.see("th.column", "branch")
		b.see(firstRows("td.column"), "main", "main", "ветка")
		b.see(firstRows(".label"))

		b.choose("#columns", "subject")
		b.see(firstRows("td.column"), "main", "ann", "main", "bob", "ветка", "bob")
		b.follow("td.column a", "ветка")
		b.follow("td.workflow a", "")
		b.follow("#up", "")
		assert.Equal(t, "?columns=branch,subject&label=branch:ветка", b.query())
		b.choose("#columns", "subject")
		assert.Equal(t, "?label=branch:ветка", b.query(), "the host's choice needs no parameter")
		b.choose("#columns", "branch")
		b.see("th.column")
		b.see(firstRows(".label"), "branch ветка", "branch ветка", "branch ветка")

		b.open("?columns=branch,subject,error,unknown")
		for _, width := range []int64{390, 800, 1280} {
			b.resize(width, 800)
			assert.LessOrEqual(t, eval[int64](b, `document.documentElement.scrollWidth`), width)
			assert.Contains(t, b.texts(firstRows("td.column")), "ветка", width)
		}
		for _, columns := range []string{"a,b,c,d,e", "<b>"} {
			status, body := s.get(t, "?columns="+columns)
			assert.Equal(t, http.StatusBadRequest, status)
			assert.Contains(t, body, "up to 4 names of labels")
		}
	}, func(_ *runlist.Config, c *ui.Config) { c.Columns = []string{"branch"} })
}
