package bundled

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/schema"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// A seek is a range of entries in one index.
type seek struct {
	tenant    tenant.ID
	path      *stored.Path
	ascending bool

	// It begins beyond after, and ends with until. Either may be nil.
	after, until *stored.Key
}

// orderColumns returns those that order a path.
func orderColumns(p *stored.Path) (time, sortKey string) {
	if p.Keys == filter.ByLabel {
		return "run_created_at", "run_id"
	}
	return timeColumn(p.Sort()), "sort_key"
}

// thinnest returns a path with the same entries as p, for a statement that passes over many of
// them. The index of words is in the order of the one by time, and holds no copies of runs.
func thinnest(p *stored.Path) *stored.Path {
	if p.Keys == 0 {
		return &stored.Path{Keys: filter.ByText, Range: p.Range}
	}
	return p
}

// precedes reports whether a comes before b in a list.
func precedes(a, b stored.Key, ascending bool) bool {
	if ascending {
		return a.Compare(b) < 0
	}
	return a.Compare(b) > 0
}

// owns returns the condition that an entry of an index is a tenant's.
func owns(x schema.Index, owner tenant.ID) sqltext.Cond {
	is := sqltext.Compare(x.Tenant, "=", string(owner))
	if x.Predicate == "" {
		return is
	}
	return sqltext.And(is, sqltext.Text(x.Predicate))
}

// entries returns the query for the entries of a seek, in terms that only its index can serve.
func (t *Tables) entries(s seek, columns []string, limit int) *keyset.Query {
	x, sort := t.index(s.path.Keys), s.path.Sort()
	q := &keyset.Query{
		Columns: columns, From: x.From, Where: []sqltext.Cond{owns(x, s.tenant)},
		Branches: branches(s.path), Ascending: s.ascending, Limit: limit,
	}
	q.Time, q.Tie = orderColumns(s.path)

	// A bound of the path's range is a key with an empty sort key, which lies below every run
	// of that instant.
	first, last := stored.Key{Time: s.path.Range.Until}, stored.Key{Time: s.path.Range.Since}
	within := ">="
	if s.ascending {
		first, last, within = last, first, "<="
	}
	after, until := s.after, s.until
	if !first.Time.IsZero() && (after == nil || precedes(*after, first, s.ascending)) {
		after = &first
	}
	if !last.Time.IsZero() && until == nil {
		until = &last
	}
	if after != nil {
		q.After = &keyset.Position{Time: timeValue(sort, after.Time), Tie: string(after.Sort)}
	}
	if until != nil {
		end := "(" + q.Time + ", " + q.Tie + ") " + within + " (%s, %s)"
		q.Where = append(q.Where, sqltext.Format(end, timeValue(sort, until.Time), string(until.Sort)))
	}
	return q
}

// branches returns the condition for each list of a path, or nil if its index has no keys.
func branches(p *stored.Path) (conds []sqltext.Cond) {
	for _, l := range p.Lists {
		switch p.Keys {
		case filter.ByWorkflow:
			conds = append(conds, sqltext.Compare("workflow_id", "=", l.Workflow))
		case filter.ByStatus:
			conds = append(conds, sqltext.Compare("status", "=", string(l.Status)))
		case filter.ByWorkflow | filter.ByStatus:
			conds = append(conds, sqltext.Format("workflow_id = %s AND status = %s", l.Workflow, string(l.Status)))
		case filter.ByLabel:
			conds = append(conds, sqltext.Compare("label", "=", labelKey(l.Label)))
		}
	}
	return conds
}

// runs is entries for the runs of the entries, and of those the ones that rest selects.
func (t *Tables) runs(s seek, columns []string, limit int, rest *stored.Selection) *keyset.Query {
	q := t.entries(s, columns, limit)
	if s.path.Keys == filter.ByLabel {
		q.From += t.joinRuns()
	}
	q.Where = append(q.Where, t.tests(s.path, *rest)...)
	return q
}

// tests returns the conditions that rest selects the run of an entry on a path. Those that an
// entry may answer by itself stand apart, so that a run which fails them is never looked up.
func (t *Tables) tests(p *stored.Path, rest stored.Selection) (tests []sqltext.Cond) {
	if p.Keys == filter.ByLabel && rest.Statuses != 0 {
		tests = append(tests, labelHasStatus(rest.Statuses))
		rest.Statuses = 0
	}
	if rest.Expr != nil {
		for _, part := range filter.Conjuncts(rest.Expr) {
			if test, ok := part.(filter.Test); ok && test.Field == filter.FieldDuration {
				tests = append(tests, durationTest(test))
			}
		}
	}
	if rest.Fields() != 0 {
		tests = append(tests, t.condition(&rest))
	}
	return tests
}

func labelHasStatus(set filter.StatusSet) sqltext.Cond {
	return sqltext.Text("coalesce(run_status IN " + statusList(set) + ", false)")
}

// joinRuns returns what follows some rows of the labels in FROM, to join their runs.
func (t *Tables) joinRuns() string {
	join := strings.Split(t.flavor.lookUp, "%s")
	return join[0] + t.schema.Qualify(schema.Runs) + join[1] + t.flavor.runOfLabel + join[2]
}

// ahead returns the key of the n'th entry of each seek, or nil if it has fewer.
func (t *Tables) ahead(ctx context.Context, in conn.Session, seeks []seek, n int) ([]*stored.Key, error) {
	ends := make([]*stored.Key, len(seeks))
	var i int
	var at string
	var sortKey stored.SortKey
	var damage error
	err := t.each(ctx, in, t.aheadStatement(seeks, n), []any{&i, &at, &sortKey}, func() {
		time, err := parseTime(seeks[i].path.Sort(), at)
		ends[i] = &stored.Key{Time: time, Sort: sortKey}
		damage = cmp.Or(damage, err)
	})
	return ends, cmp.Or(err, damage)
}

func (t *Tables) aheadStatement(seeks []seek, n int) *keyset.Builder {
	b := t.builder()
	for i, s := range seeks {
		s.path = thinnest(s.path)
		time, sortKey := orderColumns(s.path)
		columns := []string{time, sortKey} // which a merge calls c0 and c1
		if len(s.path.Lists) <= 1 {
			columns = []string{time + " AS c0", sortKey + " AS c1"}
		}
		q := t.entries(s, columns, 1)
		q.Offset = n - 1
		if i > 0 {
			b.Write(" UNION ALL ")
		}
		b.Write("SELECT ", strconv.Itoa(i), ", CAST(c0 AS text), c1 FROM (")
		b.Select(q)
		b.Write(") AS last")
	}
	return b
}
