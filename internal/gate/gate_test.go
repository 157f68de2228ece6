package gate_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/internal/gate"
)

func TestATenantTakesHalfOfWhatIsLeft(t *testing.T) {
	g := gate.New(32, time.Second)
	for i, want := range []int{16, 8, 4, 2, 1, 1, 0} {
		got := 0
		for g.Try(string(rune('a'+i)), 1) {
			got++
		}
		assert.Equal(t, want, got)
	}
}

func TestWhoHoldsLeastGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, served := gate.New(8, time.Minute), make(chan string, 3)
		require.True(t, g.Try("a", 2) && g.Try("b", 6))
		for _, w := range []struct {
			tenant string
			n      int
		}{{"a", 1}, {"large", 5}, {"small", 1}} {
			go func() {
				assert.NoError(t, g.Take(t.Context(), w.tenant, w.n))
				served <- w.tenant
			}()
			synctest.Wait()
		}
		g.Give("b", 4)
		synctest.Wait()
		assert.Empty(t, served, "nobody overtakes the large request")
		g.Give("b", 1)
		assert.Equal(t, "large", <-served)
		g.Give("b", 1)
		assert.Equal(t, "small", <-served)
		g.Give("large", 5)
		assert.Equal(t, "a", <-served)
	})
}

func TestAWaitEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gate.New(1, time.Minute)
		require.True(t, g.Try("a", 1))
		require.ErrorIs(t, g.Take(t.Context(), "b", 1), gate.ErrBusy)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		require.ErrorIs(t, g.Take(ctx, "b", 1), context.Canceled)
		g.Give("a", 1)
		assert.True(t, g.Try("c", 1), "those who left hold nothing")
	})
}
