package storage

import (
	"slices"
	"sort"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
)

// A Tally collects the counts of the runs that a query matches; see [TallyOf].
// Each run is counted once by status, and once in each of the other ways that
// are asked for. A store should take all counts from one snapshot.
type Tally struct {
	// ByWorkflow asks for counts by workflow, and Labels for counts by the values
	// of these labels.
	ByWorkflow bool
	Labels     []string

	// ByCause asks for counts by the causes of the runs' errors. It is set only for
	// a store that declares [Features.Expressions].
	ByCause bool

	// Edges, if there are any, ask for counts by status in each bucket of creation
	// time [Edges[i], Edges[i+1]). They ascend, and may be any instants.
	Edges []time.Time

	// Counts is what has been added.
	Counts Counts
}

// Counts are the sums in a [Tally].
type Counts struct {
	Statuses  map[filter.Status]int
	Workflows map[string]int    // by id
	Names     map[string]string // of those workflows that have one, by id
	Labels    map[filter.Pair]int
	Causes    map[string]int    // by the value of [filter.FieldCause]
	Headlines map[string]string // what the headlines of each cause's runs share
	Buckets   []map[filter.Status]int
	Stopped   bool // all are lower bounds
}

// AddStatus counts n more runs of a status. Their sum is the total.
func (t *Tally) AddStatus(s filter.Status, n int) { add(&t.Counts.Statuses, s, n) }

// AddWorkflow counts n more runs of a workflow. Its name may be empty.
func (t *Tally) AddWorkflow(id, name string, n int) {
	add(&t.Counts.Workflows, id, n)
	if name == "" || name == id {
		return
	}
	if t.Counts.Names == nil {
		t.Counts.Names = map[string]string{}
	}
	t.Counts.Names[id] = repaired(name)
}

// AddLabel counts n more runs that have a value of a label. A value that is not
// UTF-8 is counted as a list shows it, with U+FFFD.
func (t *Tally) AddLabel(name, value string, n int) {
	add(&t.Counts.Labels, filter.Pair{Name: name, Value: repaired(value)}, n)
}

// AddError counts n more runs whose error has a message, under its cause.
func (t *Tally) AddError(message string, n int) {
	headline := cause.Headline(message)
	key := cause.OfHeadline(headline)
	if key == "" {
		return
	}
	add(&t.Counts.Causes, key, n)
	if t.Counts.Headlines == nil {
		t.Counts.Headlines = map[string]string{}
	}
	switch shared := t.Counts.Headlines[key]; shared {
	case "":
		t.Counts.Headlines[key] = headline
	case key: // they share nothing more
	default:
		t.Counts.Headlines[key] = cause.Common(shared, headline)
	}
}

// AddBucket counts n more runs of a status in the bucket that holds a time, if
// one does.
func (t *Tally) AddBucket(created time.Time, s filter.Status, n int) {
	next := sort.Search(len(t.Edges), func(i int) bool { return t.Edges[i].After(created) })
	if next == 0 || next == len(t.Edges) {
		return
	}
	if t.Counts.Buckets == nil {
		t.Counts.Buckets = make([]map[filter.Status]int, len(t.Edges)-1)
	}
	add(&t.Counts.Buckets[next-1], s, n)
}

// AddRun counts one run in every way that is asked for.
func (t *Tally) AddRun(run *filter.Facts) {
	t.AddStatus(run.Status, 1)
	t.AddBucket(run.CreatedAt, run.Status, 1)
	if t.ByWorkflow {
		t.AddWorkflow(run.WorkflowID, run.WorkflowName, 1)
	}
	if t.ByCause && run.Message != "" {
		t.AddError(run.Message, 1)
	}
	for _, p := range run.Labels {
		if slices.Contains(t.Labels, p.Name) {
			t.AddLabel(p.Name, p.Value, 1)
		}
	}
}

// Stop says that the counts are only lower bounds, as when Query.Deadline came
// before all the runs were counted.
func (t *Tally) Stop() { t.Counts.Stopped = true }

// add takes a negative n too, and keeps no zero.
func add[K comparable](counts *map[K]int, key K, n int) {
	if *counts == nil {
		*counts = map[K]int{}
	}
	n += (*counts)[key]
	if n == 0 {
		delete(*counts, key)
	} else {
		(*counts)[key] = n
	}
}
