package ui

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/storage"
)

// An actionForm offers actions on a list or on a run's screen. It leads to a confirmation.
type actionForm struct {
	URL     string
	Viewer  string // whom it was drawn for; no secret, since this form changes nothing
	Once    string // names the batch, so that going back to this form cannot start a second
	Actions []string
	Run     string // on a run's screen, its pick's value
}

// A pick is the checkbox of a row.
type pick struct{ Value, ID string }

// actionsFor returns the actions that the viewer may use on some run of these statuses.
func (v *visit) actionsFor(statuses filter.StatusSet) (actions []*Action) {
	if v.viewerID() == "" {
		return nil
	}
	for i := range v.config.Actions.List {
		action := &v.config.Actions.List[i]
		if action.statusesWithin(statuses) != 0 && action.Allowed(v.caller) {
			actions = append(actions, action)
		}
	}
	return actions
}

func (v *visit) newActionForm(address string) *actionForm {
	return &actionForm{URL: address, Viewer: v.viewer(), Once: rand.Text()}
}

// listActions returns the form of a list, or nil.
func (v *visit) listActions() *actionForm {
	statuses, _ := filter.Find[filter.StatusSet](v.view.terms())
	actions := v.actionsFor(statuses)
	if len(actions) == 0 {
		return nil
	}
	form := v.newActionForm(v.view.address())
	for _, action := range actions {
		form.Actions = append(form.Actions, action.Name)
	}
	return form
}

// runActions returns the form of a run's screen, or nil. It may have no actions yet,
// since the run may change while the screen is open.
func (v *visit) runActions(run *storage.Run, address string) *actionForm {
	actions := v.actionsFor(filter.AllStatuses)
	if len(actions) == 0 {
		return nil
	}
	form := v.newActionForm(address)
	form.Run = pickOf(run).Value
	for _, action := range actions {
		if v.applies(action, run) {
			form.Actions = append(form.Actions, action.Name)
		}
	}
	return form
}

func pickOf(run *storage.Run) *pick {
	return &pick{Value: fmt.Sprintf("%s/%d", run.ID.Opaque, run.CreatedAt.Unix()), ID: display.ID(run)}
}

// parsePick undoes pickOf.
func parsePick(value string) (t target, ok bool) {
	id, seconds, _ := strings.Cut(value, "/")
	created, err := strconv.ParseInt(seconds, 10, 64)
	return target{ID: id, Created: created}, err == nil && filter.ID(id).Validate() == nil && id != ""
}
