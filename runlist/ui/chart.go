package ui

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/calendar"
	"github.com/listruns/listruns/runlist"
)

// A scale says how to chart a stretch of time.
type scale struct {
	bucket runlist.Bucket
	unit   time.Duration // the length of that bucket
	bar    time.Duration // one or more buckets
	tick   time.Duration // between the labels of the axis; zero to space them by bars
}

func scaleFor(length time.Duration) scale {
	// The limits leave room for a preset's first bar, and for a day of 25 hours.
	switch {
	case length <= 20*time.Minute:
		return scale{runlist.Minute, time.Minute, time.Minute, 0}
	case length <= 90*time.Minute:
		return scale{runlist.Minute, time.Minute, time.Minute, 10 * time.Minute}
	case length <= 7*time.Hour:
		return scale{runlist.Minute, time.Minute, 5 * time.Minute, time.Hour}
	case length <= 30*time.Hour:
		return scale{runlist.Hour, time.Hour, time.Hour, 3 * time.Hour}
	case length <= 3*day:
		return scale{runlist.Hour, time.Hour, time.Hour, 12 * time.Hour}
	case length <= 9*day:
		return scale{runlist.Hour, time.Hour, 3 * time.Hour, day}
	}
	return scale{runlist.Day, day, day, 0}
}

// A chart has the same counts twice. The styles show the plot that suits the screen.
type chart struct {
	Caption      string
	Wide, Narrow plot
	Incomplete   bool
}

// A plot is drawn with a width of 10 for each bar, and a height of 100.
type plot struct {
	Width     int
	Top, Half string // the counts at the grid lines
	Bars      []bar
	Ticks     []tick
}

type bar struct {
	X        int
	URL      string
	Text     string
	Segments []segment
	Unknown  bool // it may only be empty because counting stopped
}

type segment struct{ Tone, Path string }

type tick struct{ X, Text string }

// A period is the counts behind a bar.
type period struct {
	filter.Range
	counts  byStatusCounts
	total   int
	earlier bool // it is all the time before the window
}

// On a phone, so many bars are each as wide as a fingertip needs.
const mostBars, mostNarrowBars = 100, 13

func (v view) chart(t *timeline) *chart {
	chosen := cmp.Or(term[filter.StatusSet](v), filter.AllStatuses)
	wide := t.periods(chosen, t.bar, mostBars)
	var narrow []period
	for _, minutes := range []time.Duration{1, 2, 5, 10, 15, 30, 60, 2 * 60, 3 * 60, 6 * 60, 12 * 60, 24 * 60} {
		if length := minutes * time.Minute; length >= t.bar && (narrow == nil || len(narrow) > mostNarrowBars) {
			narrow = t.periods(chosen, length, mostNarrowBars)
		}
	}
	return &chart{
		Caption: v.caption(t, wide), Incomplete: !t.exact,
		Wide: v.plot(wide, t.ticks(wide, t.tick, 8), t.exact), Narrow: v.plot(narrow, t.ticks(narrow, 0, 4), t.exact),
	}
}

func (v view) caption(t *timeline, periods []period) string {
	all, failed := 0, 0
	for _, p := range periods {
		all, failed = all+p.total, failed+p.counts[filter.Failed]
	}
	chosen, noun := term[filter.StatusSet](v), "run"
	if chosen == filter.Statuses(filter.Failed) {
		noun = "failed run"
	}
	when := v.clock.span(filter.Range{Since: periods[0].Since, Until: t.asked.Until})
	if v.byFinish() {
		when = "finished " + when
	}
	caption := plural(all, noun) + " · " + when
	if !t.exact {
		return "At least " + caption
	}
	if chosen == 0 && failed > 0 {
		return caption + " · " + percent(failed, all) + " failed"
	}
	return caption
}

func (v view) plot(periods []period, ticks []tick, exact bool) plot {
	tallest := 0
	for _, p := range periods {
		tallest = max(tallest, p.total)
	}
	top := roundUp(tallest)
	drawn := plot{Width: 10 * len(periods), Top: number(top), Half: number(top / 2), Ticks: ticks}
	for i, p := range periods {
		drawn.Bars = append(drawn.Bars, bar{
			X: 10 * i, URL: v.during(p.Range).address(), Text: v.clock.span(p.Range) + ": " + p.describe(exact),
			Segments: p.stack(10*i, top), Unknown: !exact && p.total == 0,
		})
	}
	return drawn
}

// periods joins the buckets into bars of a length, and keeps the chosen statuses. Bars of a
// day take several days each if there would be too many. Together they cover the view's range.
func (t *timeline) periods(chosen filter.StatusSet, length time.Duration, most int) (periods []period) {
	begin := func(since time.Time) {
		if len(periods) > 0 {
			periods[len(periods)-1].Until = since
		}
		periods = append(periods, period{Range: filter.Range{Since: since, Until: t.asked.Until}, counts: byStatusCounts{}})
	}
	add := func(counts byStatusCounts) {
		p := &periods[len(periods)-1]
		for s, n := range counts {
			if chosen.Has(s) {
				p.counts[s] += n
				p.total += n
			}
		}
	}
	if total(t.earlier) > 0 {
		begin(t.asked.Since)
		add(t.earlier)
		periods[0].earlier = true
		most--
	}
	daysEach := t.stride * divideUp(t.days(), most*t.stride)
	next := t.Since
	for i, b := range t.buckets {
		if i == 0 || !b.Start.Before(next) {
			begin(next)
			next = barAfter(next, length, daysEach)
		}
		add(b.Counts)
	}
	return periods
}

// barAfter returns where a bar ends that begins at start. A bar of a day takes so many days.
func barAfter(start time.Time, length time.Duration, days int) time.Time {
	if length == day {
		return calendar.AddDays(start, days)
	}
	return calendar.Next(start, length)
}

// spellCounts returns texts such as "2 failed", in the order of the tabs.
func spellCounts(counts byStatusCounts) (parts []string) {
	for _, s := range statuses {
		if n := counts[s.Value]; n > 0 {
			parts = append(parts, number(n)+" "+strings.ToLower(s.Text))
		}
	}
	return parts
}

func (p *period) describe(exact bool) string {
	parts := spellCounts(p.counts)
	switch {
	case exact:
		return cmp.Or(strings.Join(parts, ", "), "no runs")
	case parts == nil:
		return "none counted"
	}
	return "at least " + strings.Join(parts, ", ")
}

// stack draws the statuses of one colour as one segment. Failures are at the
// bottom, where heights are easy to compare, and even one of them shows.
func (p *period) stack(x, top int) (segments []segment) {
	y := 100.0
	for _, tone := range []string{"bad", "good", "busy", "wait", "idle"} {
		n := 0
		for _, s := range statuses {
			if s.Tone == tone {
				n += p.counts[s.Value]
			}
		}
		if n == 0 {
			continue
		}
		height := 100 * float64(n) / float64(top)
		if tone == "bad" || n == p.total {
			height = max(height, 1.5)
		}
		y -= height
		segments = append(segments, segment{tone, fmt.Sprintf("M%d %.1fh8v%.1fh-8z", x+1, y, height)})
	}
	return segments
}

// ticks label the periods that begin at a multiple of step or, if that is zero, evenly
// spaced ones.
func (w window) ticks(periods []period, step time.Duration, most int) (ticks []tick) {
	every := divideUp(len(periods), most)
	daily := w.bar == day || len(periods) > 2 && beginsDay(periods[1].Since) && beginsDay(periods[2].Since)
	var dated time.Time // the day of the last tick
	for i, p := range periods {
		t := p.Since
		due := i%every == 0 && (i == 0 || i < len(periods)-1) // there is no room at the end
		if step != 0 {
			due = calendar.Floor(t, step).Equal(t)
		}
		if !due {
			continue
		}
		date := calendar.Wall(t).Truncate(day)
		text := t.Format("15:04")
		switch {
		case p.earlier:
			text = "Earlier"
		case w.Until.Sub(w.Since) > 366*day:
			text = t.Format("Jan 2006")
		case daily || beginsDay(t):
			text = t.Format("Jan 2")
		case step == 0 && !date.Equal(dated):
			text = t.Format("Jan 2 15:04")
		}
		dated = date
		ticks = append(ticks, tick{fmt.Sprintf("%.2f%%", 100*(float64(i)+0.5)/float64(len(periods))), text})
	}
	return ticks
}

// roundUp returns a round, even number that is not much more than n.
func roundUp(n int) int {
	step := 2 * int(math.Pow10(max(len(strconv.Itoa(n))-2, 0)))
	if n > 15*step {
		step *= 5
	}
	return max((n+step-1)/step, 1) * step
}

// percent never rounds a part to none or to all.
func percent(part, whole int) string {
	switch share := 100 * float64(part) / float64(whole); {
	case part == whole:
		return "all"
	case share < 0.1:
		return "under 0.1%"
	default:
		return fmt.Sprintf("%.1f%%", min(share, 99.9))
	}
}
