package jsonscan

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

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
		if json.Compact(want, bytes.ToValidUTF8(src, []byte("\uFFFD"))) != nil {
			require.Error(t, err)
			require.Equal(t, "x", string(got))
			return
		}
		require.NoError(t, err)
		MendPairs(want.Bytes())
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
			require.Equal(t, std, string(Unquote(value)))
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
		require.Equal(t, s, string(Unquote(quoted)))
	})
}

func TestDepth(t *testing.T) {
	_, err := Compact(nil, []byte(`[{"a":[]}]`), 3)
	assert.NoError(t, err)
	_, err = Compact(nil, []byte(`[{"a":[]}]`), 2)
	assert.EqualError(t, err, "nested too deep at byte 7")
}

func TestBrokenTextIsRepaired(t *testing.T) {
	for broken, want := range map[string]string{
		"\"Z\xc3\"":                     "\"Z\uFFFD\"",
		"{\"\xe6\x97\": \"\xff\xffé\"}": "{\"\uFFFD\":\"\uFFFDé\"}",
		`"\ud83d"`:                      `"\ufffd"`,
		`"\uDE00\ud83d\ud83d\ude00"`:    `"\ufffd\ufffd\ud83d\ude00"`,
		`"\\ud83d"`:                     `"\\ud83d"`,
	} {
		got, err := Compact(nil, []byte(broken), 1)
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}
