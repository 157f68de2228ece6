package bundled

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/rollup"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// A walk finds the runs of a query in steps of bounded work.
//
// If one index serves the whole filter, one step is enough. Otherwise each step looks the
// same number of entries ahead in each index that serves a part of it, and takes the index in
// which they reach farthest: that of the narrowest term. The other terms are tested on its runs.
type walk struct {
	tables    *Tables
	in        conn.Session // may be nil
	tenant    tenant.ID
	selection stored.Selection
	sort      paging.Sort
	ascending bool

	after *stored.Key // how far it has come; nil at the beginning

	// unlimited says that whoever takes the steps reads all their runs, so each must have an end.
	unlimited bool

	stride   int // how many entries the next step looks at
	lastStep time.Time
}

// A step is the runs beyond where its walk stands, up to and including until. They come
// from a path, or are listed in keys, or are the one with the selection's id.
type step struct {
	until *stored.Key // nil in the last step
	path  *stored.Path
	keys  []stored.Key
	rest  stored.Selection // what is left to test of each
}

func (s *step) empty() bool { return s.path == nil && s.keys == nil && s.rest.ID == "" }

const (
	maxStride = 16384
	maxSearch = 8 * maxStride // in the index of words alone

	// glance is how many entries of each path are enough to tell which is the narrowest.
	glance = 256

	// quickStep is the time below which a step is followed by a longer one.
	quickStep = 10 * time.Millisecond
)

func (t *Tables) newWalk(q *storage.Query, stride int) *walk {
	return &walk{
		tables: t, tenant: q.Tenant, selection: stored.Select(q),
		sort: paging.SortOf(q), ascending: q.Ascending, stride: stride,
	}
}

// findNamedWorkflows lets the indexes by workflow serve a filter by name. The stored counts
// know which workflows have which names. Without them, each run is tested.
func (w *walk) findNamedWorkflows(ctx context.Context) error {
	const mostWorkflows = 64 // that are worth a seek each
	named := w.selection.Named
	if named == nil {
		return nil
	}
	tally := storage.Tally{ByWorkflow: true}
	count := func(in conn.Session) error {
		withNames := stored.Selection{Named: &filter.Workflows{Names: named.Names}}
		_, err := rollup.Count(ctx, w.tables.tree(in, w.tenant), &withNames, &tally)
		return err
	}
	var err error
	if w.in != nil {
		err = count(w.in)
	} else {
		err = w.tables.db.Snapshot(ctx, count)
	}
	if errors.Is(err, rollup.ErrDamaged) || errors.Is(err, errNoCounts) || len(tally.Counts.Workflows) > mostWorkflows {
		return nil
	}
	if err != nil {
		return err
	}
	var ids []string
	for id := range tally.Counts.Workflows {
		ids = append(ids, id)
	}
	w.selection.Narrow(ids)
	return nil
}

// seek returns the rest of the walk in one index.
func (w *walk) seek(p *stored.Path) seek {
	s := seek{tenant: w.tenant, path: p, ascending: w.ascending}
	if p.Sort() == w.sort {
		s.after = w.after
	}
	return s
}

// isAhead reports whether the walk has yet to come to a key.
func (w *walk) isAhead(key stored.Key) bool {
	return w.after == nil || precedes(*w.after, key, w.ascending)
}

// next returns the next step, of which at most limit runs are wanted.
func (w *walk) next(ctx context.Context, limit int) (*step, error) {
	if w.selection.Empty() {
		return &step{}, nil
	}
	if w.selection.ID != "" {
		return &step{rest: w.selection}, nil
	}
	paths := w.selection.Paths(w.sort, nil)
	rest := w.selection.Rest(&paths[0])
	servesAll := len(paths) == 1 && rest.Fields() == 0
	if servesAll && !w.unlimited {
		return &step{path: &paths[0], rest: rest}, nil
	}
	if w.unlimited && (servesAll || len(paths) > 1) { // most entries that it looks ahead at will be counted
		w.stride = maxStride
	}
	if time.Since(w.lastStep) < quickStep {
		w.stride = min(4*w.stride, maxSearch)
	}
	w.lastStep = time.Now()
	if len(paths) == 1 && paths[0].Keys == 0 && w.selection.Text != nil {
		return w.search(ctx, min(limit, 1024))
	}
	w.stride = min(w.stride, maxStride)
	return w.narrowest(ctx, paths, limit)
}

// narrowest returns a step on the path whose next entries reach farthest.
func (w *walk) narrowest(ctx context.Context, paths []stored.Path, limit int) (*step, error) {
	inOtherOrder := func(p stored.Path) bool { return p.Sort() != w.sort }
	if len(paths) > 1 && w.stride > glance && !slices.ContainsFunc(paths, inOtherOrder) {
		best, _, err := w.compare(ctx, paths, glance)
		if err != nil || best.until == nil {
			return best, err
		}
		paths = []stored.Path{*best.path}
	}
	best, short, err := w.compare(ctx, paths, w.stride)
	if err == nil && short != nil && best.until != nil {
		return w.sortAll(ctx, short, limit)
	}
	return best, err
}

// compare looks n entries ahead on each path, and returns a step on the one that reaches farthest.
// It also returns a path in the other order that is short enough to be sorted, if there is one.
func (w *walk) compare(ctx context.Context, paths []stored.Path, n int) (best *step, short *stored.Path, err error) {
	seeks := make([]seek, len(paths))
	for i := range paths {
		seeks[i] = w.seek(&paths[i])
	}
	ends, err := w.tables.ahead(ctx, w.in, seeks, n)
	if err != nil {
		return nil, nil, err
	}
	for i, end := range ends {
		switch {
		case paths[i].Sort() != w.sort:
			if end == nil {
				short = &paths[i]
			}
		case best == nil, best.until != nil && (end == nil || precedes(*best.until, *end, w.ascending)):
			best = &step{path: thinnest(&paths[i]), until: end, rest: w.selection.Rest(&paths[i])}
		}
	}
	return best, short, nil
}

// sortAll returns a step of the next runs of a short path that is in the other order.
func (w *walk) sortAll(ctx context.Context, short *stored.Path, limit int) (*step, error) {
	b, rest := w.tables.builder(), w.selection.Rest(short)
	columns := []string{"CAST(" + timeColumn(w.sort) + " AS text)", "sort_key"}
	b.Select(w.tables.runs(w.seek(short), columns, 2*maxStride, &rest))

	s := &step{rest: w.selection}
	var at string
	var sortKey stored.SortKey
	err := w.tables.each(ctx, w.in, b, []any{&at, &sortKey}, func() {
		time, damage := parseTime(w.sort, at)
		if key := (stored.Key{Time: time, Sort: sortKey}); damage == nil && w.isAhead(key) {
			s.keys = append(s.keys, key)
		}
	})
	slices.SortFunc(s.keys, stored.Key.Compare)
	s.keys = slices.Compact(s.keys)
	if !w.ascending {
		slices.Reverse(s.keys)
	}
	if len(s.keys) > limit {
		s.keys, s.until = s.keys[:limit], &s.keys[limit-1]
	}
	return s, err
}

// search returns a step of the next runs that may have the text, by the index of words.
//
// Looking ahead would take as long as the search itself. So the statement also returns an
// entry now and then by chance. Those fill its limit, and show how far it has come.
func (w *walk) search(ctx context.Context, wanted int) (*step, error) {
	t, text, limit := w.tables, w.selection.Text, wanted+8
	interval := 1 << bits.Len(uint(w.stride/limit|15)) // few numbers, few statements
	byChance := sqltext.Text(strings.Replace(t.flavor.oneIn, "%s", strconv.Itoa(interval), 1))
	words := &stored.Path{Keys: filter.ByText, Range: w.selection.Created}
	q := t.entries(w.seek(words), []string{"created_at", "sort_key", "words"}, limit)
	q.Where = append(q.Where, t.sql("coalesce(%s OR %s, true)", t.contains("words", text), byChance)) // NULL for long words
	b := t.builder()
	b.Select(q)

	s := &step{rest: w.selection}
	var last stored.Key
	var created int64
	var found sql.RawBytes
	rows := 0
	err := t.each(ctx, w.in, b, []any{&created, &last.Sort, &found}, func() {
		rows++
		last.Time = time.Unix(0, created).UTC()
		if len(found) == 0 || bytes.Contains(found, text) {
			s.keys = append(s.keys, last)
		}
	})
	if rows == limit {
		s.until = &last
	}
	return s, err
}

// statement returns the one for some columns of the next runs of a step. A run that has
// several values of a label may come as often, side by side.
func (w *walk) statement(s *step, columns []string, limit int) *keyset.Builder {
	t := w.tables
	if s.path != nil {
		b, within := t.builder(), w.seek(s.path)
		within.until = s.until
		b.Select(t.runs(within, columns, limit, &s.rest))
		return b
	}
	from := w.byKeys(s.keys)
	if s.rest.ID != "" {
		from = w.byID(s.rest.ID)
	}
	return t.statement("SELECT "+strings.Join(columns, ", ")+" FROM %s AND %s LIMIT %s", from, t.condition(&s.rest), int64(limit))
}

// byID returns what follows FROM for one run, if the walk has yet to come to it.
func (w *walk) byID(id string) sqltext.Cond {
	run := w.tables.sql("{runs} WHERE tenant = %s AND id = %s", w.tenant, id)
	if w.after == nil {
		return run
	}
	beyond := "<"
	if w.ascending {
		beyond = ">"
	}
	return sqltext.Format("%s AND ("+timeColumn(w.sort)+", sort_key) "+beyond+" (%s, %s)",
		run, timeValue(w.sort, w.after.Time), string(w.after.Sort))
}

// byKeys is byID for the runs at some keys, in their order. One that has moved since would be
// out of order, and is left out.
func (w *walk) byKeys(keys []stored.Key) sqltext.Cond {
	t := w.tables
	var tuples [][]any
	for _, key := range keys {
		if w.isAhead(key) {
			tuples = append(tuples, []any{w.tenant, key.Sort.ID(), timeValue(w.sort, key.Time), key.Sort})
		}
	}
	return t.sql("%s WHERE CAST("+timeColumn(w.sort)+" AS text) = %s AND sort_key = %s",
		t.runsOf(tuples), t.field(2, "text"), t.field(3, "text"))
}
