// Package codec translates between the names in a host's own tables and those
// that the protocol's grammars allow.
//
// A name that fits its grammar stays as it is. Any other byte becomes ~HH, in
// upper-case hex, and so does a tilde that two such digits follow:
//
//	Daily report       Daily~20report
//	github.com/x/y.Fn  github.com~2Fx~2Fy.Fn
//
// What a codec returns for a value never changes between releases.
package codec

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/listruns/listruns/internal/ident"
)

// A Codec translates one kind of name, both ways. Numbers and UUIDs are stored
// values too, in their usual text.
type Codec interface {
	// Encode returns the name of a stored value. Different values have
	// different names. A long value's name may be too long for its grammar.
	Encode(stored string) string

	// Decode returns the value that Encode gives this very name, if there is one.
	Decode(name string) (stored string, ok bool)
}

// Separator stands between the values of a tenant that has several columns.
const Separator = "\x00"

// Tenant returns the codec for a tenant in one column.
func Tenant() Codec { return tenantCodec{} }

// TenantParts returns the codec for a tenant in several columns. It joins them
// with dots, and escapes their own: "acme.io" and "7" become acme~2Eio.7.
func TenantParts() Codec { return partsCodec{} }

// Workflow returns the codec for workflow ids.
func Workflow() Codec { return workflowCodec{} }

// ID returns the codec for the opaque part of run ids. It pads a short one to
// the 16 bytes required: job-7 becomes job-7~2D--------. One that would be too
// long becomes its [Digest].
func ID() Codec { return idCodec{} }

// IntegerID returns the codec for run ids that are integers. It pads them with
// zeros: 42 becomes 0000000000000042.
func IntegerID() Codec { return integerCodec{} }

// Subject returns a codec for the ids of subjects. It escapes spaces, slashes and
// all but printable ASCII: Ann Lee becomes Ann~20Lee, and ann@example.com stays.
func Subject() Codec { return subjectCodec{} }

// Verbatim returns the codec for values that are all valid names already.
func Verbatim() Codec { return verbatim{} }

// Digest returns a valid run id for a value that can have no other. No codec of
// this package decodes it.
func Digest(stored string) string {
	sum := sha256.Sum256([]byte(stored))
	return "~5F" + hex.EncodeToString(sum[:16]) // an underscore is never escaped
}

// canonical completes a Decode method: it refuses a second spelling of stored.
func canonical(c Codec, name, stored string) (string, bool) {
	if c.Encode(stored) != name {
		return "", false
	}
	return stored, true
}

type verbatim struct{}

func (verbatim) Encode(s string) string         { return s }
func (verbatim) Decode(s string) (string, bool) { return s, true }

type workflowCodec struct{}

func (workflowCodec) Encode(s string) string           { return pad(escape(s, ident.Name), 1) }
func (c workflowCodec) Decode(s string) (string, bool) { return canonical(c, s, unescape(s)) }

type subjectCodec struct{}

func (subjectCodec) Encode(s string) string {
	return pad(escapeBut(s, func(b byte) bool { return ' ' < b && b <= '~' && b != '/' }), 1)
}
func (c subjectCodec) Decode(s string) (string, bool) { return canonical(c, s, unescape(s)) }

type tenantCodec struct{}

func (tenantCodec) Encode(s string) string {
	if rest, ok := strings.CutPrefix(s, "anon:"); ok && rest != "" {
		return "anon:" + escape(rest, ident.Plain)
	}
	return pad(escape(s, ident.Plain), 1)
}
func (c tenantCodec) Decode(s string) (string, bool) { return canonical(c, s, unescape(s)) }

type partsCodec struct{}

func (partsCodec) Encode(s string) string {
	parts := strings.Split(s, Separator)
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(escape(part, ident.Plain), ".", "~2E")
	}
	return pad(strings.Join(parts, "."), 1)
}

func (c partsCodec) Decode(s string) (string, bool) {
	return canonical(c, s, unescape(strings.ReplaceAll(s, ".", Separator)))
}

type idCodec struct{}

func (idCodec) Encode(s string) string {
	if name := escape(s, ident.Plain); len(name) <= ident.MaxLen {
		return pad(name, ident.MinOpaque)
	}
	return Digest(s)
}
func (c idCodec) Decode(s string) (string, bool) { return canonical(c, s, unescape(s)) }

type integerCodec struct{}

func (integerCodec) Encode(s string) string {
	const zeros = "0000000000000000"
	digits := strings.TrimPrefix(s, "-")
	return s[:len(s)-len(digits)] + zeros[min(len(s), len(zeros)):] + digits
}

func (c integerCodec) Decode(s string) (string, bool) {
	digits := strings.TrimPrefix(s, "-")
	sign := s[:len(s)-len(digits)]
	if strings.Trim(digits, "0123456789") != "" {
		return "", false
	}
	if digits = strings.TrimLeft(digits, "0"); digits == "" {
		return canonical(c, s, "0")
	}
	return canonical(c, s, sign+digits)
}
