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
	fmt.Println(codec.ID().Decode("job-7~2D--------"))
	// Output:
	// Daily~20report
	// 0000000000000042
	// acme~2Eio.7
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
		{codec.Tenant(), "anon:a:b", "anon:a~3Ab"},
		{codec.Tenant(), "anon:", "anon~3A"},
		{codec.ID(), "01ARZ3NDEKTSV4RRFFQ69G5FAV", "01ARZ3NDEKTSV4RRFFQ69G5FAV"},
		{codec.ID(), "123456789012345", "123456789012345~2D"},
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
	digest := codec.ID().Encode(strings.Repeat("x", 129))
	assert.Regexp(t, "^~5F[0-9a-f]{32}$", digest)
	_, ok := codec.ID().Decode(digest)
	assert.False(t, ok)
}

func TestEachValueHasOneValidName(t *testing.T) {
	validTenant := func(name string) error { _, err := tenant.Parse(name); return err }
	pieces := []string{"~", "~", "2D", "2E", "7E", "5F", "2", "f", "-", ".", ":", "anon:", "/", "\x00", "\xff", "a"}
	r := rand.New(rand.NewPCG(1, 2))
	for c, validate := range map[codec.Codec]func(string) error{
		codec.Tenant(): validTenant, codec.TenantParts(): validTenant, codec.Workflow(): filter.ValidateWorkflowID,
		codec.ID(): func(name string) error { _, err := tenant.ID("acme").Bind(name); return err },
	} {
		for range 20_000 {
			s := ""
			for range r.IntN(10) {
				s += pieces[r.IntN(len(pieces))]
			}
			name := c.Encode(s)
			require.NoError(t, validate(name))
			back, ok := c.Decode(name)
			require.True(t, ok && back == s, "%T: %q became %q, then %q", c, s, name, back)
			if stored, ok := c.Decode(s); ok {
				require.Equal(t, s, c.Encode(stored))
			}
		}
	}
}
