package ui

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A scale says how to chart a stretch of time.
type scale struct {
	bucket runlist.Bucket
	bar    time.Duration // one or more buckets
	tick   time.Duration // between the labels of the axis; zero to space them by bars
}

func scaleFor(length time.Duration) scale {
	// The limits leave room for a preset's first bar, and for a day of 25 hours.
	switch {
	case length <= 20*time.Minute:
		return scale{runlist.Minute, time.Minute, 0}
	case length <= 90*time.Minute:
		return scale{runlist.Minute, time.Minute, 10 * time.Minute}
	case length <= 7*time.Hour:
		return scale{runlist.Minute, 5 * time.Minute, time.Hour}
	case length <= 30*time.Hour:
		return scale{runlist.Hour, time.Hour, 3 * time.Hour}
	case length <= 3*day:
		return scale{runlist.Hour, time.Hour, 12 * time.Hour}
	case length <= 9*day:
		return scale{runlist.Hour, 3 * time.Hour, day}
	}
	return scale{runlist.Day, day, 0}
}

// A window is the time that a chart covers.
type window struct {
	filter.Range
	scale
	open bool // it ends now, and the filter does not
}

// window returns the view's range or, if that has no start, 30 days: the last
// ones, unless the runs on the screen are older.
func (v view) window(runs []storage.Run) (w window, ok bool) {
	const usual, longest = 30 * day, 1400 * day // a summary has at most 1,500 buckets
	created, _ := filter.Find[filter.Created](v.terms())
	if w.Range = filter.Range(created); w.Until.IsZero() || w.Until.After(v.clock.now) {
		w.Until, w.open = v.clock.now, w.Until.IsZero()
	}
	switch {
	case w.Since.IsZero():
		if len(runs) > 0 && v.list.Order != runlist.Oldest && v.list.Sort != runlist.ByDuration && w.Until.Sub(runs[0].CreatedAt) > usual {
			w.Until, w.open = v.clock.floor(runs[0].CreatedAt, day).AddDate(0, 0, 1), false
		}
		w.Since = v.clock.floor(w.Until.Add(-usual), day)
	case w.Until.Sub(w.Since) > longest:
		w.Since = v.clock.floor(w.Until.Add(-longest), day)
	}
	w.scale = scaleFor(w.Until.Sub(w.Since))
	return w, w.Since.Before(w.Until) && w.Since.Year() > 1
}

// A chart is drawn with a width of 10 for each bar, and a height of 100.
type chart struct {
	Caption    string
	Width      int
	Top, Half  string // the counts at the grid lines
	Bars       []bar
	Ticks      []tick
	Incomplete bool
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
	counts map[filter.Status]int
	total  int
}

func (v view) chart(w window, summary *runlist.Summary) *chart {
	chosen := term[filter.StatusSet](v)
	periods := w.periods(summary.Buckets, cmp.Or(chosen, filter.AllStatuses), v.clock.zone)
	total, failed, tallest := 0, 0, 0
	for _, p := range periods {
		total, failed, tallest = total+p.total, failed+p.counts[filter.Failed], max(tallest, p.total)
	}
	top := roundUp(tallest)
	c := &chart{Width: 10 * len(periods), Top: number(top), Half: number(top / 2), Incomplete: !summary.Exact}
	for i, p := range periods {
		b := bar{X: 10 * i, URL: v.with(filter.Created(p.Range)).address(), Text: v.clock.span(p.Range) + ": " + p.describe(summary.Exact)}
		b.Segments, b.Unknown = p.stack(b.X, top), !summary.Exact && p.total == 0
		c.Bars = append(c.Bars, b)
	}
	c.Ticks = w.ticks(periods, v.clock.zone)

	shown := w.Range
	if w.open {
		shown.Until = time.Time{}
	}
	noun := "run"
	if chosen == filter.Statuses(filter.Failed) {
		noun = "failed run"
	}
	c.Caption = plural(total, noun) + " · " + v.clock.span(shown)
	if !summary.Exact {
		c.Caption = "At least " + c.Caption
	} else if chosen == 0 && failed > 0 {
		c.Caption += " · " + percent(failed, total) + " failed"
	}
	return c
}

// periods joins buckets into bars, and keeps the chosen statuses.
func (w window) periods(buckets []runlist.BucketCounts, chosen filter.StatusSet, zone *time.Location) (periods []period) {
	const mostBars = 100
	daysEach := len(buckets)/mostBars + 1
	for i, b := range buckets {
		starts := i%daysEach == 0
		if w.bar < day {
			starts = i == 0 || sinceMidnight(b.Start.In(zone))%w.bar == 0
		}
		if starts {
			since := w.Since
			if i > 0 {
				since, periods[len(periods)-1].Until = b.Start, b.Start
			}
			periods = append(periods, period{Range: filter.Range{Since: since}, counts: map[filter.Status]int{}})
		}
		p := &periods[len(periods)-1]
		for s, n := range b.Counts {
			if chosen.Has(s) {
				p.counts[s] += n
				p.total += n
			}
		}
	}
	if len(periods) > 0 && !w.open {
		periods[len(periods)-1].Until = w.Until
	}
	return periods
}

func (p *period) describe(exact bool) string {
	var parts []string
	for _, s := range statuses {
		if n := p.counts[s.Value]; n > 0 {
			parts = append(parts, number(n)+" "+strings.ToLower(s.Text))
		}
	}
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

func (w window) ticks(periods []period, zone *time.Location) (ticks []tick) {
	const most = 8
	every := (len(periods) + most - 1) / most
	for i, p := range periods {
		t := p.Since.In(zone)
		if w.tick == 0 && i%every != 0 || w.tick != 0 && sinceMidnight(t)%w.tick != 0 {
			continue
		}
		layout := "15:04"
		if w.Until.Sub(w.Since) > 366*day {
			layout = "Jan 2006"
		} else if w.bar == day || sinceMidnight(t) == 0 {
			layout = "Jan 2"
		}
		ticks = append(ticks, tick{fmt.Sprintf("%.2f%%", 100*(float64(i)+0.5)/float64(len(periods))), t.Format(layout)})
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
