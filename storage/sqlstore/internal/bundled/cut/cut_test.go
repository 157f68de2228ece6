package cut

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// copiesOf returns those of a run whose inputs and variables have about so many bytes.
func copiesOf(t *testing.T, inputs, variables int) Copies {
	object := func(size int) []byte { return []byte(`{"a":"` + strings.Repeat("x", size-len(`{"a":""}`)) + `"}`) }
	encoded, err := storage.Encode(&storage.Run{
		ID: tenant.RunID{Tenant: "acme", Opaque: "run-000000000001"}, CreatedAt: time.Unix(1, 0), WorkflowID: "build", Status: filter.Running,
		Owner: storage.Owner{Subject: storage.LegacySubject()}, Inputs: object(inputs), Variables: object(variables),
	})
	require.NoError(t, err)
	var rec record.Record
	require.NoError(t, rec.Parse(encoded))
	return Of(&rec)
}

func TestCopiesLackTheLargestMembers(t *testing.T) {
	assert.Zero(t, copiesOf(t, 500, 500))

	c := copiesOf(t, 100_000, 5000)
	assert.Equal(t, Lacks(5000<<32|1<<record.Inputs|1<<record.Variables), c.Head.Lacks)
	assert.Equal(t, Lacks(100_000<<32|1<<record.Inputs), c.Body.Lacks)
	assert.GreaterOrEqual(t, c.Body.Lacks, Above(99_999))
	assert.Less(t, c.Body.Lacks, Above(100_000))
	body, err := storage.Decode(c.Body.Encoded)
	require.NoError(t, err)
	assert.Equal(t, storage.MemberInputs, body.Omitted)
	assert.Len(t, body.Variables, 5000)
}

func TestLimit(t *testing.T) {
	sizes := copiesOf(t, 100_000, 5000).Sizes
	page := [][]byte{sizes, nil, sizes, sizes}
	for _, c := range []struct {
		wanted            uint32
		maxBytes, size, n int
	}{
		{record.All, 315_000, 0, 0},
		{record.All, 150_000, 100_000, 3},
		{record.All, 4000, 5000, 1},
		{1 << record.Variables, 15_000, 0, 0},
	} {
		size, n := Limit(page, c.wanted, c.maxBytes)
		assert.Equal(t, []int{c.size, c.n}, []int{size, n}, "%+v", c)
	}
}
