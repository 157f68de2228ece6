package rollup

import (
	"context"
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
	ahead := usable(slices.DeleteFunc(slices.Clone(m.runs), func(c Change) bool { return c.Created < since }))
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

func (m *model) fold(t *testing.T, n int) {
	changes := slices.Clone(m.pending[:n])
	m.pending = m.pending[n:]
	if _, ok := m.nodes[Root]; ok {
		require.NoError(t, Fold(t.Context(), m, changes))
	} else {
		require.NoError(t, Rebuild(t.Context(), m))
	}
}

func TestCountsEqualTheRuns(t *testing.T) {
	statuses, workflows := slices.Collect(filter.AllStatuses.All()), []string{"a", "b", "c", "d"}
	for seed := range uint64(8) {
		random, m := rand.New(rand.NewPCG(seed, 16)), &model{nodes: map[int64]Node{}}
		center := []int64{0, 1767225600e9, Always.First + 1, Always.Last - 1}[seed%4]
		instant := func() int64 { // clustered at every scale
			offset := random.Int64N(1 << random.IntN(58))
			if center > 0 || center == 0 && random.IntN(2) == 0 {
				return center - offset
			}
			return center + offset
		}
		for step := range 30 {
			for range random.IntN(300) {
				if i := random.IntN(len(m.runs) + 1); i < len(m.runs) && random.IntN(25) < step*step/30 {
					gone := m.runs[i]
					gone.N, m.runs = -1, slices.Delete(m.runs, i, i+1)
					m.pending = append(m.pending, gone)
				} else {
					c := Change{instant(), workflows[random.IntN(4)], []string{"", "b", "a name"}[random.IntN(3)], statuses[random.IntN(10)], []string{"", "no disk", "é"}[random.IntN(3)], 1}
					m.runs, m.pending = append(m.runs, c), append(m.pending, c)
				}
			}
			switch random.IntN(3) {
			case 0: // any of the changes, in any order
				random.Shuffle(len(m.pending), func(i, j int) { m.pending[i], m.pending[j] = m.pending[j], m.pending[i] })
				m.fold(t, len(m.pending)/2)
			case 1:
				m.fold(t, len(m.pending))
				rebuilt := &model{runs: m.runs, nodes: map[int64]Node{}}
				require.NoError(t, Rebuild(t.Context(), rebuilt))
				require.Equal(t, rebuilt.nodes, m.nodes, "seed %d, step %d", seed, step)
			}
			holds, err := Holds(t.Context(), m, instant())
			require.NoError(t, err)
			require.True(t, holds)
			for range 5 {
				s := stored.Selection{Statuses: filter.StatusSet(random.IntN(2) * random.IntN(1024)), Workflows: [][]string{nil, {"a", "c"}}[random.IntN(2)]}
				if random.IntN(4) == 0 {
					s.Named = &filter.Workflows{Names: []string{"b"}}
				}
				got := storage.Tally{ByWorkflow: random.IntN(4) > 0, Labels: []string{filter.LabelError}[:random.IntN(2)]}
				for range random.IntN(2) * random.IntN(200) {
					got.Edges = append(got.Edges, time.Unix(0, instant()).Truncate(time.Duration(random.IntN(2))*time.Minute))
				}
				slices.SortFunc(got.Edges, time.Time.Compare)
				for _, bound := range []*time.Time{&s.Created.Since, &s.Created.Until} {
					if random.IntN(2) == 0 {
						*bound = time.Unix(0, instant())
					}
				}
				want := got
				for _, c := range m.runs {
					if row := (stored.Row{Facts: filter.Facts{WorkflowID: c.Workflow, WorkflowName: c.Name, Status: c.Status, CreatedAt: time.Unix(0, c.Created)}}); s.Match(&row) {
						if c.Error != "" {
							row.Labels = []filter.Pair{{Name: filter.LabelError, Value: c.Error}}
						}
						want.AddRun(&row.Facts)
					}
				}
				require.NoError(t, Count(t.Context(), m, &s, &got))
				require.True(t, maps.Equal(want.Counts.Statuses, got.Counts.Statuses), "seed %d, step %d", seed, step)
				require.True(t, maps.Equal(want.Counts.Workflows, got.Counts.Workflows), "seed %d, step %d", seed, step)
				require.True(t, maps.Equal(want.Counts.Labels, got.Counts.Labels), "seed %d, step %d", seed, step)
				require.Equal(t, want.Counts.Buckets, got.Counts.Buckets, "seed %d, step %d", seed, step)
			}
		}
	}
}

func TestCountingReadsLittleOfMany(t *testing.T) {
	m := &model{nodes: map[int64]Node{}}
	for i := range int64(100_000) {
		m.runs = append(m.runs, Change{i * int64(90*day/100_000), "a", "", filter.Failed, "", 1})
	}
	require.NoError(t, newFolding(m, Always.Last).apply(t.Context(), m.runs))
	require.Less(t, len(m.nodes), len(m.runs)/8)

	tally := storage.Tally{ByWorkflow: true}
	for i := range time.Duration(31) {
		tally.Edges = append(tally.Edges, time.Unix(0, 0).Add((40+i)*day-2*time.Hour))
	}
	m.read = 0
	require.NoError(t, Count(t.Context(), m, &stored.Selection{Created: filter.Range{Since: tally.Edges[0].Add(1)}}, &tally))
	require.Len(t, tally.Counts.Buckets, 30)
	require.Less(t, m.read, 500)
}

func TestADamagedNodeIsNoCount(t *testing.T) {
	m := &model{nodes: map[int64]Node{Root: {Statuses: []byte{3, 2}}}}
	var tally storage.Tally
	require.ErrorIs(t, Count(t.Context(), m, &stored.Selection{}, &tally), ErrDamaged)
	require.Zero(t, tally.Counts)
	require.ErrorIs(t, Fold(t.Context(), m, nil), ErrDamaged)
}

func TestHoldsNoticesARunThatWasNeverCounted(t *testing.T) {
	m := &model{nodes: map[int64]Node{}}
	for i := range int64(1000) {
		m.runs = append(m.runs, Change{i * int64(time.Hour), "a", "", filter.Failed, "", 1})
	}
	require.NoError(t, Rebuild(t.Context(), m))
	for _, created := range []int64{5, int64(5000 * time.Hour)} {
		m.runs = append(m.runs, Change{created, "a", "", filter.Failed, "", 1})
		holds, err := Holds(t.Context(), m, created)
		require.NoError(t, err)
		require.False(t, holds)
	}
}
