package ui

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNewRefusesBadColumnsAndSections(t *testing.T) {
	for want, config := range map[string]Config{
		"Config.Columns has 5 names, and there is room for 4": {Columns: []string{"a", "b", "c", "d", "e"}},
		`Config.Columns has "a" twice`:                        {Columns: []string{"a", "a"}},
		"Config.Sections[0] needs a Title and a Load":         {Sections: []Section{{Title: "Log"}}},
	} {
		assert.PanicsWithValue(t, "runlist/ui: "+want, func() { New(nil, config) })
	}
	assert.ErrorContains(t, validateColumns([]string{"a b"}), `label name "a b"`)
}
