package bundled_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A world makes random runs and requests.
type world struct {
	*rand.Rand
	era int // each has another release
}

// release returns the tag that half of the era's runs get.
func (w world) release() string { return fmt.Sprint("v", w.era) }

func newWorld(seed uint64) world { return world{Rand: rand.New(rand.NewPCG(seed, 16))} }

func pick[T any](w world, of ...T) T { return of[w.IntN(len(of))] }

var (
	statuses = slices.Collect(filter.AllStatuses.All())
	values   = []string{"main", "a b", `50%_"\`, "#1", "Ёлка", "工作流 🙂", "x:y,z"}
	causes   = []string{"main", "#", "Ёлка", "x:y,z"} // of some of those as messages

	// Berlin's day has 23 hours here, and a week later Lord Howe's has 24 and a half.
	spring = time.Date(2026, 3, 29, 1, 0, 0, 0, time.UTC)
	autumn = time.Date(2026, 10, 25, 1, 0, 0, 0, time.UTC) // and here 25
	zones  = []string{"UTC", "Europe/Berlin", "Asia/Kolkata", "Asia/Kathmandu", "Australia/Lord_Howe", "America/St_Johns"}
)

// instant returns times that are clustered at every scale, and often round.
func (w world) instant() time.Time {
	offset := time.Duration(w.Int64N(1 << (20 + w.IntN(32))))
	return pick(w, spring, spring, autumn).Add(pick(w, offset, -offset)).Truncate(pick(w, 1, 1, 1, time.Second, 15*time.Minute))
}

// run returns a state of run n, whose tenant and creation time are always the same.
func (w world) run(n int) storage.Run {
	r := storage.Run{
		ID:         tenant.RunID{Tenant: "acme", Opaque: fmt.Sprintf("Run-%012d", n)},
		CreatedAt:  newWorld(uint64(n)).instant(),
		WorkflowID: pick(w, "build", "build", "build", "deploy", "Test"),
		Status:     pick(w, filter.Completed, filter.Failed, pick(w, statuses...)),
		Owner:      storage.Owner{Subject: dataset.Subject(pick(w, "ann", "bob"))},
	}
	if n%3 == 0 {
		r.TieKey = r.ID.Opaque + " é" // which sorts as the id does
	}
	r.WorkflowName = pick(w, "", "", "", "Ё", "deploy", "builder of things")
	if n%8 == 0 {
		r.ID.Tenant = tenant.ID(fmt.Sprint("quiet", n%56))
	}
	if r.Status.Finished() && w.IntN(8) > 0 {
		r.CompletedAt = w.instant().AddDate(pick(w, 0, 0, 0, 0, 0, -2000, 7000), 0, 0)
	}
	if w.IntN(2) == 0 {
		r.StartedAt = w.instant()
	}
	if r.Status == filter.Failed {
		r.Error = &storage.RunError{Code: pick(w, "timeout", "oom", "oom", strings.Repeat("no label ", 30)), Message: strings.Repeat("ß ", pick(w, 0, 0, 0, 0, 900)) + pick(w, values...)}
	}
	if w.IntN(2) == 0 {
		r.Labels = filter.Labels{"branch": {pick(w, values...), pick(w, "main", pick(w, values...))}}
	}
	if r.Labels != nil {
		r.Labels["attempt"] = []string{"1", "2", "10"}[w.IntN(2):][:1+w.IntN(2)]
	}
	if w.IntN(80) == 0 {
		r.Tags = []string{"Rare"}
	}
	if w.IntN(5) == 0 {
		r.ParentRunID = tenant.RunID{Tenant: r.ID.Tenant, Opaque: fmt.Sprintf("Run-%012d", w.IntN(worldRuns))}
	}
	if w.IntN(2) == 0 {
		r.Tags = append(r.Tags, w.release())
	}
	return r
}

func (w world) span() filter.Range {
	a, b := w.instant(), w.instant()
	if b.Before(a) {
		a, b = b, a
	}
	return pick(w, filter.Range{Since: a}, filter.Range{Until: b}, filter.Range{Since: a, Until: b.Add(1)})
}

// How many kinds of term a filter may have.
const (
	plainTerms = 3 // which counts are always kept by
	labelTerms = 7
	everyTerm  = 8
)

// terms returns a filter.
func (w world) terms(kinds int) (terms filter.Terms) {
	tags := []string{"Rare", w.release(), fmt.Sprint("v", w.era-1)}
	w.Shuffle(len(tags), func(i, j int) { tags[i], tags[j] = tags[j], tags[i] })
	for _, term := range []filter.Term{
		pick(w, filter.Statuses(filter.Failed), filter.StatusSet(1+w.IntN(1023))),
		pick(w, filter.Workflows{IDs: []string{"build"}}, filter.Workflows{IDs: []string{"Test", "x", "y", "z"}, Names: []string{"deploy", "Ё"}}),
		filter.Created(w.span()),
		pick(w, filter.Label{Name: "branch", Values: []string{"main", pick(w, values...)}, None: w.IntN(4) == 0}, filter.Label{Name: "branch", Any: true}),
		pick(w, filter.Label{Name: "tag", Values: tags[:1+w.IntN(2)]}, filter.Label{Name: "error", Values: []string{"oom"}}),
		pick[filter.Term](w, filter.Label{Name: "parent", None: true}, filter.Label{Name: "subject", Values: []string{"ann"}}),
		filter.Finished(pick(w, w.span(), filter.Range{Since: time.Time{}.Add(1)}, filter.Range{Since: spring.AddDate(-1000, 0, 0)})),
		filter.Text(pick(w, "rare", "ёЛКА", "%_", "RUN-0", "nowhere")),
	}[:kinds] {
		if w.IntN(kinds) < 2 {
			terms = append(terms, term)
		}
	}
	if kinds == everyTerm && w.IntN(4) == 0 {
		terms = append(terms, w.expr(2))
	} else if kinds == labelTerms && w.IntN(3) == 0 {
		terms = append(terms, pick[filter.Expr](w,
			filter.Not{Expr: filter.Is("tag", tags[0])}, filter.Has(filter.FieldDuration), filter.Is(filter.FieldCause, pick(w, causes...))))
	}
	return terms
}

// expr returns an expression, of which the database can decide on some tests and not on others.
func (w world) expr(depth int) filter.Expr {
	if depth > 0 && w.IntN(3) > 0 {
		a, b := w.expr(depth-1), w.expr(depth-1)
		return pick[filter.Expr](w, filter.Or{a, b}, filter.Or{a, b}, filter.And{a, b}, filter.Not{Expr: a})
	}
	text := func(field filter.Field, of ...string) filter.Test {
		value := []rune(pick(w, of...))
		cut := w.IntN(len(value))
		return pick(w,
			filter.Test{Field: field, Value: string(value)}, filter.Has(field),
			filter.Test{Field: field, Op: filter.Prefix, Value: string(value[:cut+1])},
			filter.Test{Field: field, Op: pick(w, filter.Suffix, filter.Contains), Value: string(value[cut:])})
	}
	order := pick(w, filter.Less, filter.LessOrEqual, filter.Greater, filter.GreaterOrEqual)
	return pick(w,
		text("branch", values...), text("subject", "ann"), text(filter.FieldMessage, values...),
		text(filter.FieldWorkflow, "build", "deploy", "Ё", "builder of things"), text(filter.FieldStatus, "failed", "cancelling"),
		filter.Word(pick(w, "rare", "ёЛКА", "things")), filter.Compare(filter.FieldDuration, order, time.Second),
		filter.Compare("attempt", order, pick(w, 1, 2)), text(filter.FieldCause, causes...), filter.Has(filter.FieldDuration),
		filter.Compare(pick(w, filter.FieldCreated, filter.FieldFinished), order, w.instant()), filter.Has(filter.FieldFinished))
}

// check holds random lists and summaries of a tenant against its unfiltered list.
func (w world) check(t *testing.T, store storage.Storage, of tenant.ID, times int) {
	t.Helper()
	engine := apitest.Engine(t, store, runlist.Config{MaxPageSize: 1000, Budget: time.Minute, Timeout: 2 * time.Minute})
	var all []*filter.Facts
	for _, run := range apitest.All(t, engine, runlist.Request{Tenant: of}) {
		all = append(all, run.Facts())
	}
	for i := range times {
		terms := w.terms(pick(w, plainTerms, labelTerms, labelTerms, everyTerm, everyTerm))
		if i == 0 {
			terms = nil
		}
		want := slices.DeleteFunc(slices.Clone(all), func(f *filter.Facts) bool { return !terms.Match(f) })
		w.checkSummary(t, engine, runlist.SummaryRequest{Tenant: of, Terms: terms}, want)
		w.checkList(t, engine, runlist.Request{Tenant: of, Terms: terms}, want)
	}
}

func (w world) checkSummary(t *testing.T, engine *runlist.Engine, req runlist.SummaryRequest, runs []*filter.Facts) {
	t.Helper()
	var err error
	req.Zone, err = time.LoadLocation(pick(w, zones...))
	require.NoError(t, err)
	req.By = []string{"status", "workflow", "label:error", "label:subject", "label:branch", "label:tag"}[:pick(w, 1, 1, 1, 4, 6)]
	if w.IntN(5) == 0 {
		req.By = append(req.By, "cause")
	}
	req.Bucket = pick(w, runlist.Minute, runlist.Hour, runlist.Day)
	half, center := map[runlist.Bucket]time.Duration{runlist.Minute: 1, runlist.Hour: 60, runlist.Day: 400}[req.Bucket]*2*time.Hour, w.instant()
	req.Span = filter.Range{Since: center.Add(-half), Until: center.Add(half)}
	if w.IntN(4) == 0 {
		req.Bucket, req.Span = "", filter.Range{}
	}
	got, err := engine.Summarize(t.Context(), req)
	require.NoError(t, err)
	require.True(t, got.Exact)

	want, have := map[string]int{}, map[string]int{}
	for _, run := range runs {
		want["status "+string(run.Status)]++
		if slices.Contains(req.By, "workflow") {
			want["workflow "+run.WorkflowID]++
		}
		if key := cause.Of(run.Message); key != "" && slices.Contains(req.By, "cause") {
			want["cause "+key]++
		}
		for _, p := range run.Labels {
			if slices.Contains(req.By, "label:"+p.Name) {
				want["label:"+p.Name+" "+p.Value]++
			}
		}
	}
	for group, counts := range got.By {
		for _, c := range counts {
			have[group+" "+c.Value] = c.Count
		}
	}
	require.Equal(t, len(runs), got.Total, "%+v", req)
	require.Equal(t, want, have, "%+v", req)
	for i := 1; i < len(got.Buckets)-1; i++ {
		bucket, want := filter.Range{Since: got.Buckets[i].Start, Until: got.Buckets[i+1].Start}, map[filter.Status]int{}
		for _, run := range runs {
			if bucket.Contains(run.CreatedAt) {
				want[run.Status]++
			}
		}
		require.True(t, maps.Equal(want, got.Buckets[i].Counts), "%+v: %v, not %v, in %v", req, got.Buckets[i].Counts, want, bucket)
	}
}

// checkList compares the first few pages. runs are newest first.
func (w world) checkList(t *testing.T, engine *runlist.Engine, req runlist.Request, runs []*filter.Facts) {
	t.Helper()
	req.Limit, req.Drop = pick(w, 1, 7, 200), storage.AllMembers
	if w.IntN(3) == 0 {
		req.Sort, runs = runlist.ByFinish, slices.DeleteFunc(runs, func(f *filter.Facts) bool { return f.CompletedAt.IsZero() })
		slices.SortFunc(runs, func(a, b *filter.Facts) int {
			return cmp.Or(b.CompletedAt.Compare(a.CompletedAt), cmp.Compare(b.ID, a.ID))
		})
	}
	if w.IntN(2) == 0 {
		req.Order = runlist.Oldest
		slices.Reverse(runs)
	}
	var want, got []string
	for _, run := range runs[:min(len(runs), 3*req.Limit)] {
		want = append(want, run.ID)
	}
	for range 3 {
		page, err := engine.List(t.Context(), req)
		require.NoError(t, err, "%+v", req)
		if got, req.Cursor = append(got, ids(page.Runs)...), page.NextCursor; req.Cursor == "" {
			break
		}
	}
	require.Equal(t, want, got, "%+v", req)
}
