package tenant

import (
	"fmt"
	"strings"

	"github.com/listruns/listruns/internal/ident"
)

// A RunID names a run and the tenant that it belongs to. RunIDs are comparable.
type RunID struct {
	Tenant ID
	Opaque string // 16 to 128 of A-Z a-z 0-9 . _ ~ -
}

// Bind returns the id of t's run opaque, or an error that wraps [ErrMalformed].
func (t ID) Bind(opaque string) (RunID, error) {
	id := RunID{t, opaque}
	if err := id.Validate(); err != nil {
		return RunID{}, err
	}
	return id, nil
}

// ParseRunID reads the form "tenant/opaque". Its error wraps [ErrMalformed] or
// [ErrBare]. With ErrBare the result holds the opaque part, which a host that
// still serves OpenWOP 1.x may bind to its caller.
func ParseRunID(s string) (RunID, error) {
	if t, opaque, bound := strings.Cut(s, "/"); bound {
		return ID(t).Bind(opaque)
	}
	if err := validateOpaque(s); err != nil {
		return RunID{}, err
	}
	return RunID{Opaque: s}, fmt.Errorf("%w: write %q as tenant/%s", ErrBare, s, s)
}

// Check returns an error that wraps [ErrMismatch] unless id belongs to t.
func (t ID) Check(id RunID) error {
	if id.Tenant != t {
		return fmt.Errorf("%w: %s", ErrMismatch, ident.Quote(id.String()))
	}
	return nil
}

// Validate returns an error that wraps [ErrMalformed] unless both parts of id
// are well formed.
func (id RunID) Validate() error {
	if _, err := Parse(string(id.Tenant)); err != nil {
		return err
	}
	return validateOpaque(id.Opaque)
}

func validateOpaque(s string) error {
	if len(s) < ident.MinOpaque || !ident.Valid(s, ident.Plain) {
		return fmt.Errorf("%w: opaque id %s is not %s", ErrMalformed, ident.Quote(s), ident.OpaqueRule)
	}
	return nil
}

// IsZero reports whether id is the zero value, which names no run.
func (id RunID) IsZero() bool { return id == RunID{} }

// String returns "tenant/opaque", the form that JSON bodies carry.
func (id RunID) String() string { return string(id.Tenant) + "/" + id.Opaque }

// MarshalText implements [encoding.TextMarshaler]. It refuses a malformed id.
func (id RunID) MarshalText() ([]byte, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	return []byte(id.String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseRunID].
func (id *RunID) UnmarshalText(text []byte) error {
	parsed, err := ParseRunID(string(text))
	if err == nil {
		*id = parsed
	}
	return err
}
