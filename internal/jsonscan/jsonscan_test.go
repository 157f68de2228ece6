package jsonscan

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// FuzzCompact holds the scanner against encoding/json.
func FuzzCompact(f *testing.F) {
	for _, s := range []string{
		` { "a" : [ 1.0 , -0e+5, true,false , null ] , "b\u00e9\"" : {} , "":[]} `, `"long enough for a word: é \\ \ud800"`,
		"\"\xff\"", "\"tab\t\"", `01`, `-`, `1.`, `1e`, `[1,]`, `{"a"}`, `{"a":1,}`, `{} {}`, `tru`, `"\x"`, `"\u12g4"`,
		`"\"\\\/\b\f\n\r\t\u00E9\ud83d\ude00\ufffd."`, `"\ud83d\u0041"`, ``, "[\x00]",
	} {
		f.Add([]byte(s))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		got, err := Compact([]byte("x"), src, 10000) // the depth at which encoding/json stops
		want := bytes.NewBufferString("x")
		if json.Compact(want, src) != nil || !utf8.Valid(src) {
			require.Error(t, err)
			require.Equal(t, "x", string(got))
			return
		}
		require.NoError(t, err)
		require.Equal(t, want.String(), string(got))

		var parts []string
		switch value := got[1:]; value[0] {
		case '{':
			for k, v := range Members(value) {
				require.True(t, json.Valid(k) && json.Valid(v))
				parts = append(parts, string(k)+":"+string(v))
			}
			require.Equal(t, string(value), "{"+strings.Join(parts, ",")+"}")
		case '"':
			var std string
			require.NoError(t, json.Unmarshal(value, &std))
			if ours, err := Unquote(value); err == nil {
				require.Equal(t, std, string(ours))
			} else {
				require.Contains(t, std, "\uFFFD")
			}
		case '[':
			for v := range Elements(value) {
				require.True(t, json.Valid(v))
				parts = append(parts, string(v))
			}
			require.Equal(t, string(value), "["+strings.Join(parts, ",")+"]")
		}
	})
}

func FuzzString(f *testing.F) {
	f.Add("plain")
	f.Add("\x00\x1f\"\\\n\r\t\u2028é\uFFFD<\\ufffd")
	f.Fuzz(func(t *testing.T, s string) {
		s = strings.ToValidUTF8(s, "?")
		quoted := AppendString(nil, s)
		var std string
		require.NoError(t, json.Unmarshal(quoted, &std))
		require.Equal(t, s, std)
		ours, err := Unquote(quoted)
		require.NoError(t, err)
		require.Equal(t, s, string(ours))
	})
}

func TestDepth(t *testing.T) {
	_, err := Compact(nil, []byte(`[{"a":[]}]`), 3)
	assert.NoError(t, err)
	_, err = Compact(nil, []byte(`[{"a":[]}]`), 2)
	assert.EqualError(t, err, "nested too deep at byte 7")
}

func TestUnquoteRefusesToAlterText(t *testing.T) {
	_, err := Unquote([]byte(`"\ud83d"`))
	assert.ErrorContains(t, err, "surrogate")
	s, err := Unquote([]byte(`"\ud83d\ude00\uFFFD"`))
	require.NoError(t, err)
	assert.Equal(t, "😀\uFFFD", string(s))
}
