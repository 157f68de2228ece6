package storagetest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/storagetest/report"
	"github.com/listruns/listruns/tenant"
)

var randomRules = []rule.Rule[*fixture]{{
	Name:  "random/model",
	Says:  "after random writes, random queries are answered as a sorted slice answers them",
	Cause: "a combination of features that each work alone",
	Check: func(f *fixture) {
		seed := cmp.Or(f.Seed, 1+rand.Uint64N(1e9))
		random := rand.New(rand.NewPCG(seed, 0))
		steps := f.randomSteps(random)
		var failed *report.Result
		steps, failed = f.play(steps)
		if failed == nil {
			return
		}
		steps, failed = f.shrink(steps, failed)
		failed.Details = append([]report.Detail{
			rule.Line("seed", "%d (Harness.Seed repeats it)", seed), rule.Line("steps", "%s", showSteps(steps)),
		}, failed.Details...)
		rule.Resume(failed)
	},
}}

// A step is a write or a query. It names things by number, so that it can be
// played again with fresh tenants and ids.
type step struct {
	kind   stepKind
	run    int // the run to write, or the one whose position to list from
	tenant int
	offset time.Duration // from the start: a new run's time, or a range's

	workflow  string
	statuses  filter.StatusSet
	variant   int   // of a written run's description
	terms     []int // among those that can be asked about a described run
	limit     int
	ascending bool
	byFinish  bool
}

type stepKind string

const (
	insertStep stepKind = "insert"
	updateStep stepKind = "update"
	deleteStep stepKind = "delete"
	firstStep  stepKind = "list"
	afterStep  stepKind = "list after"
	rangeStep  stepKind = "list range"
	tallyStep  stepKind = "tally"
)

const randomRuns = 60

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

func (f *fixture) randomSteps(random *rand.Rand) (steps []step) {
	offset := func() time.Duration {
		return f.at(random.IntN(4)).Sub(f.start) + time.Duration(random.IntN(3))*f.Precision
	}
	order := random.Perm(randomRuns)
	asked := slices.Concat(f.usualStatuses(), f.statuses[len(f.statuses)-1:])
	for i, run := range order {
		write := step{kind: insertStep, run: run, tenant: random.IntN(8) / 6, offset: offset(), variant: random.IntN(60),
			workflow: pick(random, f.workflows), statuses: filter.Statuses(pick(random, f.usualStatuses()))}
		steps = append(steps, write)
		switch n := random.IntN(6); {
		case n == 0 && f.Delete != nil:
			steps = append(steps, step{kind: deleteStep, run: pick(random, order[:i+1])})
		case n <= 2 && f.Update != nil:
			steps = append(steps, step{kind: updateStep, run: pick(random, order[:i+1]),
				statuses: filter.Statuses(pick(random, f.statuses)), variant: random.IntN(2) * random.IntN(60)})
		}
		for range 8 {
			q := step{kind: pick(random, []stepKind{firstStep, afterStep, afterStep, rangeStep}), run: pick(random, order[:i+1]),
				tenant: random.IntN(8) / 7, offset: offset(), limit: 1 + random.IntN(12), ascending: f.features.Ascending && random.IntN(2) == 0}
			if f.can(filter.ByWorkflow) && random.IntN(2) == 0 {
				q.workflow = pick(random, f.workflows)
			}
			for f.can(filter.ByStatus) && (q.statuses == 0 || f.features.SeveralStatuses) && random.IntN(3) > 0 {
				q.statuses |= filter.Statuses(pick(random, asked))
			}
			for len(q.terms) < 3 && random.IntN(3) == 0 {
				q.terms = append(q.terms, random.IntN(1<<20))
			}
			q.byFinish = f.features.ByFinish && random.IntN(4) == 0
			if f.features.Tallies && random.IntN(8) == 0 {
				q.kind, q.ascending, q.byFinish = tallyStep, false, false
			}
			steps = append(steps, q)
		}
	}
	return steps
}

// play takes steps on empty tenants. If one fails, it returns the writes
// before it, that step, and the failure.
func (f *fixture) play(steps []step) (taken []step, failed *report.Result) {
	f.model = nil
	f.newTenants()
	tenants := f.tenantNames()
	runs, inserted := f.series(randomRuns, 1), make([]bool, randomRuns)
	terms := f.termsAbout(f.unwritten(12))
	for _, s := range steps {
		run, t := &runs[s.run], tenant.ID(tenants[s.tenant%len(tenants)])
		status := filter.Filter{Statuses: s.statuses}.Status()
		q := storage.Query{Tenant: t, Filter: filter.Filter{WorkflowID: s.workflow, Statuses: s.statuses}, Limit: s.limit,
			Ascending: s.ascending, ByFinish: s.byFinish}
		for i := 0; i < len(s.terms) && len(terms) > 0; i++ {
			if term := terms[s.terms[i]%len(terms)]; q.Terms.Like(term) == nil {
				q = with(q, term)
			}
		}
		stored := inserted[s.run] && f.model.get(run.ID) != nil
		failed = rule.Try(func() {
			switch {
			case s.kind == insertStep:
				run.ID.Tenant, run.CreatedAt, run.WorkflowID, run.Status = t, f.start.Add(s.offset), s.workflow, status
				f.describe(run, s.variant)
				f.insert(runs[s.run : s.run+1])
				inserted[s.run] = true
			case s.kind == updateStep && stored && !reopens(run.Status, status):
				run.Status = status
				if s.variant > 0 {
					f.describe(run, s.variant)
				}
				f.update(run)
			case s.kind == deleteStep && stored:
				f.delete(run.ID)
			case s.kind == firstStep:
				f.expect(q)
			case s.kind == afterStep && inserted[s.run]:
				q.Tenant, q.ByFinish = run.ID.Tenant, q.ByFinish && stored && !f.model.get(run.ID).CompletedAt.IsZero()
				if stored {
					run = &f.model.get(run.ID).Run
				}
				f.expect(after(q, run))
			case s.kind == tallyStep:
				f.expectTallies(q)
			case s.kind == rangeStep:
				f.expect(from(q, f.start.Add(s.offset).Truncate(f.rangeUnit())))
			}
		})
		if failed != nil || s.limit == 0 {
			taken = append(taken, s)
		}
		if failed != nil {
			break
		}
	}
	return taken, failed
}

// shrink drops as many writes from a failing case as it can. It needs empty
// tenants for each attempt: fresh ones, or else a Delete to clear the old.
func (f *fixture) shrink(steps []step, failed *report.Result) ([]step, *report.Result) {
	if f.Tenants.fixed && f.Delete == nil {
		return steps, failed
	}
	deadline := time.Now().Add(20 * time.Second)
	for size := len(steps) / 2; size > 0; size /= 2 {
		for i := len(steps) - 1 - size; i >= 0 && time.Now().Before(deadline); i = min(i, len(steps)-1) - size {
			for f.Tenants.fixed && len(f.model) > 0 {
				f.delete(f.model[0].ID)
			}
			if fewer, again := f.play(slices.Delete(slices.Clone(steps), i, i+size)); again != nil {
				steps, failed = fewer, again
			}
		}
	}
	return steps, failed
}

// showSteps sums up a case, whose runs and query the failure itself shows.
func showSteps(steps []step) string {
	var parts []string
	for i := 0; i < len(steps); {
		kind, n := steps[i].kind, 0
		for ; i < len(steps) && steps[i].kind == kind; i++ {
			n++
		}
		if n == 1 {
			parts = append(parts, string(kind))
		} else {
			parts = append(parts, fmt.Sprintf("%s ×%d", kind, n))
		}
	}
	return strings.Join(parts, ", ")
}
