package runs

import (
	"context"
	"database/sql"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/rollup"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// A tree is a tenant's counts in a transaction, as package rollup sees them.
type tree struct {
	*Tables
	in      conn.Session
	tenant  tenant.ID
	pending int // how many changes Read has met
}

func (t *tree) owns() sqltext.Cond { return sqlOf("tenant = ", text(t.tenant)) }

// ownsRun is owns for the thinnest index of runs by time.
func (t *tree) ownsRun() sqltext.Cond {
	x := t.index(filter.ByText)
	owns := sqltext.Compare(x.Tenant, "=", string(t.tenant))
	if x.Predicate != "" {
		return sqltext.And(owns, sqltext.Text(x.Predicate))
	}
	return owns
}

// inSpan is the condition that a column lies in the span that a tuple begins with.
func (t *tree) inSpan(column string) string {
	return " AND " + column + " BETWEEN " + t.field(0, "bigint") + " AND " + t.field(1, "bigint")
}

// Load implements [rollup.Loader].
func (t *tree) Load(ctx context.Context, wanted []rollup.Wanted) (nodes []rollup.Node, err error) {
	var spans [2][][]any
	for _, w := range wanted {
		i := 0
		if w.Workflows {
			i = 1
		}
		spans[i] = append(spans[i], []any{w.First, w.Last})
	}
	from := func(i int) sqltext.Cond {
		return sqlOf(t.list(spans[i]), t.lookUp(t.Counts, t.owns(), t.inSpan("node")))
	}
	b := t.statement("SELECT node, statuses, workflows FROM ", from(1), " UNION ALL SELECT node, statuses, NULL FROM ", from(0))
	var n rollup.Node
	err = t.each(ctx, t.in, b, []any{&n.Key, &n.Statuses, &n.Workflows}, func() { nodes = append(nodes, n) })
	return nodes, err
}

// Save implements [rollup.Tree].
func (t *tree) Save(ctx context.Context, gone []rollup.Span, nodes []rollup.Node) error {
	for _, s := range gone {
		if _, err := t.exec(ctx, t.in, t.statement("DELETE FROM ", t.Counts, " WHERE ", t.owns(), " AND node BETWEEN ", s.First, " AND ", s.Last)); err != nil {
			return err
		}
	}
	x := bulk.Insert{Table: t.Counts, Columns: "tenant, node, statuses, workflows", Tail: bulk.Replace("tenant, node", "statuses, workflows")}
	for _, n := range nodes {
		x.Args = append(x.Args, string(t.tenant), n.Key, n.Statuses, n.Workflows)
	}
	_, err := x.Run(ctx, t.DB, t.in)
	return err
}

// Settled implements [rollup.Tree].
func (t *tree) Settled(ctx context.Context, times rollup.Span) (changes []rollup.Change, err error) {
	within := sqlOf(" AND created_at BETWEEN ", times.First, " AND ", times.Last)
	b := t.statement("SELECT "+changeColumns+", CAST(sum(n) AS bigint) FROM (",
		"SELECT "+changeColumns+", 1 AS n FROM ", t.index(filter.ByText).From, " WHERE ", t.ownsRun(), within,
		" UNION ALL SELECT "+changeColumns+", -n FROM ", t.Changes, " WHERE ", t.owns(), within,
		") AS both_kinds GROUP BY "+changeColumns+" HAVING sum(n) <> 0")
	var c rollup.Change
	err = t.each(ctx, t.in, b, changeDest(&c, &c.N), func() { changes = append(changes, c) })
	return changes, err
}

func changeDest(c *rollup.Change, n any) []any {
	return []any{&c.Created, &c.Workflow, (*string)(&c.Status), (*errorCode)(&c.Error), n}
}

// An errorCode is read from the column error.
type errorCode string

// Scan implements [sql.Scanner].
func (c *errorCode) Scan(src any) error {
	var key sql.NullString
	err := key.Scan(src)
	*c = errorCode(labelOf(key.String).Value)
	return err
}

// Ahead implements [rollup.Tree].
func (t *tree) Ahead(ctx context.Context, since int64, n int) (int64, error) {
	last := rollup.Always.Last
	_, err := t.one(ctx, t.in, t.statement("SELECT created_at FROM ", t.index(filter.ByText).From, " WHERE ", t.ownsRun(),
		" AND created_at BETWEEN ", since, " AND ", last, " ORDER BY created_at LIMIT 1 OFFSET ", int64(n)), &last)
	return last, err
}

// Read implements [rollup.Snapshot].
func (t *tree) Read(ctx context.Context, times []rollup.Span, visit func(*rollup.Change, bool)) error {
	spans := make([][]any, len(times))
	for i, s := range times {
		spans[i] = []any{s.First, s.Last}
	}
	b := t.statement("SELECT "+changeColumns+", n FROM ", t.Changes, " WHERE ", t.owns())
	if len(spans) > 0 {
		if err := t.steady(ctx, t.in); err != nil {
			return err
		}
		b.Cond(sqlOf(" UNION ALL SELECT "+changeColumns+", NULL FROM ", t.list(spans),
			t.lookUp(t.index(filter.ByText).From, t.ownsRun(), t.inSpan("created_at"))))
	}
	var c rollup.Change
	var n sql.NullInt64
	return t.each(ctx, t.in, b, changeDest(&c, &n), func() {
		if c.N = 1; n.Valid {
			c.N, t.pending = n.Int64, t.pending+1
		}
		visit(&c, n.Valid)
	})
}
