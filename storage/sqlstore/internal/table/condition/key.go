package condition

import (
	"math"
	"slices"
	"strconv"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// A Key is the condition that a column has one of some values. No row has two of Values.
type Key struct {
	Column *dialect.Column
	Values []Value

	// Others, if set, returns a condition on the column, or on that under another name.
	// Any value that meets it will do too. Only the database can say which those are.
	Others func(*dialect.Column) sqltext.Cond
}

// A Value is one that a key may have.
type Value struct {
	Arg  any            // the right side of the comparison, or nil for NULL
	Also []sqltext.Cond // must hold too
}

func (k Key) empty() bool { return k.Values == nil && k.Others == nil }

// Cond returns k as one condition.
func (k Key) Cond() sqltext.Cond {
	var args []any
	var each, alternatives []sqltext.Cond
	for _, v := range k.Values {
		if v.Arg == nil {
			alternatives = append(alternatives, sqltext.Text(k.Column.SQL+" IS NULL"))
			continue
		}
		equal := sqltext.Compare(k.Column.Compared(), "=", v.Arg)
		args, each = append(args, v.Arg), append(each, sqltext.And(append([]sqltext.Cond{equal}, v.Also...)...))
	}
	if len(args) > 1 { // not every planner sees a list in an OR
		in := sqltext.Join(k.Column.Compared()+" IN (", ", ", ")", args...)
		if slices.ContainsFunc(k.Values, func(v Value) bool { return v.Also != nil }) {
			in = sqltext.And(in, sqltext.Or(each...))
		}
		each = []sqltext.Cond{in}
	}
	if k.Others != nil {
		alternatives = append(alternatives, k.Others(k.Column))
	}
	return sqltext.Or(append(each, alternatives...)...)
}

// canEncode reports whether a statement can name a text.
func (c *compiler) canEncode(text string) bool {
	return c.req.CanEncode == nil || c.req.CanEncode(text)
}

// key returns the condition that a column holds one of some texts, byte for byte.
func (c *compiler) key(column *dialect.Column, texts []string) Key {
	k := Key{Column: column}
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		v, ok := column.Parse(text)
		if !ok || !c.canEncode(text) {
			continue
		}
		value := Value{Arg: column.Arg(v)}
		if !column.Exact {
			value.Also = []sqltext.Cond{column.SameBytes(text)}
		}
		k.Values = append(k.Values, value)
	}
	return k
}

// anyTypeKey is key for a column whose values are listed as their text, of whatever type
// an untyped database keeps them.
func (c *compiler) anyTypeKey(column *dialect.Column, texts []string) Key {
	k := c.key(column, texts)
	if !c.m.Dialect.Traits().Untyped || column.RowID || column.Name == "" && column.Kind == dialect.Text {
		return k
	}
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		same := []sqltext.Cond{column.SameBytes(text)}
		k.Values = append(k.Values, Value{Arg: c.m.Dialect.Arg(&dialect.Column{Kind: dialect.Bytes}, text)})
		if _, isInteger := column.Parse(text); column.Kind == dialect.Integer && !isInteger {
			k.Values = append(k.Values, Value{text, same})
		}
		if column.Kind != dialect.Other {
			continue
		}
		// Without a type, nothing makes a number of the text.
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			k.Values = append(k.Values, Value{n, same})
		} else if f, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(f) {
			k.Values = append(k.Values, Value{f, same})
		}
	}
	return k
}

// statuses returns the key for the stored values that can have one of some statuses.
func (c *compiler) statuses(wanted filter.StatusSet) Key {
	s := &c.m.Status
	k := Key{Column: s.Column}
	for _, known := range s.Known {
		if known.Statuses&wanted == 0 {
			continue
		}
		v := Value{Arg: sqltext.Text(known.Literal)} // a literal, which the database can match to a partial index
		if known.Statuses&^wanted != 0 {
			v.Also = []sqltext.Cond{s.Among(wanted)}
		}
		k.Values = append(k.Values, v)
	}
	if wanted.Has(s.Other) {
		k.Others = s.Unmapped
		if s.Column.Nullable {
			k.Values = append(k.Values, Value{})
		}
	}
	return k
}

func (c *compiler) workflows(t filter.Workflows) test {
	stored := slices.Clone(t.Names)
	var prefixes []string
	for i, id := range slices.Concat(t.IDs, t.Names) { // a workflow without a name is known by its id
		whole, digest := mapping.Decode(c.m.Codecs.Workflow, id)
		stored = append(stored, whole...)
		if digest != nil && i < len(t.IDs) {
			prefixes = append(prefixes, digest.Text)
		}
	}
	k := c.anyTypeKey(c.m.Workflow, slices.DeleteFunc(stored, func(stored string) bool {
		id, name := c.m.WorkflowOf(stored)
		return !t.Match(&filter.Facts{WorkflowID: id, WorkflowName: name})
	}))
	if k.Column.Nullable && t.Match(&filter.Facts{WorkflowID: c.m.Spec.OtherWorkflow}) {
		k.Values = append(k.Values, Value{})
	}
	k.Others = c.beginsWith(prefixes)
	result := keyTest(k)
	result.narrowsOnly = k.Others != nil
	return result
}

func (c *compiler) id(t filter.ID) test {
	stored, digest := mapping.Decode(c.m.Codecs.ID, string(t))
	k := c.anyTypeKey(c.m.ID, stored)
	if digest == nil {
		return keyTest(k)
	}
	k.Others = c.beginsWith([]string{digest.Text})
	result := keyTest(k)
	result.narrowsOnly, result.digest = true, digest
	return result
}

// beginsWith returns Key.Others for the values that begin with one of some prefixes.
func (c *compiler) beginsWith(prefixes []string) func(*dialect.Column) sqltext.Cond {
	d := c.m.Dialect
	prefixes = slices.DeleteFunc(prefixes, func(prefix string) bool {
		return !d.Holds(&dialect.Column{Kind: dialect.Text}, prefix) || !c.canEncode(prefix)
	})
	if len(prefixes) == 0 {
		return nil
	}
	return func(column *dialect.Column) sqltext.Cond {
		if column.Kind != dialect.Text {
			return column.Present()
		}
		var each []sqltext.Cond
		for _, prefix := range prefixes {
			each = append(each, d.Begins(column, prefix))
		}
		return sqltext.Or(each...)
	}
}
