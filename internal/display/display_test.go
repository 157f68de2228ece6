package display_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/storage"
)

func TestTries(t *testing.T) {
	timeout := &storage.RunError{Code: "failed", Message: "timed out\nat step 2"}
	for name, c := range map[string]struct {
		status   filter.Status
		err      *storage.RunError
		label    string
		attempt  int
		retrying bool
		headline string
	}{
		"first try":          {filter.Running, nil, "1", 0, false, ""},
		"waits for a retry":  {filter.Pending, timeout, "1", 0, true, "timed out"},
		"second try":         {filter.Running, nil, "2", 2, true, ""},
		"succeeded on retry": {filter.Completed, timeout, "3", 3, false, ""},
		"gave up":            {filter.Failed, timeout, "25", 25, false, "timed out"},
		"only a code":        {filter.Failed, &storage.RunError{Code: "oom"}, "last", 0, false, "oom"},
	} {
		run := &storage.Run{Status: c.status, Error: c.err, Labels: filter.Labels{"attempt": {c.label}}}
		assert.Equal(t, c.attempt, display.Attempt(run), name)
		assert.Equal(t, c.retrying, display.Retrying(run), name)
		assert.Equal(t, c.headline, display.Error(run), name)
	}
}

func TestLabels(t *testing.T) {
	for _, c := range []struct {
		name, value, shown string
		worded             bool
	}{
		{"subject", "Ann~20Lee", "Ann Lee", false},
		{"workspace", "R_26D.-", "R&D", false},
		{"parent", "acme/0000000000000042", "42", false},
		{"error", "listruns.failed", "(no code)", false},
		{"branch", "a~20b", "a~20b", false},
		{"name", "Invoice 7", "Invoice 7", true},
		{"state", "retryable", "retryable", true},
		{"attempt", "1", "1", true},
		{"attempt", "last", "last", false},
	} {
		assert.Equal(t, c.shown, display.LabelValue(c.name, c.value))
		assert.Equal(t, c.worded, display.Worded(filter.Pair{Name: c.name, Value: c.value}), c.name)
	}
}
