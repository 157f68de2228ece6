package stored

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

func TestHiddenLabelsSelectWhatTheirTestsDo(t *testing.T) {
	noon := time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	runs := []filter.Facts{
		{Status: filter.Running},
		{Status: filter.Running, CompletedAt: noon},
		{Status: filter.Cancelled, CompletedAt: noon},
		{Status: filter.Completed, CompletedAt: noon},
		{Status: filter.Failed, CompletedAt: noon, Message: "try 1"},
		{Status: filter.Failed, CompletedAt: noon, Message: "try 2", StartedAt: noon.Add(time.Hour)},
		{Status: filter.Failed, Message: "нет"},
	}
	for text, rest := range map[string]string{
		`duration:*`: "", `cause:"try #"`: "", `cause:""`: "", `cause:"try #" duration:*`: "",
		`cause:"try #" cause:нет`: `cause:нет`, `-duration:*`: `-duration:*`, `cause:try*`: `cause:try*`,
	} {
		expr, err := filter.Parse(text)
		require.NoError(t, err)
		s := Select(&storage.Query{Terms: filter.Terms{expr}}).ForSums()
		if rest == "" {
			assert.Nil(t, s.Expr, text)
		} else {
			assert.Equal(t, rest, s.Expr.String(), text)
		}
		for _, facts := range runs {
			facts.CreatedAt = noon
			row := Row{Facts: facts}
			row.addHiddenLabels()
			selected := s.Match(&row) && (s.Expr == nil || s.Expr.Match(&facts))
			assert.Equal(t, expr.Match(&facts), selected, "%s: %+v", text, facts)
		}
	}
}
