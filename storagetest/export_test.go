package storagetest

import (
	"context"
	"slices"

	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/storagetest/report"
)

// CheckRule is Check for the one rule of this name.
func CheckRule(ctx context.Context, name string, h Harness) report.Result {
	i := slices.IndexFunc(runSuite.rules, func(r rule.Rule[*fixture]) bool { return r.Name == name })
	return runSuite.rules[i].Apply(ctx, func(ctx context.Context) *fixture { return newFixture(ctx, h) })
}

// RuleNames returns the name of each rule, in order.
func RuleNames() (names []string) {
	for _, r := range runSuite.rules {
		names = append(names, r.Name)
	}
	return names
}
