package table

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
)

func TestTrimKeepsWhatTheFilterAsksFor(t *testing.T) {
	negated, err := filter.Parse("-zone:я*")
	require.NoError(t, err)
	for _, c := range []struct {
		name string
		term filter.Term
		want filter.Labels
	}{
		{"nothing", filter.Statuses(filter.Failed), filter.Labels{"env": {"a", "b"}}},
		{"a value", filter.Label{Name: "env", Values: []string{"c"}}, filter.Labels{"env": {"c", "a"}}},
		{"no value", filter.Label{Name: "zone", None: true}, filter.Labels{"zone": {"север"}, "env": {"a"}}},
		{"text", filter.Text("ЯМ"), filter.Labels{"zone": {"ямал"}, "env": {"a"}}},
		{"a negated test", negated, filter.Labels{"zone": {"ямал"}, "env": {"a"}}},
	} {
		labels := filter.Labels{"env": {"c", "b", "a"}, "zone": {"ямал", "север"}}
		assert.EqualError(t, trim(labels, 2, filter.Terms{c.term}), "only 2 of its 5 values are listed", c.name)
		assert.Equal(t, c.want, labels, c.name)
	}
}

func TestTrimLosesNothingByDroppingRepeats(t *testing.T) {
	labels := filter.Labels{"env": {"b", "a", "b", "a"}}
	assert.NoError(t, trim(labels, 2, nil))
	assert.Equal(t, filter.Labels{"env": {"a", "b"}}, labels)
}
