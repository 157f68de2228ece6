package bundled

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/rollup"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/schema"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// A tree is a tenant's counts in a transaction, as package rollup sees them.
type tree struct {
	tables *Tables
	in     conn.Session
	tenant tenant.ID

	// maxPending, unless it is zero, is the most changes that Read takes. Beyond it, Read
	// gives errBacklog.
	maxPending int
}

var (
	errBacklog  = errors.New("many changes are pending")
	errNoCounts = errors.New("a tenant with many runs has no stored counts")
)

// maxUncounted is the most runs that Read takes from a tenant that has no stored counts.
const maxUncounted = 4096

func (t *Tables) tree(in conn.Session, owner tenant.ID) *tree {
	return &tree{tables: t, in: in, tenant: owner}
}

// runsByTime returns the thinnest index by time for FROM, and the condition for the tenant's runs in it.
func (r *tree) runsByTime() (from, where sqltext.Cond) {
	x := r.tables.index(filter.ByText)
	return sqltext.Text(x.From), owns(x, r.tenant)
}

// inSpan returns the condition that a column lies between the two numbers of a tuple.
func (r *tree) inSpan(column string) sqltext.Cond {
	return sqltext.Format(column+" BETWEEN %s AND %s", r.tables.field(0, "bigint"), r.tables.field(1, "bigint"))
}

// nodesIn returns for FROM the nodes whose keys are in some spans.
func (r *tree) nodesIn(spans []rollup.Span) sqltext.Cond {
	t := r.tables
	on := t.sql("tenant = %s AND %s", r.tenant, r.inSpan("node"))
	return t.sql("%s%s", t.tuples(spanTuples(spans)), t.lookUp(t.sql("{counts}"), on))
}

func spanTuples(spans []rollup.Span) (tuples [][]any) {
	for _, s := range spans {
		tuples = append(tuples, []any{s.First, s.Last})
	}
	return tuples
}

// Load implements [rollup.Loader].
func (r *tree) Load(ctx context.Context, wanted []rollup.Wanted) (nodes []rollup.Node, err error) {
	var whole, statusesOnly []rollup.Span
	for _, w := range wanted {
		if w.Workflows {
			whole = append(whole, w.Span)
		} else {
			statusesOnly = append(statusesOnly, w.Span)
		}
	}
	b := r.tables.statement("SELECT node, statuses, workflows FROM %s UNION ALL SELECT node, statuses, NULL FROM %s",
		r.nodesIn(whole), r.nodesIn(statusesOnly))
	var n rollup.Node
	err = r.tables.each(ctx, r.in, b, []any{&n.Key, &n.Statuses, &n.Workflows}, func() { nodes = append(nodes, n) })
	return nodes, err
}

// Save implements [rollup.Tree].
func (r *tree) Save(ctx context.Context, gone []rollup.Span, nodes []rollup.Node) error {
	t := r.tables
	if len(gone) > 0 {
		among := "node IN (SELECT node FROM %s)"
		if t.flavor.server { // which would be free to join that to all the tenant's nodes
			among = "node = ANY (ARRAY(SELECT node FROM %s))"
		}
		_, err := t.exec(ctx, r.in, t.statement("DELETE FROM {counts} WHERE tenant = %s AND "+among, r.tenant, r.nodesIn(gone)))
		if err != nil {
			return err
		}
	}
	insert := bulk.Insert{
		Table: t.schema.Qualify(schema.Counts), Columns: "tenant, node, statuses, workflows",
		Tail: bulk.Replace("tenant, node", "statuses, workflows"),
	}
	for _, n := range nodes {
		insert.Args = append(insert.Args, string(r.tenant), n.Key, n.Statuses, n.Workflows)
	}
	_, err := insert.Run(ctx, t.db, r.in)
	return err
}

// Settled implements [rollup.Tree].
func (r *tree) Settled(ctx context.Context, times rollup.Span) (changes []rollup.Change, err error) {
	t := r.tables
	from, where := r.runsByTime()
	within := t.sql("created_at BETWEEN %s AND %s", times.First, times.Last)
	b := t.statement(`SELECT `+countedColumns+`, CAST(sum(delta) AS bigint) FROM (
		SELECT `+countedColumns+`, 1 AS delta FROM %s WHERE %s AND %s
		UNION ALL SELECT `+countedColumns+`, -delta FROM {changes} WHERE `+t.flavor.changesOwner+` = %s AND %s
		) AS both_kinds GROUP BY `+countedColumns+` HAVING sum(delta) <> 0`,
		from, where, within, r.tenant, within)
	var c rollup.Change
	err = t.each(ctx, r.in, b, changeDest(&c, &c.N), func() { changes = append(changes, c) })
	return changes, err
}

// Ahead implements [rollup.Tree].
func (r *tree) Ahead(ctx context.Context, since int64, n int) (int64, error) {
	from, where := r.runsByTime()
	last := rollup.Always.Last
	b := r.tables.statement("SELECT created_at FROM %s WHERE %s AND created_at BETWEEN %s AND %s ORDER BY created_at LIMIT 1 OFFSET %s",
		from, where, since, last, int64(n))
	_, err := r.tables.one(ctx, r.in, b, &last)
	return last, err
}

// Sample implements [rollup.Tree]. It reads the primary key, and only the runs that it takes.
// Of more than among runs it sees those with the greatest ids, which are mostly the newest.
func (r *tree) Sample(ctx context.Context, among, oneIn int64) (sample [][]filter.Pair, err error) {
	t := r.tables
	byChance := strings.Replace(t.flavor.oneIn, "%s", "(SELECT CAST(%s AS bigint))", 1)
	b := t.statement(`SELECT (SELECT labels FROM {runs} WHERE tenant = taken.tenant AND id = taken.id)
		FROM (SELECT tenant, id FROM {runs} WHERE tenant = %s ORDER BY id DESC LIMIT %s) AS taken WHERE `+byChance,
		r.tenant, among, oneIn)
	var labels []filter.Pair
	err = t.each(ctx, r.in, b, []any{decoded(&labels, splitLabels)}, func() { sample = append(sample, labels) })
	return sample, err
}

// Labelled implements [rollup.Snapshot].
func (r *tree) Labelled(ctx context.Context, labels []filter.Pair, times rollup.Span, visit func(*rollup.Change)) error {
	const most = 1 << 16 // entries of the index
	t := r.tables
	if err := t.useIndexes(ctx, r.in); err != nil {
		return err
	}
	var ranges [][]any
	for _, label := range labels {
		first, last := labelKey(label), labelKey(label)
		if label.Value == "" {
			last = label.Name + ";" // the character after the colon
		}
		ranges = append(ranges, []any{first, last})
	}
	on := t.sql("run_tenant = %s AND label BETWEEN %s AND %s", r.tenant, t.field(0, "text"), t.field(1, "text"))
	entries := t.sql("%s%s", t.tuples(ranges), t.lookUp(t.sql("{labels}"), on))
	tooMany, err := t.one(ctx, r.in, t.statement("SELECT 1 FROM %s LIMIT 1 OFFSET "+strconv.Itoa(most), entries), new(int))
	if err != nil {
		return err
	}
	if tooMany {
		return rollup.ErrNotSummed
	}

	b := t.statement("SELECT "+countedColumns+", id FROM (SELECT * FROM %s WHERE run_created_at BETWEEN %s AND %s) AS entries%s",
		entries, times.First, times.Last, sqltext.Text(t.joinRuns()))
	var run rollup.Change
	var id string
	seen := map[string]bool{}
	return t.each(ctx, r.in, b, changeDest(&run, &id), func() {
		if !seen[id] {
			seen[id] = true
			visit(&run)
		}
	})
}

// Read implements [rollup.Snapshot].
func (r *tree) Read(ctx context.Context, times []rollup.Span, rooted bool, visit func(*rollup.Change, bool)) error {
	t := r.tables
	if err := t.useIndexes(ctx, r.in); err != nil {
		return err
	}
	const unlimited = 1 << 40
	maxPending, maxRuns := unlimited, unlimited
	if r.maxPending != 0 {
		maxPending = r.maxPending
	}
	if !rooted {
		maxPending, maxRuns = 0, maxUncounted
	}
	from, where := r.runsByTime()
	runs := t.lookUp(from, sqltext.And(where, r.inSpan("created_at")))
	b := t.statement(`SELECT * FROM (SELECT `+countedColumns+`, delta FROM {changes} WHERE tenant = %s LIMIT %s) AS pending
		UNION ALL SELECT * FROM (SELECT `+countedColumns+`, CAST(NULL AS bigint) FROM %s%s LIMIT %s) AS settled`,
		r.tenant, int64(maxPending), t.tuples(spanTuples(times)), runs, int64(maxRuns))

	var c rollup.Change
	var delta sql.NullInt64
	err := t.each(ctx, r.in, b, changeDest(&c, &delta), func() {
		if delta.Valid {
			c.N = delta.Int64
			maxPending--
		} else {
			c.N = 1
			maxRuns--
		}
		visit(&c, delta.Valid)
	})
	switch {
	case err != nil:
		return err
	case maxRuns == 0:
		return errNoCounts
	case maxPending == 0 && rooted:
		return errBacklog
	}
	return nil
}

// changeDest returns where to scan countedColumns, and then one more.
func changeDest(c *rollup.Change, next any) []any {
	code := func(key string) string { return labelOf(key).Value }
	return []any{
		&c.Created, &c.Workflow, decoded(&c.Name, fromASCII), (*string)(&c.Status),
		decoded(&c.Error, code), decoded(&c.Labels, splitLabels), decoded(&c.Finished, isSet), next,
	}
}
