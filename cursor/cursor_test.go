package cursor_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

var (
	scope = cursor.Scope{Tenant: "acme", Kind: "list"}
	state = cursor.State{
		After:  storage.Position{CreatedAt: time.Date(2026, 1, 2, 3, 4, 5, 123456789, time.UTC), TieKey: "01JGZ8X4T0ABCDEFGHJKMNPQRS"},
		Filter: filter.Filter{WorkflowID: "secret-workflow", Statuses: filter.Statuses(filter.Failed)},
	}
)

func ring(t testing.TB, keys ...string) *cursor.Keys {
	k, err := cursor.ParseKeys(strings.Join(keys, ","))
	require.NoError(t, err)
	return k
}

// Rotation keeps every walk going: the new key mints, and the old one still verifies.
func ExampleParseKeys() {
	oldKey, newKey := cursor.GenerateKey(), cursor.GenerateKey()
	before, _ := cursor.ParseKeys(oldKey)
	during, _ := cursor.ParseKeys(newKey + "," + oldKey)
	after, _ := cursor.ParseKeys(newKey)

	scope := cursor.Scope{Tenant: "acme"}
	for _, step := range [][2]*cursor.Keys{{before, during}, {during, after}, {before, after}} {
		_, err := step[1].Verify(scope, step[0].Mint(scope, cursor.State{}), 0)
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// <nil>
	// cursor is not valid for this list
}

func TestRoundTrip(t *testing.T) {
	keys := ring(t, cursor.GenerateKey())
	largest := cursor.State{
		After:       storage.Position{CreatedAt: time.Date(9999, 1, 1, 0, 0, 0, 1, time.UTC), TieKey: strings.Repeat("\x00\xff", storage.MaxTieKeyLen/2)},
		Filter:      filter.Filter{WorkflowID: strings.Repeat("w", 128), Statuses: filter.Statuses(filter.Pending, filter.Cancelled)},
		Created:     filter.Range{Since: time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)},
		OldestFirst: true, Backward: true,
	}
	for _, s := range []cursor.State{{}, state, largest} {
		token := keys.Mint(scope, s)
		assert.Regexp(t, `^[A-Za-z0-9_-]+$`, token)
		assert.LessOrEqual(t, len(token), 2048)
		got, err := keys.Verify(scope, token, 0)
		require.NoError(t, err)
		assert.Equal(t, s, got)
	}
}

func TestRevealsNothing(t *testing.T) {
	keys := ring(t, cursor.GenerateKey())
	token := keys.Mint(scope, state)
	assert.NotEqual(t, token, keys.Mint(scope, state))
	raw, err := base64.RawURLEncoding.DecodeString(token)
	require.NoError(t, err)
	for _, secret := range []string{"acme", state.Filter.WorkflowID, state.After.TieKey} {
		assert.NotContains(t, string(raw), secret)
	}
}

func TestBoundToItsScope(t *testing.T) {
	keys := ring(t, cursor.GenerateKey())
	token := keys.Mint(scope, state)
	for _, other := range []cursor.Scope{
		{Tenant: "Acme", Kind: "list"}, {Tenant: "acme", Kind: "browse"}, {Tenant: "acme", Kind: "list", Name: "x"},
		{Tenant: "acmel", Kind: "ist"}, {Tenant: "acme", Name: "list"},
	} {
		_, err := keys.Verify(other, token, 0)
		assert.ErrorIs(t, err, cursor.ErrInvalid, other)
	}
}

func TestOneSpellingOnly(t *testing.T) {
	keys := ring(t, cursor.GenerateKey())
	for _, s := range []cursor.State{{}, state, {Filter: state.Filter}} { // each length modulo 3
		token := keys.Mint(scope, s)
		others := []string{token + "=", token + "\n", "\r\n" + token, token + "A", " " + token}
		for i := range len(token) {
			others = append(others, token[:i], token[:i]+"\n"+token[i:])
			for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_+/" {
				if byte(c) != token[i] {
					others = append(others, token[:i]+string(c)+token[i+1:])
				}
			}
		}
		for _, other := range others {
			_, err := keys.Verify(scope, other, 0)
			require.ErrorIs(t, err, cursor.ErrInvalid, other)
		}
	}
}

func TestLifetime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := ring(t, cursor.GenerateKey())
		token := keys.Mint(scope, state)
		time.Sleep(time.Hour)
		_, err := keys.Verify(scope, token, time.Hour)
		assert.NoError(t, err)
		time.Sleep(time.Second)
		_, err = keys.Verify(scope, token, time.Hour)
		assert.ErrorIs(t, err, cursor.ErrExpired)
		time.Sleep(100 * 365 * 24 * time.Hour)
		_, err = keys.Verify(scope, token, 0)
		assert.NoError(t, err)
	})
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
	assert.Equal(t, 2, ring(t, good, " "+good+"\r\n").Len())
}

func FuzzVerify(f *testing.F) {
	// A fuzzer's workers are other processes, to which this cursor is a forgery too.
	keys := ring(f, cursor.GenerateKey())
	f.Add(ring(f, cursor.GenerateKey()).Mint(scope, state), "", int64(0))
	f.Add("AQ", "build", int64(-1)<<40)
	f.Fuzz(func(t *testing.T, text, workflow string, seconds int64) {
		_, err := keys.Verify(scope, text, 0)
		require.ErrorIs(t, err, cursor.ErrInvalid)

		s := cursor.State{Filter: filter.Filter{WorkflowID: workflow[:min(len(workflow), 128)]}}
		s.After = storage.Position{CreatedAt: time.Unix(seconds, 1).UTC(), TieKey: text[:min(len(text), storage.MaxTieKeyLen)]}
		got, err := keys.Verify(scope, keys.Mint(scope, s), 0)
		require.NoError(t, err)
		require.Equal(t, s, got)
	})
}

func BenchmarkMintAndVerify(b *testing.B) {
	keys := ring(b, cursor.GenerateKey())
	b.ReportAllocs()
	for b.Loop() {
		if _, err := keys.Verify(scope, keys.Mint(scope, state), 0); err != nil {
			b.Fatal(err)
		}
	}
}
