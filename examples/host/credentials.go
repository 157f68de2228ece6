package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

const (
	scopeCreate   = "runs:create"
	defaultScopes = runlist.ScopeRead + "," + scopeCreate

	// queryTimeout bounds the host's own queries as the library bounds its own.
	queryTimeout = 5 * time.Second
)

func keyCommand(fs *flag.FlagSet) action {
	t := tenantFlag(fs)
	scopes := fs.String("scopes", defaultScopes, "the token's `scopes`, separated by commas")
	return withHost(fs, func(ctx context.Context, h *host, _ []string) error {
		token, err := h.createKey(ctx, *t, *scopes)
		if err == nil {
			_, err = fmt.Println(token)
		}
		return err
	})
}

// createKey returns a new token, rl_<id>_<secret>. Only the secret's hash is
// kept; with 128 random bits it needs no slow hash.
func (h *host) createKey(ctx context.Context, t tenant.ID, scopes string) (string, error) {
	id, secret := strings.ToLower(rand.Text()[:16]), rand.Text()
	scopes = strings.Join(strings.Fields(strings.ReplaceAll(scopes, ",", " ")), " ")
	_, err := h.db.ExecContext(ctx, "INSERT INTO host_credentials VALUES ($1, $2, $3, $4, 'active')", id, string(t), scopes, hashSecret(secret))
	return "rl_" + id + "_" + secret, err
}

func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// splitToken returns the parts of a token. The id is safe to look up: it holds
// nothing, such as a NUL, that a database would answer with an error.
func splitToken(token string) (id, secret string, ok bool) {
	rest, ok := strings.CutPrefix(token, "rl_")
	id, secret, _ = strings.Cut(rest, "_")
	return id, secret, ok && id != "" && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

func revokeCommand(fs *flag.FlagSet) action {
	return withHost(fs, func(ctx context.Context, h *host, operands []string) error {
		id := operands[0]
		if inToken, _, ok := splitToken(id); ok {
			id = inToken
		}
		result, err := h.db.ExecContext(ctx, "UPDATE host_credentials SET state = 'revoked' WHERE id = $1", id)
		if err != nil {
			return err
		}
		if n, err := result.RowsAffected(); err != nil || n > 0 {
			return err
		}
		return fmt.Errorf("no key has the id %q; a token is rl_ID_SECRET", id)
	})
}

// subjectKey finds the caller's storage.Subject in a context.
type subjectKey struct{}

// authenticate reads the database for every request, so a revocation holds at
// once and on every replica.
func (h *host) authenticate(r *http.Request) (runlist.Caller, error) {
	id, secret, ok := splitToken(runlist.BearerToken(r))
	if !ok {
		return runlist.Caller{}, runlist.ErrUnauthenticated
	}
	ctx, cancel := context.WithTimeout(r.Context(), queryTimeout)
	defer cancel()
	var t, scopes, hash, state string
	err := h.db.QueryRowContext(ctx, "SELECT tenant, scopes, secret_hash, state FROM host_credentials WHERE id = $1", id).
		Scan(&t, &scopes, &hash, &state)
	switch {
	case err != nil && !errors.Is(err, sql.ErrNoRows):
		return runlist.Caller{}, err
	case subtle.ConstantTimeCompare([]byte(hashSecret(secret)), []byte(hash)) != 1:
		return runlist.Caller{}, runlist.ErrUnauthenticated
	case state != "active":
		return runlist.Caller{}, runlist.ErrCredentialRevoked
	}
	subject := storage.Subject{Issuer: "urn:listruns:host", ID: id, Lane: "api-key", Kind: "user"}
	return runlist.Caller{
		Tenant:  tenant.ID(t),
		Scopes:  strings.Fields(scopes),
		Context: context.WithValue(r.Context(), subjectKey{}, subject),
	}, nil
}
