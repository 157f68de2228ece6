package runs

import (
	"context"
	"strings"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// Check returns the error with which a batch would be refused, and for each of
// its rows the keys and labels of the one that it would replace, or nil.
func (t *Tables) Check(ctx context.Context, in conn.Session, batch stored.RunBatch) ([]*stored.Row, error) {
	olds := make([]*stored.Row, len(batch.Rows))
	for from := 0; from < len(olds); from += 1024 {
		var keys [][]any
		for i := from; i < min(from+1024, len(olds)); i++ {
			keys = append(keys, []any{batch.Rows[i].ID.Tenant, batch.Rows[i].ID.Opaque, i})
		}
		var i int
		var old stored.Row
		var labels string
		b := t.statement("SELECT ", t.field(2, "bigint"), ", created_at, workflow_id, status, labels FROM ", t.byKeys(keys, ""))
		err := t.each(ctx, in, b, []any{&i, &old.Created, &old.WorkflowID, &old.Status, &labels}, func() {
			olds[i] = new(old)
			for key := range strings.FieldsSeq(labels) {
				olds[i].Labels = append(olds[i].Labels, labelOf(key))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return olds, batch.Check(func(i int) *stored.Row { return olds[i] })
}

// byKeys returns for FROM the runs of tuples that begin with a tenant and an id.
// lock may be Flavor.forUpdate.
func (t *Tables) byKeys(tuples [][]any, lock string) sqltext.Cond {
	return sqlOf(t.list(tuples), t.lookUp(t.Runs, "tenant = ", t.field(0, "text"), " AND id = ", t.field(1, "text"), lock))
}

func byID(id tenant.RunID) sqltext.Cond {
	return sqlOf(" WHERE tenant = ", text(id.Tenant), " AND id = ", text(id.Opaque))
}

// Get returns an encoded run, if it is there. Unless in is nil, it keeps others
// from writing it until the transaction ends.
func (t *Tables) Get(ctx context.Context, in conn.Session, id tenant.RunID) (encoded []byte, found bool, err error) {
	b := t.statement("SELECT run FROM ", t.Runs, byID(id))
	if in != nil {
		b.Write(t.Flavor.forUpdate)
	}
	found, err = t.one(ctx, in, b, &encoded)
	return encoded, found, err
}
