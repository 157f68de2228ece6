package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/runlist"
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
		for _, scope := range splitScopes(*scopes) {
			if scope != runlist.ScopeRead && scope != scopeCreate {
				fmt.Fprintf(os.Stderr, "host: warning: the scope %q grants nothing here; the known ones are %s\n", scope, defaultScopes)
			}
		}
		token, err := h.createKey(ctx, *t, "", *scopes)
		if err == nil {
			_, err = fmt.Println(token)
		}
		return err
	})
}

func splitScopes(s string) []string { return strings.Fields(strings.ReplaceAll(s, ",", " ")) }

func mayRead(scopes string) bool { return slices.Contains(splitScopes(scopes), runlist.ScopeRead) }

// createKey returns a new token, rl_<id>_<secret>. Its subject is by default a
// new one with the same id. Only the secret's hash is kept; with 128 random bits
// it needs no slow hash.
func (h *host) createKey(ctx context.Context, t tenant.ID, subject, scopes string) (string, error) {
	id, secret := strings.ToLower(rand.Text()[:16]), rand.Text()
	subject, scopes = cmp.Or(subject, id), strings.Join(splitScopes(scopes), " ")
	return "rl_" + id + "_" + secret, h.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "INSERT INTO host_identities VALUES ($1, 'active') ON CONFLICT DO NOTHING", subject); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO host_credentials VALUES ($1, 1, 'active', $2, $3, $4, $5, NULL, NULL)",
			id, subject, string(t), scopes, hashSecret(secret))
		if err != nil || !isProjectID(string(t)) {
			return err
		}
		return addViewer(ctx, tx, string(t), subject)
	})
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
		return h.revoke(ctx, id)
	})
}

// revoke gives a credential a version that is revoked, unless its latest is.
func (h *host) revoke(ctx context.Context, id string) error {
	// The loop goes round again if another change took the next version first.
	for {
		c, err := h.credential(ctx, id)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return fmt.Errorf("no key has the id %q; a token is rl_ID_SECRET", id)
		case err != nil || !c.active:
			return err
		}
		_, err = h.writes.ExecContext(ctx, `INSERT INTO host_credentials
			SELECT id, version + 1, 'revoked', subject_id, tenant, scopes, secret_hash, not_before_ms, expires_at_ms
			FROM host_credentials WHERE id = $1 AND version = $2 ON CONFLICT DO NOTHING`, id, c.version)
		if err != nil {
			return err
		}
	}
}
