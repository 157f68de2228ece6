package sqlstore

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/tenant"
)

// A RowError says why a row of a host's table cannot be listed whole.
type RowError struct {
	ID    string // as stored; empty for NULL
	Cause Cause
	Err   error
}

func (e *RowError) Error() string {
	if e.ID == "" {
		return fmt.Sprintf("a row without an id: %s: %v", e.Cause, e.Err)
	}
	return fmt.Sprintf("row %s: %s: %v", ident.Quote(e.ID), e.Cause, e.Err)
}
func (e *RowError) Unwrap() error { return e.Err }

// A Cause is a kind of [RowError].
type Cause string

// The causes. With the first two a row is skipped, unless only its owner is
// unusable; with the others it is listed.
const (
	CauseTime     Cause = "time"     // the creation time is unreadable
	CauseInvalid  Cause = "invalid"  // the id is NULL, the tie or the owner is unusable, or the tie is not unique
	CauseID       Cause = "id"       // listed under a digest, since the host's codec gives it no valid name
	CauseWorkflow Cause = "workflow" // listed under Table.OtherWorkflow
	CauseStatus   Cause = "status"   // listed under Table.OtherStatus, or missed under Table.Unfinished
	CauseColumn   Cause = "column"   // a value could not be read, or a function of Table.Columns changed a mapped field
	CauseMember   Cause = "member"   // listed without an optional member
)

// selectKeys returns what every row is read with: its status, creation time, id,
// workflow and tenant; its tie, if that is not the id; and its finish time, if any.
func (m *mapping) selectKeys() []string {
	list := []string{m.status.Selected(), m.created.Selected(), m.id.Selected(), m.workflow.Selected()}
	for _, c := range m.tenants {
		list = append(list, c.Selected())
	}
	if m.tie.column != m.id {
		list = append(list, m.tie.Selected())
	}
	if m.finished != nil {
		list = append(list, m.finished.Selected())
	}
	return list
}

// selected returns the keys, some labels and some extras, without values of more
// than maxValue bytes, unless that is 0.
func (m *mapping) selected(extras []extra, labels []*label, maxValue int) []string {
	list := append(make([]string, 0, len(m.keys)+len(labels)+len(extras)), m.keys...)
	for _, l := range labels {
		list = append(list, l.selected)
	}
	for _, x := range extras {
		if x.plainJSON && maxValue > 0 {
			list = append(list, m.dialect.Capped(&x.column.Column, maxValue))
		} else {
			list = append(list, x.selected)
		}
	}
	return list
}

// A row turns the rows of one call into runs, in the same memory.
type row struct {
	*reading
	loaded   []extra
	labelled []*label
	dest     []any

	// Scanning into RawBytes also keeps database/sql from closing the rows at a
	// deadline while the other values still point into the driver's buffer.
	code                          sql.RawBytes
	began, key, name, tieKey, end *Value
	owners, tags, others          []Value
	arena                         arena

	run      storage.Run
	own      filter.Labels // the memory of run.Labels
	values   [][]string    // of each of labelled
	facts    filter.Facts
	storedID string
	position storage.Position
	problems []*RowError
}

// newRow returns a row without the members in drop, where the mapping can tell.
func (r *reading) newRow(drop storage.Members, more ...extra) *row {
	w := &row{reading: r, loaded: r.extras}
	unwanted := func(x extra) bool { return x.members != 0 && x.members&^drop == 0 }
	if more != nil || slices.ContainsFunc(r.extras, unwanted) {
		w.loaded = slices.DeleteFunc(slices.Concat(r.extras, more), unwanted)
	}
	w.labelled = slices.DeleteFunc(slices.Clone(r.labels), func(l *label) bool { return l.member&drop != 0 })
	values := make([]Value, len(r.keys)-1+len(w.labelled)+len(w.loaded))
	w.dest = append(make([]any, 0, 1+len(values)), &w.code)
	take := func(n int) (next []Value) {
		next, values = values[:n], values[n:]
		for i := range next {
			next[i].arena, w.dest = &w.arena, append(w.dest, (*valueScanner)(&next[i]))
		}
		return next
	}
	w.began, w.key, w.name, w.owners = &take(1)[0], &take(1)[0], &take(1)[0], take(len(r.tenants))
	if w.tieKey = w.key; r.tie.column != r.id {
		w.tieKey = &take(1)[0]
	}
	if r.finished != nil {
		w.end = &take(1)[0]
	}
	w.tags, w.others, w.values = take(len(w.labelled)), take(len(w.loaded)), make([][]string, len(w.labelled))
	for i := range w.loaded {
		w.others[i].of = &w.loaded[i]
	}
	return w
}

// place sets the row's position in the order of a clock, from what has been
// scanned. It returns why the row has none, if so.
func (w *row) place(order *clock.Clock) *RowError {
	w.run, w.problems, w.arena.row = storage.Run{}, w.problems[:0], w.arena.row[:0]
	if w.storedID = ""; w.key.src != nil {
		w.storedID = w.key.Text()
	}
	created, skipped, err := w.created.Read(w.began.src)
	if err != nil {
		return &RowError{w.storedID, CauseTime, err}
	}
	at := created
	if order != w.created {
		if at, skipped, err = order.Read(w.end.src); err != nil {
			return &RowError{w.storedID, CauseTime, fmt.Errorf("the finish time: %w", err)}
		}
	}
	key, err := w.readTie()
	if err != nil {
		return &RowError{w.storedID, CauseInvalid, err}
	}
	w.run.CreatedAt, w.run.TieKey = created, skipped+key
	w.position = storage.Position{CreatedAt: at, TieKey: w.run.TieKey}
	return nil
}

// build completes the run of a row that has been placed.
func (w *row) build() {
	w.run.ID = tenant.RunID{Tenant: w.readTenant(), Opaque: w.readID()}
	id, name := w.OtherWorkflow, ""
	if w.name.src == nil {
		w.report(CauseWorkflow, errNull)
	} else {
		id, name = w.workflowOf(w.name.Text())
	}
	w.run.WorkflowID = id
	w.readStatus()
	w.fill()
	w.run.WorkflowName = name
	w.readFinish()
	w.readLabels()
}

var errNull = errors.New("it is NULL")

func (w *row) report(cause Cause, err error) {
	w.problems = append(w.problems, &RowError{w.storedID, cause, err})
}

func (w *row) readTie() (string, error) {
	if w.key.src == nil || w.tieKey.src == nil {
		name := w.tie.source.Name
		if w.key.src == nil {
			name = w.id.Name
		}
		return "", fmt.Errorf("column %s is NULL where %s is %s; give it a value, or leave such rows out by adding %s IS NOT NULL to Table.Where",
			name, w.created.Source.Name, ident.Quote(w.began.Text()), w.traits.Quote(name))
	}
	if w.tie.Kind != dialect.Integer {
		key := w.storedID
		if w.tieKey != w.key {
			key = w.tieKey.Text()
		}
		if len(key) > storage.MaxTieKeyLen {
			return "", fmt.Errorf("column %s holds more than %d bytes", w.tie.source.Name, storage.MaxTieKeyLen)
		}
		return cmp.Or(key, emptyKey), nil
	}
	var buf [24]byte
	if n, ok := w.tieKey.integer(); ok {
		return w.arena.text(appendIntegerKey(buf[:0], uint64(n), n < 0)), nil
	}
	n, err := strconv.ParseUint(w.tieKey.Text(), 10, 64)
	if err != nil {
		return "", fmt.Errorf("column %s does not hold an integer", w.tie.Name)
	}
	return w.arena.text(appendIntegerKey(buf[:0], n, false)), nil
}

// readTenant encodes the row's tenant only if that is not the one that was
// decoded for the query.
func (w *row) readTenant() tenant.ID {
	for i := range w.owners {
		if !w.owners[i].is(w.stored[i]) {
			var parts []string
			for j := range w.owners {
				parts = append(parts, w.owners[j].Text())
			}
			return tenant.ID(w.codecs.Tenant.Encode(strings.Join(parts, codec.Separator)))
		}
	}
	return w.tenant
}

func (w *row) readID() string {
	name, ok := w.idOf(w.storedID)
	if !ok {
		w.report(CauseID, fmt.Errorf("its name %s is not %s", ident.Quote(w.codecs.ID.Encode(w.storedID)), ident.OpaqueRule))
	}
	return name
}

// idOf returns the opaque part of a stored id, and whether the codec gave it.
func (m *mapping) idOf(stored string) (string, bool) {
	if name := m.codecs.ID.Encode(stored); len(name) >= ident.MinOpaque && ident.Valid(name, ident.Plain) {
		return name, true
	}
	return codec.Digest(stored), false
}

// workflowOf returns the id of a stored workflow, and its name if that is another.
func (m *mapping) workflowOf(stored string) (id, name string) {
	if id = m.codecs.Workflow.Encode(stored); !ident.Valid(id, ident.Name) {
		id = codec.Digest(stored)
	}
	isText := m.workflow.Kind == dialect.Text || m.workflow.Kind == dialect.Enum
	if id == stored || !isText || (filter.Workflows{Names: []string{stored}}).Validate() != nil {
		return id, ""
	}
	return id, stored
}

func (w *row) readStatus() {
	var mapped bool
	if w.run.Status, mapped = w.status.decode(w.code); len(w.code) == 0 {
		w.report(CauseStatus, errNull)
	} else if !mapped {
		w.report(CauseStatus, fmt.Errorf("%s is not mapped", ident.Quote(w.code[1:])))
	}
}

func (w *row) readFinish() {
	if w.end == nil {
		return
	}
	w.run.CompletedAt, w.run.Omitted = time.Time{}, w.run.Omitted&^storage.MemberCompletedAt
	if w.end.src == nil {
		return
	}
	var err error
	if w.run.CompletedAt, _, err = w.finished.Read(w.end.src); err != nil {
		if w.run.CompletedAt = (time.Time{}); !errors.Is(err, clock.ErrUnset) {
			w.run.Omitted |= storage.MemberCompletedAt
			w.report(CauseColumn, fmt.Errorf("%s: %w", w.FinishedAt, err))
		}
	}
}
