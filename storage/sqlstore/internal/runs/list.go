package runs

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/cut"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/tenant"
)

// A listing puts the runs of a walk on a page.
//
// It first reads nothing but their encoded values. If one is damaged, it reads on
// with the keys too. If one is so large that the page may have to leave members
// out, it reads the sizes of the rest, and then no more than the page can keep.
type listing struct {
	*walk
	page storage.Page
	own  paging.Page // or nil, if the page must be given every run whole
	left int         // how many more runs are wanted

	wanted   uint32 // members
	maxBytes int
	share    int // of maxBytes, for one run
	most     int // if it is not zero, a run of more bytes comes as NULL
	limit    int // if it is not zero, members of more bytes are left out
	tied     int // after so many more runs, those of just that size are too
	keyed    bool

	rec    record.Record
	lastAt time.Time // of the last run, if the walk has yet to move there
	lastID []byte
}

// List is [storage.Storage.ListRuns].
func (t *Tables) List(ctx context.Context, q *storage.Query, page storage.Page) error {
	w := t.newWalk(nil, q, min(max(4*q.Limit, 256), maxStride))
	if w == nil {
		return nil
	}
	l := listing{walk: w, page: page, left: q.Limit, wanted: record.All}
	if l.own, _ = page.(paging.Page); l.own != nil {
		l.wanted, l.maxBytes = record.All&^uint32(q.Drop), q.MaxBytes
	}
	if l.maxBytes > 0 {
		l.share = 1 << bits.Len(uint(l.maxBytes/q.Limit)) // few sizes, few statements
	}
	if s := &l.selection; keyset.Skims(s.Statuses) && s.Fields()&^filter.ByCreated == filter.ByStatus && !l.byFinish {
		l.path, l.keep = s.Path(0), "status IN "+statusList(s.Statuses)
		err := l.readStep(ctx)
		if l.keep = ""; err != nil || l.left == 0 {
			return err
		}
	}
	for {
		if err := l.step(ctx, l.left); err != nil {
			return err
		}
		if err := l.readStep(ctx); err != nil || l.left == 0 || l.until == nil || !storage.Reach(page, *l.until, false) {
			return err
		}
	}
}

func (l *listing) readStep(ctx context.Context) (err error) {
	if l.limit == 0 {
		l.most = l.share
	}
	for again := !l.empty(); again && l.left > 0 && err == nil; {
		again, err = l.read(ctx)
	}
	return err
}

// value returns the expression for the shortest copy of a run that the page can use.
func (l *listing) value() string {
	capped := func(column string) string {
		if l.most == 0 {
			return column
		}
		return "CASE WHEN length(" + column + ") <= " + strconv.Itoa(l.most) + " THEN " + column + " END"
	}
	value := capped("run")
	// Choosing a copy costs more than to bring the labels along, which are all that GET /runs drops.
	if l.wanted&record.Snapshot != record.Snapshot || l.limit != 0 {
		serves := func(lacks string) string {
			test := " WHEN " + lacks + " & " + strconv.Itoa(int(l.wanted)) + " = 0"
			if l.limit != 0 {
				test += " OR " + lacks + " >= " + strconv.FormatInt(int64(cut.Above(l.limit-1+min(l.tied, 1))), 10)
			}
			return test
		}
		value = "CASE" + serves("head_lacks") + " THEN head" + serves("body_lacks") + " THEN " + capped("body") + " ELSE " + value + " END"
	}
	if l.hasRuns() {
		return "coalesce(small_run, " + value + ")"
	}
	return value
}

// keys are the columns of a run that can stand for it.
type keys struct {
	id, workflow, status string
	created              int64
	finished             sql.NullString
}

// read runs one statement, and reports whether the step may have more runs.
func (l *listing) read(ctx context.Context) (again bool, err error) {
	limit := l.left
	if l.tied > 0 {
		limit = min(limit, l.tied)
	}
	var encoded sql.RawBytes
	var k keys
	columns, dest := []string{l.value()}, []any{&encoded}
	if l.keyed {
		columns = append(columns, "id", "workflow_id", "status", "created_at", "finished_at")
		dest = append(dest, &k.id, &k.workflow, &k.status, &k.created, &k.finished)
	}
	b, dest := l.runs(limit, dest, columns...)
	n, large, rare := 0, false, l.limit != 0
	scan := func(rows *sql.Rows) (more bool, err error) {
		if err := rows.Scan(dest...); err != nil {
			return false, err
		}
		if large = encoded == nil && l.most != 0; large {
			return false, nil
		}
		switch damage := l.rec.Parse(encoded); {
		case damage == nil:
			more = l.add()
		case l.keyed:
			more, err = l.addDamaged(&k, damage)
		default:
			l.keyed, again = true, true
			return false, nil
		}
		if n++; !more {
			l.left = 0
		}
		return more, err
	}
	query, args := b.Statement()
	if rare { // and so not worth keeping
		err = l.DB.Read(ctx, func(in conn.Session) error { return l.DB.Query(ctx, in, query, args, scan) })
	} else {
		err = l.DB.Query(ctx, nil, query, args, scan)
	}
	if err != nil || l.left == 0 {
		return false, err
	}
	if n > 0 {
		l.after = &storage.Position{CreatedAt: l.lastAt, TieKey: string(l.lastID)}
	}
	if large {
		return true, l.measure(ctx)
	}
	return again || n == limit, nil
}

// moveTo reports whether a run is another than the last, and if so counts it.
func (l *listing) moveTo(at time.Time, id []byte) bool {
	if string(id) == string(l.lastID) && at.Equal(l.lastAt) {
		return false
	}
	l.lastAt, l.lastID = at, append(l.lastID[:0], id...)
	l.left, l.tied = l.left-1, max(l.tied-1, 0)
	return true
}

func (l *listing) add() (more bool) {
	at := l.rec.CreatedAt
	if l.byFinish {
		at = l.rec.CompletedAt()
	}
	switch {
	case !l.moveTo(at, l.rec.Opaque):
		return true
	case l.own != nil:
		return l.own.AddRecord(&l.rec, "")
	}
	return l.page.AddEncoded(l.rec.Bytes(), "")
}

func (l *listing) addDamaged(k *keys, damage error) (more bool, err error) {
	run := storage.Run{
		ID: tenant.RunID{Tenant: l.tenant, Opaque: k.id}, CreatedAt: time.Unix(0, k.created).UTC(),
		WorkflowID: k.workflow, Status: filter.Status(k.status), Damaged: true,
	}
	at := run.CreatedAt
	if run.CompletedAt, err = finishTime(k.finished.String); l.byFinish {
		if at = run.CompletedAt; err != nil {
			return false, err
		}
	}
	if !l.moveTo(at, []byte(k.id)) {
		return true, nil
	}
	l.page.Warn(fmt.Errorf("run %q is listed from its keys: %w", run.ID, damage))
	return l.page.Add(&run), nil
}

// measure finds which members of the next runs the page cannot keep. The last run
// may not be one of the page, so it does not count.
func (l *listing) measure(ctx context.Context) error {
	var all [][]byte
	var sizes []byte
	var id, last string
	b, dest := l.runs(max(l.left-1, 1), []any{&sizes, &id}, "sizes", "id")
	err := l.each(ctx, nil, b, dest, func() {
		if id != last {
			all, last = append(all, sizes), id
		}
	})
	l.most = 0
	if size, n := cut.Limit(all, l.wanted, l.maxBytes); size != math.MaxInt32 {
		l.limit, l.tied = size, n
	}
	return err
}
