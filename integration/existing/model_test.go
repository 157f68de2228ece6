package existing

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore"
)

// TestAnyIndexesGiveTheSameAnswers holds the lists and counts of random tables,
// with random indexes, to what Go makes of the same rows. A subtest's name is its seed.
func TestAnyIndexesGiveTheSameAnswers(t *testing.T) {
	for i, b := range backends() {
		t.Run(b.Name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, b)
			switch h.Dialect {
			case sqlstore.PostgreSQL:
				h.exec(t, "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
			case sqlstore.MySQL:
				h.exec(t, "ALTER DATABASE CHARACTER SET utf8mb4")
			}
			for seed := range dbtest.Size(12, 300) {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					// The larger tables take several windows of a list, and of a count.
					size := []int{25, 60, 900, 3, 120, 40, 0, 60, 400, 25, 60, 4000}[seed%12]
					if seed%100 == 99 {
						size = 40_000
					}
					newModel(t, h, rand.New(rand.NewPCG(uint64(seed), uint64(i))), size).check(t)
				})
			}
		})
	}
}

func (m *model) check(t *testing.T) {
	store := m.open(t, m.table)
	if m.chance(4) { // the store does not learn of it
		for _, name := range []string{"host0", "jobs_org_list", "jobs_org_state_list"} {
			if m.try(t.Context(), "DROP INDEX "+name+m.pick("", "", " ON jobs")) == nil {
				m.log = append(m.log, "DROP INDEX "+name)
			}
		}
	}
	runs := m.listed(store.Codecs())
	patient, hurried := newList(t, store), newListWithin(t, store, time.Nanosecond)
	for range 14 - min(10, len(runs)/300) {
		terms := m.terms(runs)
		matches := slices.DeleteFunc(slices.Clone(runs), func(r modelRun) bool { return !r.meets(terms) })
		l := oneOf(m.random, patient, patient, hurried)
		m.checkWalk(t, l, l == patient, terms, matches)
		m.checkSummary(t, l, l == patient, terms, matches)
	}
}

// A modelRun is a run as a list must show it.
type modelRun struct {
	ids               []string // any of which may stand for it
	tie               string
	created, finished time.Time
	workflow, name    string
	status            filter.Status
	message           string
	labels            map[string][]string
}

// listed returns acme's runs.
func (m *model) listed(codecs sqlstore.Codecs) (runs []modelRun) {
	for _, row := range m.rows {
		created, ok := row.created.(time.Time)
		if !ok || row.longID || row.org != "acme" || row.deleted && m.table.Where != "" || row.repo == 2 && m.table.Visible != "" {
			continue
		}
		id := codecs.ID.Encode(m.storedID(&row))
		if row.twin != 0 {
			runs[len(runs)-1].ids = append(runs[len(runs)-1].ids, id)
			continue
		}
		r := modelRun{
			ids: []string{id}, tie: m.storedID(&row), created: created, workflow: "unknown", name: "unknown", status: m.statusOf(&row),
			labels: map[string][]string{"tag": row.tags, "team": row.teams, "env": row.envs, "half": {fmt.Sprint(row.repo % 2)}},
		}
		if m.table.Tie != "" {
			r.tie = fmt.Sprintf("%020d", row.seq)
		} else if !m.textIDs {
			r.tie = fmt.Sprintf("%020d", row.id)
		}
		if r.status.Finished() {
			r.finished, _ = row.finished.(time.Time)
		}
		if name, ok := row.kind.(string); ok {
			r.workflow, r.name = codec.Workflow().Encode(name), name
		}
		if branch, _ := row.branch.(string); branch != "" {
			r.labels["branch"] = []string{branch}
		}
		if m.repoNames && row.repo < len(modelRepos) {
			r.labels["repo"] = modelRepos[row.repo : row.repo+1]
		}
		r.message, _ = row.note.(string)
		runs = append(runs, r)
	}
	return runs
}

func (m *model) statusOf(row *modelRow) filter.Status {
	state, _ := row.state.(string)
	if m.blind && m.Dialect != sqlstore.SQLite { // a status is what the database takes it for
		state = strings.ToLower(state)
	}
	for _, rule := range m.table.StatusRules {
		if rule.Stored == state && row.flagged {
			return rule.Status
		}
	}
	return cmp.Or(m.table.Statuses[state], m.table.OtherStatus)
}

func (m *model) labelNames() []string {
	names := []string{"branch", "half", "tag", "team", "env"}
	if m.repoNames {
		names = append(names, "repo")
	}
	return names
}

func (m *model) span() filter.Range {
	since := modelStart.Add(time.Duration(m.random.IntN(60)) * time.Hour)
	until := since.Add(time.Duration(1+m.random.IntN(40))*time.Hour + oneOf(m.random, 0, time.Nanosecond))
	return oneOf(m.random, filter.Range{Since: since}, filter.Range{Until: until}, filter.Range{Since: since, Until: until})
}

func (m *model) terms(runs []modelRun) (terms filter.Terms) {
	if m.chance(2) {
		statuses := []filter.Status{filter.Pending, filter.Running, filter.Paused, filter.Completed, filter.Failed, filter.Cancelled, filter.Cancelling}
		terms = append(terms, filter.Statuses(append(someOf(m.random, statuses, 5), oneOf(m.random, statuses...))...))
	}
	if m.chance(3) {
		var w filter.Workflows
		for range 1 + m.random.IntN(2) {
			name, _ := oneOf(m.random, modelKinds...).(string)
			if name = cmp.Or(name, "unknown"); m.chance(3) {
				w.Names = append(w.Names, name)
			} else {
				w.IDs = append(w.IDs, codec.Workflow().Encode(name))
			}
		}
		terms = append(terms, w)
	}
	for _, name := range someOf(m.random, m.labelNames(), 9) {
		values := map[string][]string{"branch": {"main", "main ", "100%_\\", "ветка", "7", "07"}, "half": {"0", "1", "01"}, "repo": modelRepos}[name]
		if values == nil {
			values = modelValues
		}
		some := append(someOf(m.random, values, 5), oneOf(m.random, values...))
		terms = append(terms, oneOf(m.random, has(name, some...), has(name, some...),
			filter.Label{Name: name, Any: true}, filter.Label{Name: name, None: true}, filter.Label{Name: name, None: true, Values: some}))
	}
	if m.chance(4) {
		terms = append(terms, filter.Created(m.span()))
	}
	if m.chance(6) {
		terms = append(terms, filter.Finished(m.span()))
	}
	if m.chance(8) {
		terms = append(terms, oneOf[filter.Text](m.random, "disk", "ошибка", "ВЕТ", "%_", "sales/", "日"))
	}
	if len(runs) > 0 && m.chance(12) {
		terms = append(terms, filter.ID(oneOf(m.random, oneOf(m.random, runs...).ids...)))
	}
	return terms
}

// meets is a plain evaluator, which shares no code with package filter's.
func (r *modelRun) meets(terms filter.Terms) bool {
	within := func(at, since, until time.Time) bool {
		return !at.IsZero() && !at.Before(since) && (until.IsZero() || at.Before(until))
	}
	for _, term := range terms {
		ok := false
		switch t := term.(type) {
		case filter.StatusSet:
			ok = t.Has(r.status)
		case filter.Workflows:
			ok = slices.Contains(t.IDs, r.workflow) || slices.Contains(t.Names, r.name)
		case filter.Label:
			own := r.labels[t.Name]
			ok = t.None && len(own) == 0 || slices.ContainsFunc(own, func(v string) bool { return t.Any || slices.Contains(t.Values, v) })
		case filter.Created:
			ok = within(r.created, t.Since, t.Until)
		case filter.Finished:
			ok = within(r.finished, t.Since, t.Until)
		case filter.ID:
			ok = slices.Contains(r.ids, string(t))
		case filter.Text:
			ok = strings.Contains(strings.ToLower(fmt.Sprint(r.name, "|", r.message, r.labels)), strings.ToLower(string(t)))
		}
		if !ok {
			return false
		}
	}
	return true
}

func (m *model) checkWalk(t *testing.T, l *list, patient bool, terms filter.Terms, matches []modelRun) {
	req := runlist.Request{
		Tenant: "acme", Terms: terms, Limit: min(100, 1+len(matches)/(1+m.random.IntN(5))),
		Order: oneOf(m.random, runlist.Newest, runlist.Oldest),
	}
	at := func(r modelRun) time.Time { return r.created }
	want := slices.Clone(matches)
	if m.chance(4) {
		req.Sort, at = runlist.ByFinish, func(r modelRun) time.Time { return r.finished }
		want = slices.DeleteFunc(want, func(r modelRun) bool { return r.finished.IsZero() })
	}
	slices.SortFunc(want, func(a, b modelRun) int { return cmp.Or(at(a).Compare(at(b)), strings.Compare(a.tie, b.tie)) })
	if req.Order == runlist.Newest {
		slices.Reverse(want)
	}
	about := fmt.Sprintf("%+v, patient: %t\n%s", req, patient, m)

	req.Count = true
	first, err := l.List(t.Context(), req)
	require.NoError(t, err, about)
	if first.TotalCapped {
		require.LessOrEqual(t, first.Total, len(want), about)
		require.True(t, !patient || len(want) > 1000, about)
	} else {
		require.Equal(t, len(want), first.Total, about)
	}

	req.Count = false
	n := 0
	for got, err := range l.All(t.Context(), req) {
		require.NoError(t, err, about)
		require.Less(t, n, len(want), "%s is one too many\n%s", got.ID, about)
		r := want[n]
		require.Contains(t, r.ids, got.ID.Opaque, "run %d\n%s", n, about)
		require.Equal(t, []any{r.created, r.finished, r.status, r.workflow}, []any{got.CreatedAt, got.CompletedAt, got.Status, got.WorkflowID}, about)
		for _, name := range m.labelNames() {
			shown := got.Labels[name]
			if name == "tag" {
				shown = got.Tags
			}
			require.ElementsMatch(t, r.labels[name], shown, "%s of %s\n%s", name, got.ID, about)
		}
		n++
	}
	require.Equal(t, len(want), n, about)
}

func (m *model) checkSummary(t *testing.T, l *list, patient bool, terms filter.Terms, matches []modelRun) {
	req := runlist.SummaryRequest{Tenant: "acme", Terms: terms, By: someOf(m.random, []string{"status", "workflow"}, 2)}
	for _, name := range someOf(m.random, m.labelNames(), 4) {
		req.By = append(req.By, "label:"+name)
	}
	if m.chance(2) {
		req.Bucket, req.Span = runlist.Hour, filter.Range{Since: modelStart.Add(5 * time.Hour), Until: modelStart.Add(50 * time.Hour)}
	}
	about := fmt.Sprintf("%+v, patient: %t\n%s", req, patient, m)
	summary, err := l.Summarize(t.Context(), req)
	require.NoError(t, err, about)

	want, got := map[string]int{"total": len(matches)}, map[string]int{"total": summary.Total}
	for _, r := range matches {
		for _, by := range req.By {
			values := r.labels[strings.TrimPrefix(by, "label:")]
			switch by {
			case "status":
				values = []string{string(r.status)}
			case "workflow":
				values = []string{r.workflow}
			}
			for _, value := range values {
				want[by+" "+value]++
			}
		}
		if hour := r.created.Truncate(time.Hour); req.Bucket != "" && !hour.Before(req.Span.Since) && hour.Before(req.Span.Until) {
			want[fmt.Sprint(hour, r.status)]++
		}
	}
	for by, counts := range summary.By {
		for _, c := range counts {
			got[by+" "+c.Value] = c.Count
		}
	}
	for _, bucket := range summary.Buckets {
		for status, n := range bucket.Counts {
			got[fmt.Sprint(bucket.Start, status)] = n
		}
	}
	if summary.Exact || patient {
		require.True(t, summary.Exact, about)
		require.Equal(t, want, got, about)
		return
	}
	for key, n := range got {
		require.LessOrEqual(t, n, want[key], "%s\n%s", key, about)
	}
}
