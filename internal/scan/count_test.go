package scan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storage"
)

func TestACountThatIsLateTakesAPageOfRuns(t *testing.T) {
	for _, c := range []struct {
		stored, want int
		stopped      bool
	}{
		{3, 3, false},
		{10 * leastCounted, leastCounted, true},
	} {
		var tally storage.Tally
		require.NoError(t, matches(rows(strings.Repeat("m", c.stored))).Count(t.Context(), &tally, noon, nil))
		counted := 0
		for _, n := range tally.Counts.Statuses {
			counted += n
		}
		assert.Equal(t, c.want, counted)
		assert.Equal(t, c.stopped, tally.Counts.Stopped)
	}
}
