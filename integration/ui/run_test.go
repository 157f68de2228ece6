package ui_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
)

func testRun(b *tab, _ *site, _ []storage.Run) {
	b.open("?status=failed")
	b.follow("td.id", id(3))
	b.see("h1", "Failed deploy")
	b.see("#error pre", "Disk is FULL at step 2")
	b.see("#member-inputs pre", `{ "n": 3 }`)
	b.see(".related h2", "Parent", "Earlier runs of this workflow")
	b.seeRows(id(4), id(6), id(9), id(12), id(15), id(18))
	assert.Equal(b, "?status=failed", eval[string](b, `document.querySelector("#up").search`))

	b.follow("#facts a", id(4))
	b.see(".related h2", "Children", "Earlier runs of this workflow")
	b.follow(".related a", "All children")
	b.seeRows(id(2), id(3))

	assert.Equal(b, http.StatusNotFound, b.open("?run="+id(999)))
	b.see("h2", "No such run")
}

func TestRunOfSeveralMiB(t *testing.T) {
	run := failed(newRun(0, time.Hour), "top\n"+strings.Repeat("\tat frame\n", 100_000)+"bottom")
	run.Inputs = json.RawMessage(`{"rows":[` + strings.Repeat(`{"n":1.50,"city":"\u041c\u0438\u0440"},`, 100_000) + `"the end"]}`)
	eachStore(t, []storage.Run{run}, func(t *testing.T, s *site) {
		for _, address := range []string{"", "?run=" + id(0)} {
			_, body := s.get(t, address)
			assert.Less(t, len(body), 40<<10, address)
		}
		b := newTab(t, s.url)
		b.open("?run=" + id(0))
		assert.Contains(t, b.text("#member-inputs pre"), `{ "n": 1.50, "city": "Мир" }`)
		b.follow("#member-inputs a", "Read all of it")
		b.follow(".pager a", "Last")
		assert.True(t, strings.HasSuffix(b.text("pre"), `"the end" ] }`))

		_, text := s.get(t, "?run="+id(0)+"&member=error")
		assert.True(t, text == run.Error.Message, "the plain text is the whole message")
	})
}

func TestHostsOwnAddresses(t *testing.T) {
	s := serve(t, inMemory(t), history()[:2], func(_ *runlist.Config, c *ui.Config) {
		c.Title, c.BackURL, c.BackText, c.SignInURL = "Jobs", "/home", "Home", "/login?app=jobs"
		c.RunURL = func(run *storage.Run) string { return fmt.Sprintf("/jobs/%s/%s", run.WorkflowID, run.ID.Opaque) }
	})
	b := newTab(t, s.url)
	links := func(selector string) []string {
		return eval[[]string](b, visible(selector)+`.map(a => a.textContent + " " + decodeURIComponent(a.getAttribute("href")))`)
	}
	b.open("")
	assert.Equal(t, []string{"Home /home", "Jobs ?", "deploy /jobs/deploy/" + id(0), "export /jobs/export/" + id(1)}, links(".bar a, td.workflow a"))
	s.refuse(runlist.ErrUnauthenticated)
	b.open("?status=failed")
	assert.Equal(t, []string{"Sign in /login?app=jobs&next=" + mountPath + "?status=failed"}, links("main a"))
}

func TestAParentShowsItsFailedChildrenFirst(t *testing.T) {
	runs := []storage.Run{newRun(0, 2*time.Hour)}
	for n := 1; n <= 50; n++ {
		child := newRun(n, time.Duration(100-n)*time.Minute)
		child.ParentRunID = runs[0].ID
		runs = append(runs, child)
	}
	runs[4] = failed(runs[4], "no disk")
	runs[2].Status, runs[2].CompletedAt = filter.Running, time.Time{}
	runs[49] = failed(runs[49], "no memory")
	eachStore(t, runs, func(t *testing.T, s *site) {
		b := newTab(t, s.url)
		b.open("?run=" + id(0))
		b.see(".related :is(.count, .more)", "50 in all: 2 failed, 1 running, 47 completed", "These are 20 of them, the failed and unfinished ones first.")
		shown := eval[[]string](b, rowIDs)
		require.Len(t, shown, 20)
		assert.Equal(t, []string{id(49), id(4), id(2), id(50), id(48)}, shown[:5])
		b.see("#live", "Live")
	})
}

func TestRelativesLeadBackToTheList(t *testing.T) {
	b := newTab(t, serve(t, inMemory(t), history()).url)
	const list = "?last=7d&status=failed"
	for _, way := range []struct{ selector, text string }{{"#facts a", id(4)}, {".related td.id", id(4)}, {".related td.id", id(6)}} {
		b.open(list)
		b.follow("td.id", id(3))
		b.follow(way.selector, way.text)
		b.see(".heading code", way.text)
		b.follow("#up", "Runs")
		assert.Equal(t, list, b.query())
	}
}

func TestTextRunsTheWayOfItsWords(t *testing.T) {
	messages := []string{"فشل الدفع للطلب ORD-7731 بسبب انتهاء المهلة", "ORD-7731 فشل الدفع cust_9 بسبب انتهاء المهلة"}
	var runs []storage.Run
	for n, message := range messages {
		run := failed(newRun(n, time.Hour), message+"\n  at charge (pay.js:7)")
		run.Inputs, _ = json.Marshal(map[string]string{"note": message})
		runs = append(runs, run)
	}
	b := newTab(t, serve(t, inMemory(t), runs, withSections(fixed("Cells", ui.Table{Rows: [][]any{{messages[1]}}}))).url)
	// leftOf reports whether the first word stands to the left of the second.
	leftOf := func(selector, first, second string) bool {
		return eval[bool](b, js(`{const x = word => {
			const texts = document.createTreeWalker(document.querySelector(%s), NodeFilter.SHOW_TEXT), range = new Range();
			while (texts.nextNode() && !texts.currentNode.data.includes(word));
			const at = texts.currentNode.data.indexOf(word);
			range.setStart(texts.currentNode, at);
			range.setEnd(texts.currentNode, at + word.length);
			return range.getBoundingClientRect().x};
			x(%s) < x(%s)}`, selector, first, second))
	}
	for n := range messages {
		b.open("")
		assert.True(t, leftOf(`[data-run="`+id(n)+`"] .error`, "المهلة", "فشل"), "row %d", n)
		b.open("?run=" + id(n))
		for _, selector := range []string{"#error pre", "#member-inputs pre", ".grid td"} {
			assert.True(t, leftOf(selector, "المهلة", "فشل"), "%s of run %d", selector, n)
		}
		assert.True(t, leftOf("#error pre", "charge", "pay.js"))
	}
}

func TestATraceShowsItsStartAndItsEnd(t *testing.T) {
	stack := "TypeError: no \"id\"\n" + strings.Repeat("    at step (C:\\new\\app.js:7)\n", 3000) + "    at main (app.js:1)"
	inDetails, inMessage := failed(newRun(1, time.Hour), "no id"), failed(newRun(2, time.Hour), "")
	inDetails.Error.Details, _ = json.Marshal(map[string]string{"stack": stack})
	inMessage.Error.Message = string(inDetails.Error.Details)
	s := serve(t, bundled(t), []storage.Run{failed(newRun(0, time.Hour), tracebackOf(3000)), inDetails, inMessage, failed(newRun(3, time.Hour), "expected equal; -1 given")})
	b := newTab(t, s.url)
	shown := func(n int) string {
		b.open("?run=" + id(n))
		return eval[string](b, visible("#error pre")+`.map(pre => pre.innerText).join("|")`)
	}
	assert.Regexp(t, `(?s)^Traceback .*\|.*step\(\)\nKeyError: 'id'$`, shown(0))
	for _, n := range []int{1, 2} {
		assert.Regexp(t, `(?s)"stack": \n +TypeError: no "id"\n +at step \(C:\\new\\app.js:7\)\n.*\|.*\n +at main \(app.js:1\)\n}$`, shown(n))
	}
	_, details := s.get(t, "?member=details&run="+id(1))
	assert.JSONEq(t, string(inDetails.Error.Details), details, "the plain text is still JSON")

	b.open("")
	file, _ := b.download("CSV")
	assert.Contains(t, file, "step()\nKeyError: 'id'\"")
	assert.Contains(t, file, `,"expected equal; -1 given",`)
}
