package tenant

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const opaque = "0123456789abcdef"

func TestParse(t *testing.T) {
	long := strings.Repeat("a", 128)
	for _, s := range []string{"a", "Acme", "a.b_c~d-e", "anon:x", "anon", long, "anon:" + long} {
		id, err := Parse(s)
		assert.NoError(t, err, s)
		assert.Equal(t, ID(s), id)
	}
	for _, s := range []string{"", "anon:", "anon:anon:x", "a:b", "a/b", "a b", "a\n", "é", "a%", long + "a"} {
		_, err := Parse(s)
		assert.ErrorIs(t, err, ErrMalformed, s)
	}
}

func TestParsePath(t *testing.T) {
	for _, c := range []struct {
		caller  ID
		segment string
		want    RunID
		err     error
	}{
		{"acme", "acme~2F" + opaque, RunID{"acme", opaque}, nil},
		{"acme", "acme~2f" + opaque, RunID{"acme", opaque}, nil},
		{"acme", "acme%2F" + opaque, RunID{"acme", opaque}, nil},
		{"acme", "acme/" + opaque, RunID{"acme", opaque}, nil},
		{"anon:a~b", "anon~3Aa~7Eb~2F" + opaque + "~7E41", RunID{"anon:a~b", opaque + "~41"}, nil},
		{"acme", "acme%2F" + opaque + "~41", RunID{"acme", opaque + "~41"}, nil},
		{"acme", opaque, RunID{Opaque: opaque}, ErrBare},
		{"acme", "Acme~2F" + opaque, RunID{}, ErrMismatch},
		{"acme", "other~2Fshort", RunID{}, ErrMalformed},
		{"acme", "acme~2F" + opaque + "~", RunID{}, ErrMalformed},
		{"acme", "acme~2F" + opaque + "~2Fx", RunID{}, ErrMalformed},
		{"acme", "acme%252F" + opaque, RunID{}, ErrMalformed},
		{"acme", "~2F" + opaque, RunID{}, ErrMalformed},
		{"acme", "", RunID{}, ErrMalformed},
	} {
		got, err := c.caller.ParsePath(c.segment)
		assert.ErrorIs(t, err, c.err, c.segment)
		assert.Equal(t, c.want, got, c.segment)
	}
}

func TestText(t *testing.T) {
	type body struct {
		Tenant ID
		Run    RunID
	}
	const text = `{"Tenant":"acme","Run":"acme/` + opaque + `"}`
	var b body
	require.NoError(t, json.Unmarshal([]byte(text), &b))
	assert.Equal(t, body{"acme", RunID{"acme", opaque}}, b)
	out, err := json.Marshal(b)
	require.NoError(t, err)
	assert.Equal(t, text, string(out))

	assert.ErrorIs(t, json.Unmarshal([]byte(`{"Run":"`+opaque+`"}`), &b), ErrBare)
	assert.ErrorIs(t, json.Unmarshal([]byte(`{"Tenant":"a b"}`), &b), ErrMalformed)
	_, err = json.Marshal(body{Tenant: "acme"})
	assert.ErrorIs(t, err, ErrMalformed)
}

func FuzzRunID(f *testing.F) {
	for _, s := range []string{"acme/" + opaque, "anon:~/" + opaque + "~2F", "a~2F" + opaque, "a%2F~", opaque} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if id, err := ID("a").ParsePath(s); err == nil {
			require.NoError(t, id.Validate())
			require.Equal(t, ID("a"), id.Tenant)
		}
		if id, err := ParseRunID(s); err == nil {
			require.Equal(t, s, id.String())
			back, err := id.Tenant.ParsePath(id.Path())
			require.NoError(t, err)
			require.Equal(t, id, back)
		}
	})
}

func TestMintIncreasesWhateverTheClockDoes(t *testing.T) {
	var m minter
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	lastID, lastTime := m.next(now)
	for _, step := range []time.Duration{0, 0, time.Microsecond, -time.Hour, time.Millisecond, 2 * time.Hour, -100 * 365 * 24 * time.Hour} {
		now = now.Add(step)
		id, created := m.next(now)
		assert.Greater(t, id.String(), lastID.String())
		assert.True(t, created.After(lastTime))
		assert.Equal(t, uint64(created.UnixMilli()), id.Time())
		lastID, lastTime = id, created
	}
}

func TestMintSurvivesOverflow(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	m := minter{entropy: ulid.Monotonic(bytes.NewReader(bytes.Repeat([]byte{0xFF}, 100)), 1)}
	first, _ := m.next(now)
	second, created := m.next(now)
	assert.Greater(t, second.String(), first.String())
	assert.Equal(t, now.UnixMilli()+1, created.UnixMilli())
}

func TestNewRunConcurrently(t *testing.T) {
	type minted struct {
		id      RunID
		created time.Time
	}
	var wg sync.WaitGroup
	all := make([]minted, 8*2000)
	for part := range slices.Chunk(all, 2000) {
		wg.Go(func() {
			for i := range part {
				part[i].id, part[i].created = ID("acme").NewRun()
			}
		})
	}
	wg.Wait()
	slices.SortFunc(all, func(a, b minted) int { return a.created.Compare(b.created) })
	for i, m := range all[1:] {
		require.NoError(t, m.id.Validate())
		require.True(t, m.created.After(all[i].created))
		require.Greater(t, m.id.Opaque, all[i].id.Opaque)
	}
}
