// Package fetch reads the rows of a query.
package fetch

import (
	"context"
	"database/sql"
)

// A Querier is a [*sql.DB], [*sql.Conn] or [*sql.Tx].
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Each calls scan for each row until that returns false or an error, and
// closes rows.
func Each(rows *sql.Rows, scan func(*sql.Rows) (bool, error)) error {
	defer rows.Close()
	for rows.Next() {
		if more, err := scan(rows); err != nil || !more {
			return err
		}
	}
	return rows.Err()
}

// All returns what scan makes of each row of a query.
func All[T any](ctx context.Context, in Querier, scan func(*sql.Rows, *T) error, query string, args ...any) (list []T, err error) {
	rows, err := in.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	err = Each(rows, func(rows *sql.Rows) (bool, error) {
		list = append(list, *new(T))
		return true, scan(rows, &list[len(list)-1])
	})
	return list, err
}

// Texts returns the only column of a query.
func Texts(ctx context.Context, in Querier, query string, args ...any) ([]string, error) {
	return All(ctx, in, func(rows *sql.Rows, s *string) error { return rows.Scan(s) }, query, args...)
}
