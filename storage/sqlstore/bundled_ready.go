package sqlstore

import (
	"context"
	"fmt"
	"slices"

	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// checkBundled verifies the schema's version and that each wanted index exists,
// under any name. For each it returns its table for FROM, with a hint.
func checkBundled(ctx context.Context, db *conn.DB, c Config, wanted []bundledIndex) (sources []string, err error) {
	err = db.Read(ctx, func(in conn.Session) error {
		version, err := schemaVersion(ctx, in, c)
		if err == nil && version < len(migrations) {
			err = fmt.Errorf("%w: it has version %d, and this release needs %d", ErrNeedsMigration, version, len(migrations))
		}
		if err == nil {
			sources, err = findIndexes(ctx, in, c, wanted)
		}
		return err
	})
	return sources, err
}

func findIndexes(ctx context.Context, in conn.Session, c Config, wanted []bundledIndex) (sources []string, err error) {
	var missing catalog.Missing
	var t *catalog.Table
	for _, x := range wanted {
		if t == nil || t.Name != x.table {
			if t, err = catalog.Read(ctx, in, c.Dialect.sql(), dialect.Table{Schema: c.Schema, Name: x.table}); err != nil {
				return nil, err
			}
		}
		problem := " is missing"
		if slices.ContainsFunc(t.Indexes, func(have catalog.Index) bool { return have.Name == x.name() }) {
			problem = " is invalid or has another definition"
		}
		found := missing.Find(t, catalog.Want{
			Problem: "index " + x.name() + problem, Suffix: "_by_" + x.by, Definition: x.definition(c), Own: true,
			Fits: x.is,
		})
		if found != nil {
			sources = append(sources, t.From(found.Name))
		}
	}
	return sources, missing.Err()
}
