// Package history serves the audited history of a workflow from SQL tables: the
// bundled ones ([OpenBundled]) or a host's own ([OpenMapped]).
//
// A page is one serializable transaction of three steps: read the caller's
// authority and compare it with the request's, select the admissions, and insert
// the audit record. Only the last two differ between the kinds of table.
package history

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
)

// ErrReadOnly says that no audit record can be written.
var ErrReadOnly = errors.New("the database is read-only, so no read can be audited")

// An AuthorityFunc reads the current state of the records that a fence names.
type AuthorityFunc func(context.Context, conn.Session, storage.Fence) (storage.Authority, error)

// An AuditFunc inserts an audit record.
type AuditFunc func(context.Context, conn.Session, *storage.Audit) error

// A source is where a page's rows come from.
type source interface {
	// page returns the statement for q, which selects the values of admissionColumns.
	page(q *storage.HistoryQuery) (text string, args []any)
}

// A Reader lists pages and records them. It is safe for concurrent use.
type Reader struct {
	db        *conn.DB
	flavor    *Flavor
	authority AuthorityFunc
	audit     AuditFunc                             // it also makes the commit durable
	inspect   func(context.Context) (source, error) // checks the catalogue
	source    atomic.Pointer[source]                // the last that inspect returned
}

func (r *Reader) refresh(ctx context.Context) error {
	found, err := r.inspect(ctx)
	if err != nil {
		return err
	}
	r.source.Store(&found)
	return nil
}

// Ready checks the tables and indexes again, and that the database can be written.
func (r *Reader) Ready(ctx context.Context) error {
	if err := r.refresh(ctx); err != nil {
		return err
	}
	if r.flavor.isReadOnly == "" {
		return nil
	}
	var readOnly bool
	err := r.db.Read(ctx, func(in conn.Session) error {
		return in.QueryRowContext(ctx, r.flavor.isReadOnly).Scan(&readOnly)
	})
	if readOnly {
		return ErrReadOnly
	}
	return err
}

// List is [storage.History.ListHistory].
func (r *Reader) List(ctx context.Context, q storage.HistoryQuery, page storage.HistoryPage) error {
	from := *r.source.Load()
	text, args := from.page(&q)
	return r.db.Serializable(ctx, func(in conn.Session) error {
		page.Reset()
		authority, err := r.authority(ctx, in, q.Fence)
		if err != nil {
			return fmt.Errorf("read the authority: %w", err)
		}
		if err := q.Fence.Check(authority, time.Now()); err != nil {
			return err
		}
		rows, err := in.QueryContext(ctx, text, args...)
		if err != nil {
			return err
		}
		if err := scanAdmissions(rows, page); err != nil {
			return err
		}
		return r.audit(ctx, in, &q.Audit)
	})
}

// RecordDenial is [storage.History.RecordDenial].
func (r *Reader) RecordDenial(ctx context.Context, record storage.Audit) error {
	return r.db.Serializable(ctx, func(in conn.Session) error {
		return r.audit(ctx, in, &record)
	})
}

// Close releases the prepared statements.
func (r *Reader) Close() error { return r.db.Close() }
