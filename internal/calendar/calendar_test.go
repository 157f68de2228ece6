package calendar_test

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/internal/calendar"
)

func load(t *testing.T, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	require.NoError(t, err)
	return zone
}

func TestInstant(t *testing.T) {
	for _, c := range []struct {
		zone, wall, want string
		repeated         bool
	}{
		{"UTC", "2026-03-29 02:30:00", "2026-03-29T02:30:00Z", false},
		{"Pacific/Kiritimati", "2026-03-29 00:00:00", "2026-03-29T00:00:00+14:00", false},
		{"Europe/Berlin", "2026-03-29 02:30:00", "2026-03-29T03:00:00+02:00", false},
		{"Europe/Berlin", "2026-10-25 02:30:00", "2026-10-25T02:30:00+02:00", true},
		{"Europe/Berlin", "2026-10-25 03:00:00", "2026-10-25T03:00:00+01:00", false},
		{"America/Santiago", "2026-09-06 00:00:00", "2026-09-06T01:00:00-03:00", false},
		{"America/Santiago", "2026-04-05 00:00:00", "2026-04-05T00:00:00-04:00", false},
		{"Atlantic/Azores", "2026-10-25 00:00:00", "2026-10-25T00:00:00Z", true},
		{"Asia/Amman", "2021-10-29 00:00:00", "2021-10-29T00:00:00+03:00", true},
		{"Pacific/Apia", "2011-12-30 00:00:00", "2011-12-31T00:00:00+14:00", false},
	} {
		wall, err := time.Parse(time.DateTime, c.wall)
		require.NoError(t, err)
		got := calendar.Instant(wall, load(t, c.zone))
		assert.Equal(t, c.want, got.Format(time.RFC3339), c.zone)
		assert.Equal(t, c.repeated, calendar.Repeated(got), "%s %s", c.zone, c.wall)
	}
}

// A day is the same whether it is found by its date, from a time within it, or from the day before.
func TestDaysAgree(t *testing.T) {
	for _, name := range []string{"Europe/Berlin", "America/Santiago", "America/Havana", "Asia/Beirut", "Asia/Amman", "Australia/Lord_Howe"} {
		zone := load(t, name)
		for date := time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC); date.Year() == 2021; date = date.Add(calendar.Day) {
			start := calendar.Instant(date, zone)
			end := calendar.AddDays(start, 1)
			require.Equal(t, date.Day(), start.Day(), name)
			require.NotEqual(t, date.Day(), start.Add(-time.Nanosecond).Day(), name)
			require.Equal(t, end, calendar.Next(start, calendar.Day), name)
			require.Equal(t, start, calendar.Floor(end.Add(-time.Nanosecond), calendar.Day), name)
			require.Equal(t, start, calendar.Floor(start, 3*time.Hour), name)
		}
	}
}
