package cause

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// blank stands in a cause for an id, a number or a time.
const blank = "#"

// longestCause is in bytes. It leaves a filter room for other tests.
const longestCause = 160

// Of returns what failures for one reason have in common: the [Headline] of the
// message, with # for each id, time and number other than a status or exit code. It is
// empty if the headline is.
func Of(message string) string { return OfHeadline(Headline(message)) }

// OfHeadline is [Of] for a caller that has the headline already.
func OfHeadline(headline string) string {
	var b strings.Builder
	for fixed, varying := range parts(headline) {
		b.WriteString(fixed)
		if varying != "" {
			b.WriteString(blank)
		}
	}
	return cut(b.String(), longestCause)
}

// Common returns headline a, with # for the ids, numbers and times in which b differs.
// The two have one cause, and a may be an earlier result. If that cause was cut, Common
// returns the cause, since the words beyond it may differ too.
func Common(a, b string) string {
	if a == b {
		return a
	}
	if key := OfHeadline(b); len(key) >= longestCause && strings.HasSuffix(key, "…") {
		return key
	}
	var others []string
	for _, varying := range parts(b) {
		others = append(others, varying)
	}
	var common strings.Builder
	i := 0
	for fixed, varying := range parts(a) {
		if varying != "" && (i >= len(others) || others[i] != varying) {
			varying = blank
		}
		common.WriteString(fixed + varying)
		i++
	}
	return common.String()
}

// Traces returns some lists of texts. Each message that has this cause contains all the texts
// of one list. It returns nil if the cause has no letters to go by.
func Traces(cause string) [][]string {
	const mostWords = 8
	words := strings.FieldsFunc(cause, func(r rune) bool { return !unicode.IsLetter(r) })
	if len(words) == 0 {
		return nil
	}
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
	longest := words[:min(len(words), mostWords)]
	return [][]string{longest, {`\u`}, {"\x1b"}} // an escape of JSON, or a colour code, may hide a word
}

// parts cuts a headline into pairs: text that stays from one failure to the next, and
// then text that varies. Words that vary and have only punctuation between them, as in
// a time, are one part.
func parts(s string) iter.Seq2[string, string] {
	return func(yield func(fixed, varying string) bool) {
		done, start, end := 0, 0, 0 // s[start:end] varies, and s[:done] has been yielded
		for i := 0; i < len(s); {
			n, varies := nextWord(s, i)
			if varies {
				if end > done && strings.Trim(s[end:i], " -+.,:/_") != "" {
					if !yield(s[done:start], s[start:end]) {
						return
					}
					done = end
				}
				if end == done {
					start = i
				}
				end = i + n
			}
			i += n
		}
		if end > done && !yield(s[done:start], s[start:end]) {
			return
		}
		yield(s[end:], "")
	}
}

// nextWord returns the length of the word or other character at s[i], and whether it is
// an id, a number or part of a time.
func nextWord(s string, i int) (n int, varies bool) {
	rest := s[i:]
	n = span(rest, "")
	if n == 0 {
		r, size := utf8.DecodeRuneInString(rest)
		return size, unicode.IsDigit(r) || rest[:1] == blank // a digit of another script
	}
	if long := max(uuidLength(rest), emailLength(rest)); long > 0 {
		return long, true
	}
	word := rest[:n]
	if strings.ContainsAny(word, digits) {
		return n, !isName(word, rest[n:]) && !isCode(s[:i], word, rest[n:])
	}
	prefixed := i > 0 && s[i-1] == '_' // as in cus_NffrFeUfNVbHib
	return n, slices.Contains(dateWords, word) || n >= 7 && isHex(word) || prefixed && looksRandom(word)
}

const digits = "0123456789"

var dateWords = strings.Fields("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun AM PM")

// span returns how many bytes at the start of s are ASCII letters, digits or in also.
func span(s, also string) int {
	for i := range len(s) {
		c := s[i]
		alphanumeric := '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !alphanumeric && strings.IndexByte(also, c) < 0 {
			return i
		}
	}
	return len(s)
}

func isHex(s string) bool { return strings.Trim(s, digits+"abcdefABCDEF") == "" }

// uuidLength finds a UUID whole, since one of its groups may lack a digit.
func uuidLength(s string) int {
	const length = 36
	if len(s) < length || s[8] != '-' || s[13] != '-' || s[18] != '-' || s[23] != '-' {
		return 0
	}
	if !isHex(strings.ReplaceAll(s[:length], "-", "")) {
		return 0
	}
	return length
}

func emailLength(s string) int {
	user := span(s, "._+-")
	if !strings.HasPrefix(s[user:], "@") {
		return 0
	}
	return len(strings.TrimRight(s[:user+1+span(s[user+1:], ".-")], "."))
}

// isName reports whether a word with a digit is a name all the same: that of an
// exception, of a module such as urllib3, or a short one such as S3.
func isName(word, following string) bool {
	if strings.HasSuffix(word, "Error") || strings.HasSuffix(word, "Exception") {
		return true
	}
	stem := word[:len(word)-1]
	if stem == "" || strings.ContainsAny(stem, digits) {
		return false
	}
	isModule := len(following) > 1 && following[0] == '.' && unicode.IsLetter(rune(following[1]))
	return isModule || len(stem) <= 3 && stem == strings.ToUpper(stem)
}

// codeNames announce a status or an exit code.
var codeNames = []string{"status", "code", "exitcode", "returncode", "signal", "http", "http error", "http/1.0", "http/1.1", "http/2", "http/2.0", "http/3"}

// httpStatus matches the usual errors of HTTP, each with its own reason.
var httpStatus = regexp.MustCompile(`^(400 Bad Request|401 Unauthorized|403 Forbidden|404 Not Found|409 Conflict|` +
	`429 Too Many Requests|500 Internal Server Error|502 Bad Gateway|503 Service (Temporarily )?Unavailable|` +
	`504 Gateway Time-?out|4\d\d Client Error|5\d\d Server Error)\b`)

// isCode reports whether a word is a number that is itself the reason, as in HTTP 404 or exit status 137.
func isCode(preceding, word, following string) bool {
	goesOn := len(following) > 1 && strings.ContainsAny(following[:1], ".:,/-") && strings.ContainsAny(following[1:2], digits)
	if len(word) > 3 || strings.Trim(word, digits) != "" || goesOn || strings.HasPrefix(following, "%") {
		return false
	}
	if len(word) == 3 && httpStatus.MatchString(word+following) {
		return true
	}
	unsigned := strings.TrimSuffix(preceding, "-")
	text := strings.TrimRight(unsigned, ` :="'`)
	return text != unsigned && slices.ContainsFunc(codeNames, func(name string) bool { return endsInWord(text, name) })
}

// endsInWord reports whether a word ends text in any letter case, as code ends exit_code and exitCode, but not zipcode.
func endsInWord(text, word string) bool {
	start := len(text) - len(word)
	if start < 0 || !strings.EqualFold(text[start:], word) {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	return !unicode.IsLetter(before) || unicode.IsLower(before) && unicode.IsUpper(rune(text[start]))
}

// looksRandom reports whether a word has more capitals than a name in camel case would.
func looksRandom(word string) bool {
	capitals := 0
	for _, r := range word {
		if unicode.IsUpper(r) {
			capitals++
		}
	}
	return len(word) >= 10 && 4*capitals > len(word) && capitals < len(word)
}
