package token

import (
	"crypto/rand"
)

// versionOpaque marks a token that holds other bytes than a walk's state. No cursor has it.
const versionOpaque = 0xff

// Seal returns a URL-safe token that holds plain, and that only [Ring.Open] can read.
func (r *Ring) Seal(scope Scope, plain []byte) string {
	sealed := make([]byte, prefix)
	sealed[0] = versionOpaque
	nonce := sealed[1:]
	rand.Read(nonce)
	return encoding.EncodeToString(r.keys[0].Seal(sealed, nonce, plain, scope.appendTo(nil, versionOpaque)))
}

// Open returns what a key of the ring has sealed for scope, or [ErrInvalid].
func (r *Ring) Open(scope Scope, token string) ([]byte, error) {
	sealed, err := encoding.DecodeString(token)
	if err != nil || len(sealed) < prefix || sealed[0] != versionOpaque {
		return nil, ErrInvalid
	}
	for _, aead := range r.keys {
		plain, err := aead.Open(nil, sealed[1:prefix], sealed[prefix:], scope.appendTo(nil, versionOpaque))
		if err == nil {
			return plain, nil
		}
	}
	return nil, ErrInvalid
}
