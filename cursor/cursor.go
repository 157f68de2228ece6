// Package cursor holds the keys that seal the cursors of a list.
//
// A host builds [Keys] and hands them to the engine. A sealed cursor reveals
// nothing, cannot be forged, and opens only for the tenant and the list that it
// was made for. No state is kept, so cursors work on every replica and after a
// restart.
package cursor

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/listruns/listruns/internal/token"
)

// KeySize is the length of a key in bytes.
const KeySize = 32

// Keys is a ring of secret keys. The first mints cursors and all of them
// verify. It is safe for concurrent use.
//
// Every replica of a host needs the same ring, and needs it again after a
// restart. To rotate, give every replica [old, new], then [new, old], and drop
// the old key once no walk that began under it matters.
type Keys token.Ring

// NewKeys returns a ring of one or more keys of [KeySize] random bytes.
func NewKeys(keys ...[]byte) (*Keys, error) {
	if len(keys) == 0 {
		return nil, errors.New("cursor: no key; make one with: openssl rand -base64 32")
	}
	ring := new(token.Ring)
	for i, key := range keys {
		if len(key) != KeySize {
			return nil, fmt.Errorf("cursor: key %d has %d bytes, not %d", i+1, len(key), KeySize)
		}
		if err := ring.Add(key); err != nil {
			return nil, fmt.Errorf("cursor: %w", err)
		}
	}
	return (*Keys)(ring), nil
}

// ParseKeys returns the ring of the keys in s, which are in standard base64 and
// separated by commas.
func ParseKeys(s string) (*Keys, error) {
	if strings.TrimSpace(s) == "" {
		return NewKeys()
	}
	var keys [][]byte
	for text := range strings.SplitSeq(s, ",") {
		key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("cursor: key %d is not standard base64: %w", len(keys)+1, err)
		}
		keys = append(keys, key)
	}
	return NewKeys(keys...)
}

// GenerateKey returns a new random key in the form that [ParseKeys] reads.
func GenerateKey() string {
	var key [KeySize]byte
	rand.Read(key[:])
	return base64.StdEncoding.EncodeToString(key[:])
}
