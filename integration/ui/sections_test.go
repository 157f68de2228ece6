package ui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
)

func withSections(sections ...ui.Section) option {
	return func(_ *runlist.Config, c *ui.Config) { c.Sections = sections }
}

func section(title string, load func(context.Context) (ui.Content, error)) ui.Section {
	return ui.Section{Title: title, Load: func(ctx context.Context, _ runlist.Caller, _ *storage.Run) (ui.Content, error) { return load(ctx) }}
}

func fixed(title string, content ui.Content) ui.Section {
	return section(title, func(context.Context) (ui.Content, error) { return content, nil })
}

func tracebackOf(frames int) string {
	return "Traceback (most recent call last):\n" + strings.Repeat("  File \"app.py\", line 7, in step\n    step()\n", frames) + "KeyError: 'id'"
}

const sectionTitles = `[id^=member-section] h2`

func TestHostsSections(t *testing.T) {
	at := time.Date(2020, 3, 1, 12, 0, 0, 0, time.UTC)
	sections := withSections(
		fixed("Attempts", ui.Table{Columns: []string{"#", "Status", "At", "Took", "Error"}, Rows: [][]any{
			{1, filter.Failed, at, 90 * time.Second, tracebackOf(2)},
			{2, filter.Running, &at, (*time.Duration)(nil), markup},
			{ui.Link{Text: "3", URL: "/attempts/3"}},
		}}),
		fixed("None", nil), fixed("Empty", ui.Table{Columns: []string{"a"}}),
		fixed(markup, ui.Log("\x1b[31mstarted\x1b[0m\n"+markup)),
		ui.Section{Title: "Asked", Load: func(_ context.Context, viewer runlist.Caller, run *storage.Run) (ui.Content, error) {
			return ui.JSON{Value: []any{viewer.Tenant, run.ID.Opaque, run.Inputs}}, nil
		}},
		fixed("Links", ui.Links{{Text: "Trace", URL: "https://traces.example/1"}, {URL: "/logs?run=1"},
			{Text: "a", URL: "javascript:alert(1)"}, {Text: "b", URL: " JaVa\tScript:alert(1)"}, {Text: "c", URL: "data:text/html,x"}}))
	eachStore(t, history()[:1], func(t *testing.T, s *site) {
		b := newTab(t, s.url)
		b.open("?zone=Asia/Tokyo&run=" + id(0))
		b.see(sectionTitles, "Attempts", markup, "Asked", "Links")
		b.see("#member-section-1 tbody tr:nth-child(2) td", "2", "Running", "Mar 1, 2020 21:00:00", "", markup)
		b.see("#member-section-1 td :is(summary, pre)", "KeyError: 'id'")
		b.click("#member-section-1 td summary", "")
		await(b, `document.querySelector("#member-section-1 pre").innerText`, tracebackOf(2))
		b.see("#member-section-4 pre", "started "+markup)
		b.see("#member-section-5 pre", `[ "acme", "`+id(0)+`", { "n": 0 } ]`)
		b.see("#member-section-6 td", "Trace", "/logs?run=1", "a", "b", "c")
		await(b, visible(".grid a")+`.map(a => a.getAttribute("href"))`, []string{"/attempts/3", "https://traces.example/1", "/logs?run=1"})
		b.see("marquee")
		b.resize(320, 800)
		assert.LessOrEqual(t, eval[int](b, `document.documentElement.scrollWidth`), 320)
		assert.Empty(t, s.logged())
	}, sections)
}

func TestASectionThatFailsCostsOnlyItself(t *testing.T) {
	s := serve(t, inMemory(t), history()[:1], withSections(
		section("Fails", func(context.Context) (ui.Content, error) { return nil, errDown }),
		section("Panics", func(context.Context) (ui.Content, error) { panic("hunter3") }),
		fixed("No JSON", ui.JSON{Value: json.RawMessage(`{"a":`)}),
		fixed("Works", ui.Log("fine"))))
	b := newTab(t, s.url)
	assert.Equal(t, http.StatusOK, b.open("?run="+id(0)))
	const failure = "This could not be loaded. Try again"
	b.see("[id^=member-section] :is(p, pre)", failure, failure, failure, "fine")
	assert.NotContains(t, b.text("body"), "hunter")
	assert.Contains(t, s.logged(), `section \"Fails\": dial db.internal`)
	assert.Contains(t, s.logged(), `section \"Panics\": panic: hunter3`)
	b.follow("#member-section-2 a", "Try again")
	b.see("h2, .more", "Panics", failure)
}

// slowSections serves three sections that answer once release is called, and a quick one.
func slowSections(t *testing.T) (s *site, release func()) {
	gate := make(chan struct{})
	release = sync.OnceFunc(func() { close(gate) })
	s = serve(t, inMemory(t), history()[:1], withSections(
		section("Heeds its context", func(ctx context.Context) (ui.Content, error) {
			select {
			case <-gate:
				return ui.Log("at last"), nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}),
		section("Ignores it", func(context.Context) (ui.Content, error) { <-gate; return ui.Log("me too"), nil }),
		section("Has nothing", func(context.Context) (ui.Content, error) { <-gate; return nil, nil }),
		fixed("Quick", ui.Log("at once"))))
	t.Cleanup(release)
	return s, release
}

const sectionContents = "[id^=member-section] :is(.waiting, pre)"

func TestASlowSectionHoldsNothingUp(t *testing.T) {
	s, release := slowSections(t)
	b := newTab(t, s.url)
	b.open("?run=" + id(0))
	b.see(sectionContents, "Loading…", "Loading…", "Loading…", "at once")
	b.see("#member-inputs pre", `{ "n": 0 }`)
	release()
	b.see(sectionContents, "at last", "me too", "at once")
	b.see(sectionTitles, "Heeds its context", "Ignores it", "Quick")
	assert.Empty(t, s.logged())
}

func TestASlowSectionWithoutScript(t *testing.T) {
	s, release := slowSections(t)
	b := newTab(t, s.url)
	b.disableScript()
	b.open("?run=" + id(0))
	b.see(sectionContents, "This takes a while.", "This takes a while.", "This takes a while.", "at once")
	release()
	b.follow("#member-section-2 a", "Open it")
	b.see("h2, pre", "Ignores it", "me too")
}

func TestASlowSectionKeepsCurrent(t *testing.T) {
	var tries atomic.Int64
	tries.Store(1)
	run := history()[1]
	s := serve(t, inMemory(t), []storage.Run{run}, withSections(section("Slow", func(context.Context) (ui.Content, error) {
		n := tries.Load()
		time.Sleep(700 * time.Millisecond)
		return ui.Table{Rows: [][]any{{n, tracebackOf(1)}}}, nil
	})))
	b := hurried(t, s.url)
	b.open("?run=" + id(1))
	b.click("#member-section-1 td summary", "")
	tries.Store(2)
	s.add(t, failed(run, "gave up"))
	b.click("#news", "")
	b.see("#error pre, #member-section-1 td:first-child", "gave up", "2")
	assert.Len(t, b.texts("#member-section-1 pre"), 1, "what was unfolded stays so")
}

func TestHugeSectionsAreBounded(t *testing.T) {
	var rows, wide [][]any
	var log strings.Builder
	for n := range 20_000 {
		rows = append(rows, []any{n})
		fmt.Fprintln(&log, "line", n)
	}
	huge := tracebackOf(50_000)
	for range 100 {
		wide = append(wide, []any{huge, strings.Repeat("x", 1<<20)})
	}
	s := serve(t, inMemory(t), history()[:1], withSections(fixed("Long", ui.Table{Rows: rows}), fixed("Log", ui.Log(log.String())), fixed("Wide", ui.Table{Rows: wide})))
	_, body := s.get(t, "?run="+id(0))
	assert.Less(t, len(body), 150<<10)
	b := newTab(t, s.url)
	b.open("?run=" + id(0))
	b.see("[id^=member-section] .count", "20,000 rows", "204.0 KiB", "100 rows")
	assert.Regexp(t, `^line 0 .* line 24\|line 19975 .* line 19999$`, b.text("#member-section-2 pre"))
	b.follow("#member-section-1 a", "See all")
	b.follow(".pager a", "Last")
	b.see("tr:last-child td", "19999")
	_, text := s.get(t, "?member=section-2&run="+id(0))
	assert.True(t, text == log.String())
}

func TestNoSectionIsLoadedForARunThatTheViewerCannotSee(t *testing.T) {
	hidden, foreign := newRun(0, time.Hour), newRun(1, time.Hour)
	hidden.Owner.Subject.ID, foreign.ID.Tenant = "mallory", "other"
	s := serve(t, table(t), []storage.Run{hidden, foreign}, withSections(section("Secret", func(context.Context) (ui.Content, error) {
		t.Error("the section was loaded")
		return nil, nil
	})))
	for _, address := range []string{id(0), id(0) + "&member=section-1", id(1) + "&member=section-1&section=1"} {
		status, _ := s.get(t, "?run="+address)
		assert.Equal(t, http.StatusNotFound, status, address)
	}
}

func TestNodeStatesAreATableOfSteps(t *testing.T) {
	few, many := newRun(0, time.Hour), newRun(1, time.Hour)
	few.NodeStates = json.RawMessage(`{
		"charge": {"status": "FAILED", "started_at": "2020-03-01T12:00:05Z", "attempts": 3, "error": {"message": "card declined"}},
		"notify": "skipped",
		"odd": [1],
		"выборка": {"state": "completed", "startedAt": "2020-03-01T12:00:00Z", "completedAt": "2020-03-01T12:00:05Z", "rows": 7, "error": null}}`)
	states := map[string]string{}
	for n := range 300 {
		states[fmt.Sprintf("step-%03d", n)] = "completed"
	}
	states["step-200"] = "failed"
	many.NodeStates, _ = json.Marshal(states)
	b := newTab(t, serve(t, bundled(t), []storage.Run{few, many}).url)
	b.open("?run=" + id(0))
	b.see("#member-steps th", "Step", "Status", "Started", "Duration", "Attempt", "Error", "Other")
	b.see("#member-steps td:not(:has(details)), #member-steps td summary",
		"выборка", "Completed", "Mar 1, 2020 12:00:00", "5.0s", "", "", "rows: 7",
		"charge", "FAILED", "Mar 1, 2020 12:00:05", "", "3", "card declined", "",
		"notify", "skipped", "", "", "", "", "",
		"odd", "", "", "", "", "", "[1]")
	b.see("#member-steps .bad", "FAILED")
	b.click("#member-nodeStates summary", "")
	assert.Contains(t, b.text("#member-nodeStates pre"), `"completedAt": "2020-03-01T12:00:05Z"`)

	b.open("?run=" + id(1))
	b.see("#member-steps :is(.count, tbody tr:first-child td)", "300 steps, the 1 failed first", "step-200", "Failed")
}
