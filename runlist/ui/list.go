package ui

import (
	"net/http"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A listScreen is the page's main screen.
type listScreen struct {
	frame
	Tools  toolbar
	Chips  []chip
	Clear  string
	Counts counts
	Act    *actionForm
	Page   page
	Zone   zoneNote
}

// A page is some rows, and the ways on from them.
type page struct {
	Table             table
	First, Prev, Next link
	Search            *shortPage
	Ranked            string // says which runs a ranking is of, if not all
	Skipped           string // how many rows could not be read, if any
	Empty             *notice
}

// A shortPage is one that the time budget cut short.
type shortPage struct {
	Reached  string // empty if the engine may not say
	More     string
	Backward bool
}

func (v *visit) showList(a *ask) error {
	if a.part == "menu" {
		values, err := v.menuValues(a.menu, a.find)
		if err != nil {
			return err
		}
		return v.render(http.StatusOK, "values", values)
	}
	var result runlist.Result
	var note *searchNote
	var err error
	if a.searched {
		result, note, err = v.search(a)
	} else {
		result, err = v.list(v.view, a)
	}
	if err != nil {
		return err
	}
	page, act := v.page(a, &result), v.listActions()
	if act != nil {
		page.Table.addPicks(result.Runs)
	}
	if a.part == "rows" {
		return v.render(http.StatusOK, "page", page)
	}
	for i := range result.Runs {
		result.Runs[i].Error = nil // it may be large, and the lease passes to the next answer
	}
	workflows := workflowNames(result.Runs)
	screen := listScreen{
		frame:  v.frame("", true),
		Counts: v.counts(result.Runs, workflows),
		Act:    act,
		Page:   page,
		Clear:  v.view.unfiltered().address(),
		Zone:   v.view.zoneNote(),
	}
	if screen.Tools, err = v.toolbar(a, result.Runs, note); err != nil {
		return err
	}
	if v.config.Notice != nil {
		screen.Counts.Notice = v.config.Notice(v.caller)
	}
	screen.Chips = v.chips(workflows)
	screen.Heading = describe(screen.Chips)
	if v.view.retrying != nil {
		screen.Heading = describe(append([]chip{{Value: retryingStatus.Text}}, screen.Chips...))
	}
	if len(screen.Chips) == 1 && term[filter.StatusSet](v.view) != 0 {
		screen.Chips = nil // its tab shows it, and should not move when it is clicked
	}
	return v.render(http.StatusOK, "list", screen)
}

// list returns the page of a view that the address asks for.
func (v *visit) list(of view, a *ask) (runlist.Result, error) {
	req := of.list
	req.Tenant, req.Cursor, req.Skip, req.Drop = v.caller.Tenant, a.cursor, a.skip, notInRows
	if a.cursor == "" {
		req.Terms = of.terms() // later, the cursor remembers what time it was
	}
	return v.engine.List(v.ctx, req)
}

func (v *visit) page(a *ask, result *runlist.Result) page {
	p := page{Table: v.table(result.Runs, v.view)}
	order := v.view.order()
	p.First.Text, p.Prev.Text, p.Next.Text = order.first, order.prev, order.next
	if result.PrevCursor != "" {
		p.Prev.URL = v.view.address("cursor", result.PrevCursor, "back", "1")
	}
	if result.NextCursor != "" {
		p.Next.URL = v.view.address("cursor", result.NextCursor)
	}
	if a.cursor != "" {
		p.First.URL = v.view.address()
	}
	if !v.offer.Oldest && order.sort != runlist.ByDuration {
		p.Prev.Text = "" // such a store cannot be read backwards
	}
	if result.Skipped > 0 {
		p.Skipped = plural(result.Skipped, "stored run")
	}
	switch {
	case order.sort == runlist.ByDuration && result.Short:
		p.Ranked = "There was no time to rank every run."
		if !result.SearchedTo.IsZero() {
			p.Ranked += " These are of the runs created since " + v.view.clock.brief(result.SearchedTo) + "."
		}
	case result.Short:
		p.Search = &shortPage{More: p.Next.URL, Backward: a.backward}
		if a.backward {
			p.Search.More = p.Prev.URL
		}
		if !result.SearchedTo.IsZero() {
			p.Search.Reached = v.view.clock.brief(result.SearchedTo)
		}
	case len(result.Runs) == 0:
		p.Empty = v.whyEmpty(a)
	}
	return p
}

func (v *visit) whyEmpty(a *ask) *notice {
	switch {
	case a.cursor != "":
		return &notice{Icon: "search", Title: "No more runs", Text: "The list ends here.",
			Actions: []link{{Text: "Go to the first page", URL: v.view.address()}}}
	case v.view.filtered():
		n := &notice{Icon: "search", Title: "No runs match", Text: "Take a filter off, or look at a longer time."}
		if anyTime := v.view.without(filter.Created{}); anyTime.filtered() && anyTime.address() != v.view.address() {
			n.Actions = append(n.Actions, link{Text: "Look at any time", URL: anyTime.address()})
		}
		if v.view.order().sort != runlist.ByCreation {
			n.Text += " This order lists only finished runs."
		}
		n.Actions = append(n.Actions, link{Text: "Clear all filters", URL: v.view.cleared().address()})
		return n
	case v.view.order().sort != runlist.ByCreation:
		return &notice{Icon: "list", Title: "No run has finished", Text: "This order lists only finished runs.",
			Actions: []link{{Text: "Sort by creation", URL: v.view.cleared().address()}}}
	}
	return &notice{Icon: "list", Title: "No runs yet", Text: "Start a workflow, and its run will appear here."}
}

// workflowNames returns the names that the store gives the workflows of runs, by id. A
// workflow that is known by its id has an empty one.
func workflowNames(runs []storage.Run) map[string]string {
	names := map[string]string{}
	for i := range runs {
		names[runs[i].WorkflowID] = runs[i].WorkflowName
	}
	return names
}
