package ui_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
)

func traceback(exception string) string {
	return "Traceback (most recent call last):\n  File \"/app/billing.py\", line 12, in charge\n    gateway.post(order)\n" + exception
}

var order7731 = codec.ID().Encode("order:7731")

// shop is eight runs, newest first. Runs 0 to 4 failed.
func shop() (runs []storage.Run) {
	for n := range 8 {
		run := newRun(n, time.Duration(n+1)*time.Minute)
		run.WorkflowID = []string{"charge", "ping"}[n%2]
		run.Labels = filter.Labels{"branch": {[]string{"main", "main", "gift cards"}[n%3]}}
		runs = append(runs, run)
	}
	for n, message := range []string{
		traceback("TimeoutError: HTTP 504 for order 17"),
		traceback("TimeoutError: HTTP 504 for order 2048"),
		"\x1b[31mthe card was declined\x1b[0m",
		"open(/tmp/a: no such file\nwhile handling TimeoutError: HTTP 504 for order 17",
		"dial db:5432 refused",
	} {
		runs[n] = failed(runs[n], message)
	}
	runs[5].CompletedAt = runs[5].CreatedAt.Add(time.Hour)
	runs[7].ID.Opaque = order7731
	return runs
}

func TestSearchBox(t *testing.T) {
	eachStore(t, shop(), func(t *testing.T, s *site) {
		b := newTab(t, s.url)
		for _, ability := range []struct {
			name string
			test func(*tab)
		}{{"language", testLanguage}, {"pasted text", testPastedText}, {"causes", testCauses}, {"suggestions", testSuggestions}} {
			t.Run(ability.name, func(t *testing.T) { ability.test(b.in(t)) })
		}
		assert.Empty(t, s.logged())
	})
}

func testLanguage(b *tab) {
	b.open("")
	b.search("declined CARD")
	b.seeRows(id(2))
	b.see(".error mark", "card", "declined")
	b.see("#reading")

	b.search("billing.py")
	b.see(".error", `File "/app/billing.py", line 12, in charge`, `File "/app/billing.py", line 12, in charge`)

	b.search(`status:failed -workflow:pi* (branch:"gift cards" OR refused)`)
	b.seeRows(id(2), id(4))
	b.see(".tabs [aria-current]", "Failed 2")
	b.see(".chip", "status Failed", "not workflow pi*", `branch:"gift cards" OR refused`)
	b.followChip("refused", ".opposite")
	b.seeRows(id(0))
	b.followChip("pi*", ".opposite")
	b.seeRows(id(1), id(3))
	b.followChip("Failed", ".opposite")
	b.seeRows(order7731)

	b.open("?workflowId=ping&label=branch:main&last=1h")
	b.followChip("ping", ".opposite")
	b.seeRows(id(0), id(4), id(6))
	b.followChip("main", ".opposite")
	b.seeRows(id(2))
	b.followChip("hour", ".opposite")
	b.see(".chip", "not workflow ping", "not created last hour", "not branch main")
	b.seeRows()
	b.see("#reading")
}

func testPastedText(b *tab) {
	b.open("")
	b.search("db:5432")
	b.seeRows(id(4))
	assert.Contains(b, b.text("#reading"), "as it stands")
	await(b, typed, "db:5432")

	b.search("open(/tmp/a: no such")
	b.seeRows(id(3))
	b.see("#reading", "This is not a filter, so it was searched for as it stands.")

	b.search("(main OR ping")
	b.see("#reading .expected", "Expected a closing ).")

	b.search("ping duration:>5parsecs -main")
	b.see("#mistake mark", "5parsecs")
	b.click("#mistake", "")
	await(b, `getSelection().toString()`, "5parsecs")

	b.search("order:7731")
	b.seeRows(order7731)
	b.see("td.id, .chip", "id order:7731", "order:7731")

	b.open("")
	b.loading(func() {
		b.run(js(`{const clipboardData = new DataTransfer(); clipboardData.setData("text", %s);
			document.querySelector("#query").dispatchEvent(Object.assign(new Event("paste", {cancelable: true}), {clipboardData}))}`,
			traceback(strings.Repeat("  File \"deep.py\", line 1, in f\n", 500)+"TimeoutError: HTTP 504 for order 99")))
	})
	b.seeRows(id(0), id(1))
}

func testCauses(b *tab) {
	b.open("?status=failed")
	b.search("TimeoutError")
	b.see(".wide a", "TimeoutError: HTTP 504 for order # 2", "open(/tmp/a: no such file 1")
	b.follow(".wide a", "HTTP 504")
	b.seeRows(id(0), id(1))
	b.see(".chip", "status Failed", "cause TimeoutError: HTTP 504 for order #", "search TimeoutError")

	b.open("?workflowId=charge")
	b.see(".error", "TimeoutError: HTTP 504 for order 17", "the card was declined", "dial db:5432 refused")
	b.follow("td.id", id(0))
	b.see(".headline", "TimeoutError: HTTP 504 for order 17")
	b.follow("#error a", "Runs with this error")
	b.seeRows(id(0))
	b.followChip("charge", ".off")
	b.seeRows(id(0), id(1))
}

func testSuggestions(b *tab) {
	b.open("")
	b.click("#query", "")
	b.press("-br")
	b.see("#suggestions bdi", "branch:")
	b.press(kb.ArrowDown)
	b.press(kb.Enter)
	b.see("#suggestions div", "main 6", "gift cards 2")
	b.click("#suggestions div", "gift")
	b.press("duration:")
	b.click("#suggestions div", ">5m")
	await(b, typed, `-branch:"gift cards" duration:>5m `)
	b.search("duration:>5m")
	b.seeRows(id(5))
}

func TestSearchBoxWithoutScript(t *testing.T) {
	b := newTab(t, serve(t, table(t), shop()).url)
	call(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.open("")
	b.click("#help summary", "")
	assert.Contains(t, b.texts("#help dt"), "branch:a,b")
	b.search("workflow:ping brnach:main")
	b.see("#mistake mark", "brnach")
	assert.Contains(t, b.text(".expected"), "branch")
	b.search("workflow:ping branch:main")
	b.followChip("main", ".opposite")
	b.seeRows(id(5))
}

func TestAFilterHoldsOnEveryPageAndInTheViewersZone(t *testing.T) {
	midnight := time.Date(2026, time.March, 9, 23, 0, 0, 0, time.UTC) // in Berlin
	var runs []storage.Run
	for n, after := range []time.Duration{24 * time.Hour, 23 * time.Hour, 0, -time.Second} {
		runs = append(runs, newRun(n, began.Sub(midnight.Add(after))))
	}
	s := serve(t, inMemory(t), runs)
	b := newTab(t, s.url)
	b.open("?limit=1&zone=Europe/Berlin")
	b.search("created:2026-03-10 finished:<-1s")
	b.seeRows(id(1))
	b.click(".pager a", "Older")
	b.seeRows(id(2))
	b.see(".pager [rel=next][href]")

	_, file := s.get(t, eval[string](b, `document.querySelector("#download a").search`))
	assert.Equal(t, 3, strings.Count(file, "\n"), "a header and two runs")
}

func TestWhyRanksBeyondThePage(t *testing.T) {
	runs := manyRuns(350)
	for n := range runs {
		runs[n] = failed(runs[n], fmt.Sprintf("no stock of item %d", n))
		if n < 120 {
			runs[n] = failed(runs[n], "disk is full")
		}
	}
	b := newTab(t, serve(t, inMemory(t), runs).url)
	b.open("?status=failed")
	b.see(".wide > *", "Why", "no stock of item # 230", "disk is full 120")

	slow := hook(t, func(storage.Query, storage.Page) error { time.Sleep(30 * time.Millisecond); return nil })
	b.base = serve(t, slow, runs, func(c *runlist.Config, _ *ui.Config) { c.Budget = 20 * time.Millisecond }).url
	b.open("?status=failed")
	assert.Regexp(t, `^Why in the latest \d+ failures\|disk is full at least \d+$`, b.text(".wide > *"))
}

func TestAnIDBeyondTheBudgetOfAStoreThatCannotLookItUp(t *testing.T) {
	runs := manyRuns(1500)
	runs[1499].ID.Opaque = order7731
	slow := hook(t, func(storage.Query, storage.Page) error { time.Sleep(10 * time.Millisecond); return nil })
	b := newTab(t, serve(t, slow, runs, func(c *runlist.Config, _ *ui.Config) { c.Budget = 15 * time.Millisecond }).url)
	b.open("?search=order:7731")
	b.follow("#reading a", "Look for a run with this id")
	await(b, `document.querySelector("#search a:not([hidden])")?.click(); `+rowIDs, []string{order7731})
}

func TestARankingSaysIfItSawOnlySomeRuns(t *testing.T) {
	slow := hook(t, func(storage.Query, storage.Page) error { time.Sleep(30 * time.Millisecond); return nil })
	s := serve(t, slow, manyRuns(3000), func(c *runlist.Config, _ *ui.Config) { c.Budget = 20 * time.Millisecond })
	status, body := s.get(t, "?sort=duration")
	assert.Equal(t, http.StatusOK, status)
	assert.Contains(t, body, "These are of the runs created since")
	assert.NotContains(t, body, "Keep searching")
}

func TestAnyTextCanBeSearchedFor(t *testing.T) {
	eachStore(t, shop(), func(t *testing.T, s *site) {
		for _, text := range []string{
			"", " ", "\x00", "a\x00b", "\xff", "…", `"`, "-", "()", "NOT", ":", "label.:", "inputs.:", "status:", "acme/", `parent:""`, "parent:acme/", "a\n", "a\nb",
			"<script>x</script>", `branch:"<script>x`, "created:>9999-12-31", "created:<0001-01-01", "-status:*", "status:fail* status:running",
			strings.Repeat("я", 900), strings.Repeat("a:b ", 40), strings.Repeat("(", 50),
		} {
			status, body := s.get(t, "?search="+url.QueryEscape(text))
			assert.Equal(t, http.StatusOK, status, "%q", text)
			assert.NotContains(t, body, "<script>x")
		}
		assert.Empty(t, s.logged())
	})
}
