package storagetest_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/storagetest/report"
)

var threeStatuses = filter.Statuses(filter.Running, filter.Completed, filter.Failed)

func TestFailureExplainsItself(t *testing.T) {
	store := newTable()
	byTimeAlone(store)
	result := storagetest.CheckRule(t.Context(), "order/equal_times", store.Harness)
	assert.Equal(t, `FAIL order/equal_times
    rule:  runs created at the same instant are ordered by tie key (the id by default), bytewise, descending
    runs:  …e created=12:00:00.000
           …d created=12:00:00.000
           …c created=12:00:00.000
           …b created=12:00:00.000
           …a created=12:00:00.000
    query: tenant=acme after=(12:00:00.000, …d) limit=2
    got:   []
    want:  […c, …b]
    fault: the list ends after 0 of 2 runs, before …c created=12:00:00.000 workflow=flow status=pending
    right: without the position
    likely cause: the position is compared by time alone, or the sort lacks the id`, withoutFreshNames(result.String()))
}

func withoutFreshNames(s string) string {
	return regexp.MustCompile(`(acme|flow)[a-z]{7}`).ReplaceAllString(s, "$1")
}

func TestRandomFailureIsSmallAndRepeats(t *testing.T) {
	for name, tenants := range map[string]storagetest.Shape{"fresh tenants": {}, "one tenant": storagetest.OneOf("acme")} {
		t.Run(name, func(t *testing.T) {
			check := func(seed uint64) report.Result {
				store := newTable()
				rareCombination(store)
				store.Seed, store.Tenants = seed, tenants
				return storagetest.CheckRule(t.Context(), "random/model", store.Harness)
			}
			drawn := check(0)
			require.Equal(t, report.Fail, drawn.Outcome)
			var seed uint64
			_, err := fmt.Sscan(drawn.Details[0].Text, &seed)
			require.NoError(t, err)
			assert.Regexp(t, `^insert( ×2)?(, update)?(, insert)?, list \w+$`, drawn.Details[1].Text, drawn.Explain())
			ids := regexp.MustCompile(`…\w+`)
			assert.Equal(t, ids.ReplaceAllString(withoutFreshNames(drawn.Explain()), "…"), ids.ReplaceAllString(withoutFreshNames(check(seed).Explain()), "…"))
		})
	}
}

func TestFaultyHarness(t *testing.T) {
	for want, setup := range map[string]func(*table){
		"Harness.Store is nil":          func(t *table) { t.Store = nil },
		"Harness.Insert is nil":         func(t *table) { t.Insert = nil },
		"Harness.Precision is negative": func(t *table) { t.Precision = -1 },
		"Harness.Statuses holds one":    func(t *table) { t.Statuses = filter.Statuses("done") },
		"Harness.IDs: a Text needs":     func(t *table) { t.IDs = storagetest.Text(8) },
		"the list of OneOf is empty":    func(t *table) { t.Tenants = storagetest.OneOf() },
		"is not 16 to 128":              func(t *table) { t.IDs = storagetest.Integer(0) },
		"Harness.IDs gave 1 different":  func(t *table) { t.IDs = storagetest.OneOf("0123456789abcdef") },
		"Harness.Insert: disk full":     func(t *table) { t.write = func(*row) error { return errors.New("disk full") } },
		"panic: out of range":           func(t *table) { t.read = func(*storage.Run) { panic("out of range") } },
		"called t.Fatal":                func(t *table) { t.write = func(*row) error { runtime.Goexit(); return nil } },
		"Harness.Insert changed": func(t *table) {
			t.Insert = func(_ context.Context, runs ...storage.Run) error { runs[0].CreatedAt = time.Now(); return nil }
		},
	} {
		store := newTable()
		setup(store)
		result := storagetest.CheckRule(t.Context(), "order/newest_first", store.Harness)
		assert.Equal(t, report.Fail, result.Outcome, want)
		assert.Contains(t, result.Explain(), want)
	}
}

func TestFactoryErrorFailsEveryRule(t *testing.T) {
	results := storagetest.Check(t.Context(), func(context.Context) (storagetest.Harness, error) {
		return storagetest.Harness{}, errors.New("connection refused")
	})
	assert.Len(t, results.Rules(report.Fail), len(results))
	assert.ErrorContains(t, results.Err(), "connection refused")
}
