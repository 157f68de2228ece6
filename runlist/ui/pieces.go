package ui

import (
	"iter"
	"strings"

	"github.com/listruns/listruns/internal/jsonscan"
)

// A piece is some of a member's text, with the class of its colour.
type piece struct{ Class, Text string }

// pieces are a member as it is shown. Being a sequence, they take no memory for
// the parts that are not.
type pieces iter.Seq[piece]

func textPieces(text string) pieces {
	return func(yield func(piece) bool) { yield(piece{Text: text}) }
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

// limits say how long a section is, and how many to count; zero is all.
type limits struct{ lines, bytes, sections int }

// section cuts the text into sections. It returns the nth, from 1, and how many
// there are.
func (all pieces) section(n int, most limits) (shown []piece, sections int) {
	sections, room := 1, most
	for t := range all {
		for t.Text != "" {
			fits := room.take(t.Text)
			if fits == 0 {
				if sections, room = sections+1, most; sections == most.sections {
					return shown, sections
				}
				continue
			}
			if sections == n {
				shown = appendPiece(shown, piece{t.Class, t.Text[:fits]})
			}
			t.Text = t.Text[fits:]
		}
	}
	return shown, sections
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
