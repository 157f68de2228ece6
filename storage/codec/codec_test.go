package codec_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/tenant"
)

func Example() {
	fmt.Println(codec.Workflow().Encode("Daily report"))
	fmt.Println(codec.IntegerID().Encode("42"))
	fmt.Println(codec.TenantParts().Encode("acme.io" + codec.Separator + "7"))
	fmt.Println(codec.ID().Decode("job-7.----------"))
	// Output:
	// Daily~20report
	// 0000000000000042
	// acme_2Eio.7.-
	// job-7 true
}

// Clients keep these names, so none may ever change.
func TestNames(t *testing.T) {
	for _, c := range []struct {
		codec        codec.Codec
		stored, name string
	}{
		{codec.Workflow(), "github.com/x/y.Fn", "github.com~2Fx~2Fy.Fn"},
		{codec.Workflow(), "ns:a~b~", "ns:a~b~"},
		{codec.Workflow(), "a~2Fb", "a~7E2Fb"},
		{codec.Workflow(), "é", "~C3~A9"},
		{codec.Workflow(), "", "~2D"},
		{codec.Subject(), "Ann Lee/é", "Ann~20Lee~2F~C3~A9"},
		{codec.Subject(), "sso|ann@example.com~20", "sso|ann@example.com~7E20"},
		{codec.Subject(), "", "~2D"},
		{codec.Workflow(), strings.Repeat("日", 14), strings.Repeat("~E6~97~A5", 14)},
		{codec.Workflow(), strings.Repeat("日", 15), "~5F" + strings.Repeat("5pel", 15) + "._"},
		{codec.Tenant(), "Acme & Co", "Acme_20_26_20Co.-"},
		{codec.Tenant(), "team_20", "team_20"},
		{codec.Tenant(), "a~b", "a_7Eb.-"},
		{codec.Tenant(), "a_7Eb.-", "a_5F7Eb.-.-"},
		{codec.Tenant(), "anon:a:b", "anon:a_3Ab.-"},
		{codec.Tenant(), "anon:", "anon_3A.-"},
		{codec.Tenant(), strings.Repeat("日", 31), strings.Repeat("5pel", 31) + "._"},
		{codec.TenantParts(), "acme\x00-", "acme.-"},
		{codec.ID(), "run_01HXAB3NDEKTSV4RRFFQ69G5FA", "run_01HXAB3NDEKTSV4RRFFQ69G5FA"},
		{codec.ID(), "f47ac10b-58cc-4372-a567-0e02b2c3d479", "f47ac10b-58cc-4372-a567-0e02b2c3d479"},
		{codec.ID(), "V1StGXR8_25jdHi6B-my-", "V1StGXR8_25jdHi6B-my-"},
		{codec.ID(), "run_7", "run_7.----------"},
		{codec.ID(), "01ARZ3NDEKTSV4RRFFQ69G5FAV", "01ARZ3NDEKTSV4RRFFQ69G5FAV"},
		{codec.ID(), "123456789012345", "123456789012345.-"},
		{codec.IntegerID(), "0", "0000000000000000"},
		{codec.IntegerID(), "-7", "-000000000000007"},
		{codec.IntegerID(), "18446744073709551615", "18446744073709551615"},
	} {
		assert.Equal(t, c.name, c.codec.Encode(c.stored))
		stored, ok := c.codec.Decode(c.name)
		assert.True(t, ok, c.name)
		assert.Equal(t, c.stored, stored)
	}
	for _, name := range []string{"", "42", "00000000000000042", "-000000000000000", "+000000000000042", "00000000000x0042"} {
		_, ok := codec.IntegerID().Decode(name)
		assert.False(t, ok, name)
	}
}

// These are names that the first release handed out.
func TestFormerNamesResolve(t *testing.T) {
	for _, c := range []struct {
		codec        codec.Codec
		stored, name string
	}{
		{codec.Tenant(), "Acme & Co", "Acme~20~26~20Co"},
		{codec.Tenant(), "a~b", "a~b"},
		{codec.Tenant(), "anon:a:b", "anon:a~3Ab"},
		{codec.Tenant(), "anon:", "anon~3A"},
		{codec.TenantParts(), "acme.io\x007", "acme~2Eio.7"},
		{codec.ID(), "job-7", "job-7~2D--------"},
		{codec.ID(), "123456789012345", "123456789012345~2D"},
		{codec.ID(), strings.Repeat("x", 129), "~5F0ec9eb33e74510bcdd1f2ea55206e82f"},
	} {
		assert.Equal(t, c.name, codec.Former(c.codec).Encode(c.stored))
		m, ok := codec.Find(c.codec, c.name)
		assert.True(t, ok && m.Is(c.stored) && !m.Is(c.stored+"x"), c.name)
		assert.Equal(t, len(c.stored) < 129, m.Whole && m.Text == c.stored, c.name)
	}
}

func ExampleFind() {
	stored := []string{"build", strings.Repeat("Выгрузка заказов. ", 9), strings.Repeat("Выгрузка заказов. ", 10)}
	match, _ := codec.Find(codec.Workflow(), codec.Workflow().Encode(stored[2]))
	fmt.Println(match.Whole, match.Text)
	for i, name := range stored {
		if strings.HasPrefix(name, match.Text) { // in SQL, a LIKE
			fmt.Println(i, match.Is(name))
		}
	}
	// Output:
	// false Выгрузка заказов. Выгрузка заказов. Выгр
	// 1 false
	// 2 true
}

// lenient takes any letter case, and cannot be compared with ==.
type lenient struct{ _ []int }

func (lenient) Encode(s string) string         { return s }
func (lenient) Decode(s string) (string, bool) { return strings.ToLower(s), true }

func TestFindWithAHostsCodec(t *testing.T) {
	_, ok := codec.Find(lenient{}, "Build")
	assert.False(t, ok)
	for _, c := range []codec.Codec{lenient{}, codec.IntegerID()} {
		m, ok := codec.Find(c, codec.Digest("a b"))
		assert.True(t, ok && !m.Whole && m.Text == "a b" && m.Is("a b"), "%T", c)
	}
}

func TestEachValueHasOneValidName(t *testing.T) {
	validTenant := func(name string) error { _, err := tenant.Parse(name); return err }
	pieces := []string{"~", "_", "2D", "2E", "7E", "5F", "00", "2", "f", "-", ".", ".-", "._", ":", "anon:", "/", "\x00", "\xff", "a",
		"0123456789abcdef", "日本語日本語"}
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		codec.Codec
		validate func(string) error
		longest  int // of the values that must have a valid name
	}{
		{codec.Tenant(), validTenant, 94}, {codec.TenantParts(), validTenant, 94},
		{codec.Workflow(), filter.ValidateWorkflowID, 1 << 20},
		{codec.ID(), func(name string) error { _, err := tenant.ID("acme").Bind(name); return err }, 1 << 20},
	} {
		values := map[string]string{}
		for range 10_000 {
			s := ""
			for range r.IntN(1 << r.IntN(7)) {
				s += pieces[r.IntN(len(pieces))]
			}
			// A name is the likeliest value to collide with another's name.
			for range 3 {
				name := c.Encode(s)
				if len(s) > c.longest {
					break
				}
				require.NoError(t, c.validate(name))
				require.True(t, c.Codec == codec.Workflow() || !strings.Contains(name, "~"), name)
				other, taken := values[name]
				require.True(t, !taken || other == s, "%q and %q are both %q", s, other, name)
				values[name] = s
				m, ok := codec.Find(c.Codec, name)
				require.True(t, ok && m.Is(s) && strings.HasPrefix(s, m.Text), "%q became %q, then %q", s, name, m.Text)
				require.True(t, m.Whole && m.Text == s || !m.Whole && len(s) > 90, "%q became %q, then %q", s, name, m.Text)
				if stored, ok := c.Decode(s); ok {
					require.Contains(t, []string{c.Encode(stored), codec.Former(c.Codec).Encode(stored)}, s)
				}
				s = name
			}
		}
	}
}
