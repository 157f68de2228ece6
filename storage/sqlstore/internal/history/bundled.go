package history

import (
	"context"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// Bundled is the history's two bundled tables, of admissions and of audit records.
// The migrations that create them are with those of the bundled runs.
type Bundled struct {
	db         *conn.DB
	flavor     *Flavor
	admissions string // the tables' names, for SQL
	log        string
}

// NewBundled returns the tables in a schema, or in the default one if that is empty.
func NewBundled(db *conn.DB, flavor *Flavor, schema string) *Bundled {
	traits := db.Dialect.Traits()
	return &Bundled{
		db:         db,
		flavor:     flavor,
		admissions: traits.Qualify(dialect.Table{Schema: schema, Name: "listruns_admissions"}),
		log:        traits.Qualify(dialect.Table{Schema: schema, Name: "listruns_audit"}),
	}
}

// A CheckFunc verifies the bundled schema's version and the history's indexes. It
// returns the table of admissions for FROM, with any hint for their list's index.
type CheckFunc func(context.Context) (from string, err error)

// OpenBundled returns a reader of the bundled tables, once they have passed check.
func OpenBundled(ctx context.Context, tables *Bundled, check CheckFunc, authority AuthorityFunc) (*Reader, error) {
	r := &Reader{db: tables.db, flavor: tables.flavor, authority: authority, audit: tables.insertAudit}
	r.inspect = func(ctx context.Context) (source, error) {
		from, err := check(ctx)
		return bundledSource{tables: tables, from: from}, err
	}
	if err := r.refresh(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

type bundledSource struct {
	tables *Bundled
	from   string
}

func (s bundledSource) page(q *storage.HistoryQuery) (string, []any) {
	query := keyset.Query{
		Columns: admissionColumns,
		From:    s.from,
		Where: []sqltext.Cond{
			sqltext.Compare(s.tables.flavor.listedProject, "=", q.Target.ProjectID),
			sqltext.Compare("package_name", "=", q.Target.PackageName),
			sqltext.Compare("workflow_id", "=", q.Target.WorkflowID),
		},
		Time:  "admitted_at_ms",
		Tie:   "run_id",
		Limit: q.Limit,
	}
	if q.After != nil {
		query.After = &keyset.Position{Time: q.After.AdmittedAtMs, Tie: q.After.RunID}
	}
	b := keyset.Builder{Dialect: s.tables.db.Dialect, Opaque: true}
	b.Select(&query)
	return b.Statement()
}
