// Package uuid makes and recognizes random UUIDs (RFC 9562, version 4), in
// lower case.
package uuid

import (
	"crypto/rand"
	"encoding/hex"
	"regexp"
)

// New returns a new UUID.
func New() string {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	s := hex.EncodeToString(b[:])
	return s[:8] + "-" + s[8:12] + "-" + s[12:16] + "-" + s[16:20] + "-" + s[20:]
}

var form = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)

// Valid reports whether [New] could have returned s.
func Valid(s string) bool { return form.MatchString(s) }
