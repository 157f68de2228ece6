package ui_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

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
