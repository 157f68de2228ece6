package ui

import (
	"cmp"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/calendar"
	"github.com/listruns/listruns/runlist"
)

// A view's range and chart go by one time of a run: its finish if the list is in that
// order and can be filtered by it, and otherwise its creation.

func (v view) byFinish() bool {
	return v.list.Sort == runlist.ByFinish && v.refused&filter.ByFinished == 0
}

// timeTerm returns the term for the runs whose time lies in r.
func (v view) timeTerm(r filter.Range) filter.Term {
	if v.byFinish() {
		return filter.Finished(r)
	}
	return filter.Created(r)
}

// timeKind is the kind of term that [view.timeTerm] returns.
func (v view) timeKind() filter.Fields { return v.timeTerm(filter.Range{}).Fields() }

// timeField is the view's time in the filter language.
func (v view) timeField() filter.Field {
	if v.byFinish() {
		return filter.FieldFinished
	}
	return filter.FieldCreated
}

// fixedRange returns the range that the address gives as instants.
func (v view) fixedRange() filter.Range {
	if v.byFinish() {
		return filter.Range(term[filter.Finished](v))
	}
	return filter.Range(term[filter.Created](v))
}

// timeRange returns the view's range as of now.
func (v view) timeRange() filter.Range {
	if v.last != nil {
		return filter.Range{Since: v.last.since(v.clock)}
	}
	return v.fixedRange()
}

func (v view) anyTime() view { return v.without(v.timeTerm(filter.Range{})) }

func (v view) during(r filter.Range) view {
	if r == (filter.Range{}) {
		return v.anyTime()
	}
	return v.with(v.timeTerm(filter.Range{Since: r.Since.UTC(), Until: r.Until.UTC()}))
}

// inOrder changes the order. If that changes the view's time, the range goes with it,
// unless the other time has one already.
func (v view) inOrder(sort runlist.Sort, direction runlist.Order) view {
	other := v
	other.list.Sort, other.list.Order = "", "" // an address leaves the defaults out
	if sort != runlist.ByCreation {
		other.list.Sort = sort
	}
	if direction == runlist.Oldest {
		other.list.Order = direction
	}
	if r := v.fixedRange(); r != (filter.Range{}) && other.fixedRange() == (filter.Range{}) {
		return other.without(v.timeTerm(r)).during(r)
	}
	return other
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
	return calendar.Floor(c.now.Add(-p.length), scaleFor(p.length).bar)
}

type rangeMenu struct {
	Text     string
	On       bool
	Times    []link // that the view may go by, if there are two
	Presets  []link
	Others   []link
	From, To string
	Zone     string
	Fields   []field
}

func (v *visit) rangeMenu() *rangeMenu {
	anyTime, r := v.view.anyTime(), v.view.timeRange()
	m := &rangeMenu{
		Text: "Any time", On: r != filter.Range{}, Fields: v.view.fields(),
		From: v.view.clock.inForm(r.Since), To: v.view.clock.inForm(r.Until), Zone: v.view.clock.zone.String(),
	}
	m.Presets = []link{{m.Text, anyTime.address(), !m.On}}
	for i := range presets {
		other := anyTime
		other.last = &presets[i]
		m.Presets = append(m.Presets, link{other.last.text, other.address(), other.last == v.view.last})
	}
	if v.view.last != nil {
		m.Text = v.view.last.text
	} else if m.On {
		m.Text = "Custom range"
	}
	switch {
	case v.offer.ByFinish && v.offer.Terms&filter.ByFinished != 0:
		m.Times = []link{
			{"Created", v.view.inOrder(runlist.ByCreation, v.view.list.Order).address(), !v.view.byFinish()},
			{"Finished", v.view.inOrder(runlist.ByFinish, v.view.list.Order).address(), v.view.byFinish()},
		}
	case v.offer.HasField(filter.FieldFinished):
		lately := filter.Test{Field: filter.FieldFinished, Op: filter.Greater, Value: "-1h"}
		m.Others = []link{anyTime.toggleTest(lately, "Finished in the last hour")}
	}
	return m
}

// formLayout is that of <input type="datetime-local">.
const formLayout = "2006-01-02T15:04"

func (c clock) inForm(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.In(c.zone).Format(formLayout)
}

// fromForm reads a field of the range form, which showed the instant was. If the viewer
// left it alone it stays that instant, as a field has no seconds and cannot tell the two
// halves of a repeated hour apart.
func (c clock) fromForm(name, text string, was time.Time) (time.Time, error) {
	if text == c.inForm(was) {
		return was, nil
	}
	if text == "" {
		return time.Time{}, nil
	}
	wall, err := time.Parse(formLayout, text)
	if err != nil {
		return time.Time{}, mistake(name, text, "a date and time such as 2026-03-10T14:30")
	}
	return calendar.Instant(wall, c.zone), nil
}

// withForm applies the range form. The earlier of its times is the start.
func (v view) withForm(from, to string) (view, error) {
	was := v.timeRange()
	since, fromErr := v.clock.fromForm("from", from, was.Since)
	until, toErr := v.clock.fromForm("to", to, was.Until)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return v, err
	}
	if since.Equal(was.Since) && until.Equal(was.Until) {
		return v, nil
	}
	if !until.IsZero() && since.After(until) {
		since, until = until, since
	}
	return v.during(filter.Range{Since: since, Until: until}), nil
}
