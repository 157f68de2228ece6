package ui_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
)

// TestInFirefox repeats the main tests in the other browser.
func TestInFirefox(t *testing.T) {
	t.Run("finding", TestFindingRuns)
	t.Run("search", TestSearchBox)
	t.Run("keyboard", TestByKeyboard)
	t.Run("rows", TestKeysInRows)
	t.Run("labels", TestEveryLabelOfARowIsShownOrCounted)
	t.Run("live", TestKeepsCurrent)
	t.Run("actions", TestActions)
	t.Run("sections", TestHostsSections)
	t.Run("direction", TestTextRunsTheWayOfItsWords)
}

// TestBehindNginx repeats them through a reverse proxy that has the page under another path.
func TestBehindNginx(t *testing.T) {
	t.Run("finding", TestFindingRuns)
	t.Run("actions", TestActions)
	t.Run("sections", TestASlowSectionHoldsNothingUp)
	t.Run("counts", TestRowsDoNotWaitForCounts)
}

func repeatedBy(t *testing.T, test string) bool { return strings.HasPrefix(t.Name(), test+"/") }

func behindNginx(t *testing.T, upstream string) string {
	proxied, stop, err := server.StartNginx("/tools/jobs/", upstream)
	dbtest.Need(t, err)
	t.Cleanup(stop)
	return proxied
}

// quickStores are the stores that a slow test runs on, unless LISTRUNS_LONG is set. The repeats
// of a test take different ones.
var quickStores = map[string][]string{
	"TestFindingRuns":         {"one method"},
	"TestInFirefox/finding":   {"bundled"},
	"TestBehindNginx/finding": {"table"},

	"TestActions":             {"one method"},
	"TestInFirefox/actions":   {"bundled"},
	"TestBehindNginx/actions": {"table"},

	"TestSearchBox":        {"one method"},
	"TestInFirefox/search": {"table"},

	"TestKeepsCurrent":   {"bundled", "one method"},
	"TestInFirefox/live": {"table"},

	"TestHostsSections":      {"bundled", "one method"},
	"TestInFirefox/sections": {"table"},

	"TestANewTenantsChartIsOfItsFirstHour": {"bundled", "one method"},
	"TestAnyTimeHasOneChartOfTheWholeList": {"table", "one method"},
	"TestRunOfSeveralMiB":                  {"bundled"},
	"TestLabelsAsColumns":                  {"table"},
	"TestTextStaysText":                    {"table"},
	"TestTimesAreInTheViewersZone":         {"bundled"},
	"TestWithoutScript":                    {"table"},
}

func usesStore(t *testing.T, name string) bool {
	stores, limited := quickStores[t.Name()]
	return !limited || slices.Contains(stores, name) || os.Getenv("LISTRUNS_LONG") != ""
}
