package ui_test

import (
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"regexp"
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

const markup = `"'></title></pre></svg><marquee><script>x=1</script>{{.}}&lt;`

// awkward are runs whose every text is markup, long, or in another script.
func awkward() (runs []storage.Run) {
	for n, text := range []string{markup, strings.Repeat("W", 120), "تقرير المبيعات اليومي", "每日销售报告 📈", "\u202eabc"} {
		run := failed(newRun(n, time.Duration(n)*time.Hour), text)
		run.WorkflowName, run.Error.Code, run.Labels = text, text, filter.Labels{"branch": {text}}
		run.Inputs, _ = json.Marshal(map[string]string{text: text})
		runs = append(runs, run)
	}
	return runs
}

func TestTextStaysText(t *testing.T) {
	eachStore(t, awkward(), func(t *testing.T, s *site) {
		b := newTab(t, s.url)
		b.resize(1920, 800) // with room for a label after the error
		isText := func(selectors ...string) {
			t.Helper()
			for _, selector := range selectors {
				await(b, textsOf(selector)+js(`.some(text => text.includes(%s))`, markup[1:]), true)
			}
			assert.Zero(t, eval[int](b, `document.querySelectorAll("marquee, body script").length`))
		}
		b.open("?status=failed")
		if isText(".error", ".label"); s.offer.Labels != nil {
			isText("td.workflow", ".cause")
		}
		b.click("#Label summary", "")
		isText("#Label .values")
		b.follow("#Label .values a", "marquee")
		isText(".chip")
		assert.Contains(t, eval[string](b, "document.title"), markup)
		b.seeRows(id(0))
		b.follow("td.id", "")
		isText("#error pre", "#member-inputs", ".label")
		b.open("?q=" + url.QueryEscape(markup))
		assert.Equal(t, markup, eval[string](b, `document.querySelector("[name=q]").value`))
		b.seeRows(id(0))
	})
}

func TestFitsEveryWidth(t *testing.T) {
	b := newTab(t, serve(t, table(t), awkward(), func(_ *runlist.Config, c *ui.Config) {
		c.Title, c.BackURL, c.SignOutURL = "The nightly runs of the data platform", "/", "/out"
	}).url)
	for _, address := range []string{"?status=failed&menu=workflow&label=branch:" + strings.Repeat("W", 120), "?run=" + id(1)} {
		b.open(address)
		for _, width := range []int64{320, 390, 800, 1150, 1920} {
			b.resize(width, 800)
			assert.LessOrEqual(t, eval[int64](b, `document.documentElement.scrollWidth`), width, address)
		}
	}
	background := func(theme string) string {
		b.setTheme(theme)
		return eval[string](b, `getComputedStyle(document.body).backgroundColor`)
	}
	assert.NotEqual(t, background("light"), background("dark"))
}

// No address shows a run of another tenant, a hidden run or a dropped member.
func TestNothingElseIsReachable(t *testing.T) {
	const secret = "s3cret"
	visible := failed(newRun(0, time.Hour), secret)
	visible.Inputs, visible.Error.Code = json.RawMessage(`{"key":"`+secret+`"}`), secret
	foreign := newRun(1, time.Hour)
	foreign.WorkflowID, foreign.Labels = secret, filter.Labels{"branch": {secret}}
	hidden := foreign
	hidden.ID.Opaque, hidden.Owner.Subject.ID, hidden.ParentRunID = id(2), "mallory", visible.ID
	foreign.ID.Tenant = "globex"
	created := "&created=" + foreign.CreatedAt.Format(time.RFC3339)

	eachStore(t, []storage.Run{visible, foreign}, func(t *testing.T, s *site) {
		if s.offer.Labels != nil { // only the table hides runs
			s.add(t, hidden)
		}
		for _, address := range []string{
			"", "?status=failed", "?fields=inputs,error", "?download=csv", "?download=jsonl", "?download=jsonl&fields=inputs",
			"?menu=workflow", "?menu=label:branch", "?menu=label:error", "?tenant=globex",
			"?run=" + id(0), "?run=" + id(0) + "&download=json", "?run=" + id(0) + "&member=inputs", "?run=" + id(0) + "&member=error&section=1",
		} {
			_, body := s.get(t, address)
			assert.NotRegexp(t, secret+"|"+id(1)+"|"+id(2), body, address)
		}
		for _, address := range []string{"?q=" + secret, "?workflowId=" + secret, "?label=branch:" + secret, "?q=globex/" + id(1), "?q=" + id(2)} {
			_, body := s.get(t, address)
			assert.Contains(t, body, "No runs match", address)
		}
		_, none := s.get(t, "?run="+id(3))
		for _, run := range []string{id(1), "globex/" + id(1), id(1) + created, id(2), id(2) + created, id(2) + "&download=json"} {
			status, body := s.get(t, "?run="+run)
			assert.Equal(t, http.StatusNotFound, status, run)
			assert.Equal(t, none, body, run)
		}
	}, func(c *runlist.Config, _ *ui.Config) { c.Drop = storage.MemberInputs | storage.MemberError })
}

func TestPageIsSmallAndSelfContained(t *testing.T) {
	s := serve(t, inMemory(t), nil)
	response, err := http.Get(s.url)
	require.NoError(t, err)
	response.Body.Close()
	policy := response.Header.Get("Content-Security-Policy")
	assert.Contains(t, policy, "default-src 'none'")
	assert.Contains(t, policy, "img-src 'self'", "for the icon")
	assert.NotRegexp(t, `unsafe|http|data:|\*`, policy)

	_, page := s.get(t, "")
	assets, size := regexp.MustCompile(`<(?:link|script) [^>]*(?:href|src)="([^"]*)"`).FindAllStringSubmatch(page, -1), 0
	require.Len(t, assets, 3)
	s.refuse(runlist.ErrUnauthenticated) // the signed-out page needs them too
	for _, asset := range assets {
		status, body := s.get(t, html.UnescapeString(asset[1]))
		assert.Equal(t, http.StatusOK, status)
		size += len(body)
	}
	t.Logf("the assets have %d bytes", size)
	assert.Less(t, size, 100_000)

	response, err = http.Post(s.url, "", nil)
	require.NoError(t, err)
	response.Body.Close()
	assert.Equal(t, http.StatusMethodNotAllowed, response.StatusCode)

	status, _ := serve(t, inMemory(t), nil, func(c *runlist.Config, _ *ui.Config) { c.Disabled = true }).get(t, "")
	assert.Equal(t, http.StatusNotFound, status)
}
