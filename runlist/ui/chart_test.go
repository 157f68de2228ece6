package ui

import (
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/memory"
)

// For any range, in any zone, the bars lead to ranges that make up the chart's.
func TestBarsCoverTheRange(t *testing.T) {
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	require.NoError(t, err)
	engine, err := runlist.New(memory.New(), runlist.Config{Keys: keys, Authenticate: func(*http.Request) (runlist.Caller, error) {
		return runlist.Caller{}, runlist.ErrUnauthenticated
	}})
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(3, 4))
	now := time.Date(2026, 11, 3, 12, 34, 56, 0, time.UTC)
	for _, name := range []string{"UTC", "America/New_York", "Asia/Kathmandu", "America/Santiago", "Australia/Lord_Howe"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		for length := time.Second; length < 20*365*day; length += time.Duration(random.Int64N(int64(length))) / 2 {
			until := now.Add(-time.Duration(random.Int64N(int64(3 * day))))
			v := view{clock: clock{zone: zone, now: now.In(zone)}}.with(filter.Created{Since: until.Add(-length), Until: until})
			w, ok := v.window(time.Time{})
			require.True(t, ok)
			summary, err := engine.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", Span: w.Range, Bucket: w.bucket, Stride: w.stride, Zone: zone})
			require.NoError(t, err)

			require.True(t, w.bucket != runlist.Day || len(summary.Buckets) < mostBars, "%d buckets", len(summary.Buckets))
			c := v.chart(&timeline{window: w, buckets: summary.Buckets})
			for most, p := range map[int]plot{mostBars: c.Wide, mostNarrowBars: c.Narrow} {
				require.LessOrEqual(t, len(p.Bars), most, length)
				require.True(t, 1 <= len(p.Ticks) && len(p.Ticks) <= 11, "%d ticks for %v", len(p.Ticks), length)
				edge := w.Since
				for _, b := range p.Bars {
					query, err := url.ParseQuery(b.URL[1:])
					require.NoError(t, err)
					req, err := runlist.ParseRequest(query)
					require.NoError(t, err)
					r := view{list: req}.fixedRange()
					require.True(t, r.Since.Equal(edge) && r.Until.After(edge), "%s: %v", name, b.URL)
					edge = r.Until
					isStart := func(b runlist.BucketCounts) bool { return b.Start.Equal(edge) }
					require.True(t, edge.Equal(until) || slices.ContainsFunc(summary.Buckets, isStart), "a bar ends inside a bucket: %v", b.URL)
				}
				require.True(t, edge.Equal(until))
			}
		}
	}
}

func TestNumbersForPeople(t *testing.T) {
	assert.Equal(t, []string{"0", "999", "1,000", "12,345,678"}, []string{number(0), number(999), number(1000), number(12345678)})
	assert.Equal(t, []int{2, 2, 14, 40, 240, 2200}, []int{roundUp(0), roundUp(1), roundUp(13), roundUp(31), roundUp(235), roundUp(2050)})
	assert.Equal(t, []string{"under 0.1%", "2.5%", "99.9%", "all"}, []string{percent(1, 5000), percent(1, 40), percent(9999, 10000), percent(3, 3)})
	for d, want := range map[time.Duration]string{
		0: "0ms", 9990 * time.Millisecond: "9.9s", 59999 * time.Millisecond: "59s", 61 * time.Second: "1m 01s",
		2*time.Hour - 1: "1h 59m", 49 * time.Hour: "2d 01h",
	} {
		assert.Equal(t, want, duration(d))
	}
}
