package ui

import (
	"net/http"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A listScreen is the page's main screen.
type listScreen struct {
	frame
	Tools    toolbar
	Warnings []warning
	Chips    []chip
	Clear    string
	Counts   counts
	Panels   []panel
	Ranked   bool // Panels are part of this answer, even if there are none
	OnFailed bool
	Act      *actionForm
	Page     page
	Zone     zoneNote
}

// A warning is about the address, and may have a way to put that right.
type warning struct {
	Text   string
	Remedy link
}

// The parts of a list that the script asks for. Each of the first three has those before it.
const (
	partRows   = "rows"
	partCounts = "counts"
	partCauses = "causes"
	partMore   = "more" // rows to add to those of a search that ran out of time
	partMenu   = "menu"
	partViewer = "viewer" // nothing but the header that names the viewer
)

// A page is some rows, and the ways on from them.
type page struct {
	Table             table
	First, Prev, Next link
	Search            *shortPage
	Ranked            string // says which runs a ranking is of, if not all
	Skipped           string // how many rows could not be read, if any
	Empty             *notice
	Address           string // for the browser to show, if not the one that it asked for
	Span              string // the address of all that matches from the first row's time to the last's
}

// A shortPage is one that the time budget cut short.
type shortPage struct {
	Reached  string // empty if the engine may not say
	More     string
	Backward bool
}

func (v *visit) showList(a *ask) error {
	switch a.part {
	case partViewer:
		v.send(http.StatusOK, "text/plain", nil)
		return nil
	case partMenu:
		values, err := v.menuValues(a.menu, a.find)
		if err != nil {
			return err
		}
		return v.render(http.StatusOK, "values", values)
	}
	result, note, err := v.rows(a)
	if err != nil {
		return err
	}
	if a.outdated && a.part == "" {
		v.w.Header().Set("Location", v.view.address())
		v.w.WriteHeader(http.StatusSeeOther)
		return nil
	}
	screen := listScreen{Page: v.page(a, &result), OnFailed: v.view.onFailed(), Act: v.listActions()}
	if screen.Act != nil {
		screen.Page.Table.addPicks(result.Runs)
	}
	if a.part == partRows || a.part == partMore {
		return v.render(http.StatusOK, "page", screen.Page)
	}
	for i := range result.Runs {
		result.Runs[i].Error = nil // it may be large, and the lease passes to the next answer
	}
	workflows := workflowNames(result.Runs)
	count := func() { screen.Counts = v.counts(result.Runs, workflows) }
	rank := func() {
		screen.Ranked = true
		if len(result.Runs) > 0 {
			screen.Panels = v.failures()
		}
	}
	if a.part == partCounts || a.part == partCauses {
		count()
		if a.part == partCauses {
			rank()
		}
		return v.render(http.StatusOK, "update", screen)
	}

	screen.frame, screen.Counts.Tabs = v.frame("", true), v.uncountedTabs(false)
	screen.Warnings, screen.Clear, screen.Zone = v.warnings(a), v.view.unfiltered().address(), v.view.zoneNote()
	if screen.Tools, err = v.toolbar(a, result.Runs, note); err != nil {
		return err
	}
	v.nameFilters(&screen, workflows)
	countAndName := func() {
		count()
		v.nameFilters(&screen, workflows) // a summary may have named more workflows
	}
	return v.sendList(&screen, countAndName, rank)
}

// rows returns the runs that the address asks for.
func (v *visit) rows(a *ask) (runlist.Result, *searchNote, error) {
	if a.searched {
		return v.search(a)
	}
	result, err := v.list(v.view, a)
	if err == nil && a.backward && result.PrevCursor == "" && a.part != partMore {
		// The way back has reached the start. The cursor would keep newer runs out for good.
		a.cursor, a.backward, a.outdated = "", false, true
		result, err = v.list(v.view, a)
	}
	return result, nil, err
}

// nameFilters gives a screen its chips, and its heading.
func (v *visit) nameFilters(screen *listScreen, workflows map[string]string) {
	screen.Chips = v.chips(workflows)
	screen.Heading = describe(screen.Chips)
	if v.view.retrying != nil {
		screen.Heading = describe(append([]chip{{Value: retryingStatus.Text}}, screen.Chips...))
	}
	if len(screen.Chips) == 1 && term[filter.StatusSet](v.view) != 0 {
		screen.Chips = nil // its tab shows it, and should not move when it is clicked
	}
}

func (v *visit) warnings(a *ask) (all []warning) {
	if len(a.unknown) > 0 {
		names := firstLine(strings.Join(a.unknown, ", "))
		all = append(all, warning{Text: "This list is not filtered by " + names + ": the page has no such parameter."})
	}
	if a.missed != "" {
		all = append(all, warning{"The download did not start.", link{Text: "Try again", URL: v.view.address("download", a.missed)}})
	}
	return all
}

// list returns the page of a view that the address asks for.
func (v *visit) list(of view, a *ask) (runlist.Result, error) {
	req := of.list
	req.Tenant, req.Cursor, req.Skip, req.Drop = v.caller.Tenant, a.cursor, a.skip, notInRows
	if a.cursor == "" {
		req.Terms = of.filterTerms() // later, the cursor remembers what time it was
	}
	return v.engine.List(v.ctx, req)
}

func (v *visit) page(a *ask, result *runlist.Result) page {
	p := page{Table: v.table(result.Runs, v.view)}
	if a.outdated || a.missed != "" {
		p.Address = v.view.address()
	}
	p.Span = v.span(result.Runs)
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

// span returns the address at which the script can look for runs again, however far
// newer ones have pushed them down the list, or "".
func (v *visit) span(runs []storage.Run) string {
	inTimeOrder := v.view.byFinish() || v.view.order().sort == runlist.ByCreation
	if len(runs) == 0 || !inTimeOrder || v.offer.Terms&v.view.timeKind() == 0 {
		return ""
	}
	first, last := runs[0].CreatedAt, runs[len(runs)-1].CreatedAt
	if v.view.byFinish() {
		first, last = runs[0].CompletedAt, runs[len(runs)-1].CompletedAt
	}
	if first.After(last) {
		first, last = last, first
	}
	around := v.view.during(filter.Range{Since: first, Until: last.Add(time.Nanosecond)})
	around.list.Limit = 2 * len(runs) // others may have come to match
	return around.address()
}

func (v *visit) whyEmpty(a *ask) *notice {
	switch {
	case a.cursor != "":
		return &notice{Icon: "search", Title: "No more runs", Text: "The list ends here.",
			Actions: []link{{Text: "Go to the first page", URL: v.view.address()}}}
	case v.view.filtered():
		n := &notice{Icon: "search", Title: "No runs match", Text: "Take a filter off, or look at a longer time."}
		if anyTime := v.view.anyTime(); anyTime.filtered() && anyTime.address() != v.view.address() {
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
