package history

import (
	"context"
	"fmt"
	"strings"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
)

// A Mapping describes a host's own tables. Its fields are those of
// sqlstore.HistoryTables, which documents them, and which errors name.
type Mapping struct {
	Schema, Admissions, Runs string

	ProjectID, PackageName, WorkflowID, RunID, AdmittedAtMs string
	RunsID, RunsProjectID                                   string

	Status, Version, EventSequence, StepCount                                string
	QueuedAtMs, StartedAtMs, FinishedAtMs, CancelRequestedAtMs, CancelReason string

	Authority AuthorityFunc
	Audit     AuditFunc
}

// OpenMapped returns a reader of a host's tables, if the mapping fits them.
func OpenMapped(ctx context.Context, db *conn.DB, flavor *Flavor, m Mapping) (*Reader, error) {
	r := &Reader{db: db, flavor: flavor, authority: m.Authority, audit: durably(flavor, m.Audit)}
	r.inspect = func(ctx context.Context) (found source, err error) {
		err = db.Read(ctx, func(in conn.Session) error {
			found, err = m.inspect(ctx, in, db.Dialect, flavor)
			return err
		})
		return found, err
	}
	if err := r.refresh(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// durably has the commit that follows a host's own insert wait for the disk.
func durably(flavor *Flavor, insert AuditFunc) AuditFunc {
	return func(ctx context.Context, in conn.Session, record *storage.Audit) error {
		err := insert(ctx, in, record)
		if err == nil && flavor.makeDurable != "" {
			_, err = in.ExecContext(ctx, flavor.makeDurable)
		}
		if err != nil {
			return fmt.Errorf("write the audit record: %w", err)
		}
		return nil
	}
}

// inspect holds the mapping against the catalogue.
func (m *Mapping) inspect(ctx context.Context, in fetch.Querier, d dialect.Dialect, flavor *Flavor) (*mappedSource, error) {
	admissions, err := catalog.Read(ctx, in, d, dialect.Table{Schema: m.Schema, Name: m.Admissions})
	if err != nil {
		return nil, err
	}
	var runs *catalog.Table
	if m.Runs != "" {
		runs, err = catalog.Read(ctx, in, d, dialect.Table{Schema: m.Schema, Name: m.Runs})
		if err != nil {
			return nil, err
		}
	}
	columns, err := m.resolve(flavor, admissions, runs)
	if err != nil {
		return nil, err
	}
	found, err := newMappedSource(flavor, columns)
	if err != nil {
		return nil, err
	}
	// The database checks the host's SQL now, and not at the first request.
	_, err = fetch.Texts(ctx, in, "SELECT "+strings.Join(found.selected, ", ")+" FROM "+found.from+" WHERE 1 = 0")
	if err != nil {
		return nil, fmt.Errorf("the database refuses the join or an expression of HistoryTables: %w", err)
	}
	return found, nil
}
