package ui

import (
	"time"

	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/internal/names"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A batchScreen asks for a confirmation, or tells how far a batch has come.
type batchScreen struct {
	frame
	Back   string // also where the form goes
	Sealed string // empty if no run is left
	Action string
	Runs   string // their number, in words

	Question *question
	Progress *batchProgress
}

// A question says which runs a confirmation is about.
type question struct {
	Description string
	All         bool   // that match, and not those selected
	Filter      []chip // if All
	Samples     []sampleRun
	More        string // how many the samples leave out, if any
	LeftOut     string // how many runs the viewer would expect in the batch, but are not, if any

	selected int
	unfit    int // runs that have one of the action's statuses, but that it does not apply to
}

type sampleRun struct {
	Status             *status
	Name, Workflow, ID string
}

type batchProgress struct {
	Total, Taken                int
	Done, Failed, Skipped, Left string // numbers; all but Done are empty for none
	Stalled                     bool   // the step ended because the store or the ledger was out of reach
	Setbacks                    []shownSetback
}

type shownSetback struct {
	Failed        bool
	Reason, Count string
	Runs          []link
}

func (q *question) addSample(run *storage.Run) {
	const most = 5
	if len(q.Samples) < most {
		q.Samples = append(q.Samples, sampleRun{
			Status: shownStatus(run), Name: display.Name(run), Workflow: display.Workflow(run), ID: display.ID(run),
		})
	}
}

// completeBatchScreen adds what a question and a report of progress have in common.
func (v *visit) completeBatchScreen(screen *batchScreen, b *batch) (*batchScreen, error) {
	screen.frame, screen.Back = v.frame(b.Action, false), v.postedFrom()
	screen.Action, screen.Runs = b.Action, plural(b.Total, "run")
	var err error
	if len(b.Rest) > 0 {
		screen.Sealed, err = v.sealBatch(b)
	}
	return screen, err
}

func (v *visit) questionScreen(b *batch, q *question) (*batchScreen, error) {
	q.More = numberIfAny(b.Total - len(q.Samples))
	if q.All {
		q.Filter, q.LeftOut = v.conditions(), numberIfAny(q.unfit)
	} else {
		q.LeftOut = numberIfAny(q.selected - b.Total)
	}
	return v.completeBatchScreen(&batchScreen{Question: q}, b)
}

// conditions returns all that narrows the list, which is more than its chips show.
func (v *visit) conditions() []chip {
	chips := v.chips(nil)
	if v.view.retrying != nil {
		chips = append(chips, chip{Name: "status", Value: retryingStatus.Text})
	}
	switch v.view.order().sort {
	case runlist.ByFinish:
		chips = append(chips, chip{Name: "has", Value: "finish time"})
	case runlist.ByDuration:
		chips = append(chips, chip{Name: "has", Value: "duration"})
	}
	return chips
}

func (v *visit) progressScreen(b *batch, stalled bool) (*batchScreen, error) {
	p := &batchProgress{Total: b.Total, Taken: b.Total - len(b.Rest), Done: number(b.Done), Left: numberIfAny(len(b.Rest)), Stalled: stalled}
	failed := 0
	for _, s := range b.failuresFirst() {
		shown := shownSetback{Failed: s.Failed, Reason: s.Reason, Count: plural(len(s.Runs), "run")}
		for _, t := range s.Runs {
			keys := storage.Run{ID: tenant.RunID{Tenant: v.caller.Tenant, Opaque: t.ID}, CreatedAt: time.Unix(t.Created, 0)}
			shown.Runs = append(shown.Runs, link{Text: names.StoredID(t.ID), URL: v.view.address(v.runParams(&keys)...)})
		}
		p.Setbacks = append(p.Setbacks, shown)
		if s.Failed {
			failed += len(s.Runs)
		}
	}
	p.Failed, p.Skipped = numberIfAny(failed), numberIfAny(p.Taken-b.Done-failed)
	return v.completeBatchScreen(&batchScreen{Progress: p}, b)
}

func numberIfAny(n int) string {
	if n == 0 {
		return ""
	}
	return number(n)
}
