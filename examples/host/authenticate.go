package main

import (
	"context"
	"crypto/subtle"
	"database/sql"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// All of this host's subjects have this issuer, and its keys' subjects this type.
const issuer, subjectType = "urn:listruns:host", "user"

// A credential is the latest version of a key.
type credential struct {
	id, subject, tenant, scopes, secretHash string
	version                                 int64
	active, identityActive                  bool
	notBefore, expiresAt                    millis
}

// millis is a time that a column holds in Unix milliseconds. NULL is the zero time.
type millis struct{ sql.NullInt64 }

func (m millis) time() time.Time {
	if !m.Valid {
		return time.Time{}
	}
	return time.UnixMilli(m.Int64)
}

func (h *host) credential(ctx context.Context, id string) (credential, error) {
	c := credential{id: id}
	err := h.reads.QueryRowContext(ctx, `
		SELECT version, state = 'active', subject_id, tenant, scopes, secret_hash, not_before_ms, expires_at_ms,
			EXISTS (SELECT 1 FROM host_identities i WHERE i.subject_id = c.subject_id AND i.state = 'active')
		FROM host_credentials c WHERE id = $1 ORDER BY version DESC LIMIT 1`, id).
		Scan(&c.version, &c.active, &c.subject, &c.tenant, &c.scopes, &c.secretHash, &c.notBefore, &c.expiresAt, &c.identityActive)
	return c, err
}

// verify reads the database for every token, so a revocation holds at once and
// on every replica. Only one who knows the secret learns why it is refused.
func (h *host) verify(ctx context.Context, token string) (credential, error) {
	id, secret, ok := splitToken(token)
	if !ok {
		return credential{}, runlist.ErrUnauthenticated
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	c, err := h.credential(ctx, id)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return credential{}, err
	}
	if subtle.ConstantTimeCompare([]byte(hashSecret(secret)), []byte(c.secretHash)) != 1 {
		return credential{}, runlist.ErrUnauthenticated
	}
	return c, c.usable()
}

func (c credential) usable() error {
	switch now := time.Now(); {
	case !c.active:
		return runlist.ErrCredentialRevoked
	case !c.identityActive || now.Before(c.notBefore.time()) || c.expiresAt.Valid && !now.Before(c.expiresAt.time()):
		return runlist.ErrUnauthenticated
	}
	return nil
}

// subjectKey finds the caller's storage.Subject in a context.
type subjectKey struct{}

func (h *host) authenticate(r *http.Request) (runlist.Caller, error) {
	verify, secret := h.verify, runlist.BearerToken(r)
	if session, ok := r.Context().Value(sessionKey{}).(string); ok {
		verify, secret = h.verifySession, session
	}
	c, err := verify(r.Context(), secret)
	if err != nil {
		return runlist.Caller{}, err
	}
	subject := storage.Subject{Issuer: issuer, ID: c.subject, Lane: "api-key", Kind: subjectType}
	return runlist.Caller{
		Tenant:  tenant.ID(c.tenant),
		Scopes:  strings.Fields(c.scopes),
		Context: context.WithValue(r.Context(), subjectKey{}, subject),
	}, nil
}

// historyCaller ignores the key's tenant: role bindings say which projects its
// subject may read.
func (h *host) historyCaller(ctx context.Context, token string) (history.Caller, error) {
	c, err := h.verify(ctx, token)
	return history.Caller{
		Subject: storage.Principal{Type: subjectType, ID: c.subject}, CredentialID: c.id, CredentialVersion: c.version,
	}, err
}
