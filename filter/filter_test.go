package filter_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
)

func ExampleFilter() {
	statuses := filter.Statuses(filter.Failed, filter.Running)
	f := filter.Filter{WorkflowID: "build", Statuses: statuses}
	fmt.Println(f.Statuses)
	fmt.Println(f.Match("build", filter.Failed), f.Match("Build", filter.Failed), f.Match("build", filter.Paused))
	// Output:
	// running, failed
	// true false false
}

func TestNormalForm(t *testing.T) {
	assert.Equal(t, filter.Statuses(filter.Failed, filter.Running), filter.Statuses(filter.Running, filter.Failed, filter.Failed))
	assert.Equal(t, filter.Filter{}, filter.Filter{Statuses: filter.AllStatuses}.Normalize())
	assert.Equal(t, 10, filter.AllStatuses.Len())
	for s := range filter.AllStatuses.All() {
		assert.Equal(t, s, filter.Filter{Statuses: filter.Statuses(s)}.Status())
	}
	assert.Empty(t, filter.Filter{Statuses: filter.Statuses(filter.Failed, filter.Paused)}.Status())
}

func TestATypoNeverWidensAFilter(t *testing.T) {
	f := filter.Filter{Statuses: filter.Statuses("faild")}
	assert.Error(t, f.Validate())
	assert.False(t, f.Match("w", filter.Failed))
	assert.False(t, f.Match("w", "other typo"))
	for _, s := range []string{"", "FAILED", "failed running", "done"} {
		_, err := filter.ParseStatus(s)
		assert.ErrorContains(t, err, "is not one of pending, running", s)
	}
	assert.Error(t, filter.Filter{WorkflowID: "a b"}.Validate())
}

func TestParseTime(t *testing.T) {
	for text, want := range map[string]string{
		"2026-01-02":                       "2026-01-02T00:00:00Z",
		"2026-01-02T03:04:05 02:00":        "2026-01-02T01:04:05Z",
		"2026-01-02t03:04:05z":             "2026-01-02T03:04:05Z",
		"2026-01-02 03:04:05.5+02":         "2026-01-02T01:04:05.5Z",
		"2026-01-02T03:04:05-0230":         "2026-01-02T05:34:05Z",
		"2026-01-02T03:04:05-00:00":        "2026-01-02T03:04:05Z",
		"2026-01-02T03:04:05.1234567890Z":  "2026-01-02T03:04:05.123456789Z",
		"2026-01-02T03:04:05.12345678901Z": "2026-01-02T03:04:05.12345679Z",
		"2016-12-31T15:59:60-08:00":        "2017-01-01T00:00:00Z",
		"0000-01-01":                       "0000-01-01T00:00:00Z",
		"0001-01-01":                       "0001-01-01T00:00:00.000000001Z",
		"9999-12-31T23:59:59-23:59":        "10000-01-01T23:58:59Z",
	} {
		got, err := filter.ParseTime(text)
		require.NoError(t, err)
		assert.Equal(t, want, got.Format(time.RFC3339Nano), text)
	}
	for text, cause := range map[string]string{
		"":                          "every field",
		"yesterday":                 "every field",
		"01/02/2026":                "not a date like",
		"1767225600":                "not a date like",
		"2026-02-30":                "day out of range",
		"2026-01-02T24:00:00Z":      "hour out of range",
		"2026-01-02T03:04:60Z":      "second out of range",
		"2026-01-02T3:04:05Z":       "every field",
		"2026-01-02T03:04:05.Z":     "every field",
		"2026-01-02T03:04:05":       "no time zone",
		"2026-01-02T03:04:05+24:00": "time zone is not",
		"2026-01-02T03:04:05 CET":   "time zone is not",
	} {
		_, err := filter.ParseTime(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func FuzzParseTime(f *testing.F) {
	for _, s := range []string{"2026-01-02", "2026-01-02T03:04:05.678+02:00", "2016-12-31T23:59:60Z"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		got, err := filter.ParseTime(s)
		require.Equal(t, err != nil, got.IsZero())
		if want, stdErr := time.Parse(time.RFC3339, s); err == nil && stdErr == nil {
			require.WithinDuration(t, want, got, time.Nanosecond)
		}
	})
}
