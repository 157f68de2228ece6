package filter_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
)

func TestDurationOf(t *testing.T) {
	var none time.Time
	created := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	started, finished := created.Add(5*time.Hour), created.Add(5*time.Hour+40*time.Second)
	for name, c := range map[string]struct {
		status                     filter.Status
		created, started, finished time.Time
		want                       string
	}{
		"completed":                      {filter.Completed, created, started, finished, "40s"},
		"cancelled while running":        {filter.Cancelled, created, started, finished, "40s"},
		"cancelled while queued":         {filter.Cancelled, created, none, finished, "none"},
		"completed without a start":      {filter.Completed, created, none, finished, "5h0m40s"},
		"failed without a start":         {filter.Failed, created, none, finished, "5h0m40s"},
		"at once":                        {filter.Completed, created, started, started, "0s"},
		"without a finish":               {filter.Failed, created, started, none, "none"},
		"finished before it began":       {filter.Failed, created, finished, started, "none"},
		"with a finish and nothing else": {filter.Completed, none, none, finished, "none"},
		"running again":                  {filter.Running, created, started, finished, "none"},
		"queued again":                   {filter.Pending, created, started, finished, "none"},
	} {
		got := "none"
		if d, ok := filter.DurationOf(c.status, c.created, c.started, c.finished); ok {
			got = d.String()
		}
		assert.Equal(t, c.want, got, name)
	}
}
