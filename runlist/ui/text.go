package ui

import (
	"strings"

	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/storage"
)

// A textBody is text or JSON.
type textBody struct {
	bytes   int
	shown   pieces // for reading
	exact   pieces // for copying
	withEnd bool   // the end tells as much as the start, as a traceback's does
}

func logBody(text string) *textBody {
	plain := cause.Plain(text)
	return &textBody{bytes: len(text), shown: textPieces(plain), exact: textPieces(plain), withEnd: true}
}

func jsonBody(compact []byte) *textBody {
	indented := jsonPieces(compact)
	return &textBody{bytes: len(compact), shown: indented.withLines(), exact: indented}
}

// messageBody is an error's message, which many hosts store as JSON.
func messageBody(message string) *textBody {
	b := logBody(message)
	if !strings.HasPrefix(message, "{") && !strings.HasPrefix(message, "[") {
		return b
	}
	if compact, err := jsonscan.Compact(nil, []byte(message), storage.MaxRunDepth); err == nil {
		b.shown = jsonBody(compact).shown
	}
	return b
}

func (b *textBody) size() string { return size(b.bytes) }

func (b *textBody) plain() pieces { return b.exact }

func (b *textBody) preview() extract {
	start, chunks := b.shown.chunk(1, limits{lines: 60, bytes: 6 << 10, chunks: 2})
	e := extract{Pieces: start, Partial: chunks > 1}
	if e.Partial && b.withEnd {
		half := limits{lines: 25, bytes: 5 << 9, chunks: 2}
		e.Pieces, _ = b.shown.chunk(1, half)
		e.End = b.shown.end(half)
	}
	e.Pieces, e.End = detached(e.Pieces), detached(e.End)
	return e
}

func (b *textBody) chunk(n int) (e extract, chunks int) {
	e.Pieces, chunks = b.shown.chunk(n, limits{lines: 2000, bytes: 128 << 10})
	return e, chunks
}

// detached makes some pieces copies, which do not keep the rest of their text in memory.
func detached(some []piece) []piece {
	for i := range some {
		some[i].Text = strings.Clone(some[i].Text)
	}
	return some
}
