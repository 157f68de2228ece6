package ui

import (
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/storage/codec"
)

// The values of the labels subject, workspace and parent are ids, which may be encoded. The
// search box and the chips have the names behind them.

func holdsIDs(f filter.Field) bool {
	return f == filter.LabelSubject || f == filter.LabelWorkspace || f == filter.LabelParent
}

// inWords returns e with a name for each such id.
func inWords(e filter.Expr) filter.Expr {
	return filter.Rewrite(e, func(t filter.Test) filter.Expr {
		if t.Op == filter.Equal && holdsIDs(t.Field) {
			t.Value = display.LabelValue(string(t.Field), t.Value)
		}
		return t
	})
}

// inIDs undoes [inWords]. What was typed may also be an id already.
func (v *visit) inIDs(e filter.Expr) filter.Expr {
	return filter.Rewrite(e, func(t filter.Test) filter.Expr {
		switch {
		case t.Op != filter.Equal || t.Value == "":
		case t.Field == filter.LabelSubject:
			return filter.Is(t.Field, t.Value, codec.Subject().Encode(t.Value))
		case t.Field == filter.LabelWorkspace:
			return filter.Is(t.Field, t.Value, codec.Tenant().Encode(t.Value))
		case t.Field == filter.LabelParent:
			var anyOf filter.Or
			for _, id := range v.opaqueIDs(t.Value) {
				anyOf = append(anyOf, filter.Is(t.Field, string(v.caller.Tenant)+"/"+id))
			}
			return anyOf
		}
		return t
	})
}
