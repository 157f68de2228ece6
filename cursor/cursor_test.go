package cursor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/internal/token"
)

func ring(t *testing.T, text string) *token.Ring {
	keys, err := cursor.ParseKeys(text)
	require.NoError(t, err)
	return (*token.Ring)(keys)
}

func TestRotationKeepsWalksGoing(t *testing.T) {
	oldKey, newKey := cursor.GenerateKey(), cursor.GenerateKey()
	before, during, after := ring(t, oldKey), ring(t, newKey+", "+oldKey+"\r\n"), ring(t, newKey)
	accepts := func(minter, verifier *token.Ring) bool {
		_, err := verifier.Verify(token.Scope{}, minter.Mint(token.Scope{}, token.State{}), 0)
		return err == nil
	}
	assert.True(t, accepts(before, during))
	assert.True(t, accepts(during, after))
	assert.False(t, accepts(before, after))
}

func TestBadKeys(t *testing.T) {
	good := cursor.GenerateKey()
	for text, want := range map[string]string{
		" ":                "no key",
		"c2hvcnQ=":         "key 1 has 5 bytes, not 32",
		good + ",":         "key 2 has 0 bytes",
		good + ",!" + good: "key 2 is not standard base64",
	} {
		_, err := cursor.ParseKeys(text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), good)
	}
}
