package ui

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSplitUnfinished(t *testing.T) {
	for text, want := range map[string]unfinished{
		``:                        {},
		`card (-wor`:              {before: `card (-`, start: "wor"},
		`workflow:a,nightly-e`:    {`workflow:a,`, "workflow", "nightly-e"},
		`branch:"gift \" (ca`:     {`branch:`, "branch", `gift \" (ca`},
		`created:>-`:              {`created:`, "created", ">-"},
		`id:order:7`:              {`id:`, "id", "order:7"},
		`"status: a phrase" tag:`: {`"status: a phrase" tag:`, "tag", ""},
		`"sta`:                    {start: `"sta`},
	} {
		assert.Equal(t, want, splitUnfinished(text), text)
	}
}

func TestExcerpt(t *testing.T) {
	long := strings.Repeat("ж", 500)
	for _, c := range []struct{ message, sought, want string }{
		{"Card declined\ncard 4242", "card", "[Card] declined"},
		{"Card declined\nthe card 4242 has expired", "card,expired", "the [card] 4242 has [expired]"},
		{"İİİ\n\x1b[1mОШИБКА\x1b[0m диска", "ошибка", "[ОШИБКА] диска"},
		{long + "needle", "needle", "…" + strings.Repeat("ж", 23) + "[needle]"},
		{"timed out", "deploy", ""},
	} {
		var got strings.Builder
		for _, p := range excerpt(c.message, strings.Split(c.sought, ",")) {
			if p.Class != "" {
				p.Text = "[" + p.Text + "]"
			}
			got.WriteString(p.Text)
		}
		assert.Equal(t, c.want, got.String())
	}
}
