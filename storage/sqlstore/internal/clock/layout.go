package clock

import (
	"fmt"
	"strings"
	"time"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// sample is a time none of whose fields can be taken for another in a text.
var sample = time.Date(2345, 11, 27, 19, 48, 56, 0, time.UTC)

// fields returns where the year, month, day, hour, minute and second begin in the
// texts of a layout, and whether it has them all, in that order.
func fields(layout string) (at [6]int, ok bool) {
	text, from := sample.Format(layout), 0
	for i, field := range strings.Fields(sample.Format("2006 01 02 15 04 05")) {
		n := strings.Index(text[from:], field)
		if n < 0 {
			return at, false
		}
		at[i], from = from+n, from+n+len(field)
	}
	return at, true
}

// layoutUnit returns the precision of a layout whose texts sort as their times.
func layoutUnit(layout string) (time.Duration, error) {
	base := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	unit := time.Nanosecond
	for unit < time.Second && base.Add(unit).Format(layout) == base.Format(layout) {
		unit *= 10
	}
	_, sorts := fields(layout)
	// Each step carries into another field.
	before := ""
	for _, t := range []time.Time{
		base, base.Add(unit), base.Add(59 * time.Second), base.Add(59 * time.Minute), base.Add(11 * time.Hour),
		base.Add(13 * time.Hour), base.AddDate(0, 0, 30), base.AddDate(0, 1, 0), base.AddDate(0, 11, 0), base.AddDate(200, 0, 0),
	} {
		text := t.Format(layout)
		back, err := time.Parse(layout, text)
		sorts = sorts && err == nil && back.Equal(t) && text > before && (before == "" || len(text) == len(before))
		before = text
	}
	if !sorts {
		return 0, fmt.Errorf("times in the layout %q vary in width, lack a field or do not sort as text; "+
			"on SQLite, leave Table.TimeLayout out; elsewhere, add a column of timestamps or integers", layout)
	}
	return unit, nil
}

// validText returns the condition that c holds a text which the layout gives some time.
func validText(c *dialect.Column, layout string) string {
	at, _ := fields(layout)
	// Where two times that differ in every digit have the same text, the layout has a constant.
	one, other := sample.Format(layout), time.Date(1999, 2, 3, 4, 5, 7, 999_999_999, time.UTC).Format(layout)
	var pattern strings.Builder
	for i, r := range one {
		switch {
		case i == at[4] || i == at[5]:
			pattern.WriteString("[0-5]")
		case one[i] != other[i]:
			pattern.WriteString("[0-9]")
		case strings.ContainsRune(".+*?()|{}$", r):
			pattern.WriteString("[" + string(r) + "]")
		default:
			pattern.WriteString(strings.ReplaceAll(string(r), "'", "''"))
		}
	}
	digits := func(from int) string {
		return fmt.Sprintf("substr(%s, %d, 2)", c.Text(), len([]rune(one[:from]))+1)
	}
	century, year, month, day, hour := digits(at[0]), digits(at[0]+2), digits(at[1]), digits(at[2]), digits(at[3])
	var fourths []string
	for n := 0; n < 100; n += 4 {
		fourths = append(fourths, sqltext.Quote(fmt.Sprintf("%02d", n)))
	}
	isLeap := "CASE " + year + " WHEN '00' THEN " + century + " ELSE " + year + " END IN (" + strings.Join(fourths, ", ") + ")"
	lastDay := "CASE WHEN " + month + " IN ('04', '06', '09', '11') THEN '30' WHEN " + month + " <> '02' THEN '31' WHEN " + isLeap + " THEN '29' END"
	return fmt.Sprintf(c.Dialect.Traits().Matches, c.Text(), pattern.String()) +
		" AND " + month + " BETWEEN '01' AND '12' AND " + hour + " < '24'" +
		" AND (" + day + " BETWEEN '01' AND '28' OR " + day + " BETWEEN '29' AND " + lastDay + ")"
}
