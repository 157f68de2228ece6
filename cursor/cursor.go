// Package cursor mints and verifies the opaque cursors of a list.
//
// A host only builds [Keys] and hands them to the engine. A cursor is sealed
// with XChaCha20-Poly1305: it reveals nothing, cannot be forged, and opens only
// for the tenant and the list that it was minted for. No state is kept, so
// cursors work on every replica and after a restart.
package cursor

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/listruns/listruns/tenant"
)

// A token is unpadded URL-safe base64 of: the version, a random nonce, and the
// sealed state.
const (
	version = 1
	prefix  = 1 + chacha20poly1305.NonceSizeX
	maxLen  = 2048 // the protocol's limit
)

var encoding = base64.RawURLEncoding.Strict()

var (
	// ErrInvalid is a cursor that was not minted by these keys for this scope.
	ErrInvalid = errors.New("cursor is not valid for this list")

	// ErrExpired is a genuine cursor that has outlived its lifetime. It wraps
	// ErrInvalid.
	ErrExpired = fmt.Errorf("%w: it has expired", ErrInvalid)
)

// A Scope is what a cursor is bound to.
type Scope struct {
	Tenant tenant.ID
	Kind   string // the kind of list, which the engine sets
	Name   string // the host's name for the list, if it has several
}

func (s Scope) appendTo(b []byte) []byte {
	b = append(b, version)
	for _, part := range [...]string{string(s.Tenant), s.Kind, s.Name} {
		b = append(binary.AppendUvarint(b, uint64(len(part))), part...)
	}
	return b
}

// buffers saves allocations: all that is passed to a cipher.AEAD escapes.
type buffers struct{ bound, sealed, plain []byte }

var pool = sync.Pool{New: func() any { return new(buffers) }}

// Mint returns a cursor that holds state. It is URL-safe, and within the
// protocol's 2048 characters if state's filter and tie key are valid.
func (k *Keys) Mint(scope Scope, state State) string {
	b := pool.Get().(*buffers)
	defer pool.Put(b)
	b.bound = scope.appendTo(b.bound[:0])
	b.plain = state.appendTo(b.plain[:0], time.Now())
	b.sealed = slices.Grow(b.sealed[:0], prefix)[:prefix]
	b.sealed[0] = version
	nonce := b.sealed[1:]
	rand.Read(nonce)
	b.sealed = k.ring[0].Seal(b.sealed, nonce, b.plain, b.bound)
	b.plain = encoding.AppendEncode(b.plain[:0], b.sealed)
	return string(b.plain)
}

// Verify returns the state in a cursor. Its error is [ErrInvalid] unless token
// is, byte for byte, one that a key of the ring minted for scope, and
// [ErrExpired] if that was more than lifetime ago. A lifetime of zero is
// unlimited.
func (k *Keys) Verify(scope Scope, token string, lifetime time.Duration) (State, error) {
	if len(token) > maxLen {
		return State{}, ErrInvalid
	}
	b := pool.Get().(*buffers)
	defer pool.Put(b)
	b.plain = append(b.plain[:0], token...)
	sealed, err := encoding.AppendDecode(b.sealed[:0], b.plain)
	b.sealed = sealed
	// The decoder passes over line ends, which the length gives away.
	if err != nil || encoding.EncodedLen(len(sealed)) != len(token) || len(sealed) < prefix || sealed[0] != version {
		return State{}, ErrInvalid
	}
	b.bound = scope.appendTo(b.bound[:0])
	for _, aead := range k.ring {
		plain, err := aead.Open(b.plain[:0], sealed[1:prefix], sealed[prefix:], b.bound)
		if err != nil {
			continue
		}
		state, minted, ok := parseState(plain)
		if !ok {
			break
		}
		if lifetime > 0 && time.Since(minted) > lifetime {
			return State{}, ErrExpired
		}
		return state, nil
	}
	return State{}, ErrInvalid
}
