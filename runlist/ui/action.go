package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// Actions are what viewers can do to runs. The page asks, checks and reports; the host's
// functions do the work. With an empty List the page is read-only.
type Actions struct {
	// List has the actions in the order of their buttons.
	List []Action

	// Viewer returns an id of the person behind a caller, unique in their tenant. A form
	// works only for the viewer for whom it was drawn. A caller whose id is "" gets
	// no actions. Required.
	Viewer func(runlist.Caller) string

	// Ledger sees to it that a confirmation acts on each run at most once. Required.
	Ledger *Ledger

	// Audit is called after each call of an [Action.Do], with its error or its panic.
	// The default writes a line to the engine's logger.
	Audit func(ctx context.Context, act Act, err error)
}

// An Action is one thing to do to a run. A viewer can apply it to one run, to the
// selected runs, or to all that match their filter, up to 5,000 at a time.
type Action struct {
	// Name is a verb that reads well before "3 runs", such as "Retry". Required.
	Name string

	// Description tells the viewer what will happen, in plain text, before they confirm.
	Description string

	// Statuses are those of the runs that the action applies to. Empty means all.
	Statuses filter.StatusSet

	// Applies, if set, narrows those runs further.
	Applies func(runlist.Caller, *storage.Run) bool

	// Allowed reports whether a caller may use the action. Required: the right to
	// read runs permits nothing else.
	Allowed func(runlist.Caller) bool

	// Do acts on one run. Its context has the values of the caller's, and ends after 20
	// seconds, but not when the viewer leaves. An error or a panic costs that run alone.
	// The viewer sees an error's text only if it is or wraps a [Reason]. Required.
	Do func(ctx context.Context, act Act) error
}

// An Act is one use of an action on one run.
type Act struct {
	Action string // its name
	Caller runlist.Caller
	Viewer string // as Actions.Viewer gives it

	// Run has just been read as the caller, and the action applies to it. Like every run
	// of the engine, it lacks the members in the engine's Config.Drop. The opaque part of
	// its id is unique only within its tenant.
	Run *storage.Run

	// Batch is the same for all the acts of one confirmation.
	Batch string
}

// A Reason is an error of [Action.Do] whose text is meant for the viewer. They see its
// first line, up to 300 bytes.
type Reason string

func (r Reason) Error() string { return string(r) }

func (a *Actions) validate() error {
	switch {
	case len(a.List) == 0:
		return nil
	case a.Viewer == nil:
		return errors.New("Config.Actions.Viewer is required")
	case a.Ledger == nil || a.Ledger.claim == nil:
		return errors.New("Config.Actions.Ledger is required; see ui.MemoryLedger and ui.SharedLedger")
	}
	for i, action := range a.List {
		switch {
		case action.Name == "":
			return fmt.Errorf("Config.Actions.List[%d] has no Name", i)
		case a.named(action.Name) != &a.List[i]:
			return fmt.Errorf("two actions have the name %q", action.Name)
		case action.Allowed == nil:
			return fmt.Errorf("the action %q has no Allowed, which says who may use it", action.Name)
		case action.Do == nil:
			return fmt.Errorf("the action %q has no Do", action.Name)
		case action.Statuses.Validate() != nil:
			return fmt.Errorf("the action %q: %w", action.Name, action.Statuses.Validate())
		}
	}
	return nil
}

// named returns an action, or nil.
func (a *Actions) named(name string) *Action {
	i := slices.IndexFunc(a.List, func(action Action) bool { return action.Name == name })
	if i < 0 {
		return nil
	}
	return &a.List[i]
}

// statusesWithin returns those of some statuses that a applies to. As in a filter,
// none stand for all; but an empty result means none.
func (a *Action) statusesWithin(statuses filter.StatusSet) filter.StatusSet {
	within := filter.AllStatuses
	for _, set := range []filter.StatusSet{statuses, a.Statuses} {
		if set != 0 {
			within &= set
		}
	}
	return within
}

// viewerID returns "" unless the viewer can have actions.
func (v *visit) viewerID() string {
	if len(v.config.Actions.List) == 0 {
		return ""
	}
	return v.config.Actions.Viewer(v.caller)
}

// applies never takes a damaged run, which may hold no more than its keys.
func (v *visit) applies(action *Action, run *storage.Run) bool {
	if run.Damaged || !action.statusesWithin(0).Has(run.Status) {
		return false
	}
	if action.Applies == nil {
		return true
	}
	applies := false
	err := catchPanic(func() error {
		applies = action.Applies(v.caller, run)
		return nil
	})
	if err != nil {
		v.log(fmt.Errorf("ask whether the action %q applies to %s: %w", action.Name, run.ID, err))
	}
	return applies
}
