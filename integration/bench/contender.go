package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"regexp"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/storage"
)

// A contender answers GET /runs for the tenant in the bearer token.
type contender struct {
	name    string
	handler http.Handler

	// cursor returns the contender's own cursor for the runs after run i.
	cursor func(i int, f filter.Filter) (string, error)

	notJSON bool // the floor's answer holds the right runs, but raw
}

// A list is the runs of the big tenant under a filter, newest first.
type list struct {
	name    string
	filter  filter.Filter
	matches []int // the numbers of its runs in the data set
}

// lists returns a list for each shape of filter, over the first n runs.
func lists(n int) []list {
	common := filter.Statuses(filter.Completed)
	all := []list{
		{name: "none"},
		{name: "workflow", filter: filter.Filter{WorkflowID: dataset.Common}},
		{name: "status", filter: filter.Filter{Statuses: common}},
		{name: "both", filter: filter.Filter{WorkflowID: dataset.Common, Statuses: common}},
		{name: "rare status", filter: filter.Filter{Statuses: filter.Statuses(filter.Paused)}},
	}
	for i := n - 1; i >= 0; i-- {
		r := dataset.Run(i, 0)
		for k := range all {
			if r.ID.Tenant == dataset.Big && all[k].filter.Match(r.WorkflowID, r.Status) {
				all[k].matches = append(all[k].matches, i)
			}
		}
	}
	return all
}

// starts returns up to 500 places in the list, spread over all of it and in no
// order, so that no cache holds the next page.
func (l list) starts(limit int) []int {
	room := max(1, len(l.matches)-limit-1)
	random := rand.New(rand.NewPCG(8, 8))
	starts := make([]int, min(room, 500))
	for k := range starts {
		starts[k] = random.IntN(room)
	}
	return starts
}

// target returns the path and query of the page after the list's start'th run,
// or of the first page if start is negative.
func (c contender) target(l list, start, limit int) (string, error) {
	query := url.Values{"limit": {fmt.Sprint(limit)}}
	if l.filter.WorkflowID != "" {
		query.Set("workflowId", l.filter.WorkflowID)
	}
	if l.filter.Statuses != 0 {
		query.Set("status", string(l.filter.Status()))
	}
	if start >= 0 {
		cursor, err := c.cursor(l.matches[start], l.filter)
		if err != nil {
			return "", err
		}
		query.Set("cursor", cursor)
	}
	return "/runs?" + query.Encode(), nil
}

// pages returns the timed call that serves the pages at starts in rotation,
// once it has seen some of them come out right.
func (c contender) pages(ctx context.Context, l list, starts []int, limit, size int) (timed, error) {
	var targets []string
	for k, start := range starts {
		target, err := c.target(l, start, limit)
		if err == nil && k < 3 {
			rest := l.matches[start+1:]
			err = c.verify(request(ctx, target), rest[:min(limit, len(rest))], size)
		}
		if err != nil {
			return timed{}, fmt.Errorf("%s: %s: %w", c.name, target, err)
		}
		targets = append(targets, target)
	}
	return serving(ctx, c.name, c.handler, targets), nil
}

func request(ctx context.Context, target string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	r.Header.Set("Authorization", "Bearer "+string(dataset.Big))
	return r
}

// serving times a handler alone. As in a server, each request's context can be
// canceled.
func serving(ctx context.Context, name string, handler http.Handler, targets []string) timed {
	var requests []*http.Request
	for _, target := range targets {
		requests = append(requests, request(ctx, target))
	}
	w := &sink{header: http.Header{}}
	return timed{name, func(i int) error {
		clear(w.header)
		w.status = http.StatusOK
		if handler.ServeHTTP(w, requests[i%len(requests)]); w.status != http.StatusOK {
			return fmt.Errorf("status %d", w.status)
		}
		return nil
	}}
}

// A sink is a response writer that keeps nothing.
type sink struct {
	header http.Header
	status int
}

func (s *sink) Header() http.Header         { return s.header }
func (s *sink) WriteHeader(status int)      { s.status = status }
func (s *sink) Write(b []byte) (int, error) { return len(b), nil }

var runIDPattern = regexp.MustCompile(`"runId":"([^"]+)"`)

// verify checks that r gets exactly these runs, with all their values.
func (c contender) verify(r *http.Request, numbers []int, size int) error {
	w := httptest.NewRecorder()
	c.handler.ServeHTTP(w, r)
	runs := []storage.Run{}
	var wantIDs, gotIDs []string
	for _, i := range numbers {
		runs = append(runs, dataset.Run(i, size))
		wantIDs = append(wantIDs, runs[len(runs)-1].ID.String())
	}
	for _, match := range runIDPattern.FindAllSubmatch(w.Body.Bytes(), len(numbers)) {
		gotIDs = append(gotIDs, string(match[1]))
	}
	if !slices.Equal(wantIDs, gotIDs) {
		return fmt.Errorf("wrong runs: %.300s", w.Body)
	}
	if c.notJSON {
		return nil
	}
	text, err := json.Marshal(object{"runs": runs})
	if err != nil {
		return err
	}
	var want, got struct{ Runs []any }
	if err := cmp.Or(json.Unmarshal(text, &want), json.Unmarshal(w.Body.Bytes(), &got)); err != nil {
		return err
	}
	if !reflect.DeepEqual(want, got) {
		return fmt.Errorf("wrong values: %.900s", w.Body)
	}
	return nil
}

type object = map[string]any
