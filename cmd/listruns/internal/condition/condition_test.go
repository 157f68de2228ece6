package condition

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOfIndex(t *testing.T) {
	assert.Empty(t, OfIndex(`CREATE INDEX "where" ON jobs (coalesce(a, ' where ')) -- where`))
	assert.Equal(t, `state <> 'a  -- b' AND n = 1`, OfIndex("create index i on jobs (a) /* where */ where state <> 'a  -- b' -- why\n\tAND n = 1 -- end"))
}

func TestChecks(t *testing.T) {
	const table = `CREATE TABLE jobs ("check" text DEFAULT 'check (1)', state text CHECK(state IN ('a', ')')), CONSTRAINT c check (n > (1)))`
	assert.Equal(t, []string{`(state IN ('a', ')'))`, `(n > (1))`}, Checks(table))
	assert.False(t, HasCollation(table+` -- collate`))
	assert.True(t, HasCollation(`CREATE TABLE jobs (state text collate nocase)`))
}

func TestConstants(t *testing.T) {
	for condition, want := range map[string][]string{
		`state NOT IN ('done', 'it''s over')`:                              {"done", "it's over"},
		`"State" != 'готово' and not (state = 3 or -1 = state)`:            {"готово", "3", "-1"},
		`state IS NULL OR state in ('a')`:                                  {"a"},
		`(state <> ALL ('{done,error}'::text[]))`:                          {"done", "error"},
		`(state = ANY (ARRAY['a'::text, 'b'::text]))`:                      {"a", "b"},
		`((state)::text <> ('a'::character varying)::text)`:                {"a"},
		`((state)::text <> ALL ((ARRAY['a'::character varying])::text[]))`: {"a"},

		`state < 'done'`:                           nil,
		`state NOT LIKE 'done%'`:                   nil,
		`lower(state) <> 'done'`:                   nil,
		`state <> 'done' COLLATE NOCASE`:           nil,
		`state <> 'do' || 'ne'`:                    nil,
		`state <> 'done' AND n = 1`:                nil,
		`state <> "done"`:                          nil,
		`state <> v`:                               nil,
		`c <> 'done'`:                              nil,
		`state <> 03`:                              nil,
		`NOT state`:                                nil,
		`state <> ('a' OR state = 'b')`:            nil,
		`((state)::citext <> 'done'::citext)`:      nil,
		`(state <> 'done!'::character varying(4))`: nil,
		`(state <> ALL ('{"all done"}'::text[]))`:  nil,
	} {
		got, ok := Constants(condition, "state")
		assert.Equal(t, want != nil, ok, condition)
		assert.Equal(t, want, got, condition)
	}
}
