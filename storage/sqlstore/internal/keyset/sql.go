package keyset

import (
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A Builder writes a statement and collects its arguments.
type Builder struct {
	Dialect dialect.Dialect

	// Opaque hides the values from the planner, which may otherwise plan
	// each execution anew. They must be strings and int64s that are compared with
	// text and bigint.
	Opaque bool

	Size int // that the text is expected to have

	text strings.Builder
	args []any
}

// Write appends SQL text.
func (b *Builder) Write(texts ...string) {
	if b.text.Cap() == 0 {
		b.text.Grow(max(320, b.Size))
	}
	for _, text := range texts {
		b.text.WriteString(text)
	}
}

// Bind appends a placeholder for value or, if that is a [sqltext.Cond], the Cond.
func (b *Builder) Bind(value any) {
	if c, ok := value.(sqltext.Cond); ok {
		b.Cond(c)
		return
	}
	b.args = append(b.args, value)
	b.Write(b.Dialect.Placeholder(len(b.args), value, b.Opaque))
}

// Cond appends c.
func (b *Builder) Cond(c sqltext.Cond) {
	for i, value := range c.Values {
		b.Write(c.Texts[i])
		b.Bind(value)
	}
	b.Write(c.Texts[len(c.Values)])
}

// Statement returns what has been written.
func (b *Builder) Statement() (sql string, args []any) { return b.text.String(), b.args }
