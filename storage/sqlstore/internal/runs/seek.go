package runs

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// A seek is a stretch of a path.
type seek struct {
	*Tables
	tenant    tenant.ID
	path      *stored.Path
	ascending bool

	// It begins beyond after, and ends with until. Either may be nil.
	after, until *storage.Position
}

// order returns the columns that order a path.
func order(p *stored.Path) (timeColumn, tie string) {
	switch {
	case p.Keys == filter.ByLabel:
		return "run_created_at", "run_id"
	case p.Keys&filter.ByFinished != 0:
		return "finished_at", "id"
	}
	return "created_at", "id"
}

// timeValue returns a time as its column holds it.
func timeValue(t time.Time, byFinish bool) any {
	if byFinish {
		return finishKey(t)
	}
	return stored.Nanos(t)
}

// positionOf is the inverse, for a time that was read as text.
func positionOf(value, id string, byFinish bool) (p storage.Position, err error) {
	if p.TieKey = id; byFinish {
		p.CreatedAt, err = finishTime(value)
		return p, err
	}
	nanos, err := strconv.ParseInt(value, 10, 64)
	p.CreatedAt = time.Unix(0, nanos).UTC()
	return p, err
}

// precedes reports whether a comes before b in a list.
func precedes(a, b *storage.Position, ascending bool) bool {
	c := a.Compare(*b)
	return c != 0 && (c < 0) == ascending
}

// query returns the entries of the stretch, in terms that only its index can serve.
func (s *seek) query(columns []string, limit int) *keyset.Query {
	x := s.index(s.path.Keys)
	q := &keyset.Query{Columns: columns, From: x.From, Ascending: s.ascending, Limit: limit}
	q.Time, q.Tie = order(s.path)
	q.Where = append(make([]sqltext.Cond, 0, 4), sqltext.Compare(x.Tenant, "=", string(s.tenant)))
	if x.Predicate != "" {
		q.Where = append(q.Where, sqltext.Text(x.Predicate))
	}
	for _, l := range s.path.Lists {
		switch workflow, status := l.Workflow, string(l.Status); s.path.Keys {
		case filter.ByWorkflow:
			q.Branches = append(q.Branches, sqltext.Compare("workflow_id", "=", workflow))
		case filter.ByStatus:
			q.Branches = append(q.Branches, sqltext.Compare("status", "=", status))
		case filter.ByWorkflow | filter.ByStatus:
			q.Branches = append(q.Branches, sqlOf("workflow_id = ", text(workflow), " AND status = ", text(status)))
		case filter.ByLabel:
			q.Branches = append(q.Branches, sqltext.Compare("label", "=", labelKey(l.Label)))
		}
	}

	// A bound of the range is a position with an empty tie key, which sorts below every id.
	first, last, within := s.path.Range.Until, s.path.Range.Since, ">="
	if s.ascending {
		first, last, within = last, first, "<="
	}
	after, until := s.after, s.until
	if start := (storage.Position{CreatedAt: first}); !first.IsZero() && (after == nil || precedes(after, &start, s.ascending)) {
		after = &start
	}
	if end := (storage.Position{CreatedAt: last}); !last.IsZero() && until == nil {
		until = &end
	}
	if after != nil {
		q.After = &keyset.Position{Time: timeValue(after.CreatedAt, s.path.Keys&filter.ByFinished != 0), Tie: after.TieKey}
	}
	if until != nil {
		q.Where = append(q.Where, sqltext.Cond{
			Texts:  []string{"(" + q.Time + ", " + q.Tie + ") " + within + " (", ", ", ")"},
			Values: []any{timeValue(until.CreatedAt, s.path.Keys&filter.ByFinished != 0), until.TieKey},
		})
	}
	return q
}

// runs is query for the runs of the entries, and of those the ones that rest selects.
func (s *seek) runs(columns []string, limit int, rest *stored.Selection) *keyset.Query {
	q := s.query(columns, limit)
	if s.path.Keys == filter.ByLabel {
		q.From += s.Flavor.join[0] + s.Runs + s.Flavor.join[1] + s.Flavor.labelled + s.Flavor.join[2]
	}
	if rest.Fields() != 0 {
		q.Where = append(q.Where, s.sift(rest))
	}
	return q
}

// ahead returns the position of the n'th entry of each stretch, or nil if it has fewer.
func (t *Tables) ahead(ctx context.Context, in conn.Session, seeks []seek, n int) ([]*storage.Position, error) {
	b := t.statement()
	for i := range seeks {
		if i > 0 {
			b.Write(" UNION ALL ")
		}
		timeColumn, tie := order(seeks[i].path)
		b.Write("SELECT ", strconv.Itoa(i), ", CAST(c0 AS text), c1 FROM (SELECT * FROM (")
		columns := []string{timeColumn, tie} // which a merge calls c0 and c1
		if len(seeks[i].path.Lists) == 1 {
			columns = []string{timeColumn + " AS c0", tie + " AS c1"}
		}
		s := seeks[i]
		if s.path.Keys == 0 { // the index of words has the same entries, and may be thinner
			s.path = &stored.Path{Keys: filter.ByText, Range: s.path.Range}
		}
		b.Select(s.query(columns, n))
		b.Cond(sqlOf(") AS entries LIMIT 1 OFFSET ", int64(n-1), ") AS last"))
	}
	ends := make([]*storage.Position, len(seeks))
	var i int
	var value, id string
	var bad error
	err := t.each(ctx, in, b, []any{&i, &value, &id}, func() {
		p, err := positionOf(value, id, seeks[i].path.Keys&filter.ByFinished != 0)
		if ends[i] = &p; err != nil {
			bad = err
		}
	})
	if err != nil {
		return nil, err
	}
	return ends, bad
}

// sift returns the condition that s selects a run, but for its id. No index can
// serve it, and a planner takes it to hold for every other run.
func (t *Tables) sift(s *stored.Selection) sqltext.Cond {
	parts := []any{"coalesce(true"}
	within := func(column string, r filter.Range, byFinish bool) {
		if !r.Since.IsZero() {
			parts = append(parts, " AND ", sqltext.Compare(column, ">=", timeValue(r.Since, byFinish)))
		}
		if !r.Until.IsZero() {
			parts = append(parts, " AND ", sqltext.Compare(column, "<", timeValue(r.Until, byFinish)))
		}
	}
	has := func(part string) sqltext.Cond {
		return sqlOf(" OR ", t.Flavor.position, "(labels, ", text(part), ") > 0")
	}

	if s.Statuses != 0 {
		parts = append(parts, " AND status IN "+statusList(s.Statuses))
	}
	if s.Workflows != nil {
		parts = append(parts, sqltext.Join(" AND workflow_id IN (", ", ", ")", s.Workflows...))
	}
	if within("created_at", s.Created, false); s.HasFinished {
		parts = append(parts, " AND finished_at IS NOT NULL")
		within("finished_at", s.Finished, true)
	}
	for _, l := range s.Labels {
		parts = append(parts, " AND (false")
		for _, value := range l.Values {
			parts = append(parts, has(" "+labelKey(filter.Pair{Name: l.Name, Value: value})+" "))
		}
		if l.Any {
			parts = append(parts, has(" "+l.Name+":"))
		}
		if l.None {
			parts = append(parts, " OR NOT (false", has(" "+l.Name+":"), ")")
		}
		parts = append(parts, ")")
	}
	if s.Text != nil {
		parts = append(parts, " AND ", t.Flavor.contains("coalesce(words, long_words)", s.Text))
	}
	return sqlOf(slices.Concat(parts, []any{", false)"})...)
}

// statusList returns some statuses for IN.
func statusList(set filter.StatusSet) string {
	var literals []string
	for s := range set.All() {
		literals = append(literals, sqltext.Quote(string(s)))
	}
	return "(" + strings.Join(literals, ", ") + ")"
}
