package dialect

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
)

// likePrefix returns the pattern for LIKE … ESCAPE '!'.
func likePrefix(prefix string) string {
	return strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(prefix) + "%"
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// jsonPath returns the path of a key of an object, or of the whole if it is empty.
func jsonPath(key string) string {
	switch {
	case key == "":
		return "$"
	case plainKey.MatchString(key):
		return "$." + key // as a host's index will have it
	}
	return `$."` + key + `"`
}

// A longer number could be more than a database's JSON holds.
var numberOrBoolean = regexp.MustCompile(`^(-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?[12]?\d?\d)?|true|false)$`)

// scalars returns each JSON scalar whose text is one of values.
func scalars(values []string) (all []string) {
	for _, v := range values {
		quoted, _ := json.Marshal(v) // a string has no error
		all = append(all, string(quoted))
		if numberOrBoolean.MatchString(v) {
			all = append(all, v)
		}
	}
	return all
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
