package ui

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/internal/jsonscan"
)

// A piece is some of a member's text, with the class of its colour.
type piece struct{ Class, Text string }

// pieces are a member as it is shown. Being a sequence, they take no memory for
// the parts that are not.
type pieces iter.Seq[piece]

// Dir returns the direction of a piece that is a string or a line.
func (p piece) Dir() string { return direction(p.Text) }

func length(some []piece) (bytes int) {
	for _, p := range some {
		bytes += len(p.Text)
	}
	return bytes
}

// textPieces sets the lines that are written from right to left apart from the others.
func textPieces(text string) pieces {
	return func(yield func(piece) bool) {
		start, end := 0, 0
		for line := range strings.Lines(text) {
			if direction(line) == "rtl" {
				if !yield(piece{Text: text[start:end]}) || !yield(piece{"rtl", line}) {
					return
				}
				start = end + len(line)
			}
			end += len(line)
		}
		yield(piece{Text: text[start:]})
	}
}

// withLines spells out the strings of indented JSON that have several lines, such as a
// stack trace. The result is for reading, and is no longer JSON.
func (all pieces) withLines() pieces {
	return func(yield func(piece) bool) {
		indent := "\n"
		for p := range all {
			if p.Class == "" && strings.HasPrefix(p.Text, "\n") {
				indent = p.Text
			}
			text, ok := severalLines(p)
			if !ok {
				if !yield(p) {
					return
				}
				continue
			}
			for line := range strings.Lines(text) {
				if !yield(piece{Text: indent + "  "}) || !yield(piece{"string", strings.TrimRight(line, "\r\n")}) {
					return
				}
			}
		}
	}
}

// severalLines returns the text of a JSON string that has a line end in it.
func severalLines(p piece) (text string, ok bool) {
	if p.Class != "string" || !strings.Contains(p.Text, `\n`) {
		return "", false
	}
	text = cause.Plain(string(jsonscan.Unquote([]byte(p.Text))))
	return text, strings.Contains(strings.TrimSpace(text), "\n")
}

// lineStart is a line end and the deepest indentation. Without a limit, deep JSON
// would grow by hundreds of times.
var lineStart = "\n" + strings.Repeat("  ", 20)

// jsonPieces indents compact JSON, and keeps its numbers and its order of keys.
func jsonPieces(compact []byte) pieces {
	return func(yield func(piece) bool) {
		depth := 0
		newLine := func() piece { return piece{Text: lineStart[:min(1+2*max(depth, 0), len(lineStart))]} }
		for rest, more := string(compact), true; more && rest != ""; {
			n := 1
			switch c := rest[0]; {
			case strings.HasPrefix(rest, "{}") || strings.HasPrefix(rest, "[]"):
				n, more = 2, yield(piece{Text: rest[:2]})
			case c == '{' || c == '[':
				depth++
				fallthrough
			case c == ',':
				more = yield(piece{Text: rest[:1]}) && yield(newLine())
			case c == '}' || c == ']':
				depth--
				more = yield(newLine()) && yield(piece{Text: rest[:1]})
			case c == ':':
				more = yield(piece{Text: ": "})
			case c == '"':
				n = quotedLength(rest)
				class := "string"
				if strings.HasPrefix(rest[n:], ":") {
					class = "key"
				}
				more = yield(piece{class, readable(rest[:n])})
			default:
				if n = strings.IndexAny(rest, ",]}"); n < 0 {
					n = len(rest)
				}
				more = yield(piece{"literal", rest[:n]})
			}
			rest = rest[n:]
		}
	}
}

func quotedLength(s string) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(s)
}

// readable spells out the characters that an encoder wrote as \u0416.
func readable(quoted string) string {
	if !strings.Contains(quoted, `\u`) {
		return quoted
	}
	return string(jsonscan.AppendString(nil, string(jsonscan.Unquote([]byte(quoted)))))
}

// limits say how long a chunk is, and how many to count; zero is all.
type limits struct{ lines, bytes, chunks int }

// chunk cuts the text into chunks. It returns the nth, from 1, and how many
// there are.
func (all pieces) chunk(n int, most limits) (shown []piece, chunks int) {
	chunks, room := 1, most
	for t := range all {
		for t.Text != "" {
			fits := room.take(t.Text)
			if fits == 0 {
				if chunks, room = chunks+1, most; chunks == most.chunks {
					return shown, chunks
				}
				continue
			}
			if chunks == n {
				shown = appendPiece(shown, piece{t.Class, t.Text[:fits]})
			}
			t.Text = t.Text[fits:]
		}
	}
	return shown, chunks
}

// end returns as much of the end of the text as the limits allow.
func (all pieces) end(most limits) []piece {
	var last []piece
	bytes := 0
	for p := range all {
		last, bytes = append(last, p), bytes+len(p.Text)
		for bytes-len(last[0].Text) >= most.bytes {
			last, bytes = last[1:], bytes-len(last[0].Text)
		}
	}
	var text strings.Builder
	for _, p := range last {
		text.WriteString(p.Text[max(len(p.Text)-most.bytes, 0):])
	}
	return dropBytes(last, bytes-len(lastLines(text.String(), most)))
}

// lastLines returns the end of text. It begins with a whole line, if one fits.
func lastLines(text string, most limits) string {
	start := max(len(text)-most.bytes, 0)
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	lines := slices.Collect(strings.Lines(text[start:]))
	if len(lines) > 1 && len(lines[0]) < most.bytes/4 {
		lines = lines[1:]
	}
	return strings.Join(lines[max(len(lines)-most.lines, 0):], "")
}

// dropBytes returns some pieces without their first n bytes.
func dropBytes(some []piece, n int) (rest []piece) {
	for _, p := range some {
		dropped := min(n, len(p.Text))
		n -= dropped
		if dropped < len(p.Text) {
			rest = appendPiece(rest, piece{p.Class, p.Text[dropped:]})
		}
	}
	return rest
}

// take returns how much of text there is room for, and uses that up.
func (room *limits) take(text string) (n int) {
	if len(text) > room.bytes {
		text = text[:runeStart(text, room.bytes)]
	}
	for room.lines > 0 && n < len(text) {
		if i := strings.IndexByte(text[n:], '\n'); i >= 0 {
			n += i + 1
			room.lines--
		} else {
			n = len(text)
		}
	}
	room.bytes -= n
	return n
}

// appendPiece joins neighbours of one class, as each piece is a step of a template.
func appendPiece(list []piece, t piece) []piece {
	if last := len(list) - 1; last >= 0 && list[last].Class == t.Class && len(list[last].Text) < 256 {
		list[last].Text += t.Text
		return list
	}
	return append(list, t)
}
