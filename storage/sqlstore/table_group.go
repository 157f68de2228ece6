package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// scan counts q's rows in some ways, in one pass.
func (c *counter) scan(ctx context.Context, q keyset.Query, timed []sqltext.Cond, in ways, limit string) error {
	var inner []sqltext.Cond
	var outer, groupBy []string
	add := func(value sqltext.Cond, read func(name string) (selected, key string)) {
		name := "c" + strconv.Itoa(len(inner))
		selected, key := read(name)
		inner, outer, groupBy = append(inner, sqltext.Wrap("", value, " AS "+name)), append(outer, selected), append(groupBy, key)
	}
	asItIs := func(name string) (string, string) { return name, name }
	// A column is grouped as an index has it, where that tells all its values apart.
	addColumn := func(of *column) {
		if _, inexact := of.Exact(""); inexact {
			add(sqltext.Text(of.Grouped()), asItIs)
		} else {
			add(sqltext.Text(of.SQL), func(name string) (string, string) { return of.As(name).Grouped(), of.As(name).Compared() })
		}
	}
	if status := c.status; in == inLabels {
		outer = append(outer, "NULL")
	} else if status.rules != "" {
		add(sqltext.Text(status.Selected()), asItIs)
	} else { // a status is then worked out once for each group
		add(sqltext.Text(status.SQL), func(name string) (string, string) {
			status.column = status.As(name)
			return status.Selected(), status.Compared()
		})
	}
	size := "count(*)"
	if c.mayRepeat() {
		inner, size = append(inner, sqltext.Text(c.dialect.Bytes(&c.id.Column)+" AS run")), "count(DISTINCT run)"
	}
	switch {
	case in&inTotals == 0 || !c.tally.ByWorkflow:
		outer = append(outer, "NULL")
	case c.along == nil:
		addColumn(c.workflow)
	default:
		add(sqltext.Text(c.workflow.SQL), func(name string) (string, string) { return c.workflow.As(name).Grouped(), name })
		size = fmt.Sprintf("CASE WHEN min(%s) <> max(%[1]s) THEN %d ELSE count(*) END", c.dialect.Bytes(&c.workflow.As(groupBy[1]).Column), mixed)
		if keys := leading(c.along, c.keysFor(plainFilters)); slices.Index(keys, c.workflow) < slices.Index(keys, c.status.column) {
			slices.Reverse(groupBy)
		}
	}
	if in&inBuckets != 0 && c.edges != nil {
		add(c.dialect.Bucket(&c.created.Key.Column, c.edges), asItIs)
	} else {
		outer = append(outer, "0")
	}
	for _, l := range c.counted {
		if l.several() {
			add(sqltext.Text(l.selected), asItIs)
		} else {
			addColumn(l.value)
		}
	}
	computed := c.status.rules != "" || slices.ContainsFunc(c.counted, func(l *label) bool { return l.several() || l.value.Name == "" })
	if computed && limit == "" && c.traits.Guesses {
		limit = " LIMIT " + strconv.Itoa(math.MaxInt) // or it would load and sort each column that an expression may need
	}
	from, end := " FROM (SELECT ", ") AS runs"
	if c.mayRepeat() && (computed || c.status.Name == "" || c.tally.ByWorkflow && c.workflow.Name == "") {
		// The rows of one run could be in different groups. This takes twice as long as DISTINCT.
		size, from = "count(*)", " FROM (SELECT joined.*, row_number() OVER (PARTITION BY run) AS nth"+from
		end = ") AS joined) AS runs WHERE nth = 1"
	}
	b := c.builder()
	b.Write(c.traits.Sifted[0], "SELECT ", size, ", ", strings.Join(outer, ", "))
	b.Cond(sqltext.Join(from, ", ", "", inner...))
	b.From(q.From, q.Where, timed, c.soundKeys())
	b.Write(limit, end, " GROUP BY ", strings.Join(groupBy, ", "), c.traits.Sifted[1])
	return c.collect(ctx, &b, in)
}

// collect notes the groups that a statement returns, as their size, their status,
// their workflow, their bucket and their labels.
func (c *counter) collect(ctx context.Context, b *keyset.Builder, in ways) error {
	var code sql.RawBytes
	g, values := group{ways: in}, make([]Value, len(c.counted))
	dest, memory := []any{&g.runs, &code, &g.workflow, &g.bucket}, new(arena)
	for i := range values {
		values[i].arena, dest = memory, append(dest, (*valueScanner)(&values[i]))
	}
	groups := c.groups
	err := c.rows(ctx, b, func(rows *sql.Rows) (bool, error) {
		if err := rows.Scan(dest...); err != nil {
			return false, err
		}
		var mapped bool
		g.status, mapped = c.status.decode(code)
		c.unmapped = c.unmapped || !mapped && in != inLabels
		g.labels, memory.row = nil, memory.row[:0]
		for i, l := range c.counted {
			shown, _ := c.valuesOf(nil, l, &values[i])
			slices.Sort(shown)
			g.labels = append(g.labels, slices.Compact(shown))
		}
		groups = append(groups, g)
		return true, nil
	})
	if err == nil {
		c.groups = groups
	}
	return err
}

// add puts the groups in the tally.
func (c *counter) add() {
	t, workflows := c.tally, map[sql.NullString]int{}
	for _, g := range c.groups {
		if g.ways&inBuckets != 0 && g.bucket > 0 {
			t.AddBucket(t.Edges[g.bucket-1], g.status, g.runs)
		}
		if g.ways&inTotals != 0 {
			t.AddStatus(g.status, g.runs)
			workflows[g.workflow] += g.runs
		} else if g.ways != inLabels {
			continue
		}
		for i, values := range g.labels {
			for _, value := range values {
				t.AddLabel(c.counted[i].name, value, g.runs)
			}
		}
	}
	for stored, runs := range workflows {
		id, name := c.OtherWorkflow, ""
		if stored.Valid {
			id, name = c.workflowOf(stored.String)
		}
		if t.ByWorkflow {
			t.AddWorkflow(id, name, runs)
		}
	}
}
