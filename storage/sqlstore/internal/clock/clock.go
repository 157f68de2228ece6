// Package clock reads the times in a column of a host's table, and writes the
// conditions that compare the column with an instant.
package clock

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A Spec is what a host says of its times, in the fields of sqlstore.Table.
type Spec struct {
	Unit   time.Duration
	Layout string
	Zone   *time.Location // nil for UTC
}

// A Clock is a column of times.
type Clock struct {
	Source *catalog.Column // as the host named it
	Order  *catalog.Column // what indexes hold, and ORDER BY names
	Key    *catalog.Column // what is read and compared; it sorts as Order does

	form   form
	unit   time.Duration
	layout string
	zone   *time.Location // of the wall clock that the column holds; nil for UTC

	// The instants that it can hold are [First, End).
	First, End time.Time
}

// A form is the way in which a time is stored.
type form uint8

const (
	count     form = iota // of units since 1970
	seconds               // the same with a fraction
	text                  // in a layout that sorts
	timestamp             // the database's own type
	spelled               // in any usual way, of which SQL makes a count
)

const timestampLayout = "2006-01-02 15:04:05.000000"

var (
	epoch = time.Unix(0, 0).UTC()
	units = []time.Duration{time.Nanosecond, time.Microsecond, time.Millisecond, time.Second}
)

// New returns the clock for a column of t.
func New(t *catalog.Table, c *catalog.Column, spec Spec) (k *Clock, err error) {
	k = &Clock{Source: c, Order: c, Key: c, unit: spec.Unit, layout: spec.Layout, zone: spec.Zone}
	k.First, k.End = time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
	plain := spec.Unit == 0 && spec.Layout == ""
	switch {
	case spec.Unit != 0 && spec.Layout != "":
		return nil, errors.New("set only one of Table.TimeUnit and TimeLayout")
	case spec.Unit != 0 && !slices.Contains(units, spec.Unit):
		return nil, errors.New("Table.TimeUnit must be a second, a millisecond, a microsecond or a nanosecond")
	case spec.Unit != 0 && (c.Kind == dialect.Integer || c.Loose):
		c.Kind, k.zone = dialect.Integer, nil
	case (plain || spec.Unit == time.Second) && (c.Kind == dialect.Float || c.Kind == dialect.Decimal):
		k.form, k.unit, k.zone = seconds, time.Nanosecond, nil
	case spec.Layout != "" && (c.Kind == dialect.Text || c.Loose):
		c.Kind, k.form = dialect.Text, text
		k.unit, err = layoutUnit(spec.Layout)
	case plain && c.SessionZone:
		k.Key = c.As(c.Dialect.Seconds(&c.Column))
		k.Key.Kind, k.Key.SessionZone = dialect.Decimal, false
		k.form, k.unit, k.zone, k.First = seconds, time.Microsecond, nil, epoch.Add(time.Second)
	case plain && c.Kind == dialect.Timestamp:
		if k.form, k.unit, k.layout = timestamp, time.Microsecond, timestampLayout; c.Zoned {
			k.zone = nil
		}
	case plain && (c.Kind == dialect.Text || c.Loose) && c.Dialect.Nanos("", false) != "":
		k.spell(t)
	default:
		return nil, fmt.Errorf("%s has the type %q; a time is a timestamp, seconds with a fraction, "+
			"an integer with Table.TimeUnit, or text with Table.TimeLayout", k, c.Type)
	}
	if k.unit == time.Nanosecond && (k.form == count || k.form == spelled) {
		k.First, k.End = time.Date(1678, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2262, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return k, err
}

func (k *Clock) spell(t *catalog.Table) {
	c, zoneless := k.Source, k.zone != nil
	nanos := c.As("(" + c.Dialect.Nanos(c.SQL, zoneless) + ")")
	nanos.Column = dialect.Column{SQL: nanos.SQL, Kind: dialect.Integer, Nullable: true}
	if nanos.Normal = t.Normal(nanos.SQL); c.Name != "" {
		nanos.Indexed = c.Dialect.Nanos(t.Quote(c.Name), zoneless)
	}
	k.form, k.unit, k.Order, k.Key = spelled, time.Nanosecond, nanos, nanos
}

// layoutUnit returns the precision of a layout whose texts sort as their times.
func layoutUnit(layout string) (time.Duration, error) {
	base := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	unit := time.Nanosecond
	for unit < time.Second && base.Add(unit).Format(layout) == base.Format(layout) {
		unit *= 10
	}
	// Each step carries into another field.
	before := ""
	for _, t := range []time.Time{
		base, base.Add(unit), base.Add(59 * time.Second), base.Add(59 * time.Minute), base.Add(11 * time.Hour),
		base.Add(13 * time.Hour), base.AddDate(0, 0, 30), base.AddDate(0, 1, 0), base.AddDate(0, 11, 0), base.AddDate(200, 0, 0),
	} {
		text := t.Format(layout)
		if back, err := time.Parse(layout, text); err != nil || !back.Equal(t) || text <= before || before != "" && len(text) != len(before) {
			return 0, fmt.Errorf("times in the layout %q vary in width, lack a field or do not sort as text; "+
				"on SQLite, leave Table.TimeLayout out; elsewhere, add a column of timestamps or integers", layout)
		}
		before = text
	}
	return unit, nil
}

func (k *Clock) String() string {
	if k.Source.Name == "" {
		return k.Source.SQL
	}
	return "column " + k.Source.Name
}

// Precision returns the unit of the stored times. A timestamp is still compared
// in microseconds, so that a walk stays right if its column gains decimals.
func (k *Clock) Precision() time.Duration {
	switch {
	case k.Source.Kind == dialect.Timestamp:
		return time.Second / time.Duration(math.Pow10(k.Source.Decimals))
	case k.form == seconds:
		return time.Microsecond // a float64 has no more
	}
	return k.unit
}

// Zoneless reports whether the column may hold a wall clock's times.
func (k *Clock) Zoneless() bool {
	return k.form == timestamp && !k.Source.Zoned || k.form == spelled || k.form == text && !strings.Contains(k.layout, "Z")
}

// Selected returns the expression for [Clock.Read].
func (k *Clock) Selected() string {
	if k.form == spelled {
		return "coalesce(" + k.Key.SQL + ", " + k.Source.Text() + ")" // the latter to say what is wrong
	}
	return k.Key.Selected()
}

// Compare returns the condition that the column is not before t if op is ">=",
// or is before t if it is "<". wrap takes the value's place in a comparison.
func (k *Clock) Compare(op string, t time.Time, wrap func(any) any) sqltext.Cond {
	v, _ := k.Bound(t)
	return k.Seekable(sqltext.Compare(k.Key.Compared(), op, wrap(k.Key.Cast(v))), t, op == "<")
}

// Seekable adds what an index needs to serve cond, which no value beyond t meets.
func (k *Clock) Seekable(cond sqltext.Cond, t time.Time, upTo bool) sqltext.Cond {
	if k.Key != k.Order {
		return sqltext.And(k.Order.Dialect.Near(&k.Order.Column, t, upTo), cond)
	}
	return cond
}

// Costly reports whether Key takes long to work out where no index holds it.
func (k *Clock) Costly() bool { return k.form == spelled }

// Roughly returns cheap conditions that the times from since to until meet, if the clock is costly.
func (k *Clock) Roughly(since, until time.Time) (conds []sqltext.Cond) {
	const days = 2 // further than any zone
	add := func(op string, t time.Time) {
		// Each spelling begins with its date. A number is less than any text.
		c := k.Source.Compared()
		conds = append(conds, sqltext.Or(sqltext.Compare(c, op, t.UTC().Format(time.DateOnly)), sqltext.Text(c+" < ''")))
	}
	if k.Costly() && since.After(k.First) && since.Before(k.End) {
		add(">=", since.AddDate(0, 0, -days))
	}
	if k.Costly() && until.After(k.First) && until.Before(k.End) {
		add("<", until.AddDate(0, 0, days))
	}
	return conds
}

// Shaped returns what tells the readable values between First and End from the
// others, or nothing if the column's type does.
func (k *Clock) Shaped() string {
	if k.form != text {
		return ""
	}
	return k.Key.SQL + " LIKE " + sqltext.Quote(strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '_'
		}
		return r
	}, epoch.Format(k.layout)))
}

// Strays returns conditions that exclude each other, and that the unreadable
// times meet which a seek from since to until does not come by. An index serves each.
func (k *Clock) Strays(since, until time.Time) []sqltext.Cond {
	plain := func(v any) any { return v }
	strays := []sqltext.Cond{k.Compare("<", k.First, plain)}
	if k.Key == k.Order { // or else its type ends sooner
		strays = append(strays, k.Compare(">=", k.End, plain))
	}
	if k.form != text {
		return strays
	}
	// A misspelled time sorts among those of its date, in whatever zone.
	const day, furthest = 24 * time.Hour, 14 * time.Hour
	misspelled := func(from, to time.Time) sqltext.Cond {
		return sqltext.Join("", " AND ", "", k.Compare(">=", from, plain), k.Compare("<", to, plain), sqltext.Text("NOT "+k.Shaped()))
	}
	if !since.IsZero() {
		strays = append(strays, misspelled(since.Add(-furthest).Truncate(day).Add(-k.unit), since))
	}
	if !until.IsZero() {
		strays = append(strays, misspelled(until, until.Add(furthest).Truncate(day).Add(day)))
	}
	return strays
}
