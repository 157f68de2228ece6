package main

import (
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The days of flags are those of a summary's buckets, which begin when the date first shows.
func TestDatesAtAClockChange(t *testing.T) {
	for _, c := range []struct{ zone, flag, value, since string }{
		{"America/Santiago", "since", "2026-09-06", "2026-09-06T04:00:00Z"}, // it has no midnight
		{"Asia/Amman", "since", "2021-10-29", "2021-10-28T21:00:00Z"},       // it has two
		{"America/New_York", "since", "2026-03-08 02:30", "2026-03-08T07:00:00Z"},
		{"Europe/Berlin", "since", "2026-10-25 02:30", "2026-10-25T00:30:00Z"},
		{"America/Santiago", "until", "2026-10-05 12:00", "2026-09-06T04:00:00Z"}, // the chart's 30 days
	} {
		cmd := new(cobra.Command)
		s := summarizing{filters: newFilters(cmd), format: "table"}
		require.NoError(t, cmd.ParseFlags([]string{"--zone", c.zone, "--" + c.flag, c.value}))
		requests, err := s.requests(time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC))
		require.NoError(t, err)
		assert.Equal(t, c.since, requests[len(requests)-1].Query().Get("since"), c)
	}
}
