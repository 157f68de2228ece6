package token_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/internal/token"
)

func TestSealedBytesOpenOnlyInTheirScope(t *testing.T) {
	var old, rotated, other token.Ring
	require.NoError(t, old.Add([]byte("old")))
	require.NoError(t, rotated.Add([]byte("new")))
	require.NoError(t, rotated.Add([]byte("old")))
	require.NoError(t, other.Add([]byte("other")))
	scope := token.Scope{Tenant: "acme", Kind: "action", Name: "ann"}
	sealed := old.Seal(scope, []byte("runs"))

	plain, err := rotated.Open(scope, sealed)
	require.NoError(t, err)
	assert.Equal(t, "runs", string(plain))

	_, err = other.Open(scope, sealed)
	require.ErrorIs(t, err, token.ErrInvalid)
	_, err = old.Open(token.Scope{Tenant: "acme", Kind: "action", Name: "bob"}, sealed)
	require.ErrorIs(t, err, token.ErrInvalid)
	_, err = old.Verify(scope, sealed, 0)
	require.ErrorIs(t, err, token.ErrInvalid, "it is no cursor")
	for _, bad := range []string{"", "!", sealed[:len(sealed)-4], old.Mint(scope, token.State{})} {
		_, err = old.Open(scope, bad)
		require.ErrorIs(t, err, token.ErrInvalid, bad)
	}
}
