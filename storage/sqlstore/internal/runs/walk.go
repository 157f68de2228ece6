package runs

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/tenant"
)

// A walk finds the runs of a query in steps of bounded work.
//
// If one index serves the whole filter, one step is enough. Otherwise each step
// looks the same number of entries ahead on every path, and takes the path on
// which they reach farthest: that of the narrowest term. The other terms are
// tested on its runs.
type walk struct {
	seek                   // the current step, and how far the walk has come
	in        conn.Session // may be nil
	selection stored.Selection
	byFinish  bool
	paths     []stored.Path

	rest   stored.Selection   // what the step tests of each run
	keep   string             // if set, the step only skims; see [keyset.Query]
	picked []storage.Position // the runs of a step without a path, unless it looks one up by its id

	stride  int // how many entries the next step looks at
	stepped time.Time
}

const (
	maxStride = 16384
	maxSearch = 16 * maxStride // in the index of words alone

	// quickStep is the time below which a step is followed by a longer one.
	quickStep = 20 * time.Millisecond
)

// newWalk returns nil if q selects nothing.
func (t *Tables) newWalk(in conn.Session, q *storage.Query, stride int) *walk {
	w := &walk{
		seek: seek{Tables: t, tenant: q.Tenant, ascending: q.Ascending, after: q.After},
		in:   in, selection: stored.Select(q), byFinish: q.ByFinish, stride: stride,
	}
	if w.selection.Named != nil {
		w.selection.Narrow(nil)
		w.selection.Named = nil
	}
	if w.selection.Workflows != nil && len(w.selection.Workflows) == 0 {
		return nil
	}
	return w
}

// step moves on to the next stretch, of which at most limit runs are wanted. It is
// the last if w.until is nil.
func (w *walk) step(ctx context.Context, limit int) error {
	if w.until != nil {
		w.after = w.until
	}
	if w.path, w.until, w.picked, w.rest = nil, nil, nil, w.selection; w.selection.ID != "" {
		return nil
	}
	if w.paths == nil {
		w.paths = w.selection.Paths(stored.SortOf(&storage.Query{ByFinish: w.byFinish}), nil)
	}
	if rest := w.selection.Rest(&w.paths[0]); len(w.paths) == 1 && rest.Fields() == 0 {
		w.path, w.rest = &w.paths[0], rest
		return nil
	}
	if time.Since(w.stepped) < quickStep {
		w.stride = min(4*w.stride, maxSearch)
	}
	if w.stepped = time.Now(); len(w.paths) == 1 && w.paths[0].Keys == 0 && w.selection.Text != nil {
		return w.search(ctx, min(limit, 1024))
	}
	w.stride = min(w.stride, maxStride)

	seeks := make([]seek, len(w.paths))
	for i := range seeks {
		if seeks[i] = w.seek; (w.paths[i].Keys&filter.ByFinished != 0) != w.byFinish {
			seeks[i].after = nil
		}
		seeks[i].path = &w.paths[i]
	}
	ends, err := w.ahead(ctx, w.in, seeks, w.stride)
	if err != nil {
		return err
	}
	var short *seek // a path in the other order, and short enough to be sorted
	for i, end := range ends {
		switch {
		case (w.paths[i].Keys&filter.ByFinished != 0) != w.byFinish:
			if end == nil {
				short = &seeks[i]
			}
		case w.path == nil, w.until != nil && (end == nil || precedes(w.until, end, w.ascending)):
			w.path, w.until = &w.paths[i], end
		}
	}
	if short != nil && w.until != nil {
		return w.pick(ctx, short, limit)
	}
	w.rest = w.selection.Rest(w.path)
	return nil
}

// sortColumn is that of the time which orders the walk.
func (w *walk) sortColumn() string {
	if w.byFinish {
		return "finished_at"
	}
	return "created_at"
}

// pick makes a step of the next runs of a short path that is in the other order.
func (w *walk) pick(ctx context.Context, short *seek, limit int) error {
	b, rest := w.statement(), w.selection.Rest(short.path)
	b.Select(short.runs([]string{"CAST(" + w.sortColumn() + " AS text)", "id"}, 2*maxStride, &rest))
	var value, id string
	err := w.each(ctx, w.in, b, []any{&value, &id}, func() {
		if p, err := positionOf(value, id, w.byFinish); err == nil && (w.after == nil || precedes(w.after, &p, w.ascending)) {
			w.picked = append(w.picked, p)
		}
	})
	if slices.SortFunc(w.picked, storage.Position.Compare); !w.ascending {
		slices.Reverse(w.picked)
	}
	if w.path, w.until, w.picked = nil, nil, slices.Compact(w.picked); len(w.picked) > limit {
		w.picked, w.until = w.picked[:limit], &w.picked[limit-1]
	}
	return err
}

// search makes a step of the next runs that may have the text, by the index of words.
//
// Looking ahead would take as long as the search itself. So the statement also returns
// an entry now and then by chance, which shows how far it has come, and so ends it.
func (w *walk) search(ctx context.Context, limit int) error {
	s := w.seek
	s.path, limit = &stored.Path{Keys: filter.ByText, Range: w.selection.Created}, limit+8
	b, q := w.statement(), s.query([]string{"created_at", "id", "words"}, limit)
	chance := strings.Replace(w.Flavor.chance, "#", strconv.Itoa(1<<bits.Len(uint(w.stride/limit|15))), 1)
	q.Where = append(q.Where, sqlOf("coalesce(", w.Flavor.contains("words", w.selection.Text), " OR ", chance, ", true)"))
	b.Select(q)
	var last storage.Position
	var created int64
	var words sql.RawBytes
	n := 0
	err := w.each(ctx, w.in, b, []any{&created, &last.TieKey, &words}, func() {
		if n, last.CreatedAt = n+1, time.Unix(0, created).UTC(); len(words) == 0 || bytes.Contains(words, w.selection.Text) {
			w.picked = append(w.picked, last)
		}
	})
	if n == limit {
		w.until = &last
	}
	return err
}

// empty reports whether the step is known to have no runs.
func (w *walk) empty() bool { return w.path == nil && w.selection.ID == "" && len(w.picked) == 0 }

// hasRuns reports whether the index of the step holds a copy of each small run.
func (w *walk) hasRuns() bool { return w.path != nil && w.index(w.path.Keys).HasRuns }

// runs returns the statement for columns of the next runs of the step, and what to scan
// them into, given dest. A run that has several values of a label may come as often,
// side by side.
func (w *walk) runs(limit int, dest []any, columns ...string) (*keyset.Builder, []any) {
	if w.path == nil {
		return w.byKey(limit, columns), dest
	}
	b, q := w.statement(), w.seek.runs(columns, limit, &w.rest)
	q.Keep = w.keep
	switch f := w.Flavor; {
	case len(columns) > 1 || w.hasRuns():
	case f.late != "" && len(q.Branches) > 1:
		// Each step of a merge keeps copies of a row, so the runs are fetched after it.
		q.Columns, q.Merged = []string{f.rowID}, "(SELECT "+columns[0]+" FROM "+w.Runs+f.late+")"
	case f.byRow != "" && w.path.Keys == filter.ByLabel && w.rest.Fields() == 0:
		q.From, q.Columns = w.Labels+f.byRow, []string{fmt.Sprintf(f.ofRow, columns[0])}
	}
	return b, b.Rows(q, dest)
}

// byKey is runs for a step without a path.
func (w *walk) byKey(limit int, columns []string) *keyset.Builder {
	b := w.statement("SELECT ", strings.Join(columns, ", "), " FROM ")
	if id := w.selection.ID; id != "" {
		b.Cond(sqlOf(w.Runs, byID(tenant.RunID{Tenant: w.tenant, Opaque: id})))
		if w.after != nil {
			beyond := map[bool]string{false: " < (", true: " > ("}[w.ascending]
			b.Cond(sqlOf(" AND (", w.sortColumn(), ", id)", beyond))
			b.Bind(timeValue(w.after.CreatedAt, w.byFinish))
			b.Cond(sqlOf(", ", text(w.after.TieKey), ")"))
		}
	} else {
		var keys [][]any
		for i, p := range w.picked {
			if w.after == nil || precedes(w.after, &w.picked[i], w.ascending) {
				keys = append(keys, []any{w.tenant, p.TieKey, timeValue(p.CreatedAt, w.byFinish)})
			}
		}
		// A run that has moved since it was picked would be out of order.
		b.Cond(sqlOf(w.byKeys(keys, ""), " WHERE CAST(", w.sortColumn(), " AS text) = ", w.field(2, "text")))
	}
	b.Cond(sqlOf(" AND ", w.sift(&w.rest), " LIMIT ", int64(limit)))
	return b
}
