package paging_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/internal/paging"
)

func TestCut(t *testing.T) {
	small, early := paging.Part{Run: 2, Size: 10}, paging.Part{Run: 0, Size: 50}
	late, large := paging.Part{Run: 1, Size: 50}, paging.Part{Run: 0, Member: 1, Size: 90}
	for room, want := range map[int][]paging.Part{
		200: nil,
		199: {large},
		110: {large},
		109: {late, large},
		-1:  {small, early, late, large},
	} {
		assert.Equal(t, want, paging.Cut([]paging.Part{large, late, small, early}, room), "room %d", room)
	}
}
