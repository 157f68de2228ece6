// Package clock reads the times in a column of a host's table, and writes the
// conditions that compare the column with an instant.
package clock

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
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
	Source *dialect.Column // as the host named it
	Order  *dialect.Column // what indexes hold, and ORDER BY names
	Key    *dialect.Column // what is read and compared; it sorts as Order does

	form   form
	unit   time.Duration
	layout string
	zone   *time.Location // of the wall clock that the column holds; nil for UTC
	valid  string         // what the readable values from first to end meet, if not all do

	// The instants that it can hold are [first, end).
	first, end time.Time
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

// New returns the clock for a column.
func New(column *dialect.Column, spec Spec) (k *Clock, err error) {
	c := column.As(column.SQL)
	k = &Clock{Source: c, Order: c, Key: c, unit: spec.Unit, layout: spec.Layout, zone: spec.Zone}
	k.first, k.end = time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
	plain, extras := spec.Unit == 0 && spec.Layout == "", c.Dialect.Extras()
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
		if k.unit, err = layoutUnit(spec.Layout); err != nil {
			return nil, err
		}
		k.valid = validText(c, spec.Layout)
	case plain && c.SessionZone:
		k.Key = c.As(fmt.Sprintf(extras.Seconds, c.SQL))
		k.Key.Kind, k.Key.SessionZone = dialect.Decimal, false
		k.form, k.unit, k.zone, k.first = seconds, time.Microsecond, nil, epoch.Add(time.Second)
	case plain && c.Kind == dialect.Timestamp:
		k.form, k.unit, k.layout = timestamp, time.Microsecond, timestampLayout
		if extras.IsDate != "" {
			k.valid = fmt.Sprintf(extras.IsDate, c.SQL)
		}
		if c.Zoned {
			k.zone = nil
		}
	case plain && (c.Kind == dialect.Text || c.Loose) && extras.Nanos != nil:
		nanos := c.Dialect.Describe("("+extras.Nanos(c.SQL, k.zone != nil)+")", "integer")
		nanos.Dialect = c.Dialect
		k.form, k.unit, k.Order, k.Key = spelled, time.Nanosecond, &nanos, &nanos
	default:
		return nil, fmt.Errorf("%s has the type %q; a time is a timestamp, seconds with a fraction, "+
			"an integer with Table.TimeUnit, or text with Table.TimeLayout", k, c.Type)
	}
	if k.unit == time.Nanosecond && (k.form == count || k.form == spelled) {
		k.first, k.end = time.Date(1678, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2262, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	if c.Kind == dialect.Decimal {
		k.valid = c.SQL + " = round(" + c.SQL + ", 9)"
	}
	if k.holdsFloats() {
		k.valid = fmt.Sprintf("(%s >= %d OR %[1]s <= -%[2]d OR %[1]s = round(%[1]s))", c.SQL, leastWithFraction/k.scale())
	}
	return k, nil
}

// leastWithFraction is how far from 1970 a float must be for nanoseconds to hold all its digits.
const leastWithFraction = 1 << 24 * time.Second

func (k *Clock) holdsFloats() bool {
	return k.Key.Kind == dialect.Float || k.form == count && k.Key.Dialect.Traits().Untyped
}

// Optional makes k a clock of times that a row may not have yet. It then holds none
// of the values by which tables say so; see [isPlaceholder].
func (k *Clock) Optional() {
	first := epoch.Add(time.Nanosecond)
	if k.form != count && k.Source.Kind != dialect.Float && k.Source.Kind != dialect.Decimal {
		first = firstDate
	}
	k.first = slices.MaxFunc([]time.Time{k.first, first}, time.Time.Compare)
	k.end = slices.MinFunc([]time.Time{k.end, lastYear}, time.Time.Compare)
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
	switch {
	case k.form == spelled:
		return "coalesce(" + k.Key.SQL + ", " + k.Source.Bytes() + ")" // the latter to say what is wrong
	case k.form == text && k.Key.Dialect.Traits().Untyped: // a BLOB sorts after all texts, and so is no time
		return fmt.Sprintf("CASE WHEN %s >= x'' THEN 'BLOB ' || %[1]s ELSE %s END", k.Key.SQL, k.Key.Read())
	}
	return k.Key.Read()
}

// SelectedUnordered is [Clock.Selected] for a time that orders no list, and so may be a BLOB.
func (k *Clock) SelectedUnordered() string {
	if k.form == spelled {
		return k.Selected()
	}
	return k.Key.Read()
}

// Arg returns the right side of a comparison with the first value that is not before t.
func (k *Clock) Arg(t time.Time) any {
	v, _ := k.bound(t)
	return k.Key.Arg(v)
}

// Since returns the condition that the column is not before t. arg stands for t, and comes from Arg.
func (k *Clock) Since(t time.Time, arg any) sqltext.Cond {
	return k.Seekable(sqltext.Compare(k.Key.Compared(), ">=", arg), t, false)
}

// Until is Since for the condition that the column is before t.
func (k *Clock) Until(t time.Time, arg any) sqltext.Cond {
	return k.Seekable(sqltext.Compare(k.Key.Compared(), "<", arg), t, true)
}

// Seekable adds what an index needs to serve cond, which no value beyond t meets.
func (k *Clock) Seekable(cond sqltext.Cond, t time.Time, upTo bool) sqltext.Cond {
	if k.Key != k.Order {
		return sqltext.And(k.Order.Dialect.Extras().Near(k.Order, t, upTo), cond)
	}
	return cond
}

// Closed gives a range the ends of the clock where it has none.
func (k *Clock) Closed(r filter.Range) filter.Range {
	if r.Since.IsZero() {
		r.Since = k.first
	}
	if r.Until.IsZero() {
		r.Until = k.end
	}
	return r
}

// Within returns the condition that the column has a readable time in a range.
func (k *Clock) Within(r filter.Range) sqltext.Cond {
	r = k.Closed(r)
	return sqltext.And(append([]sqltext.Cond{k.Since(r.Since, k.Arg(r.Since)), k.Until(r.Until, k.Arg(r.Until))}, k.Valid()...)...)
}

// Valid returns what tells the readable values from the others that sort among
// them, or nothing if the column's type does.
func (k *Clock) Valid() []sqltext.Cond {
	if k.valid == "" {
		return nil
	}
	return []sqltext.Cond{sqltext.Text(k.valid)}
}

// SortsLike reports whether the columns of k and other can be compared as they are.
func (k *Clock) SortsLike(other *Clock) bool {
	alike := k.form == other.form && k.unit == other.unit && k.layout == other.layout && k.Key.Type == other.Key.Type
	return alike && k.form != spelled && k.zone == nil && other.zone == nil
}

// isoLayout matches the layouts that a database without a type for times reads as one.
var isoLayout = regexp.MustCompile(`^2006-01-02[T ]15:04:05(\.0+)?(Z|Z07:00)?$`)

// Milliseconds returns the expression for those since 1970 of a readable time, and by how
// much that may be off. It is empty if SQL cannot tell.
func (k *Clock) Milliseconds() (sql string, slack time.Duration) {
	slack = time.Millisecond
	if k.zone != nil {
		slack = 24 * time.Hour // which is more than any zone is off
	}
	switch format := k.Key.Dialect.Extras().Milliseconds; {
	case k.form == seconds: // a placeholder may be the largest number, which would overflow
		return fmt.Sprintf("CASE WHEN %s BETWEEN -1e12 AND 1e12 THEN %[1]s * 1e3 END", k.Key.SQL), slack
	case (k.form == count || k.form == spelled) && k.unit < time.Millisecond:
		return fmt.Sprintf("%s / %d", k.Key.SQL, time.Millisecond/k.unit), slack
	case k.form == count: // with an exponent, so that no integer overflows
		return fmt.Sprintf("%s * %e", k.Key.SQL, float64(k.unit)/float64(time.Millisecond)), slack
	case k.form == timestamp && format != "", k.form == text && k.Key.Dialect.Traits().Untyped && isoLayout.MatchString(k.layout):
		return fmt.Sprintf(format, k.Key.SQL), slack
	}
	return "", 0
}
