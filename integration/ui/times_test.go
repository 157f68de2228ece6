package ui_test

import (
	"context"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

// asStored is a host's own store, which lists its runs with whatever times they have.
type asStored []storage.Run

func (runs asStored) ListRuns(_ context.Context, q storage.Query, page storage.Page) error {
	for i := range runs {
		beyond := q.After == nil || runs[i].CreatedAt.Before(q.After.CreatedAt)
		if beyond && !page.Add(&runs[i]) {
			break
		}
	}
	return nil
}

func TestARunShowsOnlyTheTimesThatItHas(t *testing.T) {
	again := newRun(0, 49*time.Hour) // it has kept the finish time of its failed try
	again.Status, again.StartedAt, again.CompletedAt = filter.Running, again.CreatedAt, again.CreatedAt.Add(40*time.Second)
	withdrawn := newRun(1, 50*time.Hour)
	withdrawn.Status, withdrawn.CompletedAt = filter.Cancelled, withdrawn.CreatedAt.Add(5*time.Hour)
	stopped := newRun(2, 51*time.Hour)
	stopped.Status, stopped.StartedAt = filter.Cancelled, stopped.CreatedAt.Add(time.Minute)
	store := inMemory(t)
	store.Storage = asStored{again, withdrawn, stopped, newRun(3, 52*time.Hour)}

	b := newTab(t, serve(t, store, nil).url)
	b.open("")
	b.see("th.time", "Created")
	assert.Equal(t, []string{"2d 01h", "", "30s", "1m 30s"}, eval[[]string](b, `[...document.querySelectorAll("td.duration")].map(td => td.textContent)`))
	b.open("?run=" + id(0))
	b.see("#facts dt", "Created", "Started", "Duration", "Started by")
	b.open("?run=" + id(1))
	b.see("#facts dt", "Created", "Finished", "Started by")
}

// queued are six runs that waited for up to 90 minutes, so that they started and finished in
// another order than they were created in. The last is still waiting.
func queued() (runs []storage.Run) {
	for n, minutes := range [][2]time.Duration{{20, 1}, {30, 10}, {100, 90}, {130, 5}, {140, 5}, {150, 0}} {
		run := newRun(n, minutes[0]*time.Minute)
		run.StartedAt = run.CreatedAt.Add(minutes[1] * time.Minute)
		run.CompletedAt = run.StartedAt.Add(time.Minute)
		runs = append(runs, run)
	}
	runs[2], runs[3] = failed(runs[2], "late"), failed(runs[3], "early")
	runs[5].Status, runs[5].StartedAt, runs[5].CompletedAt = filter.Pending, time.Time{}, time.Time{}
	return runs
}

func TestEverythingGoesByTheTimeOfTheOrder(t *testing.T) {
	runs := queued()
	eachStore(t, runs, func(t *testing.T, s *site) {
		b := newTab(t, s.url)
		seeTimes := func(times ...time.Time) {
			t.Helper()
			var texts []string
			for _, at := range times {
				texts = append(texts, at.Format("Jan 2 15:04:05"))
			}
			b.see("td.time", texts...)
		}
		b.open("?last=1h")
		seeTimes(runs[0].CreatedAt, runs[1].CreatedAt)
		if !s.offer.ByFinish {
			b.choose("#range", "Finished in the last hour")
			b.follow(".tabs a", "Failed 1")
			b.seeRows(id(2))
			return
		}
		b.click("#range summary", "")
		b.follow("#range .groups a", "Finished")
		seeTimes(runs[2].CompletedAt, runs[0].CompletedAt, runs[1].CompletedAt)
		b.see("#sort summary, .chip, .tabs a", "Last finished first", "finished last hour", "All 3", "Failed 1", "Completed 2")
		b.follow(".tabs a", "Failed")
		assert.Regexp(t, `^1 failed run · finished since `, b.text(".caption"))
		b.see(".cause.wide a", "late 1")
		b.follow(".bars a", "1 failed")
		b.seeRows(id(2))
		assert.Contains(t, b.query(), "finishedSince="+runs[2].CompletedAt.Truncate(time.Minute).Format(time.RFC3339))
		b.choose("#sort", "Newest first")
		assert.NotContains(t, b.query(), "finished", "the range goes with the order")

		for _, order := range []string{"finished", "duration"} {
			b.open("?sort=" + order)
			b.see(".tabs a", "All 5", "Failed 2", "Completed 3")
			assert.Regexp(t, `^5 runs`, b.text(".caption"))
		}
	})
}

func TestALongListIsChartedByFinishToo(t *testing.T) {
	runs := manyRuns(6000)
	runs[5999] = failed(runs[5999], "slow")
	runs[5999].CompletedAt = began
	s := serve(t, inMemory(t), runs)
	b := newTab(t, s.url)
	b.open("?sort=finished")
	assert.Regexp(t, `^6,000 runs · finished since `, b.text(".caption"))
	b.follow(".bars a", "1 failed")
	assert.Contains(t, eval[[]string](b, rowIDs), id(5999))
}

func TestANewTenantsChartIsOfItsFirstHour(t *testing.T) {
	eachStore(t, manyRuns(3), func(t *testing.T, s *site) {
		b := newTab(t, s.url)
		b.open("")
		assert.Regexp(t, `^3 runs · since `, b.text(".caption"))
		b.follow(".bars a", "1 completed")
		b.seeRows(id(2))
	})
}

func TestAnyTimeHasOneChartOfTheWholeList(t *testing.T) {
	const day = 24 * time.Hour
	runs := []storage.Run{newRun(0, -2*day), newRun(1, time.Hour), failed(newRun(2, 45*day), "old"), failed(newRun(3, 200*day), "older")}
	eachStore(t, runs, func(t *testing.T, s *site) {
		b := newTab(t, s.url)
		since := "since " + runs[3].CreatedAt.Format("Jan 2, 2006")
		b.open("?limit=1")
		b.see(".caption", "4 runs · "+since+" · 50.0% failed")
		axis := b.text(".axis text")
		b.follow(".tabs a", "Failed")
		b.see(".caption", "2 failed runs · "+since)
		b.open(eval[string](b, `document.querySelector("[rel=next]").search`))
		b.seeRows(id(3))
		b.see(".caption", "2 failed runs · "+since)
		assert.Equal(t, axis, b.text(".axis text"))

		b.open("?q=" + id(1))
		assert.Len(t, b.texts(".bars a"), 31, "a list of recent runs has the last 30 days, and today")

		s.add(t, failed(newRun(4, 3000*day), "ancient"))
		b.open("?status=failed")
		b.see(".caption", "3 failed runs · at any time")
		b.follow(".bars a", "before ")
		b.seeRows(id(4))
	})
}

func TestRangesAtAClockChange(t *testing.T) {
	at := func(n int, instant string) storage.Run {
		created, err := time.Parse(time.RFC3339, instant)
		require.NoError(t, err)
		return newRun(n, began.Sub(created))
	}
	s := serve(t, inMemory(t), []storage.Run{
		at(0, "2025-10-26T02:30:10+01:00"), at(1, "2025-10-26T02:30:10+02:00"), // Berlin has this hour twice
		at(2, "2025-09-07T01:30:00-03:00"), at(3, "2025-09-06T23:30:00-04:00"), // Santiago has no midnight here
	})
	b := newTab(t, s.url)
	apply := func(from, to string) {
		b.click("#range summary", "")
		b.run(js(`for (const [name, value] of Object.entries(%s)) if (value) document.getElementsByName(name)[0].value = value`, map[string]string{"from": from, "to": to}))
		b.follow("#range button", "Apply")
	}
	b.open("?zone=Europe/Berlin&since=2025-10-25T22:00:00Z&until=2025-10-26T23:00:00Z")
	b.follow(".bars a", "02:00 CEST–02:00 CET: 1 completed")
	apply("", "")
	b.seeRows(id(1))
	b.open("?zone=Europe/Berlin&since=2025-10-26T01:30:05Z&until=2025-10-26T01:30:15Z")
	apply("", "")
	b.seeRows(id(0))

	b.open("?zone=America/Santiago")
	b.click("#range summary", "")
	b.see("#range .zone", "Times are in America/Santiago")
	b.press(kb.Escape)
	apply("2025-09-07T00:00", "2025-09-08T00:00")
	b.seeRows(id(2))
	b.see(".chip", "created Sep 7, 2025")
	apply("2025-09-03T00:00", "")
	b.follow(".bars a", "Sep 6, 2025 21:00–01:00: 1 completed")
	b.seeRows(id(3))
}
