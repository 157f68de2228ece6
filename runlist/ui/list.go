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
	Page   page
	Zone   zoneNote
}

// A page is some rows, and the ways on from them.
type page struct {
	Table             table
	First, Prev, Next link
	Search            *search
	Skipped           string // how many rows could not be read, if any
	Empty             *notice
}

// A search is a page that the time budget cut short.
type search struct {
	Reached  string // empty if the engine may not say
	More     string
	Backward bool
}

// showList asks the engine for one page and one summary. Only the tab of failed
// runs and an open menu ask for one more each.
func (v *visit) showList(a *ask) error {
	if a.part == "menu" {
		values, err := v.menuValues(a.menu, a.find)
		if err != nil {
			return err
		}
		return v.render(http.StatusOK, "values", values)
	}
	req := v.view.list
	req.Cursor, req.Skip, req.Drop = a.cursor, a.skip, notInRows
	if a.cursor == "" {
		req.Terms = v.view.terms() // later, the cursor remembers where a preset began
	}
	result, err := v.engine.List(v.ctx, req)
	if err != nil {
		return err
	}
	page := v.page(a, &result)
	if a.part == "rows" {
		return v.render(http.StatusOK, "page", page)
	}
	names := workflowNames(result.Runs)
	screen := listScreen{
		frame:  v.frame("", true),
		Counts: v.counts(result.Runs, names),
		Page:   page,
		Zone:   v.view.zoneNote(),
	}
	if screen.Tools, err = v.toolbar(a, result.Runs); err != nil {
		return err
	}
	screen.Chips = v.chips(names)
	screen.Heading = describe(screen.Chips)
	if len(screen.Chips) == 1 && term[filter.StatusSet](v.view) != 0 {
		screen.Chips = nil // its tab shows it, and should not move when it is clicked
	}
	unfiltered := v.view
	unfiltered.list.Terms, unfiltered.last = nil, nil
	screen.Clear = unfiltered.address()
	return v.render(http.StatusOK, "list", screen)
}

func (v *visit) page(a *ask, result *runlist.Result) page {
	p := page{Table: v.table(result.Runs, v.view)}
	p.First.Text, p.Prev.Text, p.Next.Text = "Newest", "Newer", "Older"
	if v.view.list.Order == runlist.Oldest {
		p.First.Text, p.Prev.Text, p.Next.Text = "Oldest", "Older", "Newer"
	}
	if result.PrevCursor != "" {
		p.Prev.URL = v.view.address("cursor", result.PrevCursor, "back", "1")
	}
	if result.NextCursor != "" {
		p.Next.URL = v.view.address("cursor", result.NextCursor)
	}
	if a.cursor != "" {
		p.First.URL = v.view.address()
	}
	if !v.offer.Oldest {
		p.Prev.Text = "" // such a store cannot be read backwards
	}
	if result.Skipped > 0 {
		p.Skipped = plural(result.Skipped, "stored run")
	}
	if result.Short {
		p.Search = &search{More: p.Next.URL, Backward: a.backward}
		if a.backward {
			p.Search.More = p.Prev.URL
		}
		if !result.SearchedTo.IsZero() {
			p.Search.Reached = v.view.clock.brief(result.SearchedTo)
		}
	} else if len(result.Runs) == 0 {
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
		if v.view.list.Sort == runlist.ByFinish {
			n.Text += " This order lists only finished runs."
		}
		n.Actions = append(n.Actions, link{Text: "Clear all filters", URL: v.view.cleared().address()})
		return n
	case v.view.list.Sort == runlist.ByFinish:
		return &notice{Icon: "list", Title: "No run has finished", Text: "This order lists only finished runs.",
			Actions: []link{{Text: "Sort by creation", URL: v.view.cleared().address()}}}
	}
	return &notice{Icon: "list", Title: "No runs yet", Text: "Start a workflow, and its run will appear here."}
}

// workflowNames returns the names that runs give their workflows, by id.
func workflowNames(runs []storage.Run) map[string]string {
	names := map[string]string{}
	for i := range runs {
		names[runs[i].WorkflowID] = workflowName(&runs[i])
	}
	return names
}
