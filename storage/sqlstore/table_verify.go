package sqlstore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/tenant"
)

// Verify reads all of t's rows as a list would, newest first, and calls report
// for each problem of each row. It returns how many rows it read. A panic in a
// function of Table.Columns ends it with an error.
//
// It reads in short statements, and none is open while report runs. Like a
// list, it sees only what Table.Visible and Within let ctx see.
func (s *TableStore) Verify(ctx context.Context, t tenant.ID, report func(*RowError)) (rows int, err error) {
	q := storage.Query{Tenant: t, Limit: verifyBatch + 1}
	sel, err := s.selection(ctx, &q)
	if sel == nil {
		if err == nil {
			remedy := "encode the stored value with Codecs().Tenant"
			if n := len(s.table.Tenant); n == 0 {
				remedy = "pass Table.OnlyTenant"
			} else if n > 1 {
				remedy = "join the stored values with codec.Separator, and encode that with Codecs().Tenant"
			}
			err = fmt.Errorf("no row can have the tenant %q; %s", t, remedy)
		}
		return 0, wrap("verify", err)
	}
	v := newVerifier(sel.newWalk(&q))
	for more := true; more; more = v.paused {
		v.left = verifyBatch + 1
		// Call is here for a panic in Table.Columns; only ctx limits the time.
		err := paging.Call(ctx, math.MaxInt64, v.run)
		for _, problem := range v.found {
			report(problem)
		}
		if v.found = nil; err != nil {
			return v.count, wrap("verify", err)
		}
	}
	return v.count, nil
}

const verifyBatch = 1000

type verifier struct {
	*walk
	sequence paging.Sequence
	missed   bool // the row does not meet Table.Unfinished
	encoded  []byte
	count    int
	found    []*RowError
}

func newVerifier(w *walk) *verifier {
	v := &verifier{walk: w}
	v.sequence.Reset(nil, false, 0)
	w.thorough, w.take = true, v.check
	w.skip = func(problem *RowError) { v.count, v.found = v.count+1, append(v.found, problem) }
	var checks []extra
	if w.unfinished != "" {
		checks = append(checks, extra{
			selected: "CASE WHEN (" + w.unfinished + ") THEN 0 ELSE 1 END",
			fill:     func(_ *storage.Run, missed *Value) { v.missed = missed.Int() == 1 },
		})
	}
	for _, l := range w.labels {
		if l.source != nil && (l.source.Kind == dialect.Text || l.source.Loose) {
			checks = append(checks, extra{key: "label " + l.name, selected: l.source.Text(), fill: l.checkJSON})
		}
	}
	w.row = w.newRow(0, checks...)
	return v
}

// checkJSON fails a text from which the label can take no values. A list never reads it.
func (l *label) checkJSON(_ *storage.Run, v *Value) {
	switch data := bytes.TrimSpace(v.Bytes()); {
	case len(data) == 0 || string(data) == "null":
	case l.key == "" && (!json.Valid(data) || data[0] == '{'):
		v.Fail(errors.New("it is not a JSON array"))
	case l.key != "" && (!json.Valid(data) || data[0] != '{'):
		v.Fail(errors.New("it is not a JSON object"))
	}
}

// check leaves the last row of a batch to the next. It is read to see a tie that
// is repeated across batches, which the next would pass over.
func (v *verifier) check() bool {
	if v.left == 1 {
		return false
	}
	v.count++
	r := v.row
	if match, ok := codec.Find(v.codecs.ID, r.run.ID.Opaque); !ok || match.Whole && match.Text != r.storedID {
		r.report(CauseID, fmt.Errorf("its name %s does not decode to it", r.run.ID.Opaque))
	}
	if v.missed && !r.run.Status.Finished() {
		r.report(CauseStatus, fmt.Errorf("it is %s, but does not meet Table.Unfinished, so a filter may miss it", r.run.Status))
	}
	v.checkDeclared()
	encoded, unusable, err := paging.Salvage(v.encoded[:0], &r.run, 0)
	if v.encoded = encoded; err == nil {
		err = v.sequence.Advance(r.run.CreatedAt, []byte(r.run.TieKey))
	}
	if err != nil {
		r.report(CauseInvalid, err)
	}
	for _, err := range unusable {
		if member, ok := errors.AsType[*storage.InvalidMemberError](err); ok && member.Member == "owner" {
			r.report(CauseInvalid, err)
		} else {
			r.report(CauseMember, err)
		}
	}
	v.found = append(v.found, r.problems...)
	return true
}

// checkDeclared reports a function that fills in more than Table.Members says. A list
// would not always call it, and a search would miss what it gives.
func (v *verifier) checkDeclared() {
	r := v.row
	for i, x := range r.loaded {
		if !x.declared || v.Columns[x.key] == nil {
			continue
		}
		var alone storage.Run
		mapped := coreOf(&r.run)
		mapped.putIn(&alone)
		_ = r.call(i, &alone) // reported already
		if alone.Owner.Workspace != "" || paging.Filled(&alone)&^x.members != 0 {
			r.report(CauseColumn, fmt.Errorf("%s: its function fills in more than Table.Members says; correct that entry, or take it out", x.key))
		}
	}
}
