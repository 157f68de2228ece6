package runs

import (
	"context"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// Prune deletes a tenant's runs that were created before a time, and returns how
// many. Unless all is set, it deletes only those of [stored.Row.Expired].
func (t *Tables) Prune(ctx context.Context, of tenant.ID, before time.Time, all bool) (deleted int, err error) {
	const batch = 512
	if _, err := tenant.Parse(string(of)); err != nil {
		return 0, err
	}
	var expired any = ""
	if !all {
		expired = sqlOf(" AND status IN "+finished+" AND (finished_at IS NULL OR finished_at <= ", text(finishKey(before)), ")")
	}
	s := seek{Tables: t, tenant: of, path: new(stored.Selection).Path(0), after: &storage.Position{CreatedAt: before}}
	for ; s.after != nil; s.after = s.until {
		s.until = nil
		ends, err := t.ahead(ctx, nil, []seek{s}, batch)
		if err != nil {
			return deleted, err
		}
		s.until = ends[0]
		query := s.query(nil, 0)
		where := sqlOf(query.From, " WHERE ", sqlOf("(created_at, id) < (", query.After.Time, ", ", text(s.after.TieKey), ")"), expired)
		for _, c := range query.Where {
			where = sqltext.And(where, c)
		}
		n := 0
		err = t.Write(ctx, false, func(w *Writer) (err error) {
			n, err = w.deleteAll(ctx, where)
			w.wrote(of, n)
			return err
		})
		if err != nil {
			return deleted, err
		}
		deleted += n
	}
	return deleted, nil
}

// deleteAll deletes the runs of a table and a condition, as they follow FROM.
//
// Where rows are locked, it takes the locks in the order in which a batch does, and then
// deletes just those rows. One that came in between would be locked out of order.
func (w *Writer) deleteAll(ctx context.Context, where sqltext.Cond) (int, error) {
	if f := w.Flavor; f.forUpdate != "" {
		var row string
		var rows []string
		err := w.steady(ctx, w.In)
		if err == nil {
			b := w.statement("SELECT CAST(", f.rowID, " AS text) FROM ", where, " ORDER BY id", f.forUpdate)
			err = w.each(ctx, w.In, b, []any{&row}, func() { rows = append(rows, row) })
		}
		if err != nil || rows == nil {
			return 0, err
		}
		where = sqlOf(w.Runs, " WHERE ", f.amongRows[0], text(strings.Join(rows, " ")), f.amongRows[1])
	}
	return w.exec(ctx, w.In, w.statement("DELETE FROM ", where))
}
