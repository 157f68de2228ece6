package protocol_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storage"
)

type object = map[string]any

// edges are values on both sides of each rule of the schema.
var edges = func() []any {
	values := []any{
		nil, true, object{}, []any{}, []any{"t"}, []any{1}, object{"a": json.Number("1.0")},
		"x", "a b", "a\tb", "a\u00a0b", "a/b", "a:b", "é", "\x00", "acme", "globex", "anon:acme",
		"acme/0123456789abcde", "acme/0123456789abcdef", "globex/0123456789abcdef", "0123456789abcdef",
		"failed", "FAILED", "manual", "saml", "scim", "oidc", "anonymous", "workload", "opaque-idp", "vision",
		"2026-01-02T03:04:05Z", "2026-01-02", "2026-02-30T00:00:00Z", "2026-01-02T03:04:05",
		slices.Repeat([]any{"t"}, 100), slices.Repeat([]any{"t"}, 101),
	}
	for _, n := range []string{"-1", "0", "1", "2", "1.5", "9007199254740993"} {
		values = append(values, json.Number(n))
	}
	for _, n := range []int{64, 65, 128, 129, 256, 257, 1024, 1025} {
		values = append(values, strings.Repeat("a", n), strings.Repeat("😀", n), []any{strings.Repeat("é", n)})
	}
	return values
}()

var extraKeys = []string{"keyClass", "version", "channel", "other", "a.b", "a-1.b-c", "a.b.c", "A.b", "a-.b", "a--b.c", "1.b", "a."}

// objects returns v and every object within it, in a fixed order.
func objects(v object) []object {
	all := []object{v}
	for _, key := range slices.Sorted(maps.Keys(v)) {
		if child, ok := v[key].(object); ok {
			all = append(all, objects(child)...)
		}
	}
	return all
}

func mutate(t *testing.T, random *rand.Rand, snapshot object) {
	all := objects(snapshot)
	o := all[random.IntN(len(all))]
	if random.IntN(4) == 0 {
		o = snapshot
	}
	keys := append(slices.Sorted(maps.Keys(o)), extraKeys[random.IntN(len(extraKeys))])
	switch key := keys[random.IntN(len(keys))]; {
	case key == "actor" && random.IntN(2) == 0:
		for range 1 + random.IntN(5) {
			o["actor"] = object{"tenant": "acme", "issuer": "i", "subjectId": "s", "lane": "mtls", "kind": "agent", "actor": o["actor"]}
		}
	case random.IntN(5) > 0:
		o[key] = parse(t, marshal(t, edges[random.IntN(len(edges))]))
	case key != "tenant" && key != "eventLogSchemaVersion": // these two have defaults
		delete(o, key)
	}
}

func marshal(t *testing.T, v any) []byte {
	text, err := json.Marshal(v)
	require.NoError(t, err)
	return text
}

func TestTheEncoderAgreesWithTheSchema(t *testing.T) {
	schema, item := published(t, "run-snapshot"), fullItem(t)
	random := rand.New(rand.NewPCG(182, 2))
	accepted, refused := 0, 0
	for range 8000 {
		snapshot := parse(t, item).(object)
		delete(snapshot, "createdAt")
		for range 1 + random.IntN(2) {
			mutate(t, random, snapshot)
		}
		text := marshal(t, snapshot)
		failure, _ := snapshot["error"].(object)
		if message, has := failure["message"]; failure != nil && (!has || message == "") {
			failure["message"] = failure["code"] // which is its default
		}
		verdict := schema.Validate(snapshot)

		var run storage.Run
		var encoded []byte
		err := run.UnmarshalJSON(text)
		run.CreatedAt = time.Unix(1, 0)
		if err == nil {
			// Whatever a store hands over, what is listed is valid.
			if listed, err := run.MarshalJSON(); err == nil {
				require.NoError(t, schema.Validate(parse(t, listed)), "%s", listed)
			}
			encoded, err = storage.Encode(&run)
		}
		if err != nil {
			refused++
			if verdict == nil {
				require.Regexp(t, "not the run's tenant|belongs to another tenant", err.Error(), "only tenancy is stricter than the schema\n%s", text)
			}
			continue
		}
		accepted++
		require.NoError(t, verdict, "%s", text)
		decoded, err := storage.Decode(encoded)
		require.NoError(t, err)
		require.Equal(t, snapshot, parse(t, marshal(t, decoded)))
	}
	assert.Greater(t, accepted, 1000)
	assert.Greater(t, refused, 1000)
}
