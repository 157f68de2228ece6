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

// Span returns the length of the longest prefix of s that is all in c.
func Span[S ~string | ~[]byte](s S, c Class) int {
	for i := range len(s) {
		if classes[s[i]]&c == 0 {
			return i
		}
	}
	return len(s)
}

// Valid reports whether s is 1 to [MaxLen] bytes of c.
func Valid(s string, c Class) bool {
	return s != "" && len(s) <= MaxLen && Span(s, c) == len(s)
}

// Quote quotes untrusted text for an error message, cutting it if it is long.
func Quote[S ~string | ~[]byte](s S) string {
	const most = 160
	if len(s) > most {
		return strconv.Quote(string(s[:most])) + "..."
	}
	return strconv.Quote(string(s))
}
