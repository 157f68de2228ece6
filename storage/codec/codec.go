// Package codec translates between the names in a host's own tables and those
// that the protocol's grammars allow. A name that fits its grammar stays as it
// is, unless it is itself the translation of another.
//
// In a workflow or a subject, any other byte becomes ~HH, in upper-case hex:
//
//	Daily report       Daily~20report
//	github.com/x/y.Fn  github.com~2Fx~2Fy.Fn
//
// A tenant or a run id may hold no tilde, which is the protocol's own escape in
// URL paths. There a byte becomes _HH, and a dot and hyphens end the name:
//
//	Acme & Co  Acme_20_26_20Co.-
//	job-7      job-7.----------
//
// A name that would pass the limit of 128 bytes is written in base64, which
// holds about 90 bytes of any script. A longer workflow or run id becomes a
// digest, which keeps the beginning of the value, so that [Find] can say where
// to look for it.
//
// A name that a codec has returned resolves in every later release.
package codec

import (
	"strings"

	"github.com/listruns/listruns/internal/ident"
)

// A Codec translates one kind of name, both ways. Numbers and UUIDs are stored
// values too, in their usual text.
type Codec interface {
	// Encode returns the name of a stored value. Different values have
	// different names. A long value's name may be too long for its grammar.
	Encode(stored string) string

	// Decode returns the value that has this very name, if the name tells it.
	// The codecs of this package also read the names of their [Former] spelling.
	Decode(name string) (stored string, ok bool)
}

// Separator stands between the values of a tenant that has several columns.
const Separator = "\x00"

// Tenant returns the codec for a tenant in one column.
func Tenant() Codec { return tenantCodec{} }

// TenantParts returns the codec for a tenant in several columns. It joins them
// with dots, and escapes their own: "acme" and "7" become acme.7, and "acme.io"
// and "7" become acme_2Eio.7.-.
func TenantParts() Codec { return plainCodec{least: 1, parts: true} }

// Workflow returns the codec for workflow ids. Every value has a valid name.
func Workflow() Codec { return workflowCodec{} }

// ID returns the codec for the opaque part of run ids. Every value has a valid
// name: a short one is padded to the 16 bytes required, and one that is too long
// becomes its [Digest].
func ID() Codec { return plainCodec{least: ident.MinOpaque, digests: true} }

// IntegerID returns the codec for run ids that are integers. It pads them with
// zeros: 42 becomes 0000000000000042.
func IntegerID() Codec { return integerCodec{} }

// Subject returns a codec for the ids of subjects. It escapes spaces, slashes and
// all but printable ASCII: Ann Lee becomes Ann~20Lee, and ann@example.com stays.
func Subject() Codec { return subjectCodec{} }

// Verbatim returns the codec for values that are all valid names already.
func Verbatim() Codec { return verbatim{} }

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

// longWorkflow begins the name of a long workflow. No other name begins so, as
// an underscore is never escaped.
const longWorkflow = "~5F"

func (workflowCodec) Encode(s string) string {
	if name := tildeEscape(s, ident.Name); len(name) <= ident.MaxLen {
		return tildePad(name, 1)
	}
	if name := longWorkflow + pack(s); len(name) <= ident.MaxLen {
		return name
	}
	return longWorkflow + Digest(s)
}

func (c workflowCodec) Decode(name string) (string, bool) {
	if packed, ok := strings.CutPrefix(name, longWorkflow); ok {
		stored, _ := unpack(packed)
		return canonical(c, name, stored)
	}
	return canonical(c, name, tildeUnescape(name))
}

type subjectCodec struct{}

func (subjectCodec) Encode(s string) string {
	return tildePad(escape(s, '~', func(b byte) bool { return ' ' < b && b <= '~' && b != '/' }), 1)
}
func (c subjectCodec) Decode(s string) (string, bool) { return canonical(c, s, tildeUnescape(s)) }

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
