package codec

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/listruns/listruns/internal/ident"
)

// Former returns the codec that spells tenants or run ids as the first release
// did, with tildes: Acme~20Co, job-7~2D--------. Clients may still hold such ids,
// and the protocol demands that they resolve. Any codec but [Tenant],
// [TenantParts] and [ID] is returned as it is.
func Former(c Codec) Codec {
	switch c {
	case Tenant():
		return formerTenant{}
	case TenantParts():
		return formerParts{}
	case ID():
		return formerID{}
	}
	return c
}

type formerTenant struct{}

func (formerTenant) Encode(s string) string {
	if rest, ok := strings.CutPrefix(s, anonymous); ok && rest != "" {
		return anonymous + tildeEscape(rest, ident.Plain)
	}
	return tildePad(tildeEscape(s, ident.Plain), 1)
}
func (c formerTenant) Decode(s string) (string, bool) { return canonical(c, s, tildeUnescape(s)) }

type formerParts struct{}

func (formerParts) Encode(s string) string {
	parts := strings.Split(s, Separator)
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(tildeEscape(part, ident.Plain), ".", "~2E")
	}
	return tildePad(strings.Join(parts, "."), 1)
}

func (c formerParts) Decode(s string) (string, bool) {
	return canonical(c, s, tildeUnescape(strings.ReplaceAll(s, ".", Separator)))
}

type formerID struct{}

func (formerID) Encode(s string) string {
	if name := tildeEscape(s, ident.Plain); len(name) <= ident.MaxLen {
		return tildePad(name, ident.MinOpaque)
	}
	return formerDigest(s)
}
func (c formerID) Decode(s string) (string, bool) { return canonical(c, s, tildeUnescape(s)) }

const formerDigestMark = "~5F"

func formerDigest(stored string) string {
	sum := sha256.Sum256([]byte(stored))
	return formerDigestMark + hex.EncodeToString(sum[:digestedSum])
}

func isFormerDigest(name string) bool {
	text, ok := strings.CutPrefix(name, formerDigestMark)
	sum, err := hex.DecodeString(text)
	return ok && err == nil && len(sum) == digestedSum
}
