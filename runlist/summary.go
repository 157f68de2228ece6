package runlist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A SummaryRequest asks for counts of runs. Only Tenant is required, and the
// caller answers for its right to that tenant.
type SummaryRequest struct {
	Tenant tenant.ID

	// These are the filter, as in a [Request].
	Terms   filter.Terms
	Filter  filter.Filter
	Created filter.Range

	// By names at most 8 groups: "status", "workflow", "cause" or "label:NAME".
	By []string

	// Top is the most values in a group. The default, and the only one over
	// HTTP, is 200.
	Top int

	// Bucket asks for counts over creation time, in at most 1,500 steps. The filter
	// must then say since when, and it ends now unless it says otherwise.
	Bucket Bucket
	Zone   *time.Location // of the buckets' edges; the default is UTC

	// Span, if it is set, is the range that the buckets cover in place of the
	// filter's, such as the last month of all that is counted. It is for Go only.
	Span filter.Range

	// Stride, if it is over 1, joins every so many buckets into one, such as 7 days. The
	// last may have fewer. Fewer buckets cost a store less. It is for Go only.
	Stride int
}

// A Summary is the counts of the runs that match a filter.
type Summary struct {
	Total int `json:"total"`

	// Exact is false if the time budget ended first, or if runs kept moving between
	// merged stores. Every count is then a lower bound.
	Exact bool `json:"exact"`

	// By holds each group under its name in the request: without zeros, the largest
	// count first, then by value. More names the groups that have further values.
	By   map[string][]Count `json:"by,omitempty"`
	More []string           `json:"more,omitempty"`

	// Buckets are oldest first, and the empty ones are there.
	Buckets []BucketCounts `json:"buckets,omitzero"`
}

// A Count is the number of runs with one value of a group.
type Count struct {
	Value string `json:"value"`

	// Name is what to show, if not Value: a workflow's name, or what the headlines
	// of a cause's runs share.
	Name string `json:"name,omitempty"`

	Count int `json:"count"`
}

// BucketCounts are the runs created in one bucket, by status.
type BucketCounts struct {
	Start  time.Time             `json:"start"` // in UTC
	Counts map[filter.Status]int `json:"counts"`
}

// The groups.
const (
	byStatus   = "status"
	byWorkflow = "workflow"
	byCause    = "cause"
	byLabel    = "label:"

	maxGroups  = 8
	defaultTop = 200
)

// ParseSummaryRequest is [ParseRequest] for the parameters of the summary.
func ParseSummaryRequest(values url.Values) (SummaryRequest, error) {
	q, err := parse(values, inSummary)
	return SummaryRequest{Terms: q.Terms, By: q.by, Bucket: q.bucket, Zone: q.zone}, err
}

// Query returns the parameters of the summary that ask for the same as req.
func (req SummaryRequest) Query() url.Values {
	return (&query{*req.list(), req.By, req.Bucket, req.Zone}).format(inSummary)
}

// list returns the request for the runs that req counts.
func (req *SummaryRequest) list() *Request {
	return &Request{Tenant: req.Tenant, Terms: req.Terms, Filter: req.Filter, Created: req.Created}
}

// Summarize counts runs. An exact count is the length of the walk under the same
// filter. Its errors are those of [Engine.List].
func (e *Engine) Summarize(ctx context.Context, req SummaryRequest) (summary Summary, err error) {
	ev := newEvent(opAPI)
	ev.Tenant = req.Tenant
	defer func() { e.conclude(ctx, &ev, err) }()
	return e.summarize(ctx, &req, &ev)
}

func (e *Engine) summarize(ctx context.Context, req *SummaryRequest, ev *Event) (Summary, error) {
	list := req.list()
	state, err := e.resolve(list, token.Scope{Kind: opBrowse})
	if err != nil {
		return Summary{}, err
	}
	state.Terms = concreteTerms(&state, req.Tenant)
	tally, err := e.newTally(req, &state)
	if err != nil {
		return Summary{}, err
	}
	var met problems
	err = e.call(ctx, req.Tenant, func(ctx context.Context) error {
		_, err := e.lookUpOrList(ctx, list, &state, time.Now().Add(e.config.Budget), func(deadline time.Time) (bool, error) {
			met = problems{}
			err := e.plan(req.Tenant, &state).Count(ctx, tally, deadline, met.add)
			return len(tally.Counts.Statuses) > 0, err
		})
		return err
	})
	ev.Warnings, ev.Skipped = met.warnings, met.skipped
	if err != nil {
		return Summary{}, fmt.Errorf("runlist: %w", err)
	}
	return newSummary(tally, req), nil
}

// newTally checks what req asks to count. For buckets it closes the range in state.
func (e *Engine) newTally(req *SummaryRequest, state *token.State) (*storage.Tally, error) {
	if req.Top < 0 || req.Stride < 0 {
		return nil, &RequestError{Message: "Top or Stride is negative"}
	}
	tally := new(storage.Tally)
	for i, group := range slices.Compact(slices.Sorted(slices.Values(req.By))) {
		name, isLabel := strings.CutPrefix(group, byLabel)
		switch {
		case i == maxGroups:
			return nil, invalid(paramBy, fmt.Errorf("names more than %d groups", maxGroups))
		case isLabel:
			if err := ident.CheckLabelName(name); err != nil {
				return nil, &RequestError{paramBy, err.Error()}
			} else if err := e.offer.checkLabel(paramBy, name); err != nil {
				return nil, err
			} else if !e.offer.noRunHas(name) {
				tally.Labels = append(tally.Labels, name)
			}
		case group == byWorkflow:
			tally.ByWorkflow = true
		case group == byCause:
			if e.offer.checkField(filter.FieldCause) != nil || e.offer.Terms&filter.ByExpr == 0 {
				return nil, &RequestError{paramBy, "this list does not support counting by cause"}
			}
			tally.ByCause = e.offer.HasField(filter.FieldCause)
		case group != byStatus:
			return nil, invalid(paramBy, fmt.Errorf("%s is not status, workflow, cause or label:NAME", ident.Quote(group)))
		}
	}
	if req.Bucket == "" {
		return tally, nil
	}
	bucket, err := parseBucket(string(req.Bucket))
	if err != nil {
		return nil, invalid(paramBucket, err)
	}
	created, _ := filter.Find[filter.Created](state.Terms)
	span := cmp.Or(req.Span, filter.Range(created))
	if span.Since.IsZero() {
		return nil, invalid(paramBucket, errors.New("needs since, the time at which the buckets begin"))
	}
	if span.Until.IsZero() {
		span.Until = slices.MaxFunc([]time.Time{span.Since, time.Now().UTC()}, time.Time.Compare)
		if req.Span == (filter.Range{}) {
			state.Terms = slices.Clone(state.Terms)
			edit(&state.Terms, created, func(c *filter.Created) { c.Until = span.Until })
		}
	}
	edges, err := bucket.edges(span, cmp.Or(req.Zone, time.UTC))
	for i, edge := range edges {
		if i%max(req.Stride, 1) == 0 || i == len(edges)-1 {
			tally.Edges = append(tally.Edges, edge)
		}
	}
	return tally, err
}

func newSummary(t *storage.Tally, req *SummaryRequest) Summary {
	s := Summary{Exact: !t.Counts.Stopped}
	for _, n := range t.Counts.Statuses {
		s.Total += n
	}
	for _, group := range req.By {
		if s.By[group] != nil {
			continue
		} else if s.By == nil {
			s.By = map[string][]Count{}
		}
		counts := countsOf(&t.Counts, group)
		slices.SortFunc(counts, func(a, b Count) int {
			if a.Count != b.Count {
				return b.Count - a.Count
			}
			return strings.Compare(a.Value, b.Value)
		})
		if top := cmp.Or(req.Top, defaultTop); len(counts) > top {
			counts, s.More = slices.Clone(counts[:top]), append(s.More, group)
		}
		s.By[group] = counts
	}
	if t.Edges != nil {
		s.Buckets = make([]BucketCounts, len(t.Edges)-1)
	}
	for i := range s.Buckets {
		s.Buckets[i].Start = t.Edges[i]
		if t.Counts.Buckets != nil && t.Counts.Buckets[i] != nil {
			s.Buckets[i].Counts = t.Counts.Buckets[i]
		} else {
			s.Buckets[i].Counts = map[filter.Status]int{}
		}
	}
	return s
}

func countsOf(c *storage.Counts, group string) []Count {
	counts := []Count{}
	switch group {
	case byStatus:
		for status, n := range c.Statuses {
			counts = append(counts, Count{Value: string(status), Count: n})
		}
	case byWorkflow:
		counts = slices.Grow(counts, len(c.Workflows))
		for id, n := range c.Workflows {
			counts = append(counts, Count{id, c.Names[id], n})
		}
	case byCause:
		for key, n := range c.Causes {
			count := Count{Value: key, Count: n}
			if c.Headlines[key] != key {
				count.Name = c.Headlines[key]
			}
			counts = append(counts, count)
		}
	default:
		for label, n := range c.Labels {
			if label.Name == group[len(byLabel):] {
				counts = append(counts, Count{Value: label.Value, Count: n})
			}
		}
	}
	return counts
}
