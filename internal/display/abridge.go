package display

import "unicode/utf8"

// gap stands where [Abridge] has left text out.
const gap = "\n[…]\n"

// Abridge returns text in at most limit bytes. What is longer keeps its start and its
// end, since a traceback names its exception last.
func Abridge(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	half := max(limit-len(gap), 0) / 2
	start, end := half, len(text)-half
	for start > 0 && !utf8.RuneStart(text[start]) {
		start--
	}
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	return text[:start] + gap + text[end:]
}
