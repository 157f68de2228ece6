package keyset

import (
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// Skims reports whether a list of some statuses is best begun with Query.Keep.
func Skims(statuses filter.StatusSet) bool {
	return statuses.Len() > 1 && statuses.Has(filter.Completed)
}

// Rows is Select, and returns dest.
func (b *Builder) Rows(q *Query, dest []any) []any {
	b.Select(q)
	return dest
}

func (b *Builder) skim(q *Query) {
	ahead := *q
	ahead.Limit, ahead.Keep, ahead.Columns = 2*q.Limit+8, "", append(q.withOrder(), q.Keep+" AS kept")
	b.Write("SELECT ", aliases(q.Columns), " FROM (")
	b.Select(&ahead)
	b.Write(") AS skimmed WHERE kept")
	b.limit(q, q.Limit, 0)
}

// Count writes the statement that counts q's rows and stops reading at q.Limit.
func (b *Builder) Count(q *Query) {
	rows := *q
	rows.Columns = []string{q.Time}
	if q.Since != nil {
		rows.Where = append(rows.Where, sqltext.Compare(q.Time, ">=", q.Since))
	}
	b.Write("SELECT count(*) FROM (")
	b.Select(&rows)
	b.Cond(sqltext.Text(") AS counted"))
}
