package storage

import (
	"errors"
	"fmt"
	"time"
)

// ErrFenceChanged says that the authority by which a request was allowed no
// longer holds. Test for it with [errors.Is].
var ErrFenceChanged = errors.New("the authorization fence has changed")

// A Principal is who reads a history. Each part is 1 to 255 bytes of UTF-8
// without control characters.
type Principal struct {
	Type string `json:"type"` // such as "user"
	ID   string `json:"id"`
}

// A Fence is the authority by which a request was allowed. Versions start at 1.
type Fence struct {
	Subject           Principal
	CredentialID      string
	CredentialVersion int64
	ProjectID         string
	ProjectVersion    int64
	BindingVersion    int64
}

// An Authority is the current state of what a [Fence] names, as the host's own
// records have it. The part for a record that does not exist stays zero, which
// allows nothing.
type Authority struct {
	// The latest version of the credential, whatever version the fence has.
	Credential        Versioned
	CredentialSubject Principal
	NotBefore         time.Time // zero if it has always been valid
	ExpiresAt         time.Time // the first instant at which it is invalid; zero if there is none

	IdentityActive bool // of the fence's subject
	Project        Versioned
	Binding        Versioned // the subject's latest role binding in the project
}

// Versioned is the state of a record whose every change gives it a new version.
type Versioned struct {
	Version int64
	Active  bool
}

// Check is the fence rule. Unless all of f still holds at the time now, it
// returns an error that wraps [ErrFenceChanged] and names the part that moved.
func (f Fence) Check(a Authority, now time.Time) error {
	var moved string
	switch {
	case a.Credential != Versioned{f.CredentialVersion, true}:
		moved = "the credential is inactive or has another version"
	case a.CredentialSubject != f.Subject:
		moved = "the credential is another subject's"
	case now.Before(a.NotBefore):
		moved = "the credential is not valid yet"
	case !a.ExpiresAt.IsZero() && !now.Before(a.ExpiresAt):
		moved = "the credential has expired"
	case !a.IdentityActive:
		moved = "the identity is inactive"
	case a.Project != Versioned{f.ProjectVersion, true}:
		moved = "the project is inactive or has another version"
	case a.Binding != Versioned{f.BindingVersion, true}:
		moved = "the role binding is inactive or has another version"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", ErrFenceChanged, moved)
}
