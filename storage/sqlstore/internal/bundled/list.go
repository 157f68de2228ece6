package bundled

import (
	"context"
	"database/sql"
	"fmt"
	"math/bits"
	"strconv"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/cut"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/tenant"
)

// A listing puts the runs of a walk on a page.
//
// It first reads nothing but their encoded values and sort keys. If one is damaged, it reads
// on with the other keys too. If one is so large that the page may have to leave members out,
// it reads the sizes of the rest, and then no more than the page can keep.
type listing struct {
	walk *walk
	page storage.Page
	out  *stored.Output

	members  uint32 // that the page wants
	maxBytes int    // of the page, or 0
	withKeys bool
	rec      record.Record

	share int // of maxBytes, for one run

	// Each of these is off while it is zero.
	maxRun    int // a run of more bytes comes as NULL
	maxMember int // members of more bytes are left out
	keepEqual int // for so many more runs, those of just that size are not
}

// List is [storage.Storage.ListRuns].
func (t *Tables) List(ctx context.Context, q *storage.Query, page storage.Page) error {
	l := t.newListing(q, page)
	t.db.YieldToLog(ctx, conn.OneStatement)
	if err := l.walk.findNamedWorkflows(ctx); err != nil {
		return err
	}
	for {
		s, err := l.walk.next(ctx, l.out.Wanted())
		if err != nil {
			return err
		}
		if err := l.readStep(ctx, s); err != nil || l.out.Full() {
			return err
		}
		if s.until == nil {
			l.out.End()
			return nil
		}
		if !l.out.Reach(*s.until) {
			return nil
		}
		l.walk.after = s.until
		t.db.YieldToLog(ctx, conn.ManyStatements)
	}
}

func (t *Tables) newListing(q *storage.Query, page storage.Page) *listing {
	l := &listing{
		walk: t.newWalk(q, min(max(4*q.Limit, 256), maxStride)),
		page: page, out: stored.NewOutput(q, page), members: record.All,
	}
	if storage.TallyOf(page) != nil { // the engine counts the runs, and so wants them all
		l.walk.stride = maxStride
	}
	l.walk.after = l.out.Start()
	if _, own := page.(paging.Page); own { // any other must be given every run whole
		l.members, l.maxBytes = record.All&^uint32(q.Drop), q.MaxBytes
	}
	if l.maxBytes > 0 {
		l.share = 1 << bits.Len(uint(l.maxBytes/q.Limit)) // few sizes, few statements
	}
	return l
}

func (l *listing) readStep(ctx context.Context, s *step) error {
	if l.maxMember == 0 {
		l.maxRun = l.share
	}
	for more := !s.empty(); more && !l.out.Full(); {
		var err error
		more, err = l.read(ctx, s)
		if err != nil {
			return err
		}
	}
	return nil
}

// A row is what a listing reads of a run.
type row struct {
	encoded sql.RawBytes
	sortKey stored.SortKey

	// These stand for a run that is damaged.
	workflow, name, status string
	created                int64
	finished               sql.NullString
}

// columns returns what to select, and where to scan it.
func (l *listing) columns(s *step, r *row) (columns []string, dest []any) {
	columns, dest = []string{l.shortestCopy(s), "sort_key"}, []any{&r.encoded, (*string)(&r.sortKey)}
	if l.withKeys {
		columns = append(columns, "workflow_id", "workflow_name", "status", "created_at", "finished_at")
		dest = append(dest, &r.workflow, &r.name, &r.status, &r.created, &r.finished)
	}
	return columns, dest
}

// shortestCopy returns the expression for the shortest copy of a run that the page can use.
func (l *listing) shortestCopy(s *step) string {
	value := l.capped("run")
	// Choosing a copy costs more than to bring the labels along, which are all that GET /runs drops.
	if l.members&record.Snapshot != record.Snapshot || l.maxMember != 0 {
		value = "CASE WHEN " + l.suffices("head_lacks") + " THEN head" +
			" WHEN " + l.suffices("body_lacks") + " THEN " + l.capped("body") +
			" ELSE " + value + " END"
	}
	if s.path != nil && l.walk.tables.index(s.path.Keys).HasRuns {
		return "coalesce(small_run, " + value + ")"
	}
	return value
}

func (l *listing) capped(column string) string {
	if l.maxRun == 0 {
		return column
	}
	return "CASE WHEN length(" + column + ") <= " + strconv.Itoa(l.maxRun) + " THEN " + column + " END"
}

// suffices returns the condition that the page has no use for what a copy lacks.
func (l *listing) suffices(lacks string) string {
	unwanted := lacks + " & " + strconv.Itoa(int(l.members)) + " = 0"
	if l.maxMember == 0 {
		return unwanted
	}
	largestKept := l.maxMember
	if l.keepEqual == 0 {
		largestKept--
	}
	return unwanted + " OR " + lacks + " >= " + strconv.FormatInt(int64(cut.Above(largestKept)), 10)
}

// read runs one statement, and reports whether the step may have more runs.
func (l *listing) read(ctx context.Context, s *step) (more bool, err error) {
	limit := l.out.Wanted()
	if l.keepEqual > 0 {
		limit = min(limit, l.keepEqual)
	}
	var r row
	var last stored.Key
	var taken int
	var tooLarge, needsKeys bool
	columns, dest := l.columns(s, &r)
	query, args := l.walk.statement(s, columns, limit).Statement()
	err = l.query(ctx, query, args, func(rows *sql.Rows) (bool, error) {
		if err := rows.Scan(dest...); err != nil {
			return false, err
		}
		if r.encoded == nil && l.maxRun != 0 {
			tooLarge = true
			return false, nil
		}
		damage := l.rec.Parse(r.encoded)
		if damage != nil && !l.withKeys {
			needsKeys = true
			return false, nil
		}
		key, err := l.add(&r, damage)
		if key != last && !l.out.AtCursor(key) {
			l.keepEqual = max(l.keepEqual-1, 0)
		}
		last = key
		taken++
		return !l.out.Full(), err
	})
	if err != nil || l.out.Full() {
		return false, err
	}
	if taken > 0 {
		l.walk.after = &last
	}
	switch {
	case tooLarge:
		return true, l.measure(ctx, s)
	case needsKeys:
		l.withKeys = true
		return true, nil
	}
	return taken == limit, nil
}

func (l *listing) query(ctx context.Context, query string, args []any, scan func(*sql.Rows) (bool, error)) error {
	db := l.walk.tables.db
	if l.maxMember == 0 {
		return db.Query(ctx, nil, query, args, scan)
	}
	// Its text has sizes in it, so it is not worth keeping prepared.
	return db.Read(ctx, func(in conn.Session) error { return db.Query(ctx, in, query, args, scan) })
}

// add puts a run on the page, and returns its key. Unless it is damaged, l.rec holds it.
func (l *listing) add(r *row, damage error) (stored.Key, error) {
	sort := l.walk.sort
	if damage == nil {
		l.out.Add(&l.rec, r.sortKey)
		return stored.Key{Time: sort.Time(&l.rec), Sort: r.sortKey}, nil
	}
	run := &storage.Run{
		ID: tenant.RunID{Tenant: l.walk.tenant, Opaque: r.sortKey.ID()}, CreatedAt: time.Unix(0, r.created).UTC(),
		WorkflowID: r.workflow, WorkflowName: fromASCII(r.name), Status: filter.Status(r.status), Damaged: true,
	}
	key := stored.Key{Time: run.CreatedAt, Sort: r.sortKey}
	var err error
	run.CompletedAt, err = parseTime(paging.ByFinish, r.finished.String)
	if sort == paging.ByFinish {
		if err != nil {
			return key, err
		}
		key.Time = run.CompletedAt
	}
	l.page.Warn(fmt.Errorf("run %q is listed from its keys: %w", run.ID, damage))
	l.out.AddDamaged(run, key)
	return key, nil
}

// measure finds which members of the next runs the page cannot keep. The last run that is
// asked for only shows that there are more, so it does not count.
func (l *listing) measure(ctx context.Context, s *step) error {
	w, onPage := l.walk, max(l.out.Left()-1, 1)
	var all [][]byte
	var sizes []byte
	var at string
	var key, last stored.Key
	b := w.statement(s, []string{"sizes", "CAST(" + timeColumn(w.sort) + " AS text)", "sort_key"}, l.out.Wanted())
	err := w.tables.each(ctx, nil, b, []any{&sizes, &at, &key.Sort}, func() {
		key.Time, _ = parseTime(w.sort, at) // reading the run reports any damage
		if key != last && !l.out.AtCursor(key) && len(all) < onPage {
			all = append(all, sizes)
		}
		last = key
	})
	l.maxRun = 0
	l.maxMember, l.keepEqual = cut.Limit(all, l.members, l.maxBytes)
	return err
}
