package storagetest

import (
	"context"
	"fmt"
	"testing"

	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/storagetest/report"
)

// A suite is a table of rules over fixtures F, which are made from harnesses H.
type suite[H, F any] struct {
	rules []rule.Rule[F]
	setup func(context.Context, H) F
}

// run makes a subtest of each rule.
func (s suite[H, F]) run(t *testing.T, factory func(testing.TB) H) {
	t.Helper()
	var results report.Report
	for _, r := range s.rules {
		t.Run(r.Name, func(t *testing.T) {
			h := factory(t)
			result := r.Apply(t.Context(), func(ctx context.Context) F { return s.setup(ctx, h) })
			results = append(results, result)
			conclude(t, result)
		})
	}
	// The log of a test that passes is shown only with -v.
	if untested := results.Untested(); untested != "" {
		fmt.Printf("%s: %s\n", t.Name(), untested)
	}
}

// conclude ends a test as a rule ended. It prints no file and line, which
// would be the kit's own.
func conclude(t testing.TB, result report.Result) {
	switch result.Outcome {
	case report.Skip:
		fmt.Fprintln(t.Output(), result.Reason)
		t.SkipNow()
	case report.Fail:
		fmt.Fprintln(t.Output(), result.Explain())
		t.FailNow()
	}
}

// check is run without package testing.
func (s suite[H, F]) check(ctx context.Context, factory func(context.Context) (H, error)) report.Report {
	var results report.Report
	for _, r := range s.rules {
		results = append(results, r.Apply(ctx, func(ctx context.Context) F {
			h, err := factory(ctx)
			if err != nil {
				rule.FailBecause("the factory could not make a harness", rule.Line("error", "%v", err))
			}
			return s.setup(ctx, h)
		}))
	}
	return results
}
