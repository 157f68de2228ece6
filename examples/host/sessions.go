package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"

	"github.com/listruns/listruns/runlist"
)

// A session stands in a browser's cookie for the key that signed in, so that the
// cookie opens nothing but the runs page, and signing out ends every copy of it.
const sessionLifetime = 12 * time.Hour

// startSession returns the secret of a new session of a token that may read runs.
func (h *host) startSession(ctx context.Context, token string) (secret string, err error) {
	c, err := h.verify(ctx, token)
	if err != nil {
		return "", err
	} else if !mayRead(c.scopes) {
		return "", runlist.ErrForbidden
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	secret, now := rand.Text(), time.Now()
	return secret, h.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM host_sessions WHERE expires_at_ms <= $1", now.UnixMilli()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO host_sessions VALUES ($1, $2, $3, $4)",
			hashSecret(secret), c.id, c.version, now.Add(sessionLifetime).UnixMilli())
		return err
	})
}

// verifySession is verify for a session's secret.
func (h *host) verifySession(ctx context.Context, secret string) (credential, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var c credential
	var version int64
	err := h.reads.QueryRowContext(ctx,
		"SELECT credential_id, credential_version FROM host_sessions WHERE secret_hash = $1 AND expires_at_ms > $2",
		hashSecret(secret), time.Now().UnixMilli()).Scan(&c.id, &version)
	if err == nil {
		c, err = h.credential(ctx, c.id)
	}
	if errors.Is(err, sql.ErrNoRows) || err == nil && c.version != version {
		return credential{}, runlist.ErrUnauthenticated
	} else if err != nil {
		return credential{}, err
	}
	return c, c.usable()
}

func (h *host) endSession(ctx context.Context, secret string) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	_, err := h.writes.ExecContext(ctx, "DELETE FROM host_sessions WHERE secret_hash = $1", hashSecret(secret))
	return err
}
