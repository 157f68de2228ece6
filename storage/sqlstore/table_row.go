package sqlstore

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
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

// The causes. The first two fail every page that holds the row; with the others
// it is listed.
const (
	CauseTime     Cause = "time"     // the creation time is unreadable
	CauseInvalid  Cause = "invalid"  // the id is NULL, the tie or the owner is unusable, or the tie is not unique
	CauseID       Cause = "id"       // listed under a digest, which cannot be decoded
	CauseWorkflow Cause = "workflow" // listed under Table.OtherWorkflow
	CauseStatus   Cause = "status"   // listed under Table.OtherStatus
	CauseColumn   Cause = "column"   // a function of Table.Columns could not read its value, or changed a mapped field
	CauseMember   Cause = "member"   // listed without an optional member
)

// A row turns the rows of one statement into runs, in the same memory.
type row struct {
	*reading
	dest []any

	// Scanning into RawBytes also keeps database/sql from closing the rows at a
	// deadline while the other values still point into the driver's buffer.
	code               sql.RawBytes
	created, key, name *Value
	tieKey             *Value
	owners, others     []Value
	arena              arena

	run      storage.Run
	storedID string
	problems []*RowError
}

func (r *reading) newRow() *row {
	w := &row{reading: r, dest: make([]any, len(r.selected))}
	values := make([]Value, len(r.selected)-1)
	w.dest[0] = &w.code
	for i := range values {
		values[i].arena, w.dest[i+1] = &w.arena, (*valueScanner)(&values[i])
	}
	w.created, w.key, w.name, w.tieKey = &values[0], &values[1], &values[2], &values[1]
	w.owners, w.others = values[3:][:len(r.tenants)], values[3+len(r.tenants):]
	if r.tie != r.id {
		w.tieKey, w.others = &w.others[0], w.others[1:]
	}
	return w
}

// build sets run and problems from what has been scanned. Its error, a
// *RowError, means that the row has no place in the list.
func (w *row) build() (err error) {
	w.run, w.problems, w.arena.row = storage.Run{}, w.problems[:0], w.arena.row[:0]
	if w.storedID = ""; w.key.src != nil {
		w.storedID = w.key.Text()
	}
	if w.run.CreatedAt, err = w.clock.read(w.created); err != nil {
		return &RowError{w.storedID, CauseTime, err}
	}
	if w.run.TieKey, err = w.readTie(); err != nil {
		return &RowError{w.storedID, CauseInvalid, err}
	}
	w.run.ID = tenant.RunID{Tenant: w.readTenant(), Opaque: w.readID()}
	w.run.WorkflowID = w.readWorkflow()
	w.readStatus()
	w.fill()
	return nil
}

func (w *row) report(cause Cause, err error) {
	w.problems = append(w.problems, &RowError{w.storedID, cause, err})
}

func (w *row) readTie() (string, error) {
	if w.key.src == nil || w.tieKey.src == nil {
		name := w.tie.Name
		if w.key.src == nil {
			name = w.id.Name
		}
		return "", fmt.Errorf("column %s is NULL where %s is %s; give it a value, or leave such rows out by adding %s IS NOT NULL to Table.Where",
			name, w.clock.Name, ident.Quote(w.created.Text()), w.traits.Quote(name))
	}
	if w.tie.Kind != dialect.Integer {
		key := w.storedID
		if w.tieKey != w.key {
			key = w.tieKey.Text()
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
	name := w.codecs.ID.Encode(w.storedID)
	if len(name) < ident.MinOpaque || !ident.Valid(name, ident.Plain) {
		w.report(CauseID, fmt.Errorf("its name %s is not %s", ident.Quote(name), ident.OpaqueRule))
		return codec.Digest(w.storedID)
	}
	return name
}

func (w *row) readWorkflow() string {
	if w.name.src == nil {
		w.report(CauseWorkflow, errors.New("it is NULL"))
		return w.OtherWorkflow
	}
	name := w.codecs.Workflow.Encode(w.name.Text())
	if !ident.Valid(name, ident.Name) {
		w.report(CauseWorkflow, fmt.Errorf("its name %s is not %s", ident.Quote(name), ident.NameRule))
		return w.OtherWorkflow
	}
	return name
}

func (w *row) readStatus() {
	switch w.run.Status = w.OtherStatus; {
	case len(w.code) == 0:
		w.report(CauseStatus, errors.New("it is NULL"))
	case w.code[0] == otherCode:
		w.report(CauseStatus, fmt.Errorf("%s is not mapped", ident.Quote(w.code[1:])))
	default:
		w.run.Status = codedStatuses[w.code[0]-'a']
	}
}
