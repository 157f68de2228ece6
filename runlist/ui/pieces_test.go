package ui

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func randomJSON(random *rand.Rand, depth int) any {
	texts := []string{"", `a"b\`, "ключ", "😀\n", "{[,:]}"}
	switch n := random.IntN(6); {
	case n < 2 && depth > 0:
		object := map[string]any{}
		for range random.IntN(5) {
			object[texts[random.IntN(len(texts))]] = randomJSON(random, depth-1)
		}
		return object
	case n < 4 && depth > 0:
		array := []any{}
		for range random.IntN(5) {
			array = append(array, randomJSON(random, depth-1))
		}
		return array
	case n == 4:
		return []any{nil, true, json.Number("-1.50e3")}[random.IntN(3)]
	}
	return strings.Repeat(texts[random.IntN(len(texts))], random.IntN(9))
}

func text(list []piece) string {
	var b strings.Builder
	for _, p := range list {
		b.WriteString(p.Text)
	}
	return b.String()
}

func TestChunksAddUpToIndentedJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		compact, err := json.Marshal(randomJSON(random, 4))
		require.NoError(t, err)
		var want bytes.Buffer
		require.NoError(t, json.Indent(&want, compact, "", "  "))

		most, got := limits{lines: 1 + random.IntN(20), bytes: utf8.UTFMax + random.IntN(200)}, ""
		for n, chunks := 1, 1; n <= chunks; n++ {
			var shown []piece
			shown, chunks = jsonPieces(compact).chunk(n, most)
			chunk := text(shown)
			require.True(t, chunk != "" && utf8.ValidString(chunk), "%q", chunk)
			require.LessOrEqual(t, len(chunk), most.bytes)
			require.LessOrEqual(t, strings.Count(chunk, "\n"), most.lines)
			got += chunk
		}
		require.Equal(t, want.String(), got)
	}
}

func TestDeepJSONStaysSmall(t *testing.T) {
	compact := strings.Repeat("[", 250) + strings.Repeat("1,", 1000) + "1" + strings.Repeat("]", 250)
	shown, _ := jsonPieces([]byte(compact)).chunk(1, limits{lines: 1 << 20, bytes: 1 << 20})
	assert.Less(t, len(text(shown)), 30*len(compact))
}

func TestTheEndIsTheLastOfTheText(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		compact, err := json.Marshal(randomJSON(random, 4))
		require.NoError(t, err)
		for _, all := range []pieces{jsonPieces(compact).withLines(), textPieces(string(compact) + "\nשלום\n" + string(compact))} {
			most := limits{lines: 1 + random.IntN(20), bytes: utf8.UTFMax + random.IntN(200)}
			whole, _ := all.chunk(1, limits{lines: 1 << 20, bytes: 1 << 20})
			end := text(all.end(most))
			require.True(t, end != "" && utf8.ValidString(end) && strings.HasSuffix(text(whole), end), "%q of %q", end, text(whole))
			require.LessOrEqual(t, len(end), most.bytes)
			require.LessOrEqual(t, strings.Count(end, "\n"), most.lines)
		}
	}
}
