//go:build !race

package storagetest_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/storagetest/report"
)

// slowRules write many runs or wait. Each is applied to its own broken stores,
// and with LISTRUNS_LONG=1 to all the others too.
var slowRules = regexp.MustCompile(`/(large|skewed|bytes|rare|short_pages|full_pages|reach|mid_page)$|^(concurrent|random)/`)

// The first rule that a broken store fails is the one that names its mistake,
// and no later one crashes. The race detector would make this take minutes.
func TestFirstFailureNamesTheMistake(t *testing.T) {
	for _, broken := range brokenStores {
		t.Run(broken.rule+"/"+broken.mistake, func(t *testing.T) {
			t.Parallel()
			var first report.Result
			for _, name := range storagetest.RuleNames() {
				if name != broken.rule && slowRules.MatchString(name) && os.Getenv("LISTRUNS_LONG") == "" {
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
			assert.Equal(t, broken.rule, first.Rule, first.String())
		})
	}
}
