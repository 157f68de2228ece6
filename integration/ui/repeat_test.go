package ui_test

import (
	"strings"
	"testing"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
)

// TestInFirefox repeats the main tests in the other browser.
func TestInFirefox(t *testing.T) {
	t.Run("finding runs", TestFindingRuns)
	t.Run("search box", TestSearchBox)
	t.Run("keyboard", TestByKeyboard)
	t.Run("keys in rows", TestKeysInRows)
	t.Run("labels", TestEveryLabelOfARowIsShownOrCounted)
	t.Run("keeps current", TestKeepsCurrent)
	t.Run("actions", TestActions)
	t.Run("sections", TestHostsSections)
	t.Run("right to left", TestTextRunsTheWayOfItsWords)
}

// TestBehindNginx repeats them through a reverse proxy that has the page under another path.
func TestBehindNginx(t *testing.T) {
	t.Run("finding runs", TestFindingRuns)
	t.Run("actions", TestActions)
	t.Run("slow section", TestASlowSectionHoldsNothingUp)
	t.Run("late counts", TestRowsDoNotWaitForCounts)
}

func repeatedBy(t *testing.T, test string) bool { return strings.HasPrefix(t.Name(), test+"/") }

func behindNginx(t *testing.T, upstream string) string {
	proxied, stop, err := server.StartNginx("/tools/jobs/", upstream)
	dbtest.Need(t, err)
	t.Cleanup(stop)
	return proxied
}

// usesStore spares a repeated test the stores that would show nothing new.
func usesStore(t *testing.T, name string) bool {
	switch {
	case repeatedBy(t, "TestBehindNginx"):
		return name == "table"
	case repeatedBy(t, "TestInFirefox"):
		return name == "table" || name == "bundled"
	}
	return true
}
