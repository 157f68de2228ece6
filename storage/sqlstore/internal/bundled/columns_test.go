package bundled

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/stored"
)

func TestLabelsAreSpelledAsTheyAreStored(t *testing.T) {
	labels := []filter.Pair{{Name: "branch", Value: "fix/x:y"}, {Name: "tag", Value: "a b"}, {Name: "tag", Value: "#1"}, {Name: "error", Value: "Ё"}}
	column := joinLabels(labels)
	assert.Equal(t, " branch:fix/x:y tag:#YSBi tag:#IzE error:#0IE ", column)
	assert.Equal(t, labels, splitLabels(column))
	assert.Equal(t, "error:#0IE", errorKey(&stored.Row{Facts: filter.Facts{Labels: labels}}))
	assert.Equal(t, " ", joinLabels(nil), "an empty column is that of a run that has yet to be migrated")
}

func TestFinishKeysSortAsTheirTimes(t *testing.T) {
	var keys []string
	for _, text := range []string{"0001-01-01T00:00:01Z", "1969-12-31T23:59:59.999999999Z", "1970-01-01T00:00:00Z", "2026-01-02T12:00:00.000000001Z", "9999-12-31T23:59:59Z"} {
		at, err := time.Parse(time.RFC3339Nano, text)
		require.NoError(t, err)
		keys = append(keys, finishKey(at))
		parsed, err := parseTime(paging.ByFinish, finishKey(at))
		require.NoError(t, err)
		assert.Equal(t, at, parsed)
	}
	assert.True(t, slices.IsSorted(keys), keys)
	assert.Equal(t, "800000000000000000", keys[2])
	_, err := parseTime(paging.ByFinish, "80")
	assert.ErrorContains(t, err, "finished_at")
}

func TestEachColumnHasAValue(t *testing.T) {
	assert.Len(t, appendValues(nil, new(stored.Row)), len(strings.Split(fixedColumns+", "+mainColumns, ", ")))
	assert.Len(t, appendLarge(nil, new(stored.Row)), len(strings.Split(largeColumns, ", ")))
}

func TestPrefixesOfSpelledText(t *testing.T) {
	texts := []string{"a", "ab", "abc", "abcd", "a ", "a b", "ab c", "abc d", "ab\xf0", "ac ", "#", "#Y", "Ё", "Ёлка", "Ёж", "Еж"}
	for _, prefix := range texts {
		for _, text := range texts {
			found := slices.ContainsFunc(asciiPrefixes(prefix), func(p string) bool { return strings.HasPrefix(toASCII(text), p) })
			assert.Equal(t, strings.HasPrefix(text, prefix), found, "%q in %q", prefix, text)
		}
	}
}
