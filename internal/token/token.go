// Package token seals the state of a walk into a cursor, with XChaCha20-Poly1305.
package token

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/listruns/listruns/tenant"
)

// A token is unpadded URL-safe base64 of: the version, a random nonce, and the
// sealed state.
const (
	prefix = 1 + chacha20poly1305.NonceSizeX

	// usualLen is the protocol's limit. Only a cursor of browse with both a long
	// filter and a long tie key is longer.
	usualLen = 2048

	// MaxLen is more than the length of any token whose filter [Fits].
	MaxLen = 4096
)

var encoding = base64.RawURLEncoding.Strict()

// ErrInvalid is a cursor that was not minted by this ring for this scope, or
// that has expired.
var ErrInvalid = errors.New("cursor is not valid for this list")

// A Ring holds keys. The first mints, and all of them verify.
type Ring struct {
	keys []cipher.AEAD
}

// Add appends a key.
func (r *Ring) Add(secret []byte) error {
	// A derived key keeps cursors apart from any other use of the same secret.
	derived, err := hkdf.Key(sha256.New, secret, nil, "listruns cursor 1", chacha20poly1305.KeySize)
	if err != nil {
		return err
	}
	aead, err := chacha20poly1305.NewX(derived)
	r.keys = append(r.keys, aead)
	return err
}

// Empty reports whether r is nil or has no key.
func (r *Ring) Empty() bool { return r == nil || len(r.keys) == 0 }

// A Scope is what a cursor is bound to.
type Scope struct {
	Tenant tenant.ID
	Kind   string // the kind of list, which the engine sets
	Name   string // the host's name for the list, if it has several
}

func (s Scope) appendTo(b []byte, version byte) []byte {
	b = append(b, version)
	for _, part := range [...]string{string(s.Tenant), s.Kind, s.Name} {
		b = append(binary.AppendUvarint(b, uint64(len(part))), part...)
	}
	return b
}

// buffers saves allocations: all that is passed to a cipher.AEAD escapes.
type buffers struct{ bound, sealed, plain []byte }

var pool = sync.Pool{New: func() any { return new(buffers) }}

// Mint returns a URL-safe cursor that holds state, whose terms are in normal
// form. It leaves out a hint that would make the cursor unusually long.
func (r *Ring) Mint(scope Scope, state State) string {
	b := pool.Get().(*buffers)
	defer pool.Put(b)
	var version byte
	b.plain, version = state.appendTo(b.plain[:0], time.Now())
	if state.Place.Hint != "" && encoding.EncodedLen(prefix+len(b.plain)+chacha20poly1305.Overhead) > usualLen {
		state.Place.Hint = ""
		return r.Mint(scope, state)
	}
	b.bound = scope.appendTo(b.bound[:0], version)
	b.sealed = slices.Grow(b.sealed[:0], prefix)[:prefix]
	b.sealed[0] = version
	nonce := b.sealed[1:]
	rand.Read(nonce)
	b.sealed = r.keys[0].Seal(b.sealed, nonce, b.plain, b.bound)
	b.plain = encoding.AppendEncode(b.plain[:0], b.sealed)
	return string(b.plain)
}

// Verify returns the state in a cursor. Its error is [ErrInvalid] unless token
// is, byte for byte, one that a key of the ring minted for scope within lifetime.
// A lifetime of zero is unlimited.
func (r *Ring) Verify(scope Scope, token string, lifetime time.Duration) (State, error) {
	if len(token) > MaxLen {
		return State{}, ErrInvalid
	}
	b := pool.Get().(*buffers)
	defer pool.Put(b)
	b.plain = append(b.plain[:0], token...)
	sealed, err := encoding.AppendDecode(b.sealed[:0], b.plain)
	b.sealed = sealed
	// The decoder passes over line ends, which the length gives away.
	if err != nil || encoding.EncodedLen(len(sealed)) != len(token) || len(sealed) < prefix || sealed[0] > versionTagged {
		return State{}, ErrInvalid
	}
	b.bound = scope.appendTo(b.bound[:0], sealed[0])
	for _, aead := range r.keys {
		plain, err := aead.Open(b.plain[:0], sealed[1:prefix], sealed[prefix:], b.bound)
		if err != nil {
			continue
		}
		if state, minted, ok := parseState(plain); ok && (lifetime == 0 || time.Since(minted) <= lifetime) {
			return state, nil
		}
	}
	return State{}, ErrInvalid
}
