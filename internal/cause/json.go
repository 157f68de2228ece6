package cause

import (
	"encoding/json"
	"slices"
	"strings"
)

// messageKeys are where libraries put an error's message, the most telling first.
var messageKeys = []string{
	"message", "Message", "errorMessage", "error_message", "exc_message", "msg", "error_description", "detail",
	"error", "Error", "errors", "err", "exception", "reason", "description", "cause", "value", "stack", "traceback", "title",
}

// longestJSON is in bytes. A write waits while its error is parsed.
const longestJSON = 256 << 10

// jsonMessage returns the message inside text, or "" if that is not JSON, is too long or has none.
func jsonMessage(text string) string {
	if text == "" || len(text) > longestJSON || !strings.ContainsRune(`{["`, rune(text[0])) {
		return ""
	}
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return ""
	}
	return messageIn(value)
}

func messageIn(value any) string {
	switch value := value.(type) {
	case string:
		return strings.TrimSpace(value)
	case []any: // one error for each attempt, the latest last
		for _, element := range slices.Backward(value) {
			if message := messageIn(element); message != "" {
				return message
			}
		}
	case map[string]any:
		for _, key := range messageKeys {
			if message := messageIn(value[key]); message != "" {
				return message
			}
		}
	}
	return ""
}
