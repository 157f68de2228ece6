package codec

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"unicode/utf8"
)

const (
	packedEnd = "._"

	// A digest holds this many bytes of the value and of its hash. In base64,
	// they just fit a workflow id.
	digestedPrefix, digestedSum = 75, 16
)

var base64URL = base64.RawURLEncoding.Strict()

func pack(s string) string { return base64URL.EncodeToString([]byte(s)) + packedEnd }

func unpack(name string) (string, bool) {
	text, ok := strings.CutSuffix(name, packedEnd)
	if !ok {
		return "", false
	}
	b, err := base64URL.DecodeString(text)
	return string(b), err == nil
}

// Digest returns a valid run id for a value that can have no other. No codec
// decodes it, but [Find] says how to search for the value.
func Digest(stored string) string {
	end := min(len(stored), digestedPrefix)
	for end < len(stored) && end > digestedPrefix-utf8.UTFMax && !utf8.RuneStart(stored[end]) {
		end--
	}
	sum := sha256.Sum256([]byte(stored))
	return base64URL.EncodeToString([]byte(stored[:end])) + "." + pack(string(sum[:digestedSum]))
}

// digestPrefix returns the beginning of the value, if name has the form of a digest.
func digestPrefix(name string) (string, bool) {
	text, rest, _ := strings.Cut(name, ".")
	if sum, ok := unpack(rest); !ok || len(sum) != digestedSum {
		return "", false
	}
	prefix, err := base64URL.DecodeString(text)
	return string(prefix), err == nil
}

// A Match is what a name tells of the stored value behind it.
type Match struct {
	// Text is the value if Whole is set. Otherwise the name is a digest, and Text
	// is how the value begins: up to 75 bytes, in whole characters, or none. Read
	// the values that begin so, and ask [Match.Is] about each.
	Text  string
	Whole bool

	codec Codec
	name  string
}

// Find says which stored value has a name under c. It reports false if none can.
//
// Unlike c.Decode, it takes digests, and it refuses a second spelling that a
// host's own codec lets through, such as 07 for 7.
func Find(c Codec, name string) (Match, bool) {
	prefix, isDigest := digestPrefix(strings.TrimPrefix(name, longWorkflow))
	m := Match{Text: prefix, codec: c, name: name}
	if stored, ok := c.Decode(name); ok && m.Is(stored) {
		m.Text, m.Whole = stored, true
	}
	return m, m.Whole || isDigest || isFormerDigest(name)
}

// Is reports whether stored is the value that the name stands for.
func (m Match) Is(stored string) bool {
	return m.name == m.codec.Encode(stored) || m.name == Former(m.codec).Encode(stored) ||
		m.name == Digest(stored) || m.name == formerDigest(stored)
}
