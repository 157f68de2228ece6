package ui

import (
	"net/http"
	"time"
	_ "time/tzdata" // browsers send names such as Asia/Calcutta, which many systems lack

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/calendar"
)

// zoneCookie is set by the script, to the name of the browser's zone.
const zoneCookie = "listruns_zone"

const day = calendar.Day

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

// timeOfDay says no more than t needs. In an hour that the clocks repeat, it says which.
func timeOfDay(t time.Time) string {
	layout := "15:04"
	if t.Second() != 0 {
		layout = time.TimeOnly
	}
	if calendar.Repeated(t) {
		layout += " MST"
	}
	return t.Format(layout)
}

// beginsDay is true of midnight, or of what the clocks show in its place.
func beginsDay(t time.Time) bool { return calendar.AddDays(t, 0).Equal(t) }

// brief leaves out the time at the start of a day.
func (c clock) brief(t time.Time) string {
	t = t.In(c.zone)
	if beginsDay(t) {
		return c.date(t)
	}
	return c.date(t) + " " + timeOfDay(t)
}

// span describes a range.
func (c clock) span(r filter.Range) string {
	since, until := r.Since.In(c.zone), r.Until.In(c.zone)
	first, last := c.date(since), c.date(until.Add(-time.Nanosecond))
	wholeDays := beginsDay(since) && beginsDay(until)
	switch {
	case r.Since.IsZero() && r.Until.IsZero():
		return "at any time"
	case r.Until.IsZero():
		return "since " + c.brief(since)
	case r.Since.IsZero():
		return "before " + c.brief(until)
	case wholeDays && first == last:
		return first
	case wholeDays:
		return first + " – " + last
	case first == last:
		return first + " " + timeOfDay(since) + "–" + timeOfDay(until)
	}
	return c.brief(since) + " – " + c.brief(until)
}

// A stamp is an instant, ready to show.
type stamp struct{ Date, Time, Exact string }

func (c clock) stamp(t time.Time) stamp {
	t = t.In(c.zone)
	return stamp{c.date(t), t.Format(time.TimeOnly), t.Format(time.RFC3339Nano)}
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
