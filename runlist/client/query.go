package client

import (
	"maps"
	"net/url"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
)

// allTerms returns a request's filter with its shorthands, or why it is invalid.
// An invalid term has no spelling in a query, and leaving it out would widen the list.
func allTerms(f filter.Filter, created filter.Range, terms filter.Terms) (filter.Terms, error) {
	all := append(f.Terms(), terms...)
	if created != (filter.Range{}) {
		all = append(all, filter.Created(created))
	}
	if err := all.Validate(); err != nil {
		return nil, &runlist.RequestError{Message: err.Error()}
	}
	return all, nil
}

// narrowToRunList cuts browse's query down to that of GET /runs, which takes
// one workflow and one status and would ignore any other filter.
func narrowToRunList(query url.Values, terms filter.Terms) error {
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch value := query.Get(name); {
		case name == "limit", name == "cursor":
		case name == "workflowId", name == "status",
			name == "order" && value == string(runlist.Newest), name == "sort" && value == string(runlist.ByCreation):
			delete(query, name)
		default:
			return &runlist.RequestError{Field: name, Message: "GET /runs has no " + name + "; that needs the address of the host's browse"}
		}
	}
	if w, _ := filter.Find[filter.Workflows](terms); len(w.IDs) == 1 {
		query.Set("workflowId", w.IDs[0])
	}
	if set, _ := filter.Find[filter.StatusSet](terms); set.Len() == 1 {
		query.Set("status", set.String())
	}
	return nil
}
