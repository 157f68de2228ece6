package ui

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// countTime is how long the runs of a batch may take to find.
const countTime = 10 * time.Second

// confirmation finds the runs that a form asks for, and returns the screen that asks
// whether to act on them. From here on the batch is those runs, whatever else comes to match.
func (v *visit) confirmation() (*batchScreen, error) {
	form := v.r.PostForm
	all := form.Has("all")
	action, err := v.allowedAction(cmp.Or(form.Get("all"), form.Get("selected")))
	if err != nil {
		return nil, err
	}
	if form.Get("once") == "" {
		return nil, errBadForm
	}
	ctx, cancel := context.WithTimeout(v.ctx, countTime)
	defer cancel()
	q := question{Description: action.Description, All: all}
	var runs iter.Seq2[storage.Run, error]
	if all {
		runs = v.matchingRuns(ctx, action)
	} else {
		picked, err := parsePicks(form["pick"])
		if err != nil {
			return nil, err
		}
		runs, q.selected = v.pickedRuns(ctx, picked), len(picked)
	}
	targets, err := v.collect(action, runs, &q)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, errSlowBatch
	}
	if err != nil {
		return nil, err
	}
	b := &batch{
		ID: digest(v.viewer(), action.Name, form.Get("once")), Action: action.Name,
		Asked: time.Now(), Total: len(targets), Rest: targets,
	}
	return v.questionScreen(b, &q)
}

// collect returns the runs that an action applies to, oldest first, and describes them in q.
func (v *visit) collect(action *Action, runs iter.Seq2[storage.Run, error], q *question) ([]target, error) {
	var targets []target
	positions := map[string]storage.Position{} // of the targets
	for run, err := range runs {
		_, seen := positions[run.ID.Opaque]
		switch {
		case err != nil:
			return nil, err
		case seen: // it has finished again during a walk by finish time
		case v.applies(action, &run):
			targets, positions[run.ID.Opaque] = append(targets, targetOf(&run)), run.Position()
			q.addSample(&run)
		case action.statusesWithin(0).Has(run.Status):
			q.unfit++
		}
		if len(targets) > maxBatch {
			return nil, errTooManyRuns
		}
	}
	slices.SortFunc(targets, func(a, b target) int { return positions[a.ID].Compare(positions[b.ID]) })
	return targets, nil
}

// matchingRuns yields the runs of the view that have one of an action's statuses.
func (v *visit) matchingRuns(ctx context.Context, action *Action) iter.Seq2[storage.Run, error] {
	req := v.view.list
	req.Terms, req.Limit = v.view.terms(), 0
	shown, _ := filter.Find[filter.StatusSet](req.Terms)
	statuses := action.statusesWithin(shown)
	if statuses == 0 {
		return func(func(storage.Run, error) bool) {}
	}
	if action.Statuses != 0 && v.offer.Terms&filter.ByStatus != 0 {
		others := slices.DeleteFunc(slices.Clone(req.Terms), func(t filter.Term) bool { return t == filter.Term(shown) })
		req.Terms = append(others, statuses)
	}
	if action.Applies == nil {
		req.Drop = notInRows &^ storage.MemberCurrentNodeID
	}
	if req.Sort == runlist.ByDuration { // a ranking ends after 1,000 runs, though more match
		req.Sort, req.Order = runlist.ByCreation, runlist.Newest
	}
	return v.engine.All(ctx, req)
}

func parsePicks(values []string) ([]target, error) {
	switch {
	case len(values) == 0:
		return nil, errNoneSelected
	case len(values) > maxBatch:
		return nil, errTooManyRuns
	}
	var picked []target
	seen := map[string]bool{}
	for _, value := range values {
		t, ok := parsePick(value)
		if !ok {
			return nil, errBadForm
		}
		if !seen[t.ID] {
			picked = append(picked, t)
		}
		seen[t.ID] = true
	}
	return picked, nil
}

// pickedRuns yields those of some runs that the viewer can see.
func (v *visit) pickedRuns(ctx context.Context, picked []target) iter.Seq2[storage.Run, error] {
	return func(yield func(storage.Run, error) bool) {
		for _, t := range picked {
			run, err := v.fetchTarget(ctx, t)
			if !errors.Is(err, errNoRun) && !yield(run, err) {
				return
			}
		}
	}
}

// fetchTarget reads a run as the viewer. A later run that has been given the same id is not it.
func (v *visit) fetchTarget(ctx context.Context, t target) (storage.Run, error) {
	terms := filter.Terms{filter.ID(t.ID)}
	if !v.offer.Lookup && v.offer.Terms&filter.ByCreated != 0 {
		terms = append(terms, filter.Created{Since: time.Unix(t.Created, 0), Until: time.Unix(t.Created+1, 0)})
	}
	for run, err := range v.engine.All(ctx, runlist.Request{Tenant: v.caller.Tenant, Terms: terms, Limit: 1}) {
		if err != nil || run.CreatedAt.Unix() == t.Created {
			return run, err
		}
	}
	return storage.Run{}, errNoRun
}
