package main

import (
	"context"
	"database/sql"
	"errors"
	"net/http"
	"time"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// openHistory sets up the history. A timeout of zero is the library's default.
func (h *host) openHistory(ctx context.Context, timeout time.Duration) (err error) {
	if h.admissions, err = sqlstore.OpenHistory(ctx, h.writes, h.config, readAuthority); err != nil {
		return err
	}
	if err := h.checkSchema(ctx); err != nil {
		return err
	}
	h.history, err = history.New(h.admissions, history.Config{
		Authenticate: func(r *http.Request) (history.Caller, error) {
			return h.historyCaller(r.Context(), runlist.BearerToken(r))
		},
		Authorize: h.authorize,
		Timeout:   timeout,
	})
	return err
}

// readsRuns is true of a role binding that holds the permission run.read.
const readsRuns = "b.state = 'active' AND b.role IN ('owner', 'admin', 'operator', 'viewer')"

// authorize says by which versions the caller may read a project's history. That
// takes a role in the project, and a key with the scope runs:read.
func (h *host) authorize(ctx context.Context, caller history.Caller, projectID string) (grant history.Grant, err error) {
	var allowed bool
	var scopes string
	err = h.reads.QueryRowContext(ctx, `
		SELECT p.version, b.version, p.state = 'active' AND `+readsRuns+`, c.scopes
		FROM host_role_bindings b JOIN host_projects p ON p.id = b.project_id, host_credentials c
		WHERE b.project_id = $1 AND b.subject_id = $2 AND c.id = $3 AND c.version = $4 ORDER BY b.version DESC LIMIT 1`,
		projectID, caller.Subject.ID, caller.CredentialID, caller.CredentialVersion).
		Scan(&grant.ProjectVersion, &grant.BindingVersion, &allowed, &scopes)
	if errors.Is(err, sql.ErrNoRows) || err == nil && (!allowed || !mayRead(scopes)) {
		err = runlist.ErrForbidden
	}
	return grant, err
}

// readAuthority reads what the fence names again, inside the library's
// transaction. If any of it is gone, the authority stays zero and allows nothing.
func readAuthority(ctx context.Context, tx sqlstore.HistoryTx, f storage.Fence) (a storage.Authority, err error) {
	var notBefore, expiresAt millis
	var scopes string
	err = tx.QueryRowContext(ctx, `
		SELECT c.version, c.state = 'active', c.subject_id, c.scopes, c.not_before_ms, c.expires_at_ms,
			i.state = 'active', p.version, p.state = 'active', b.version, `+readsRuns+`
		FROM (SELECT * FROM host_credentials WHERE id = $1 ORDER BY version DESC LIMIT 1) c,
			(SELECT * FROM host_role_bindings WHERE project_id = $2 AND subject_id = $3 ORDER BY version DESC LIMIT 1) b,
			host_identities i, host_projects p
		WHERE p.id = $2 AND i.subject_id = $3`, f.CredentialID, f.ProjectID, f.Subject.ID).
		Scan(&a.Credential.Version, &a.Credential.Active, &a.CredentialSubject.ID, &scopes, &notBefore, &expiresAt,
			&a.IdentityActive, &a.Project.Version, &a.Project.Active, &a.Binding.Version, &a.Binding.Active)
	if errors.Is(err, sql.ErrNoRows) {
		return storage.Authority{}, nil
	}
	a.Credential.Active = a.Credential.Active && mayRead(scopes)
	a.CredentialSubject.Type, a.NotBefore, a.ExpiresAt = subjectType, notBefore.time(), expiresAt.time()
	return a, err
}

// addViewer binds a subject to a project, which it creates if need be.
func addViewer(ctx context.Context, tx *sql.Tx, projectID, subjectID string) error {
	_, err := tx.ExecContext(ctx, "INSERT INTO host_projects VALUES ($1, 1, 'active') ON CONFLICT DO NOTHING", projectID)
	if err == nil {
		_, err = tx.ExecContext(ctx, "INSERT INTO host_role_bindings VALUES ($1, $2, 1, 'active', 'viewer') ON CONFLICT DO NOTHING", projectID, subjectID)
	}
	return err
}

const projectIDRule = "1 to 128 of A-Z a-z 0-9 . _ : -, starting with a letter or digit"

func isProjectID(s string) bool {
	return storage.Target{ProjectID: s, PackageName: "any", WorkflowID: "any"}.Validate() == nil
}
