package ui

import (
	"database/sql"
	"errors"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
)

func TestCellsAreShownByTheirType(t *testing.T) {
	for _, c := range []struct {
		value any
		want  string
	}{
		{nil, ""}, {(*time.Time)(nil), ""}, {time.Time{}, ""}, {filter.Status(""), ""},
		{sql.NullTime{}, ""}, {&sql.NullString{String: "text", Valid: true}, "text"}, {sql.Null[int]{V: 7, Valid: true}, "7"},
		{new("text"), "text"}, {[]byte("text"), "text"}, {new(7), "7"}, {big.NewInt(7), "7"}, {errors.New("no disk"), "no disk"},
		{new(90 * time.Second), "1m 30s"}, {-90 * time.Second, "-1m 30s"}, {"\x1b[31mred\x1b[0m", "red"},
	} {
		assert.Equal(t, cell{Text: c.want}, clock{zone: time.UTC}.cell(c.value), "%T", c.value)
	}
}

func TestALongCellIsFoldedAndKeepsItsEnd(t *testing.T) {
	c := textCell("first\n" + strings.Repeat("frame\n", 100_000) + "last")
	assert.Equal(t, "first", c.Text)
	assert.LessOrEqual(t, length(c.Folded), maxCellBytes)
	assert.True(t, strings.HasSuffix(text(c.Folded), "frame\nlast"))
}

func TestOnlyPagesAndMailCanBeLinkedTo(t *testing.T) {
	for _, address := range []string{"https://a.example/x?y=1", "HTTP://a.example", "/logs/1", "../1", "?run=1", "mailto:a@a.example", "/search?q=100%"} {
		assert.Equal(t, address, safeURL(address))
	}
	for _, address := range []string{"javascript:x", "JavaScript:x", " javascript:x", "\x01javascript:x", "java\nscript:x", "data:text/html,x", "vbscript:x", "blob:x"} {
		assert.Empty(t, safeURL(address), "%q", address)
	}
}

func TestDirection(t *testing.T) {
	for line, want := range map[string]string{
		"":                         "ltr",
		"no such order":            "ltr",
		"no such customer as محمد": "ltr",
		"ORD-7731 a1b2 فشل":        "rtl",
		"PaymentError: התשלום נכשל (card)": "rtl",
	} {
		assert.Equal(t, want, direction(line), line)
	}
}
