package table

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
	"github.com/listruns/listruns/tenant"
)

// runKeys are the fields of a run that the database orders and filters by. No function
// of the host's may change them.
type runKeys struct {
	id            tenant.RunID
	created       time.Time
	tie, workflow string
	status        filter.Status
}

func keysOf(r *storage.Run) runKeys {
	return runKeys{r.ID, r.CreatedAt, r.TieKey, r.WorkflowID, r.Status}
}

func (k runKeys) putIn(r *storage.Run) {
	r.ID, r.CreatedAt, r.TieKey, r.WorkflowID, r.Status = k.id, k.created, k.tie, k.workflow, k.status
}

// fill calls the members' functions, and takes back what they must not publish.
func (r *row) fill() {
	keys := keysOf(&r.run)
	var failed []int
	for i, v := range r.members {
		callFill(v, &r.run)
		if v.Err != nil {
			failed = append(failed, i)
			r.report(CauseColumn, fmt.Errorf("%s: %w", v.Member.Key, v.Err))
		}
		switch after := keysOf(&r.run); {
		case after.status != keys.status:
			r.report(CauseColumn, fmt.Errorf("%s: its function cannot change the status, since a filter would not see that; use Table.StatusRules", v.Member.Key))
		case after != keys:
			r.report(CauseColumn, fmt.Errorf("%s: its function cannot change the id, creation time, tie key or workflow; map them in Table", v.Member.Key))
		}
		keys.putIn(&r.run)
	}
	r.dropUndeclared()
	// What a failed function has changed shows in the runs that are built with it and without.
	for _, i := range failed {
		before, after := fillable(filled(keys, r.members[:i])), fillable(filled(keys, r.members[:i+1]))
		for id, field := range fillable(&r.run) {
			if !reflect.DeepEqual(before[id], after[id]) {
				reflect.ValueOf(field).Elem().SetZero()
				r.run.Omitted |= 1 << id & storage.Members(record.All)
			}
		}
	}
}

// dropUndeclared takes back what Table.Members says that no function fills in. The database
// would not find a run by it.
func (r *row) dropUndeclared() {
	undeclared := paging.Filled(&r.run) & r.undeclared
	if undeclared == 0 && (r.undeclared == 0 || r.run.Owner.Workspace == "") {
		return
	}
	r.report(CauseColumn, errors.New("a function of Table.Columns fills in more than Table.Members says; correct that entry, or take it out"))
	r.run.Owner.Workspace = ""
	for id := range record.NumMembers {
		if undeclared&(1<<id) != 0 {
			reflect.ValueOf(paging.Field(&r.run, id)).Elem().SetZero()
		}
	}
	r.run.Omitted |= undeclared
}

// callFill calls a value's function, unless it is NULL.
func callFill(v *mapping.Value, run *storage.Run) {
	v.Err = nil
	if v.Src != nil {
		v.Member.Fill(run, v)
	}
}

// filled returns a new run with just the work of some values' functions.
func filled(keys runKeys, values []*mapping.Value) *storage.Run {
	run := new(storage.Run)
	for _, v := range values {
		keys.putIn(run)
		callFill(v, run)
	}
	return run
}

// fillable returns pointers to the fields that a function may set: first the optional
// members, by their ids, and then those that no mark can name.
func fillable(r *storage.Run) (fields []any) {
	for id := range record.NumMembers {
		fields = append(fields, paging.Field(r, id))
	}
	return append(fields, &r.Owner.Tenant, &r.Owner.Workspace, &r.Owner.Subject, &r.EventLogSchemaVersion)
}
