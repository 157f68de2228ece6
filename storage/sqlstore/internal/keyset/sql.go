package keyset

import (
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A Builder writes a statement and collects its arguments.
type Builder struct {
	Dialect dialect.Dialect

	// Opaque hides the values from a planner that is steered, which may otherwise plan
	// each execution anew. They must be strings and int64s that are compared with
	// text and bigint.
	Opaque bool

	text strings.Builder
	args []any
}

// Write appends SQL text.
func (b *Builder) Write(texts ...string) {
	if b.text.Cap() == 0 {
		b.text.Grow(512)
	}
	for _, text := range texts {
		b.text.WriteString(text)
	}
}

// Bind appends a placeholder for value or, if that is a [sqltext.Cond], the Cond.
func (b *Builder) Bind(value any) {
	if c, ok := value.(sqltext.Cond); ok {
		b.Cond(c)
	} else if b.Opaque {
		b.bindOpaque(value)
	} else {
		b.Write(b.placeholder(value))
	}
}

// bindOpaque is Bind for a string or an int64 that a steered planner must not see.
func (b *Builder) bindOpaque(value any) {
	steering := b.Dialect.Extras().Steering
	if steering == nil {
		b.Write(b.placeholder(value))
		return
	}
	cast := "::bigint"
	if _, isText := value.(string); isText {
		cast = "::text"
	}
	before, after, _ := strings.Cut(steering.Opaque, "%s")
	b.Write(before, b.placeholder(value), cast, after)
}

func (b *Builder) placeholder(value any) string {
	b.args = append(b.args, value)
	return b.Dialect.Placeholder(len(b.args))
}

// Cond appends c.
func (b *Builder) Cond(c sqltext.Cond) {
	for i, value := range c.Values {
		b.Write(c.Texts[i])
		b.Bind(value)
	}
	b.Write(c.Texts[len(c.Values)])
}

// From writes the clauses FROM and WHERE.
func (b *Builder) From(from string, where ...[]sqltext.Cond) {
	b.Write(" FROM ", from)
	keyword := " WHERE "
	for _, conds := range where {
		for _, c := range conds {
			b.Write(keyword)
			b.Cond(c)
			keyword = " AND "
		}
	}
}

// Statement returns what has been written.
func (b *Builder) Statement() (sql string, args []any) { return b.text.String(), b.args }

// Hide returns the right side of a comparison so that a steered planner cannot see it.
func Hide(d dialect.Dialect, arg any) any {
	if steering := d.Extras().Steering; steering != nil {
		return sqltext.Format(steering.Opaque, arg)
	}
	return arg
}
