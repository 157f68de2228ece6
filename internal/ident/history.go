package ident

// MaxNumber is the largest number in the history: 2^53-1, which JavaScript
// still holds exactly.
const MaxNumber = 1<<53 - 1

// What the history's grammars allow, in words for error messages.
const (
	IdentifierRule = "1 to 128 of A-Z a-z 0-9 . _ : -, starting with a letter or digit"
	NumberRule     = "a whole number from 0 to 2^53-1"
)

// IsIdentifier reports whether s can name a project, run or request of the history.
func IsIdentifier(s string) bool {
	for i := range len(s) {
		if b := s[i]; !Name.Has(b) || b == '~' || i == 0 && (b == '.' || b == '_' || b == ':' || b == '-') {
			return false
		}
	}
	return s != "" && len(s) <= MaxLen
}
