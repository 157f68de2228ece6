package faults_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// An item is a run or a history entry, as a client saw it.
type item struct {
	RunID, WorkflowID, Status string
	Inputs                    struct{ N int }
}

// A walk is a list from its first page to its last.
type walk struct {
	list  string
	acked int // how many writes had been acknowledged when it began
	items []item
}

// A ledger is what the clients were told.
type ledger struct {
	acked  []string // run ids
	served []string // request ids of history pages
	walks  []walk
	wrong  []string // answers that the contract or the test does not allow
}

// The truth is what the store holds in the end, oldest first.
type truth struct {
	runs, entries []item
	audits        map[string]int // by request id

	// A primary that is cut off from its standby shows runs whose writers were
	// refused, and a failover takes them back.
	refusedMayVanish bool
}

// violations returns the ways in which the ledger and the truth disagree.
func (l *ledger) violations(truth truth) []string {
	found := slices.Clone(l.wrong)
	stored, ackedAt := map[string]bool{}, map[string]int{}
	for _, run := range truth.runs {
		stored[run.RunID] = true
	}
	for i, id := range l.acked {
		if ackedAt[id] = i + 1; !stored[id] {
			found = append(found, "lost write: "+id)
		}
	}
	for _, id := range l.served {
		if n := truth.audits[id]; n != 1 {
			found = append(found, fmt.Sprintf("unaudited page: %s has %d records", id, n))
		}
	}
	for _, w := range l.walks {
		want, got := truth.runs, slices.Clone(w.items)
		if w.list == history {
			want = truth.entries
		} else if truth.refusedMayVanish {
			got = slices.DeleteFunc(got, func(run item) bool { return run.Status == "pending" && !stored[run.RunID] })
		}
		if w.list != ascending {
			slices.Reverse(got)
		}
		for _, run := range want {
			if w.list == filtered && run.Status != "failed" {
				continue
			}
			if len(got) > 0 && got[0] == run {
				got = got[1:]
			} else if at := ackedAt[run.RunID]; run.Status != "pending" || at > 0 && at <= w.acked {
				found = append(found, fmt.Sprintf("gap: a walk of %s lacks %v", w.list, run))
				break
			}
		}
		if len(got) > 0 {
			found = append(found, fmt.Sprintf("stray: a walk of %s has %v", w.list, got[0]))
		}
	}
	return found
}

func TestLedgerFindsEachViolation(t *testing.T) {
	a, b := item{RunID: "a", Status: "failed"}, item{RunID: "b", Status: "completed"}
	early, late := item{RunID: "early", Status: "pending"}, item{RunID: "late", Status: "pending"}
	altered := a
	altered.Inputs.N++
	stored := truth{runs: []item{a, b, early, late}, entries: []item{a, b}, audits: map[string]int{"once": 1, "twice": 2}}
	walked := func(list string, items ...item) ledger {
		return ledger{acked: []string{"early", "late"}, served: []string{"once"}, walks: []walk{{list, 1, items}}}
	}
	for name, c := range map[string]struct {
		ledger
		want string
	}{
		"whole":                 {walked(plain, late, early, b, a), ""},
		"without a later write": {walked(ascending, a, b, early), ""},
		"filtered":              {walked(filtered, a), ""},
		"without an early one":  {walked(plain, late, b, a), "gap"},
		"cut short":             {walked(history, b), "gap"},
		"out of order":          {walked(plain, early, a, b), "gap"},
		"altered":               {walked(filtered, altered), "gap"},
		"repeated":              {walked(history, b, b, a), "stray"},
		"against the filter":    {walked(filtered, b, a), "stray"},
		"foreign":               {walked(plain, item{RunID: "x", Status: "pending"}, early, b, a), "stray"},
		"lost":                  {ledger{acked: []string{"x"}}, "lost write"},
		"no record":             {ledger{served: []string{"never"}}, "unaudited page"},
		"two records":           {ledger{served: []string{"twice"}}, "unaudited page"},
	} {
		kind, _, _ := strings.Cut(strings.Join(c.violations(stored), "\n"), ":")
		assert.Equal(t, c.want, kind, name)
	}
}
