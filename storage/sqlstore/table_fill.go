package sqlstore

import (
	"fmt"
	"reflect"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A core holds the fields of a run that the database orders and filters by.
type core struct {
	id            tenant.RunID
	created       time.Time
	tie, workflow string
	status        filter.Status
}

func coreOf(r *storage.Run) core { return core{r.ID, r.CreatedAt, r.TieKey, r.WorkflowID, r.Status} }

func (c *core) isIn(r *storage.Run) bool {
	return c.id == r.ID && c.created == r.CreatedAt && c.tie == r.TieKey && c.workflow == r.WorkflowID && c.status == r.Status //nolint:staticcheck // any change counts
}

func (c *core) putIn(r *storage.Run) {
	r.ID, r.CreatedAt, r.TieKey, r.WorkflowID, r.Status = c.id, c.created, c.tie, c.workflow, c.status
}

// fillable returns pointers to the other fields: first the optional members, in
// the order of storage.Members, and then those that no mark can name.
func fillable(r *storage.Run) (fields []any) {
	for id := range record.NumMembers {
		fields = append(fields, paging.Field(r, id))
	}
	return append(fields, &r.Owner.Tenant, &r.Owner.Workspace, &r.Owner.Subject, &r.EventLogSchemaVersion)
}

// fill calls the functions of the extras, and takes back what they must not
// publish.
func (w *row) fill() {
	mapped := coreOf(&w.run)
	var err error
	for i := 0; err == nil && i < len(w.loaded); i++ {
		err = w.call(i, &w.run)
	}
	if err != nil || !mapped.isIn(&w.run) {
		w.refill(&mapped)
	}
}

// refill is fill for a row with a problem: it looks at each function's work.
func (w *row) refill(mapped *core) {
	w.run = storage.Run{}
	mapped.putIn(&w.run)
	var spoiled uint32 // by index in fillable
	for i, x := range w.loaded {
		key := x.key
		if err := w.call(i, &w.run); err != nil {
			w.report(CauseColumn, fmt.Errorf("%s: %w", key, err))
			spoiled |= w.changedBy(i, mapped)
		}
		switch {
		case mapped.isIn(&w.run):
			continue
		case w.run.Status != mapped.status:
			w.report(CauseColumn, fmt.Errorf("%s: its function cannot change the status, since a filter would not see that; use Table.StatusRules", key))
		default:
			w.report(CauseColumn, fmt.Errorf("%s: its function cannot change the id, creation time, tie key or workflow; map them in Table", key))
		}
		mapped.putIn(&w.run)
	}
	for i, field := range fillable(&w.run) {
		if spoiled&(1<<i) != 0 {
			reflect.ValueOf(field).Elem().SetZero()
		}
	}
	w.run.Omitted |= storage.Members(spoiled) & (storage.AllMembers | storage.MemberLabels)
}

// call runs function i on r, unless its value is NULL, and returns the value's failure.
func (w *row) call(i int, r *storage.Run) error {
	v := &w.others[i]
	if v.err = nil; v.src != nil {
		w.loaded[i].fill(r, v)
	}
	return v.err
}

// changedBy returns the fields that function i has just changed. It builds the
// run before that anew: a copy would miss a change behind a pointer.
func (w *row) changedBy(i int, mapped *core) (fields uint32) {
	var before storage.Run
	for j := range i {
		mapped.putIn(&before)
		_ = w.call(j, &before) // reported already
	}
	was := fillable(&before)
	for j, field := range fillable(&w.run) {
		if !reflect.DeepEqual(field, was[j]) {
			fields |= 1 << j
		}
	}
	return fields
}
