package clock

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

func newClock(t *testing.T, typ string, spec Spec) *Clock {
	c := dialect.SQLite.Describe("x", typ)
	c.Dialect = dialect.SQLite
	k, err := New(&c, spec)
	require.NoError(t, err)
	return k
}

func TestReadAFinishTime(t *testing.T) {
	const unset, unreadable = "unset", "unreadable"
	seconds, layout := Spec{Unit: time.Second}, Spec{Layout: time.DateTime}
	for _, c := range []struct {
		typ  string
		spec Spec
		src  any
		want string
	}{
		{"integer", seconds, int64(40), "1970-01-01T00:00:40Z"},
		{"integer", seconds, 1767225643.5, "2026-01-01T00:00:43.5Z"},
		{"integer", seconds, nil, unset},
		{"integer", seconds, int64(0), unset},
		{"integer", seconds, int64(-1), unset},
		{"integer", seconds, int64(math.MaxInt64), unset},
		{"integer", seconds, int64(1767225643000), unreadable},
		{"integer", seconds, "soon", unreadable},
		{"integer", Spec{Unit: time.Millisecond}, int64(253402300799999), unset},
		{"real", Spec{}, 2461041.5123456789, unreadable},
		{"text", layout, "2024-02-29 12:00:00", "2024-02-29T12:00:00Z"},
		{"text", layout, "2023-02-29 12:00:00", unreadable},
		{"text", layout, "2024-02-29 1:00:00", unreadable},
		{"text", layout, "", unset},
		{"text", layout, "0000-00-00 00:00:00", unset},
		{"text", layout, "1970-01-01 05:00:00", unset},
		{"text", layout, "9999-12-31 23:59:59", unset},
	} {
		k := newClock(t, c.typ, c.spec)
		k.Optional()
		at, _, err := k.Read(c.src)
		got := at.Format(time.RFC3339Nano)
		if errors.Is(err, ErrUnset) {
			got = unset
		} else if err != nil {
			got = unreadable
		}
		assert.Equal(t, c.want, got, "%s: %v", c.typ, c.src)
	}
}

func TestLayoutsThatSort(t *testing.T) {
	for layout, want := range map[string]time.Duration{
		time.DateTime: time.Second, "20060102150405": time.Second, "2006-01-02T15:04:05.000Z07:00": time.Millisecond,
		time.RFC3339Nano: 0, time.DateOnly: 0, "06-01-02 15:04:05": 0, "02.01.2006 15:04:05": 0, "2006-Jan-02 15:04:05": 0,
	} {
		unit, err := layoutUnit(layout)
		assert.Equal(t, want, unit, layout)
		assert.Equal(t, want == 0, err != nil, layout)
	}
}

func TestInstant(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	for wall, want := range map[string]string{
		"2026-03-29 01:59:59": "2026-03-29T00:59:59Z",
		"2026-03-29 02:30:00": "2026-03-29T00:59:59.999999999Z", // skipped
		"2026-03-29 03:00:00": "2026-03-29T01:00:00Z",
		"2026-10-25 02:30:00": "2026-10-25T00:30:00Z", // it came twice
	} {
		at, err := time.Parse(time.DateTime, wall)
		require.NoError(t, err)
		assert.Equal(t, want, Instant(at, berlin).Format(time.RFC3339Nano))
	}
}
