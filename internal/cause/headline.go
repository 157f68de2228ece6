// Package cause says in one line why a run failed, and which failures have the same reason.
//
// The bundled tables store each run's headline and cause. Once that is released, a change
// to either needs a version of their schema that derives them anew.
package cause

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// longestHeadline is in bytes, and about what a row of a list can show.
const longestHeadline = 300

// Headline returns the line of an error's message that says most: the exception of
// a Python traceback, the root cause of a Java one, the message of a Go panic or
// the one inside JSON, the title of a page of HTML, and otherwise the first line. It has no colour
// codes or control characters, and shares no memory with message.
//
// A headline is its own headline, so it can stand for its message.
func Headline(message string) string {
	for {
		line := shorten(message)
		if line == message {
			return strings.Clone(line)
		}
		message = line // tidying may have turned it into JSON, for one
	}
}

// shorten returns the telling line of a text, cut and tidied.
func shorten(text string) string {
	line := cut(tellingLine(Plain(text), maxUnwrap), longestHeadline)
	words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.ToValidUTF8(strings.Join(words, " "), "\uFFFD")
}

// terminalCodes matches the sequences that set colours, move the cursor or make links.
var terminalCodes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\([A-Z0-9])`)

// Plain returns text without the codes that colour it on a terminal.
func Plain(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return terminalCodes.ReplaceAllLiteralString(text, "")
}

// maxUnwrap is how many messages within messages are read. Each takes a pass over the text.
const maxUnwrap = 8

func tellingLine(text string, unwrap int) string {
	text = strings.TrimSpace(text)
	if unwrap == 0 {
		return firstLine(text)
	}
	if inner := jsonMessage(text); inner != "" {
		return tellingLine(Plain(inner), unwrap-1)
	}
	line := cmp.Or(htmlTitle(text), javaRootCause(text), pythonException(text), goPanic(text), opening(text))
	if thread, ok := strings.CutPrefix(line, `Exception in thread "`); ok {
		_, exception, _ := strings.Cut(thread, `" `)
		line = cmp.Or(exception, line)
	}
	// An HTTP client's error often ends in the body of the answer.
	if brace := strings.IndexByte(line, '{'); brace > 0 {
		if inner := jsonMessage(line[brace:]); inner != "" {
			return line[:brace] + " " + tellingLine(Plain(inner), unwrap-1)
		}
	}
	return line
}

func firstLine(text string) string {
	if end := strings.IndexAny(text, "\r\n"); end >= 0 {
		return text[:end]
	}
	return text
}

// opening returns the first line, and with it the next if it only announces that, as "Error:" does.
func opening(text string) string {
	line := firstLine(text)
	if !strings.HasSuffix(strings.TrimSpace(line), ":") {
		return line
	}
	rest := strings.TrimSpace(text[len(line):])
	return line + " " + firstLine(cmp.Or(jsonMessage(rest), rest))
}

var htmlPage = regexp.MustCompile(`(?is)^(?:<[?!][^>]*>\s*)*<(?:!doctype html|html)[\s>].*?<title(?:\s[^>]*)?>(.*?)</title>`)

// htmlTitle returns that of a whole page, such as a proxy's for an error.
func htmlTitle(text string) string {
	const head = 64 << 10 // as far as the title is sought, in bytes
	match := htmlPage.FindStringSubmatch(text[:min(len(text), head)])
	if match == nil {
		return ""
	}
	return strings.TrimSpace(match[1])
}

// lastIndex is [strings.LastIndex], which hashes each byte on its way and so takes ten times
// as long over a traceback as searching forwards does.
func lastIndex(text, mark string) int {
	last := -1
	for {
		next := strings.Index(text[last+1:], mark)
		if next < 0 {
			return last
		}
		last += 1 + next
	}
}

// javaRootCause returns the last cause. Those of suppressed exceptions are indented.
func javaRootCause(text string) string {
	const mark = "\nCaused by: "
	at := lastIndex(text, mark)
	if at < 0 {
		return ""
	}
	return firstLine(text[at+len(mark):])
}

// pythonException returns the line that follows the frames of the last traceback, which
// is that of the exception that nobody caught.
func pythonException(text string) string {
	const header = "Traceback (most recent call last):"
	at := lastIndex(text, header)
	if at < 0 {
		return ""
	}
	margin := text[strings.LastIndexByte(text[:at], '\n')+1 : at] // as in a group of exceptions
	if strings.HasSuffix(margin, "+ Exception Group ") {
		margin = "  | "
	}
	lastFrame := ""
	for line := range strings.Lines(text[at+len(header):]) {
		line = strings.TrimRightFunc(strings.TrimPrefix(line, margin), unicode.IsSpace)
		switch {
		case line == "":
		case line[0] != ' ' && line[0] != '\t':
			return line
		case strings.HasPrefix(line, `  File "`):
			lastFrame = line
		}
	}
	return lastFrame // the traceback was cut short
}

// goPanic returns the line with which a panic begins, after any other output.
func goPanic(text string) string {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			message, _, _ := strings.Cut(firstLine(line), " [recovered")
			return message
		}
	}
	return ""
}

// cut shortens s to about so many bytes, and marks that it did.
func cut(s string, most int) string {
	if len(s) <= most {
		return s
	}
	for most > 0 && !utf8.RuneStart(s[most]) {
		most--
	}
	return s[:most] + "…"
}
