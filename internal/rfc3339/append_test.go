package rfc3339

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAppendAgreesWithPackageTime(t *testing.T) {
	first, last := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 59, 59, 999999999, time.UTC)
	require.False(t, Writable(first.Add(-1)))
	require.False(t, Writable(last.Add(1)))
	times, random := []time.Time{first, last}, rand.New(rand.NewPCG(3339, 1))
	for range 1000 {
		at := time.Unix(first.Unix()+random.Int64N(last.Unix()-first.Unix()), random.Int64N(1e9)).In(time.FixedZone("", -5*3600))
		for unit := time.Nanosecond; unit <= time.Second; unit *= 10 {
			times = append(times, at.Truncate(unit))
		}
	}
	for _, at := range times {
		require.True(t, Writable(at), at)
		require.Equal(t, "at "+at.UTC().Format(time.RFC3339Nano), string(Append([]byte("at "), at)))
	}
}
