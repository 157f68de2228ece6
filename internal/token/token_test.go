package token

import (
	"crypto/rand"
	"encoding/base64"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
)

var (
	noon  = time.Date(2026, 1, 2, 12, 0, 0, 123456789, time.UTC)
	scope = Scope{Tenant: "acme", Kind: "list"}
	state = State{
		Place: paging.Place{After: storage.Position{CreatedAt: noon, TieKey: "01JGZ8X4T0ABCDEFGHJKMNPQRS"}},
		Terms: filter.Filter{WorkflowID: "secret-workflow", Statuses: filter.Statuses(filter.Failed)}.Terms(),
	}
	everything = State{
		Place: paging.Place{After: state.Place.After, Hidden: true, Shown: noon.Add(time.Hour), Hint: "page 7"},
		Terms: filter.Terms{
			filter.Workflows{IDs: []string{"a", "b"}, Names: []string{"Выгрузка"}}, filter.Statuses(filter.Pending, filter.Cancelled),
			filter.Label{Name: "a", Any: true}, filter.Label{Name: "b", Values: []string{"x", "日"}, None: true},
			filter.Text("oops"), filter.ID("01JGZ8X4T0ABCDEFGHJKMNPQRS"),
			filter.Created{Since: time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)}, filter.Finished{Until: noon},
		},
		Sort: paging.ByFinish, OldestFirst: true, Backward: true, Skip: 9999,
	}
)

func ring(t testing.TB) *Ring {
	r := new(Ring)
	require.NoError(t, r.Add([]byte(rand.Text())))
	return r
}

func TestRoundTrip(t *testing.T) {
	keys := ring(t)
	largest := everything
	largest.Place.Hint, largest.Place.After.TieKey = "", strings.Repeat("\x00\xff", storage.MaxTieKeyLen/2)
	largest.Terms = filter.Terms{
		filter.Workflows{IDs: []string{strings.Repeat("w", 128)}}, filter.Text(strings.Repeat("x", MaxFilter-3)), filter.Created{Since: noon},
	}
	require.True(t, Fits(largest.Terms))
	require.False(t, Fits(append(largest.Terms, filter.Finished{Since: noon})))
	for _, s := range []State{{}, state, everything, largest} {
		token := keys.Mint(scope, s)
		assert.Regexp(t, `^[A-Za-z0-9_-]+$`, token)
		got, err := keys.Verify(scope, token, 0)
		require.NoError(t, err)
		assert.Equal(t, s, got)
	}
}

func TestTheProtocolsCursorsStayWithinItsLimit(t *testing.T) {
	keys := ring(t)
	s := State{
		Place: paging.Place{After: storage.Position{CreatedAt: noon, TieKey: strings.Repeat("k", storage.MaxTieKeyLen)}, Hint: strings.Repeat("h", 512)},
		Terms: filter.Filter{WorkflowID: strings.Repeat("w", 128)}.Terms(),
	}
	token := keys.Mint(scope, s)
	assert.LessOrEqual(t, len(token), 2048)
	got, err := keys.Verify(scope, token, 0)
	require.NoError(t, err)
	s.Place.Hint = ""
	assert.Equal(t, s, got)
}

func TestRevealsNothing(t *testing.T) {
	keys := ring(t)
	token := keys.Mint(scope, state)
	assert.NotEqual(t, token, keys.Mint(scope, state))
	raw, err := base64.RawURLEncoding.DecodeString(token)
	require.NoError(t, err)
	for _, secret := range []string{"acme", "secret-workflow", state.Place.After.TieKey} {
		assert.NotContains(t, string(raw), secret)
	}
}

func TestBoundToItsScope(t *testing.T) {
	keys := ring(t)
	token := keys.Mint(scope, state)
	for _, other := range []Scope{
		{Tenant: "Acme", Kind: "list"}, {Tenant: "acme", Kind: "browse"}, {Tenant: "acme", Kind: "list", Name: "x"},
		{Tenant: "acmel", Kind: "ist"}, {Tenant: "acme", Name: "list"},
	} {
		_, err := keys.Verify(other, token, 0)
		assert.ErrorIs(t, err, ErrInvalid, other)
	}
}

func TestOneSpellingOnly(t *testing.T) {
	keys := ring(t)
	for _, s := range []State{{}, state, {Terms: state.Terms}} { // each length modulo 3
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
			require.ErrorIs(t, err, ErrInvalid, other)
		}
	}
}

func TestLifetime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := ring(t)
		token := keys.Mint(scope, state)
		time.Sleep(time.Hour)
		_, err := keys.Verify(scope, token, time.Hour)
		assert.NoError(t, err)
		time.Sleep(time.Second)
		_, err = keys.Verify(scope, token, time.Hour)
		assert.ErrorIs(t, err, ErrInvalid)
		time.Sleep(100 * 365 * 24 * time.Hour)
		_, err = keys.Verify(scope, token, 0)
		assert.NoError(t, err)
	})
}

func FuzzVerify(f *testing.F) {
	// A fuzzer's workers are other processes, to which this cursor is a forgery too.
	keys := ring(f)
	f.Add(ring(f).Mint(scope, state))
	f.Fuzz(func(t *testing.T, text string) {
		_, err := keys.Verify(scope, text, 0)
		require.ErrorIs(t, err, ErrInvalid)
	})
}

// No forgery gets as far as the parser, so it is fuzzed by itself.
func FuzzParseState(f *testing.F) {
	for _, s := range []State{{}, state, everything} {
		plain, _ := s.appendTo(nil, noon)
		f.Add(plain)
		f.Add(plain[:len(plain)/2])
	}
	f.Fuzz(func(t *testing.T, plain []byte) {
		s, minted, ok := parseState(plain)
		if !ok || s.Terms.Validate() != nil {
			return
		}
		plain, _ = s.appendTo(nil, minted)
		again, _, ok := parseState(plain)
		require.True(t, ok)
		require.Equal(t, s, again)
	})
}

func BenchmarkMintAndVerify(b *testing.B) {
	keys := ring(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := keys.Verify(scope, keys.Mint(scope, state), 0); err != nil {
			b.Fatal(err)
		}
	}
}
