// Package tenant names tenants and the runs that belong to them.
//
// A run id is bound to its tenant: it is written "tenant/opaque". [ID.NewRun]
// mints one, [ID.Bind] makes one from an id that a host already has, and
// [ID.ParsePath] reads one from a URL on behalf of a caller. All ids are
// case-sensitive.
package tenant

import (
	"errors"
	"fmt"
	"strings"

	"github.com/listruns/listruns/internal/ident"
)

// The faults of an id. Test for them with [errors.Is].
var (
	// ErrMalformed is an id that breaks its grammar. OpenWOP answers it with
	// 400 validation_error.
	ErrMalformed = errors.New("malformed id")

	// ErrBare is a well-formed run id that names no tenant. OpenWOP 2 answers
	// it with 400 validation_error.
	ErrBare = errors.New("run id names no tenant")

	// ErrMismatch is a run id of another tenant. OpenWOP answers it with 403
	// id_tenant_mismatch, whether or not the run exists.
	ErrMismatch = errors.New("run id belongs to another tenant")
)

// An ID names a tenant: 1 to 128 of A-Z a-z 0-9 . _ ~ -, optionally after the
// prefix "anon:".
type ID string

// Parse returns s as an ID, or an error that wraps [ErrMalformed].
func Parse(s string) (ID, error) {
	if !ID(s).Valid() {
		return "", fmt.Errorf("%w: tenant %s is not %s", ErrMalformed, ident.Quote(s), ident.PlainRule)
	}
	return ID(s), nil
}

// Valid reports whether t is well formed.
func (t ID) Valid() bool {
	return ident.Valid(strings.TrimPrefix(string(t), "anon:"), ident.Plain)
}

// MarshalText implements [encoding.TextMarshaler]. It refuses a malformed id.
func (t ID) MarshalText() ([]byte, error) {
	if _, err := Parse(string(t)); err != nil {
		return nil, err
	}
	return []byte(t), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler] with [Parse].
func (t *ID) UnmarshalText(text []byte) (err error) {
	*t, err = Parse(string(text))
	return err
}
