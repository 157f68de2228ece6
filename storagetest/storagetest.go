// Package storagetest proves that a store keeps the contract of package
// storage. A host keeps one test like this in its CI:
//
//	func TestStore(t *testing.T) {
//		storagetest.Run(t, func(testing.TB) storagetest.Harness {
//			store := memory.New()
//			return storagetest.Harness{Store: store, Insert: store.Put, Update: store.Put, Delete: store.Delete}
//		})
//	}
//
// The kit calls the store directly and sees what it adds to a page before any
// engine has checked it. [Benchmark] shows whether a page costs more as the
// table grows. Package endpoint checks a mounted list from outside.
package storagetest

import (
	"context"
	"slices"
	"testing"

	"github.com/listruns/listruns/storagetest/report"
)

var runSuite = suite[Harness, *fixture]{
	setup: newFixture,
	// Later rules build on earlier ones, so the first failure is the one to read.
	rules: slices.Concat(basicRules, orderRules, tenantRules, filterRules, ascendingRules, tenantQueryRules, limitRules,
		changeRules, runRules, rangeRules, countRules, payloadRules, exprRules, termRules, finishRules, crowdRules, tallyRules,
		derivedRules, repeatRules, timeRules, keyRules, resumeRules, hiddenRules, concurrentRules, randomRules),
}

// Run checks a store against every rule, each in a subtest with a name such as
// order/equal_times. A rule that does not apply is skipped, and at the end Run
// prints what was not tested, and why.
//
// It calls factory once for each rule, one rule at a time. The factory may
// return the same store every time, even one that holds other runs, because
// each rule has tenants of its own; but see [OneOf].
func Run(t *testing.T, factory func(testing.TB) Harness) {
	t.Helper()
	runSuite.run(t, factory)
}

// Check is [Run] without a test: it returns the outcome of every rule. The
// context that it passes to factory ends with that rule.
func Check(ctx context.Context, factory func(context.Context) (Harness, error)) report.Report {
	return runSuite.check(ctx, factory)
}
