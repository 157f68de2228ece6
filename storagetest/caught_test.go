//go:build !race

package storagetest_test

import (
	"os"
	"regexp"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/storagetest/report"
)

// slowRules write many runs or wait.
var slowRules = regexp.MustCompile(`/(large|stop|by_finish|long_page|skewed|bytes|rare|releases|short_pages|plain_page|full_pages|reach|mid_page)$|^(concurrent|random)/`)

// The first rule that a broken store fails is the one that names its mistake, and
// no later one crashes. Each store meets its own rule, the quick ones before it,
// and every eighth after it; with LISTRUNS_LONG=1, all. The race detector would
// make this take minutes.
func TestBrokenStoresAreCaught(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	for i, broken := range brokenStores {
		t.Run(broken.rule+"/"+broken.mistake, func(t *testing.T) {
			var first report.Result
			for j, name := range storagetest.RuleNames() {
				spared := slowRules.MatchString(name) || first.Rule != "" && (i+j)%8 != 0
				if spared && name != broken.rule && os.Getenv("LISTRUNS_LONG") == "" {
					continue
				}
				store := newTable()
				broken.apply(store)
				if result := storagetest.CheckRule(t.Context(), name, store.Harness); result.Outcome == report.Fail {
					assert.NotContains(t, result.Explain(), "panic:")
					if first.Rule == "" {
						first = result
					}
				}
			}
			require.Equal(t, broken.rule, first.Rule, first.String())
			t.Log("\n" + first.Explain())
			// The store's answer is what failed, not the test's own parts.
			assert.NotContains(t, first.Explain(), "Harness.Insert")
			assert.NotContains(t, first.Cause, "declared wrongly")
		})
	}
}
