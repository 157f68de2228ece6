package codec

import (
	"strings"

	"github.com/listruns/listruns/internal/ident"
)

// A plainCodec spells tenants and run ids, without a tilde.
//
// Every name that it could make is also a value that would fit as it is. So it
// ends its own names in a dot and hyphens, or in a dot and an underscore, as no
// usual id ends, and escapes the few values that are such a name.
type plainCodec struct {
	least   int  // the length of the shortest name
	parts   bool // a dot stands for a Separator
	digests bool // a value may be too long for any other name
}

func (c plainCodec) Encode(s string) string {
	name := c.swapDots(s)
	if c.least <= len(name) && len(name) <= ident.MaxLen && isPlain(name, ident.Plain) && !c.isTranslation(name) {
		return name
	}
	name = escape(name, '_', func(b byte) bool { return b != '~' && ident.Plain.Has(b) })
	if c.parts {
		name = strings.ReplaceAll(name, "_00", "_2E") // the dots that were swapped away
	}
	if name = fill(name+".-", c.least); len(name) <= ident.MaxLen {
		return name
	}
	if name = pack(s); len(name) <= ident.MaxLen || !c.digests {
		return name
	}
	return Digest(s)
}

func (c plainCodec) Decode(name string) (string, bool) {
	if strings.Contains(name, "~") {
		return Former(c).Decode(name)
	}
	if stored, ok := c.translated(name); ok {
		return stored, true
	}
	return canonical(c, name, c.swapDots(name))
}

func (c plainCodec) isTranslation(name string) bool {
	if last := name[len(name)-1]; last != '-' && last != '_' {
		return false
	}
	_, isDigest := digestPrefix(name)
	_, ok := c.translated(name)
	return ok || isDigest && c.digests
}

// translated returns the value whose name, escaped or in base64, this is. That
// value is shorter than name, which ends the recursion through Encode.
func (c plainCodec) translated(name string) (string, bool) {
	if stored, ok := unpack(name); ok {
		return canonical(c, name, stored)
	}
	if body, ok := strings.CutSuffix(strings.TrimRight(name, "-"), "."); ok {
		return canonical(c, name, unescape(c.swapDots(body), '_'))
	}
	return "", false
}

// swapDots turns separators into dots, and dots into separators.
func (c plainCodec) swapDots(name string) string {
	if c.parts {
		return dotSwapper.Replace(name)
	}
	return name
}

var dotSwapper = strings.NewReplacer(".", Separator, Separator, ".")

// anonymous may begin a tenant, beside its 128 bytes.
const anonymous = "anon:"

type tenantCodec struct{}

func (tenantCodec) Encode(s string) string {
	if rest, ok := strings.CutPrefix(s, anonymous); ok && rest != "" {
		return anonymous + plainCodec{least: 1}.Encode(rest)
	}
	return plainCodec{least: 1}.Encode(s)
}

func (c tenantCodec) Decode(name string) (string, bool) {
	if strings.Contains(name, "~") {
		return Former(c).Decode(name)
	}
	rest := strings.TrimPrefix(name, anonymous)
	stored, _ := plainCodec{least: 1}.Decode(rest)
	return canonical(c, name, name[:len(name)-len(rest)]+stored)
}
