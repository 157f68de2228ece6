package history

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/uuid"
	"github.com/listruns/listruns/storage"
)

const defaultLimit, maxLimit = 32, 64

// A Request asks for one page. Only Target is required.
type Request struct {
	Target storage.Target
	Limit  int                    // from 1 to 64; the default is 32
	After  *storage.EntryPosition // the Next of the page before

	// RequestID, of the grammar of a project id, goes into the audit record. The
	// default is a new one.
	RequestID string

	// EventID names the audit record of the page, and DenialEventID that of a
	// refusal. They are two different UUIDs of version 4, in lower case, and by
	// default new ones. A caller that may repeat a request sets them, and
	// RequestID, so that the repeat adds no second record. A store that cannot
	// read its log, as on PostgreSQL, refuses the repeat.
	EventID, DenialEventID string
}

func (r *Request) validateIDs() error {
	for _, id := range [...]string{r.EventID, r.DenialEventID} {
		if id != "" && !uuid.Valid(id) {
			return fmt.Errorf("the event id %s is not a UUID of version 4 in lower case", ident.Quote(id))
		}
	}
	switch {
	case r.EventID != "" && r.EventID == r.DenialEventID:
		return errors.New("the two event ids are the same")
	case r.RequestID != "" && !ident.IsIdentifier(r.RequestID):
		return fmt.Errorf("the request id %s is not %s", ident.Quote(r.RequestID), ident.IdentifierRule)
	}
	return nil
}

var errLimit = errors.New("limit is not a whole number from 1 to 64")

func (r *Request) validatePaging() error {
	switch {
	case r.Limit < 0 || r.Limit > maxLimit:
		return errLimit
	case r.After == nil:
		return nil
	case r.After.AdmittedAtMs < 0 || r.After.AdmittedAtMs > ident.MaxNumber:
		return errors.New("the cursor's time is not " + ident.NumberRule)
	case !ident.IsIdentifier(r.After.RunID):
		return errors.New("the cursor's run id is not " + ident.IdentifierRule)
	}
	return nil
}

// validate keeps out of the audit log what a database would refuse or alter.
func (c *Caller) validate() error {
	for _, s := range [...]string{c.Subject.Type, c.Subject.ID, c.CredentialID} {
		if s == "" || len(s) > 255 || !utf8.ValidString(s) || strings.ContainsFunc(s, unicode.IsControl) {
			return errors.New("a caller's subject type, subject id and credential id must each be 1 to 255 bytes of UTF-8 without control characters")
		}
	}
	return validateVersion("Caller.CredentialVersion", c.CredentialVersion)
}

func (g *Grant) validate() error {
	for _, reason := range g.Reasons {
		if !ident.IsIdentifier(reason) {
			return fmt.Errorf("the reason %s is not %s", ident.Quote(reason), ident.IdentifierRule)
		}
	}
	return cmp.Or(validateVersion("Grant.ProjectVersion", g.ProjectVersion), validateVersion("Grant.BindingVersion", g.BindingVersion))
}

func validateVersion(name string, version int64) error {
	if version < 1 {
		return fmt.Errorf("%s is %d, not 1 or more", name, version)
	}
	return nil
}
