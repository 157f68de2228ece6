package mapping

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

func TestTieKeysSortAsTheirValuesAndLeadBack(t *testing.T) {
	for typ, values := range map[string][]any{
		"bigint":    {int64(math.MinInt64), int64(-10), int64(-9), int64(0), int64(9), int64(10), int64(math.MaxInt64), uint64(math.MaxUint64)},
		"varbinary": {"", "A", "a", "a "},
	} {
		c := dialect.MySQL.Describe("x", typ)
		c.Dialect = dialect.MySQL
		tie := Tie{Source: &c, Column: &c}
		var keys []string
		for _, value := range values {
			key, err := tie.Key(&Value{Src: value})
			require.NoError(t, err)
			back, err := tie.Arg(key)
			require.NoError(t, err)
			assert.Equal(t, value, back)
			keys = append(keys, key)
		}
		assert.True(t, slices.IsSorted(keys), "%q", keys)
	}
}
