package rollup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
)

// A model is the tables of one tenant.
type model struct {
	runs, pending []Change
	nodes         map[int64]Node
	read          int // nodes and runs
}

func (m *model) Load(_ context.Context, wanted []Wanted) (nodes []Node, _ error) {
	for _, w := range wanted {
		for key := w.First; key <= w.Last; key++ {
			if n, ok := m.nodes[key]; ok {
				if !w.Workflows {
					n.Workflows = nil
				}
				nodes = append(nodes, n)
			}
		}
	}
	m.read += len(nodes)
	return nodes, nil
}

func (m *model) Save(_ context.Context, gone []Span, nodes []Node) error {
	for _, s := range gone {
		maps.DeleteFunc(m.nodes, func(key int64, _ Node) bool { return s.has(key) })
	}
	for _, n := range nodes {
		m.nodes[n.Key] = n
	}
	return nil
}

func (m *model) Settled(_ context.Context, times Span) ([]Change, error) {
	all := slices.Clone(m.runs)
	for _, c := range m.pending {
		c.N = -c.N
		all = append(all, c)
	}
	return slices.DeleteFunc(all, func(c Change) bool { return !times.has(c.Created) }), nil
}

func (m *model) Ahead(_ context.Context, since int64, n int) (int64, error) {
	ahead := slices.DeleteFunc(slices.Clone(m.runs), func(c Change) bool { return c.Created < since })
	slices.SortFunc(ahead, func(a, b Change) int { return cmp.Compare(a.Created, b.Created) })
	if n /= 16; len(ahead) <= n {
		return Always.Last, nil
	}
	return ahead[n].Created, nil
}

func (m *model) Read(_ context.Context, times []Span, _ bool, visit func(*Change, bool)) error {
	for _, c := range m.runs {
		if holds(times, c.Created) {
			m.read++
			visit(&c, false)
		}
	}
	for _, c := range m.pending {
		visit(&c, true)
	}
	return nil
}

func (m *model) Sample(_ context.Context, among, oneIn int64) (sample [][]filter.Pair, _ error) {
	for i := max(len(m.runs)-int(among), 0); i < len(m.runs); i += int(oneIn) {
		m.read++
		sample = append(sample, m.runs[i].Labels)
	}
	return sample, nil
}

func (m *model) Labelled(_ context.Context, labels []filter.Pair, times Span, visit func(*Change)) error {
	for _, c := range m.runs {
		if marksOf(c.Labels, labels) != 0 && times.has(c.Created) {
			m.read++
			visit(&c)
		}
	}
	return nil
}

func (m *model) legend(t *testing.T) *Legend {
	legend, err := LoadLegend(t.Context(), m)
	require.NoError(t, err)
	return cmp.Or(legend, new(Legend))
}

func (m *model) rebuild(t *testing.T) {
	legend, err := NewLegend(t.Context(), m, int64(len(m.runs)))
	require.NoError(t, err)
	require.NoError(t, Rebuild(t.Context(), m, legend))
}

func (m *model) fold(t *testing.T, n int) {
	changes := slices.Clone(m.pending[:n])
	m.pending = m.pending[n:]
	if _, ok := m.nodes[Root]; !ok {
		m.rebuild(t)
		return
	}
	_, err := Fold(t.Context(), m, changes, 16*600)
	require.NoError(t, err)
}

// A world makes random runs and counts.
type world struct {
	*rand.Rand
	center int64
}

func pick[T any](w world, of ...T) T { return of[w.IntN(len(of))] }

// instant returns times that are clustered at every scale.
func (w world) instant() int64 {
	offset := w.Int64N(1 << w.IntN(58))
	if w.center > 0 || w.center == 0 && w.IntN(2) == 0 {
		return w.center - offset
	}
	return w.center + offset
}

// run returns one of an era. Each era has another release, and only some have child runs.
func (w world) run(era int) Change {
	c := Change{
		Created: w.instant(), Workflow: pick(w, "a", "b", "c", "d"), Name: pick(w, "", "b", "a name"),
		Status: pick(w, slices.Collect(filter.AllStatuses.All())...), Error: pick(w, "", "no disk", "é"), Finished: w.IntN(4) > 0, N: 1,
	}
	add := func(oneIn int, name, value string) {
		if w.IntN(oneIn) == 0 {
			c.Labels = append(c.Labels, filter.Pair{Name: name, Value: value})
		}
	}
	add(1, "env", pick(w, "prod", "тест"))
	add(2, "release", fmt.Sprint(era))
	add(3, "tag", "often")
	add(100, "tag", "seldom")
	if era%3 == 1 {
		add(2, "parent", fmt.Sprint(w.Uint64()))
	}
	if c.Error != "" {
		add(1, filter.LabelError, c.Error)
	}
	return c
}

func (w world) selection(era int) (s stored.Selection) {
	s.Statuses, s.Workflows = filter.StatusSet(w.IntN(2)*w.IntN(1024)), pick(w, nil, []string{"a", "c"})
	if w.IntN(4) == 0 {
		s.Named = &filter.Workflows{Names: []string{"b"}}
	}
	for _, bound := range []*time.Time{&s.Created.Since, &s.Created.Until} {
		if w.IntN(3) == 0 {
			*bound = time.Unix(0, w.instant())
		}
	}
	s.HasFinished = w.IntN(4) == 0
	release := fmt.Sprint(era - w.IntN(2))
	for _, label := range []filter.Label{
		{Name: "env", Values: []string{"тест"}},
		{Name: "release", Values: []string{release}, None: w.IntN(2) == 0},
		{Name: "tag", Values: pick(w, []string{"often", "seldom"}, []string{"seldom"}), None: w.IntN(2) == 0},
		pick(w, filter.Label{Name: "parent", None: true}, filter.Label{Name: "parent", Any: true}),
		{Name: filter.LabelError, Values: []string{"é"}},
	} {
		if w.IntN(5) == 0 {
			s.Labels = append(s.Labels, label)
		}
	}
	not := filter.Not{Expr: pick[filter.Expr](w, filter.Is("tag", "seldom"), filter.Is("release", release), filter.Has("parent"))}
	s.Expr = pick[filter.Expr](w, nil, nil, nil, not, filter.Or{not, filter.Is(filter.FieldStatus, "failed")}, filter.Or{not, filter.Is(filter.FieldWorkflow, "b")})
	if s.Expr != nil {
		s.Expr, _ = filter.Find[filter.Expr](filter.Terms{s.Expr}.Normalize())
	}
	return s
}

// check holds a random count against the runs. It returns the labels that the sums could count by.
func (w world) check(t *testing.T, m *model, era int) (counted []string) {
	s := w.selection(era)
	require.True(t, CanCount(&s))
	got := storage.Tally{ByWorkflow: w.IntN(2) == 0, Labels: []string{filter.LabelError, "env", "release", "tag"}[:w.IntN(5)]}
	for range w.IntN(2) * w.IntN(200) {
		got.Edges = append(got.Edges, time.Unix(0, w.instant()).Truncate(pick(w, 0, time.Minute)))
	}
	slices.SortFunc(got.Edges, time.Time.Compare)
	want := got
	left, err := Count(t.Context(), m, &s, &got)
	if errors.Is(err, ErrNotSummed) {
		require.Zero(t, got.Counts)
		return nil
	}
	require.NoError(t, err)
	want.Labels = slices.DeleteFunc(slices.Clone(want.Labels), func(name string) bool { return slices.Contains(left, name) })
	for _, c := range m.runs {
		row := stored.Row{Facts: filter.Facts{WorkflowID: c.Workflow, WorkflowName: c.Name, Status: c.Status, CreatedAt: time.Unix(0, c.Created), Labels: c.Labels}}
		if c.Finished {
			row.CompletedAt = row.CreatedAt
		}
		if s.Match(&row) && (s.Expr == nil || s.Expr.Match(&row.Facts)) {
			want.AddRun(&row.Facts)
		}
	}
	require.True(t, maps.Equal(want.Counts.Statuses, got.Counts.Statuses), "%+v", s)
	require.True(t, maps.Equal(want.Counts.Workflows, got.Counts.Workflows), "%+v", s)
	require.True(t, maps.Equal(want.Counts.Labels, got.Counts.Labels), "%+v", s)
	require.Equal(t, want.Counts.Buckets, got.Counts.Buckets, "%+v", s)
	if len(want.Counts.Labels) == 0 {
		return nil
	}
	return want.Labels
}

func TestCountsEqualTheRuns(t *testing.T) {
	met := map[string]bool{}
	for seed := range uint64(4) {
		w := world{rand.New(rand.NewPCG(seed, 16)), []int64{0, 1767225600e9, Always.First + 1, Always.Last - 1}[seed%4]}
		m := &model{nodes: map[int64]Node{}}
		for step := range 24 {
			era, size := step/6, 1200
			if step >= 21 {
				size = 20 // too few for a tree
			}
			for range w.IntN(700) {
				c := w.run(era)
				m.runs, m.pending = append(m.runs, c), append(m.pending, c)
			}
			for len(m.runs) > size {
				i := w.IntN(len(m.runs)/4 + 1)
				gone := m.runs[i]
				gone.N, m.runs = -1, slices.Delete(m.runs, i, i+1)
				m.pending = append(m.pending, gone)
			}
			switch w.IntN(4) {
			case 0, 1: // any of the changes, in any order
				w.Shuffle(len(m.pending), func(i, j int) { m.pending[i], m.pending[j] = m.pending[j], m.pending[i] })
				m.fold(t, len(m.pending)/2)
			case 2:
				m.fold(t, len(m.pending))
				rebuilt := &model{runs: m.runs, nodes: map[int64]Node{}}
				require.NoError(t, Rebuild(t.Context(), rebuilt, m.legend(t)))
				require.Equal(t, rebuilt.nodes, m.nodes, "seed %d, step %d", seed, step)
			}
			holds, err := Holds(t.Context(), m, w.instant())
			require.NoError(t, err)
			require.True(t, holds)
			for range 5 {
				for _, name := range w.check(t, m, era) {
					met["counts by "+name] = true
				}
			}
			if legend := m.legend(t); legend.isChanging() {
				for i := range legend.New {
					met["a label that comes"] = met["a label that comes"] || legend.Old[i].Name == "" && legend.New[i].Name != ""
					met["a label that goes"] = met["a label that goes"] || legend.Old[i].Name != "" && legend.New[i] != legend.Old[i]
				}
			}
		}
	}
	for _, what := range []string{"counts by env", "counts by release", "a label that comes", "a label that goes"} {
		require.True(t, met[what], what)
	}
}

func TestOnlyCommonLabelsAreSummed(t *testing.T) {
	m, w := &model{nodes: map[int64]Node{}}, world{Rand: rand.New(rand.NewPCG(1, 16))}
	for i := range int64(4000) {
		labels := []filter.Pair{{Name: "order", Value: fmt.Sprint(i)}, {Name: "user", Value: fmt.Sprint(i % 200)}, {Name: "env", Value: pick(w, "a", "b")}}
		for flag := range 20 { // each is common, and together they tell all runs apart
			if w.IntN(10) == 0 {
				labels = append(labels, filter.Pair{Name: "tag", Value: fmt.Sprint(flag)})
			}
		}
		m.runs = append(m.runs, Change{Created: i, Workflow: "a", Status: filter.Failed, Labels: labels, N: 1})
	}
	m.rebuild(t)
	listed := m.legend(t).New
	require.Subset(t, listed, []filter.Pair{{Name: "order"}, {Name: "user"}, {Name: "env", Value: "a"}, {Name: "env", Value: "b"}})
	require.False(t, slices.ContainsFunc(listed, func(p filter.Pair) bool { return p.Value != "" && (p.Name == "order" || p.Name == "user") }))
	require.Less(t, len(m.nodes[Root].Workflows), 8*maxCombinations)
}

func TestASampleStaysSmallBehindABacklog(t *testing.T) {
	var runs []Change
	for i := range int64(10_000) {
		runs = append(runs, Change{Created: i, Workflow: "a", Status: filter.Failed, Labels: []filter.Pair{{Name: "env", Value: "a"}}, N: 1})
	}
	m := &model{runs: runs[:100], nodes: map[int64]Node{}}
	m.rebuild(t)
	m.runs, m.pending = runs, runs[100:]
	m.fold(t, 2000)
	require.Contains(t, m.legend(t).New, filter.Pair{Name: "env", Value: "a"})
	require.Less(t, m.read, 2*sampleSize)
}

func TestCountingReadsLittleOfMany(t *testing.T) {
	m := &model{nodes: map[int64]Node{}}
	for i := range int64(100_000) {
		parent := []filter.Pair{{Name: "parent", Value: fmt.Sprint(i)}}
		m.runs = append(m.runs, Change{i * int64(90*day/100_000), "a", "", filter.Failed, "", parent[:i%5/4], true, 1})
	}
	legend := &Legend{Old: []filter.Pair{{Name: "parent"}}, New: []filter.Pair{{Name: "parent"}}}
	require.NoError(t, newFolding(m, legend, Always.Last).apply(t.Context(), legend.entries(m.runs)))
	require.Less(t, len(m.nodes), len(m.runs)/8)

	tally := storage.Tally{ByWorkflow: true}
	for i := range time.Duration(31) {
		tally.Edges = append(tally.Edges, time.Unix(0, 0).Add((40+i)*day-2*time.Hour))
	}
	m.read = 0
	s := stored.Selection{Created: filter.Range{Since: tally.Edges[0].Add(1)}, Labels: []filter.Label{{Name: "parent", None: true}}}
	_, err := Count(t.Context(), m, &s, &tally)
	require.NoError(t, err)
	require.Len(t, tally.Counts.Buckets, 30)
	require.Less(t, m.read, 500)
}

func TestADamagedNodeIsNoCount(t *testing.T) {
	m := &model{nodes: map[int64]Node{Root: {Statuses: []byte{3, 2}}}}
	var tally storage.Tally
	_, err := Count(t.Context(), m, &stored.Selection{}, &tally)
	require.ErrorIs(t, err, ErrDamaged)
	require.Zero(t, tally.Counts)
	_, err = Fold(t.Context(), m, nil, 1)
	require.ErrorIs(t, err, ErrDamaged)
}

func TestHoldsNoticesARunThatWasNeverCounted(t *testing.T) {
	m := &model{nodes: map[int64]Node{}}
	for i := range int64(1000) {
		m.runs = append(m.runs, Change{i * int64(time.Hour), "a", "", filter.Failed, "", nil, true, 1})
	}
	m.rebuild(t)
	for _, created := range []int64{5, int64(5000 * time.Hour)} {
		m.runs = append(m.runs, Change{created, "a", "", filter.Failed, "", nil, true, 1})
		holds, err := Holds(t.Context(), m, created)
		require.NoError(t, err)
		require.False(t, holds)
	}
}
