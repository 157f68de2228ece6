package memory

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// The index is held against a sorted slice, at a size with three levels.
func TestIndexAgainstModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	randomKey := func() key { return key{random.Int64N(3000), random.Int32N(3), string(rune('a' + random.IntN(4)))} }
	var x index[int]
	var model []key
	for step := range 150000 {
		k := randomKey()
		i, found := slices.BinarySearchFunc(model, k, key.compare)
		switch growing := step < 30000; {
		case growing && !found:
			model = slices.Insert(model, i, k)
			x.set(k, step)
		case growing:
			x.set(k, step)
		case found:
			model = slices.Delete(model, i, i+1)
			x.delete(k)
		}
		if step%3000 != 0 {
			continue
		}
		after := randomKey()
		for _, ascending := range []bool{true, false} {
			for _, after := range []*key{nil, &after} {
				want := slices.DeleteFunc(slices.Clone(model), func(k key) bool {
					return after != nil && (k == *after || (k.compare(*after) < 0) == ascending)
				})
				if !ascending {
					slices.Reverse(want)
				}
				var got []key
				w := x.all(ascending)
				if after != nil {
					w.beyond(*after)
				}
				require.Equal(t, len(want), w.len())
				for ; w.item() != nil; w.next() {
					got = append(got, w.item().key)
				}
				require.True(t, slices.Equal(want, got), "step %d", step)
			}
		}
	}
}
