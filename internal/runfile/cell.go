package runfile

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/listruns/listruns/internal/display"
)

// maxCell is a little under the 32,767 UTF-16 units of a cell in Excel.
const maxCell = 32000

// separators are where a spreadsheet may start a cell, other than at a comma. One that
// is set to split at semicolons sees no quoted cells in a file of commas, since their
// quotes do not follow a semicolon. Quoting therefore cannot keep a formula out.
const separators = ";\t\r\n"

// appendCell quotes a cell that has any separator, as some spreadsheets split at all of them.
func appendCell(row []byte, cell string) []byte {
	if !strings.ContainsAny(cell, `,"`+separators) && !strings.HasPrefix(cell, " ") {
		return append(row, cell...)
	}
	row = append(row, '"')
	row = append(row, strings.ReplaceAll(cell, `"`, `""`)...)
	return append(row, '"')
}

// inert returns s as text that fits in a spreadsheet's cell, and that no spreadsheet
// computes. Text that is too long loses its middle.
func inert(s string) string {
	const mostBytes = 3 * maxCell // a unit takes at most three
	limit := min(len(s), mostBytes)
	for {
		cell := defuse(display.Abridge(s, limit))
		if len(cell) <= maxCell {
			return cell
		}
		units := len(utf16.Encode([]rune(cell)))
		if units <= maxCell {
			return cell
		}
		limit = int(float64(limit) * 0.99 * maxCell / float64(units))
	}
}

// prose matches a sign that begins no formula: one before a number and a word, or
// before nothing but words.
var prose = regexp.MustCompile(`^(?:[-+]\d[\d.]* +\pL|[-+@][-\pL\pN .,:_]*[\pL\pN.](?:$|[` + separators + `]))`)

// defuse puts an apostrophe before what would start a formula, at the start of s or
// after a separator. A space after a separator already makes the rest text, unless the
// spreadsheet trims it; so there a sign stays as it is if it is harmless even then.
func defuse(s string) string {
	if !strings.ContainsFunc(s, startsFormula) {
		return s
	}
	var b strings.Builder
	b.Grow(len(s) + 1)
	atStart, separated, spaced := true, false, false
	for i, r := range s {
		if atStart && startsFormula(r) {
			if harmless := spaced && prose.MatchString(s[i:]); !harmless {
				b.WriteByte('\'')
			}
		}
		b.WriteRune(r)
		switch {
		case strings.ContainsRune(separators, r):
			atStart, separated, spaced = true, true, false
		case r == ' ':
			spaced = separated
		case r != '"' && !unicode.IsSpace(r) && unicode.IsGraphic(r):
			atStart = false
		}
	}
	return b.String()
}

func startsFormula(r rune) bool { return strings.ContainsRune("=+-@＝＋－＠", r) }
