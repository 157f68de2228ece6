package ui

import (
	"net/http"
	"time"
	_ "time/tzdata" // browsers send names such as Asia/Calcutta, which many systems lack

	"github.com/listruns/listruns/filter"
)

// zoneCookie is set by the script, to the name of the browser's zone.
const zoneCookie = "listruns_zone"

// formLayout is that of <input type="datetime-local">.
const formLayout = "2006-01-02T15:04"

const day = 24 * time.Hour

// A clock tells the time as the viewer does.
type clock struct {
	zone   *time.Location
	pinned bool      // the address names the zone
	now    time.Time // in zone
}

func newClock(r *http.Request, zoneName string) (clock, error) {
	pinned := zoneName != ""
	if cookie, err := r.Cookie(zoneCookie); err == nil && !pinned {
		zoneName = cookie.Value
	}
	zone, err := time.LoadLocation(zoneName)
	if err != nil || zone == time.Local {
		if pinned {
			return clock{}, mistake("zone", zoneName, "a time zone such as Europe/Berlin")
		}
		zone = time.UTC
	}
	return clock{zone, pinned, time.Now().In(zone)}, nil
}

// date leaves the year out for the last few months.
func (c clock) date(t time.Time) string {
	if t = t.In(c.zone); c.now.Sub(t).Abs() > 150*day {
		return t.Format("Jan 2, 2006")
	}
	return t.Format("Jan 2")
}

// brief says no more of the time of day than t needs.
func (c clock) brief(t time.Time) string {
	switch t = t.In(c.zone); {
	case sinceMidnight(t) == 0:
		return c.date(t)
	case t.Second() == 0:
		return c.date(t) + t.Format(" 15:04")
	}
	return c.date(t) + t.Format(" 15:04:05")
}

// span describes a range that has at least one bound.
func (c clock) span(r filter.Range) string {
	since, until := r.Since.In(c.zone), r.Until.In(c.zone)
	first, last := c.date(since), c.date(until.Add(-time.Nanosecond))
	wholeDays := sinceMidnight(since) == 0 && sinceMidnight(until) == 0
	switch {
	case r.Until.IsZero():
		return "since " + c.brief(since)
	case r.Since.IsZero():
		return "before " + c.brief(until)
	case wholeDays && first == last:
		return first
	case wholeDays:
		return first + " – " + last
	case first == last && since.Second()+until.Second() == 0:
		return first + since.Format(" 15:04") + until.Format("–15:04")
	}
	return c.brief(since) + " – " + c.brief(until)
}

// A stamp is an instant, ready to show.
type stamp struct{ Date, Time, Exact string }

func (c clock) stamp(t time.Time) stamp {
	t = t.In(c.zone)
	return stamp{c.date(t), t.Format(time.TimeOnly), t.Format(time.RFC3339Nano)}
}

// sinceMidnight is the time of day as a wall clock shows it.
func sinceMidnight(t time.Time) time.Duration {
	h, m, s := t.Clock()
	return time.Duration(h*3600+m*60+s)*time.Second + time.Duration(t.Nanosecond())
}

// floor returns the start of the minute, hour or day that holds t.
func (c clock) floor(t time.Time, unit time.Duration) time.Time {
	if t = t.In(c.zone); unit < day {
		return t.Add(-sinceMidnight(t) % unit)
	}
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, c.zone)
}

// A preset is a range that ends now.
type preset struct {
	name, text string
	length     time.Duration
}

var presets = []preset{
	{"15m", "Last 15 minutes", 15 * time.Minute},
	{"1h", "Last hour", time.Hour},
	{"6h", "Last 6 hours", 6 * time.Hour},
	{"24h", "Last 24 hours", day},
	{"7d", "Last 7 days", 7 * day},
	{"30d", "Last 30 days", 30 * day},
	{"90d", "Last 90 days", 90 * day},
}

func parsePreset(name string) (*preset, error) {
	if name == "" {
		return nil, nil
	}
	for i := range presets {
		if presets[i].name == name {
			return &presets[i], nil
		}
	}
	return nil, mistake("last", name, "one of 15m, 1h, 6h, 24h, 7d, 30d, 90d")
}

// since reaches back to the start of a bar of the chart, so that the first bar
// is as full as the others.
func (p *preset) since(c clock) time.Time {
	return c.floor(c.now.Add(-p.length), scaleFor(p.length).bar)
}

// A zoneNote says which zone the times are in, and leads to the other.
type zoneNote struct {
	Name   string
	Pinned bool
	Switch link
}

// zoneNote takes the further parameters of the screen's address.
func (v view) zoneNote(params ...string) zoneNote {
	note := zoneNote{Name: v.clock.zone.String(), Pinned: v.clock.pinned}
	if v.clock.pinned {
		v.clock.pinned = false
		note.Switch = link{Text: "Use my zone", URL: v.address(params...)}
	} else if v.clock.zone != time.UTC {
		note.Switch = link{Text: "Use UTC", URL: v.address(append(params, "zone", "UTC")...)}
	}
	return note
}
