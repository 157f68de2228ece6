package protocol_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
)

// ecma is a pattern in the dialect of JSON Schema, which has lookahead.
type ecma struct{ *regexp2.Regexp }

func (e ecma) MatchString(s string) bool {
	matched, err := e.Regexp.MatchString(s)
	return matched && err == nil
}

func newCompiler() *jsonschema.Compiler {
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	c.UseRegexpEngine(func(pattern string) (jsonschema.Regexp, error) {
		re, err := regexp2.Compile(pattern, regexp2.ECMAScript)
		return ecma{re}, err
	})
	return c
}

// published compiles one of OpenWOP's schemas, such as "run-snapshot".
func published(t testing.TB, name string) *jsonschema.Schema {
	dir := os.Getenv("OPENWOP_SCHEMAS")
	if dir == "" {
		dbtest.Missing(t, "OPENWOP_SCHEMAS does not name a folder of OpenWOP's v2 schemas")
	}
	const base = "https://openwop.dev/spec/v2/"
	paths, err := filepath.Glob(filepath.Join(dir, "*.schema.json"))
	require.NoError(t, err)
	c := newCompiler()
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, c.AddResource(base+filepath.Base(path), parse(t, text)))
	}
	schema, err := c.Compile(base + name + ".schema.json")
	require.NoError(t, err)
	return schema
}

// parse keeps the spelling of numbers.
func parse(t testing.TB, text []byte) any {
	t.Helper()
	v, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(t, err, "%s", text)
	return v
}

// fullItem returns a browse item that has every member.
func fullItem(t testing.TB) []byte {
	item, err := os.ReadFile("../../storage/testdata/full.json")
	require.NoError(t, err)
	return item
}
