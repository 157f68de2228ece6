package sqlstore

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// A clock reads and compares the creation times of a host's table.
type clock struct {
	*column
	unit        time.Duration
	layout      string // of text and of timestamps; empty for an integer
	first, last time.Time
}

const timestampLayout = "2006-01-02 15:04:05.000000"

var timeUnits = []time.Duration{time.Nanosecond, time.Microsecond, time.Millisecond, time.Second}

func newClock(c *column, t *Table) (k clock, err error) {
	k = clock{c, t.TimeUnit, t.TimeLayout, time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 59, 59, 999999999, time.UTC)}
	switch {
	case c.OnUpdate:
		err = fmt.Errorf("column %s has ON UPDATE CURRENT_TIMESTAMP, so a run would move in the list and a walk miss it; "+
			"name a column that never changes, or drop the clause, as in: ALTER TABLE %s MODIFY %s %s(%d) NOT NULL DEFAULT CURRENT_TIMESTAMP(%[5]d)",
			c.Name, c.Dialect.Traits().Qualify(dialect.Table{Schema: t.Schema, Name: t.Name}), c.Dialect.Traits().Quote(c.Name), c.Type, c.Decimals)
	case k.unit != 0 && k.layout != "":
		err = errors.New("set only one of Table.TimeUnit and TimeLayout")
	case k.unit != 0 && !slices.Contains(timeUnits, k.unit):
		err = errors.New("Table.TimeUnit must be a second, a millisecond, a microsecond or a nanosecond")
	case k.unit != 0 && (c.Kind == dialect.Integer || c.Loose):
		if c.Kind = dialect.Integer; k.unit == time.Nanosecond {
			k.first, k.last = time.Unix(0, math.MinInt64), time.Unix(0, math.MaxInt64)
		}
	case k.layout != "" && (c.Kind == dialect.Text || c.Loose):
		c.Kind = dialect.Text
		k.unit, err = layoutUnit(k.layout)
	case c.Kind == dialect.Timestamp && k.unit == 0 && k.layout == "":
		k.unit, k.layout = time.Microsecond, timestampLayout
	default:
		err = fmt.Errorf("column %s has the type %q; a creation time is a timestamp of PostgreSQL or MySQL, "+
			"an integer with Table.TimeUnit, or text with Table.TimeLayout, which is %q for SQLite's CURRENT_TIMESTAMP", c.Name, c.Type, time.DateTime)
	}
	return k, err
}

// precision returns the unit of the stored times. A timestamp is still compared
// in microseconds, so that a walk stays right if its column gains decimals.
func (k *clock) precision() time.Duration {
	if k.Kind == dialect.Timestamp {
		return time.Second / time.Duration(math.Pow10(k.Decimals))
	}
	return k.unit
}

const fixedWidthRemedy = "rewrite the column in a layout such as 2006-01-02T15:04:05.000000Z, or add one of integers"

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
			return 0, fmt.Errorf("times in the layout %q vary in width, lack a field or do not sort as text; %s", layout, fixedWidthRemedy)
		}
		before = text
	}
	return unit, nil
}

// read returns the time in a row.
func (k *clock) read(v *Value) (t time.Time, err error) {
	switch src := v.src.(type) {
	case time.Time:
		t = src.UTC()
	case nil:
		return t, errors.New("it is NULL")
	default:
		if k.layout != "" {
			if t, err = k.parse(v.Text()); err != nil {
				return t, err
			}
			break
		}
		n, ok := v.integer()
		if !ok {
			return t, fmt.Errorf("%s is not an integer", ident.Quote(v.Text()))
		}
		perSecond := int64(time.Second / k.unit)
		t = time.Unix(n/perSecond, n%perSecond*int64(k.unit)).UTC()
	}
	if t.IsZero() {
		return t, fmt.Errorf("%s is Go's zero time, which stands for a time that was never set", ident.Quote(v.Text()))
	}
	if !t.After(k.first) || t.After(k.last) {
		return t, fmt.Errorf("%s lies outside the years 1 to 9999", ident.Quote(v.Text()))
	}
	return t, nil
}

// parse takes only the one spelling of a time that sorts rightly.
func (k *clock) parse(text string) (time.Time, error) {
	var buf [64]byte
	t, err := time.Parse(k.layout, text)
	if err != nil && k.Kind == dialect.Timestamp {
		return t, fmt.Errorf("%s is no date of the years 1 to 9999", ident.Quote(text)) // such as infinity
	}
	if t = t.UTC(); err != nil || string(t.AppendFormat(buf[:0], k.layout)) != text {
		return t, fmt.Errorf("%s is not a time in UTC in the layout %q", ident.Quote(text), k.layout)
	}
	return t, nil
}

// bound returns the first value of the column's unit that is not before t, and
// whether that is t itself. It is nil if all values are before t.
func (k *clock) bound(t time.Time) (v any, exact bool) {
	up := t
	if t.Before(k.first) {
		up = k.first
	} else if down := t.Truncate(k.unit); down.Before(t) {
		up = down.Add(k.unit)
	}
	switch up = up.UTC(); {
	case up.After(k.last):
		return nil, false
	case k.layout == "":
		v = up.Unix()*int64(time.Second/k.unit) + int64(up.Nanosecond())/int64(k.unit)
	case k.Zoned:
		v = up.Format(k.layout + "+00")
	default:
		v = up.Format(k.layout)
	}
	return k.Typed(v), up.Equal(t)
}
