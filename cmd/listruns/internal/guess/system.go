package guess

import (
	"cmp"
	"maps"
	"strings"

	"github.com/listruns/listruns/cmd/listruns/internal/known"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/storage/sqlstore"
)

// adopt completes what the user has said with what is known of the table's system, if
// it has one, so that the other steps have nothing to guess.
func (g *guesser) adopt() {
	s := known.Recognize(g.t)
	if s == nil {
		return
	}
	g.system, g.System = s, s.Name
	said, given := g.given, &g.given
	resolve := func(forms known.Forms) string { return forms.Resolve(g.ctx, g.t) }

	if given.Tenant == nil && given.OnlyTenant == "" {
		given.Tenant = []string{cmp.Or(s.Tenant, None)}
	}
	given.ID = cmp.Or(said.ID, s.ID)
	given.Created = cmp.Or(said.Created, resolve(s.Created))
	given.Started = cmp.Or(said.Started, resolve(s.Started), None)
	given.Finished = cmp.Or(said.Finished, resolve(s.Finished), None)
	given.Workflow = cmp.Or(said.Workflow, resolve(s.Workflow))
	given.Error = cmp.Or(said.Error, resolve(s.Error), None)
	g.Table.Tie = s.Tie
	if s.Error != nil && said.Error == "" && given.Error == None {
		g.doubt("Members", "%s's errors are in a table or column that is missing or that this user may not read; --error names another.", s.Name)
	}
	for _, note := range s.Notes {
		g.doubt(note.Field, "%s", note.Text)
	}

	status := resolve(s.Status)
	given.Status = cmp.Or(said.Status, status)
	labels := maps.Clone(s.Labels)
	if strings.EqualFold(given.Status, status) {
		g.systemStatuses = byStored(s.Statuses)
	} else {
		delete(labels, display.LabelState)
	}
	if !strings.EqualFold(given.ID, s.ID) {
		delete(labels, filter.LabelParent)
	}
	for name, forms := range labels {
		if column := resolve(forms); column != "" {
			g.addLabel(name, sqlstore.Label{Column: column})
		}
	}
	if tags := g.t.Column(s.Tags); tags != nil {
		g.addLabel(filter.LabelTag, sqlstore.Label{Array: tags.Name})
	}
}

func byStored(statuses known.Statuses) map[string]filter.Status {
	meanings := map[string]filter.Status{}
	for status, values := range statuses {
		for value := range strings.FieldsSeq(values) {
			meanings[value] = status
		}
	}
	return meanings
}
