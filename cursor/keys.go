package cursor

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/chacha20poly1305"
)

// KeySize is the length of a key in bytes.
const KeySize = 32

// Keys is a ring of secret keys. The first mints cursors and all of them
// verify. It is safe for concurrent use.
//
// Every replica of a host needs the same ring, and needs it again after a
// restart. To rotate, give every replica [old, new], then [new, old], and drop
// the old key once no walk that began under it matters.
type Keys struct {
	ring []cipher.AEAD
}

// NewKeys returns a ring of one or more keys of [KeySize] random bytes.
func NewKeys(keys ...[]byte) (*Keys, error) {
	if len(keys) == 0 {
		return nil, errors.New("cursor: no key; make one with: openssl rand -base64 32")
	}
	k := new(Keys)
	for i, key := range keys {
		if len(key) != KeySize {
			return nil, fmt.Errorf("cursor: key %d has %d bytes, not %d", i+1, len(key), KeySize)
		}
		// A derived key keeps cursors apart from any other use of the same secret.
		derived, err := hkdf.Key(sha256.New, key, nil, "listruns cursor 1", chacha20poly1305.KeySize)
		if err != nil {
			return nil, fmt.Errorf("cursor: %w", err)
		}
		aead, err := chacha20poly1305.NewX(derived)
		if err != nil {
			return nil, fmt.Errorf("cursor: %w", err)
		}
		k.ring = append(k.ring, aead)
	}
	return k, nil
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

// Len returns the number of keys in the ring.
func (k *Keys) Len() int { return len(k.ring) }
