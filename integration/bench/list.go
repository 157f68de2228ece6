package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
)

// A selection is a filter and a sort. Several values are joined with commas.
type selection struct {
	workflows, statuses, branch string
	byFinish                    bool
}

func parseSelection(query url.Values) selection {
	return selection{query.Get("workflowId"), query.Get("status"),
		strings.TrimPrefix(query.Get("label"), dataset.Branch+":"), query.Get("sort") == "finished"}
}

func (s selection) query() url.Values {
	query := url.Values{}
	if s.workflows != "" {
		query.Set("workflowId", s.workflows)
	}
	if s.statuses != "" {
		query.Set("status", s.statuses)
	}
	if s.branch != "" {
		query.Set("label", dataset.Branch+":"+s.branch)
	}
	if s.byFinish {
		query.Set("sort", "finished")
	}
	return query
}

func (s selection) terms() (terms filter.Terms) {
	if s.workflows != "" {
		terms = append(terms, filter.Workflows{IDs: strings.Split(s.workflows, ",")})
	}
	if s.statuses != "" {
		var set filter.StatusSet
		for status := range strings.SplitSeq(s.statuses, ",") {
			set |= filter.Statuses(filter.Status(status))
		}
		terms = append(terms, set)
	}
	if s.branch != "" {
		terms = append(terms, filter.Label{Name: dataset.Branch, Values: []string{s.branch}})
	}
	return terms.Normalize()
}

// A list is the big tenant's runs under a selection, newest first. Those of a busy
// set are read through browse, and the others through GET /runs.
type list struct {
	name string
	selection
	set     dataset.Set
	entries []entry
}

// An entry is a run's place in a list.
type entry struct {
	number int   // in the data set
	nanos  int64 // of the time by which the list is sorted
	id     string
}

// newLists fills in lists from the data set itself, and not from any store.
func newLists(set dataset.Set, lists ...list) []list {
	lists = slices.Clone(lists)
	terms := make([]filter.Terms, len(lists))
	for k := range lists {
		lists[k].set, terms[k] = set, lists[k].terms()
	}
	small := set // has the same runs but for their inputs, which take the longest to make
	small.Size = min(set.Size, dataset.LeastFull)
	for i := set.Runs - 1; i >= 0; i-- {
		r := small.Run(i)
		if r.ID.Tenant != dataset.Big {
			continue
		}
		facts := r.Facts()
		for k := range lists {
			l, at := &lists[k], r.CreatedAt
			if l.byFinish {
				at = r.CompletedAt
			}
			if !at.IsZero() && terms[k].Match(facts) {
				l.entries = append(l.entries, entry{i, at.UnixNano(), r.ID.Opaque})
			}
		}
	}
	for _, l := range lists {
		slices.SortFunc(l.entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.nanos, a.nanos), strings.Compare(b.id, a.id)) })
	}
	return lists
}

// firstPage is the start that needs no cursor.
const firstPage = -1

// starts returns up to 500 entries after which a page may start, spread over the
// whole list and in no order, so that no cache holds the next page.
func (l *list) starts(limit int) []int {
	room := len(l.entries) - limit - 1
	if room <= 0 {
		return []int{firstPage}
	}
	random := rand.New(rand.NewPCG(8, 8))
	starts := make([]int, min(room, 500))
	for k := range starts {
		starts[k] = random.IntN(room)
	}
	return starts
}

// text returns the JSON with which the list shows run i.
func (l *list) text(i int) ([]byte, error) { return runText(l.set, new(l.set.Run(i))) }

func (l *list) title(limit int) string {
	return fmt.Sprintf("%s, %d B, page of %d", l.name, l.set.Size, limit)
}
