// Package ident holds the character grammars of the protocol's identifiers.
package ident

import "strconv"

// A Class is a set of bytes.
type Class uint8

const (
	// Plain is [A-Za-z0-9._~-]: tenants, workspaces and opaque ids.
	Plain Class = 1 << iota
	// Name is Plain with ':': workflows, nodes and agents.
	Name
)

// MaxLen is the length of the longest identifier, and MinOpaque that of the
// shortest opaque id.
const (
	MaxLen    = 128
	MinOpaque = 16
)

// What each grammar allows, in words for error messages.
const (
	PlainRule  = "1 to 128 of A-Z a-z 0-9 . _ ~ -"
	OpaqueRule = "16 to 128 of A-Z a-z 0-9 . _ ~ -"
	NameRule   = "1 to 128 of A-Z a-z 0-9 . _ ~ : -"
)

var classes = func() (t [256]Class) {
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._~-" {
		t[c] = Plain | Name
	}
	t[':'] = Name
	return t
}()

// Has reports whether b is in the class.
func (c Class) Has(b byte) bool { return classes[b]&c != 0 }

// Valid reports whether s is 1 to [MaxLen] bytes of c.
func Valid[S ~string | ~[]byte](s S, c Class) bool {
	return len(s) > 0 && len(s) <= MaxLen && All(s, c)
}

// All reports whether every byte of s is in c.
func All[S ~string | ~[]byte](s S, c Class) bool {
	// This runs for every row of a page, so it has no branch for each byte.
	for ; len(s) >= 4; s = s[4:] {
		c &= classes[s[0]] & classes[s[1]] & classes[s[2]] & classes[s[3]]
	}
	for i := range len(s) {
		c &= classes[s[i]]
	}
	return c != 0
}

// Quote quotes untrusted text for an error message, cutting it if it is long.
func Quote[S ~string | ~[]byte](s S) string {
	const most = 160
	if len(s) > most {
		return strconv.Quote(string(s[:most])) + "..."
	}
	return strconv.Quote(string(s))
}
