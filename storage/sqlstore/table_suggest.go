package sqlstore

import (
	"context"
	"slices"

	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A Suggestion is an index that a table does without, but would be faster with.
type Suggestion struct {
	For string // as in "the filter by the label branch"

	// Statements create it, as those of an [IndexError] do.
	Statements []string
}

// SuggestIndexes returns an index for each filter and sort that has none, and that
// can have one. It reads only the catalogue. [TableStore.Ready] takes up new indexes.
func (s *TableStore) SuggestIndexes(ctx context.Context) (all []Suggestion, err error) {
	err = s.db.Read(ctx, func(in conn.Session) error {
		m, err := readMapping(ctx, in, &s.table)
		if err != nil {
			return err
		}
		a := adviser{mapping: m, in: in}
		a.advise(ctx)
		all = a.all
		return a.err
	})
	return all, wrap("suggest indexes", err)
}

type adviser struct {
	*mapping
	in  Querier
	all []Suggestion
	err error
}

func (a *adviser) advise(ctx context.Context) {
	tie, tenant := a.tie.column, a.keysFor(0)
	if tie.Name == "" {
		tie = nil
	}
	for _, l := range a.lists(plainFilters) {
		if l.Tie = tie; a.lacks(l) {
			a.list(ctx, a.table, l)
		}
	}
	if !a.id.RowID && a.seek(a.id) == nil {
		a.list(ctx, a.table, catalog.List{Name: "a look-up by id", Keys: []*column{a.id}, Suffix: "key"})
	}
	if k := a.finished; k != nil && k.Order.Name+k.Order.Indexed != "" && a.pathFor(k, tenant) == nil {
		a.list(ctx, a.table, catalog.List{Name: "the filter and the sort by finish time", Keys: tenant, Time: k.Order, Tie: tie, Suffix: "finished"})
	}
	for _, l := range a.labels {
		name := "the filter by the label " + l.name
		switch {
		case l.side != nil:
			a.side(ctx, name, l)
		case l.source != nil:
			if definition := a.dialect.SetIndex(&l.source.Column); definition != "" && !a.hasSpecialIndex(l.source) {
				a.want(ctx, name, a.table, catalog.Want{Suffix: "_" + l.source.Name + "_values", Definition: definition})
			}
		case l.value.Name != "" && l.value.IsKey():
			if keys := append(slices.Clip(tenant), l.value); !slices.ContainsFunc(tenant, l.value.Same) && a.pathFor(a.created, keys) == nil {
				a.list(ctx, a.table, catalog.List{Name: name, Keys: keys, Time: a.created.Order, Tie: tie})
			}
		}
	}
}

// side suggests the indexes that find a run's values, and a value's runs.
func (a *adviser) side(ctx context.Context, name string, l *label) {
	t := l.side.table
	if t == nil || l.side.own == nil {
		return
	}
	run := t.Column(sqltext.Name(l.side.other))
	if run == nil {
		return
	}
	var fixed []*column
	for _, c := range t.Columns {
		if l.side.fixes(c.Name) && c.Name != l.value.Name {
			fixed = append(fixed, t.Column(c.Name))
		}
	}
	if !slices.ContainsFunc(t.Indexes, func(x dialect.Index) bool {
		i := slices.IndexFunc(x.Columns, func(part dialect.IndexColumn) bool { return !l.side.fixes(part.Name) })
		return x.Usable && i >= 0 && x.Columns[i].Name == run.Name
	}) && !run.RowID {
		a.list(ctx, t, catalog.List{Name: "showing the label " + l.name, Keys: []*column{run}, Suffix: "key"})
	}
	if _, ok := l.side.byValue(l); !ok && l.value.Name != "" {
		a.list(ctx, t, catalog.List{Name: name, Keys: append(fixed, l.value), Suffix: "key"})
	}
}

// list suggests the index for l, unless there can be none.
func (a *adviser) list(ctx context.Context, t *catalog.Table, l catalog.List) {
	if suffix, definition, err := t.Define(l); err == nil {
		a.want(ctx, l.Name, t, catalog.Want{Suffix: suffix, Definition: definition})
	}
}

func (a *adviser) want(ctx context.Context, name string, t *catalog.Table, w catalog.Want) {
	var missing catalog.Missing
	w.Fits = func(dialect.Index) bool { return false }
	if _, err := missing.Find(ctx, a.in, t, w); err != nil {
		a.err = err
	} else if i := slices.IndexFunc(a.all, func(s Suggestion) bool { return slices.Equal(s.Statements, missing.Statements) }); i >= 0 {
		a.all[i].For += ", and " + name // labels may share a table or a column
	} else {
		a.all = append(a.all, Suggestion{name, missing.Statements})
	}
}
