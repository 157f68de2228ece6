package runlist

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/tenant"
)

// ScopeRead is the scope that a caller needs to list runs.
const ScopeRead = "runs:read"

// A Caller is who sent a request.
type Caller struct {
	Tenant tenant.ID
	Scopes []string

	// Context, if set, takes the place of the request's context on the way to
	// the store and the observer. Derive it from the request's, adding what
	// the store needs to narrow the list, such as the user.
	Context context.Context
}

// A Refusal is an error with which Config.Authenticate turns a caller away. It
// may be wrapped; only its code reaches the caller.
type Refusal string

// The refusals that give 401.
const (
	ErrUnauthenticated            Refusal = "unauthenticated" // no credential, or a bad one
	ErrAudienceMismatch           Refusal = "audience_mismatch"
	ErrCredentialLifetimeExceeded Refusal = "credential_lifetime_exceeded"
	ErrCredentialRevoked          Refusal = "credential_revoked"
	ErrDelegationExpired          Refusal = "delegation_expired"
	ErrIdentityUnresolvable       Refusal = "identity_unresolvable"
	ErrIdentityUnverified         Refusal = "identity_unverified"
	ErrKeyRevoked                 Refusal = "key_revoked"
	ErrSenderConstraintMissing    Refusal = "sender_constraint_missing"
)

// ErrForbidden gives 403: the caller is known but may not have this list, such
// as that of a tenant named in the path.
const ErrForbidden Refusal = "forbidden"

func (r Refusal) Error() string { return string(r) }

// code returns r if it is one of the protocol's 401 codes, or else the general one.
func (r Refusal) code() string {
	switch r {
	case ErrAudienceMismatch, ErrCredentialLifetimeExceeded, ErrCredentialRevoked, ErrDelegationExpired,
		ErrIdentityUnresolvable, ErrIdentityUnverified, ErrKeyRevoked, ErrSenderConstraintMissing:
		return string(r)
	default:
		return string(ErrUnauthenticated)
	}
}

// A RateLimit is the error with which Config.Authenticate asks a caller to slow
// down. It gives 429.
type RateLimit struct {
	RetryAfter time.Duration
}

func (r *RateLimit) Error() string { return "rate limited for " + r.RetryAfter.String() }

// BearerToken returns the token in r's Authorization header, or "".
func BearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// Admit guards a host's other OpenWOP endpoints as GET /runs is guarded: it
// checks the version header, authenticates r, and requires scope. If ok is
// false, it has sent the error. The caller's Context is never nil.
func (e *Engine) Admit(w http.ResponseWriter, r *http.Request, scope string) (caller Caller, ok bool) {
	caller, err := e.admit(r, scope)
	if err != nil {
		ev := Event{Tenant: caller.Tenant, Err: err}
		e.refuse(w, r, &ev)
		e.log(caller.Context, &ev)
	}
	return caller, err == nil
}

// A missingScope is the scope that a caller lacks.
type missingScope string

func (s missingScope) Error() string { return "the credential lacks the scope " + string(s) }
func (missingScope) Unwrap() error   { return ErrForbidden }

var errBadTenant = errors.New("Config.Authenticate returned no error but a bad tenant")

// Authenticate says who sent r, by Config.Authenticate, for a handler that writes
// its own errors. The caller's Context is never nil. A caller without [ScopeRead]
// gets an error that wraps [ErrForbidden], as all do if Config.Disabled is set.
func (e *Engine) Authenticate(r *http.Request) (Caller, error) {
	if e.config.Disabled {
		return Caller{Context: r.Context()}, ErrForbidden
	}
	return e.authenticate(r, ScopeRead)
}

// admit returns a caller with a Context even when it fails.
func (e *Engine) admit(r *http.Request, scope string) (Caller, error) {
	if err := e.checkVersion(r); err != nil {
		return Caller{Context: r.Context()}, err
	}
	return e.authenticate(r, scope)
}

func (e *Engine) authenticate(r *http.Request, scope string) (Caller, error) {
	nobody := Caller{Context: r.Context()}
	caller, err := e.config.Authenticate(r)
	if err != nil {
		return nobody, fmt.Errorf("authenticate: %w", err)
	}
	if _, err := tenant.Parse(string(caller.Tenant)); err != nil {
		return nobody, fmt.Errorf("%w: %w", errBadTenant, err)
	}
	if caller.Context == nil {
		caller.Context = r.Context()
	}
	if !slices.Contains(caller.Scopes, scope) {
		return caller, missingScope(scope)
	}
	return caller, nil
}

// challenge sets WWW-Authenticate (RFC 6750) with these parameters.
func (e *Engine) challenge(w http.ResponseWriter, params ...string) {
	if e.config.ResourceMetadata != "" {
		params = append(params, `resource_metadata="`+e.config.ResourceMetadata+`"`)
	}
	w.Header().Set("WWW-Authenticate", strings.TrimSpace("Bearer "+strings.Join(params, ", ")))
}
