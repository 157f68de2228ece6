package condition

import (
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/internal/ident"
)

func TestEveryCaseOfALetterIsKnown(t *testing.T) {
	for r := rune(unicode.MaxASCII + 1); r <= unicode.MaxRune; r++ {
		if folded := []rune(ident.Fold(string(r)))[0]; folded != r && folded != unicode.ReplacementChar {
			require.Contains(t, otherCases(folded), r)
		}
	}
}
