package storage_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

// full returns a run with every member, and the item that it was read from.
func full(t testing.TB) (run storage.Run, item []byte) {
	item, err := os.ReadFile("testdata/full.json")
	require.NoError(t, err)
	require.NoError(t, run.UnmarshalJSON(item))
	return run, bytes.TrimSpace(item)
}

func TestEveryMemberComesBackByteForByte(t *testing.T) {
	run, item := full(t)
	encoded, err := storage.Encode(&run)
	require.NoError(t, err)
	decoded, err := storage.Decode(encoded)
	require.NoError(t, err)
	clear(encoded)
	assert.Equal(t, run, decoded)
	out, err := decoded.AppendItem(nil)
	require.NoError(t, err)
	assert.Equal(t, string(item), string(out))
}

func nested(depth int) json.RawMessage {
	return json.RawMessage(strings.Repeat(`{"a":`, depth-1) + "{}" + strings.Repeat("}", depth-1))
}

func sized(n int) json.RawMessage { return json.RawMessage(`{"a":"` + strings.Repeat("x", n-8) + `"}`) }

func TestUnusableMemberIsRefusedOrLeftOut(t *testing.T) {
	const secret = "hunter2"
	for _, c := range []struct {
		want  string
		spoil func(*storage.Run)
	}{
		{"inputs: not JSON: it ends early", func(r *storage.Run) { r.Inputs = []byte(`{"a":"` + secret) }},
		{"inputs: not JSON: text after", func(r *storage.Run) { r.Inputs = []byte(`{},"runId":"` + secret + `"`) }},
		{"labels: \"tag\" is derived", func(r *storage.Run) { r.Labels = filter.Labels{"tag": {"x"}} }},
		{"labels: label name \"a b\"", func(r *storage.Run) { r.Labels = filter.Labels{"a b": {"x"}} }},
		{"labels: a: label value is not", func(r *storage.Run) { r.Labels = filter.Labels{"a": {secret + "\x00"}} }},
		{"labels: has more than 64", func(r *storage.Run) {
			r.Labels = filter.Labels{}
			for i := range 65 {
				r.Labels[strconv.Itoa(i%2)] = append(r.Labels[strconv.Itoa(i%2)], strconv.Itoa(i))
			}
		}},
		{"metadata: is not a JSON object", func(r *storage.Run) { r.Metadata = []byte(`["` + secret + `"]`) }},
		{"channels: nested too deep", func(r *storage.Run) { r.Channels = nested(storage.MaxRunDepth) }},
		{"error: details: nested too deep", func(r *storage.Run) { r.Error.Details = nested(storage.MaxRunDepth - 1) }},
		{"nodeStates: the run is over the limit", func(r *storage.Run) { r.NodeStates = sized(storage.MaxRunSize + 1) }},
		{"inputs: the run is over the limit", func(r *storage.Run) { r.Inputs, r.Channels = sized(5<<20), sized(4<<20) }},
		{"error: code: is missing", func(r *storage.Run) { r.Error.Code = "" }},
		{"parentRunId: run id belongs to another tenant", func(r *storage.Run) { r.ParentRunID.Tenant = "globex" }},
		{"tags: element 0 is longer than 256", func(r *storage.Run) { r.Tags[0] = strings.Repeat("é", 257) }},
		{"startedAt: lies outside", func(r *storage.Run) { r.StartedAt = r.StartedAt.AddDate(9000, 0, 0) }},
		{"agent: channel: cannot be set together", func(r *storage.Run) { r.Agent.Channel = "c" }},
		{"metrics: usd: not JSON", func(r *storage.Run) { r.Metrics.Cost.USD = "NaN" }},
		{`extensions: key "Bad.key"`, func(r *storage.Run) { r.Extensions = []byte(`{"Bad.key":{}}`) }},
		{"extensions: key \"listruns.omitted\" is reserved", func(r *storage.Run) { r.Extensions = []byte(`{"listruns.omitted":{}}`) }},
	} {
		t.Run(c.want, func(t *testing.T) {
			run, _ := full(t)
			c.spoil(&run)
			_, err := storage.Encode(&run)
			require.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), secret)

			encoded, unusable, err := storage.Salvage(nil, &run, 0)
			require.NoError(t, err)
			require.Len(t, unusable, 1)
			assert.LessOrEqual(t, len(encoded), storage.MaxRunSize)
			name, _, _ := strings.Cut(c.want, ":")
			listed, err := storage.Decode(encoded)
			require.NoError(t, err)
			assert.Equal(t, name, listed.Omitted.String())
			assert.Equal(t, run.Configurable, listed.Configurable)

			_, err = storage.Encode(&listed)
			assert.ErrorContains(t, err, "partial copy, without "+name)
		})
	}
}

func TestBrokenTextIsRepairedButNotInAnID(t *testing.T) {
	cut := "no such city: Zürich"[:16]
	run, item := full(t)
	run.Error.Message, run.Tags, run.Labels = cut, []string{cut}, filter.Labels{"city": {cut}}
	run.Inputs = []byte(`{"` + cut + `":"\ud83d"}`)
	encoded, err := storage.Encode(&run)
	require.NoError(t, err)
	got, err := storage.Decode(encoded)
	require.NoError(t, err)
	const want = "no such city: Z\uFFFD"
	assert.Equal(t, []string{want, want, want}, []string{got.Error.Message, got.Tags[0], got.Labels["city"][0]})
	assert.Equal(t, `{"`+want+`":"\ufffd"}`, string(got.Inputs))

	run.Owner.Subject.ID = "Z\xc3"
	_, err = storage.Encode(&run)
	assert.ErrorContains(t, err, "is not UTF-8")
	for _, broken := range []string{"\xc3", `\ud83d`} {
		assert.ErrorContains(t, got.UnmarshalJSON(bytes.Replace(item, []byte(`"subjectId":"`), []byte(`"subjectId":"`+broken), 1)), "not valid Unicode")
		assert.NoError(t, got.UnmarshalJSON(bytes.Replace(item, []byte(`"message":"`), []byte(`"message":"`+broken), 1)))
	}
}

// A new member goes into testdata/full.json, from where the tests follow it.
func TestGETRunsShowsEveryMemberOfTheSnapshot(t *testing.T) {
	run, _ := full(t)
	snapshot, err := run.MarshalJSON()
	require.NoError(t, err)
	var shown map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(snapshot, &shown))
	for id, name := range record.Names {
		assert.Equal(t, id != record.Labels && id != record.WorkflowName, shown[name] != nil, name)
	}
}

func TestTheMarkFitsItsRoom(t *testing.T) {
	run, _ := full(t)
	run.Omitted, run.Damaged, run.CreatedAt = storage.AllMembers, true, time.Unix(1, 1)
	encoded, _, err := storage.Salvage(nil, &run, 0)
	require.NoError(t, err)
	var rec record.Record
	require.NoError(t, rec.Parse(encoded))
	assert.LessOrEqual(t, len(rec.AppendJSON(nil, record.View{Item: true})), rec.Size(0)+record.Slack)
}

func TestAllMembersAreAll(t *testing.T) {
	run, _ := full(t)
	run.Labels, run.WorkflowName = filter.Labels{"a": {"b"}}, "Build"
	assert.Equal(t, storage.AllMembers, paging.Filled(&run))
	encoded, _, err := storage.Salvage(nil, &run, storage.AllMembers)
	require.NoError(t, err)
	run, err = storage.Decode(encoded)
	require.NoError(t, err)
	assert.Zero(t, paging.Filled(&run))
}

func TestAnErrorWithoutAMessageShowsItsCode(t *testing.T) {
	_, item := full(t)
	var members map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(item, &members))
	for _, failure := range []string{`{"code":"TimeoutError","message":""}`, `{"code":"TimeoutError"}`} {
		members["error"] = []byte(failure)
		line, err := json.Marshal(members)
		require.NoError(t, err)
		var run storage.Run
		require.NoError(t, run.UnmarshalJSON(line))
		store := memory.New()
		require.NoError(t, store.Put(t.Context(), run))
		got, err := store.Get(t.Context(), run.ID)
		require.NoError(t, err)
		assert.Equal(t, &storage.RunError{Code: "TimeoutError", Message: "TimeoutError"}, got.Error)

		require.NoError(t, store.Update(t.Context(), run.ID, func(r *storage.Run) error {
			r.Status, r.Error = filter.Failed, &storage.RunError{Code: "KeyError"}
			return nil
		}))
		got, err = store.Get(t.Context(), run.ID)
		require.NoError(t, err)
		assert.Equal(t, &storage.RunError{Code: "KeyError", Message: "KeyError"}, got.Error)
	}
}

func TestLabelsAndNameAreOnlyInAnItem(t *testing.T) {
	run, item := full(t)
	snapshot, err := run.MarshalJSON()
	require.NoError(t, err)
	run.Labels, run.WorkflowName = filter.Labels{"b": {"z", "é", "z"}, "a": {`"`}, "none": nil}, "Отчёт"
	encoded, err := storage.Encode(&run)
	require.NoError(t, err)
	run, err = storage.Decode(encoded)
	require.NoError(t, err)
	got, err := run.AppendItem(nil)
	require.NoError(t, err)
	assert.Equal(t, string(item[:len(item)-1])+`,"labels":{"a":["\""],"b":["z","é"]},"workflowName":"Отчёт"}`, string(got))
	got, err = run.MarshalJSON()
	require.NoError(t, err)
	assert.Equal(t, string(snapshot), string(got))

	assert.ElementsMatch(t, []filter.Pair{
		{Name: "a", Value: `"`}, {Name: "b", Value: "z"}, {Name: "b", Value: "é"}, {Name: "tag", Value: "t"},
		{Name: "parent", Value: run.ParentRunID.String()}, {Name: "error", Value: run.Error.Code},
		{Name: "subject", Value: run.Owner.Subject.ID}, {Name: "workspace", Value: run.Owner.Workspace},
	}, run.Facts().Labels)
}

func TestABadOwnerMakesADamagedCopy(t *testing.T) {
	run, _ := full(t)
	run.Owner.Subject.ID = "Ann Lee"
	encoded, unusable, err := storage.Salvage(nil, &run, 0)
	require.NoError(t, err)
	assert.ErrorContains(t, errors.Join(unusable...), "holds a space")
	listed, err := storage.Decode(encoded)
	require.NoError(t, err)
	assert.Equal(t, []any{true, "legacy", run.Extensions}, []any{listed.Damaged, listed.Owner.Subject.ID, listed.Extensions})
	_, err = storage.Encode(&listed)
	assert.ErrorContains(t, err, "damaged copy")
}

func TestUnmarshalLenient(t *testing.T) {
	var run storage.Run
	require.NoError(t, run.UnmarshalLenient([]byte(`{"new":1,"status":"failed","inputs":null,"error":{"code":"c","hint":{}}}`)))
	assert.Equal(t, storage.Run{Status: filter.Failed, Error: &storage.RunError{Code: "c"}}, run)
}

func TestJustWithinTheLimits(t *testing.T) {
	run, _ := full(t)
	run.Channels, run.Error.Details, run.Tags[0] = nested(storage.MaxRunDepth-1), nested(storage.MaxRunDepth-2), strings.Repeat("é", 256)
	run.Inputs = sized(8)
	small, err := storage.Encode(&run)
	require.NoError(t, err)
	run.Inputs = sized(8 + storage.MaxRunSize - len(small))
	encoded, err := storage.Encode(&run)
	require.NoError(t, err)
	assert.Len(t, encoded, storage.MaxRunSize)
	decoded, err := storage.Decode(encoded)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(run.Inputs, decoded.Inputs))

	run.Inputs = sized(len(run.Inputs) + 1)
	_, err = storage.Encode(&run)
	assert.ErrorContains(t, err, "8 MiB")
}

func TestBadRequiredMemberFails(t *testing.T) {
	for want, spoil := range map[string]func(*storage.Run){
		"runId":                 func(r *storage.Run) { r.ID = tenant.RunID{Tenant: "acme", Opaque: "42"} },
		"createdAt":             func(r *storage.Run) { r.CreatedAt = time.Time{} },
		"workflowId":            func(r *storage.Run) { r.WorkflowID = `a"b` },
		"status":                func(r *storage.Run) { r.Status = "FAILED" },
		"owner":                 func(r *storage.Run) { r.Owner.Subject.Tenant = "globex" },
		"eventLogSchemaVersion": func(r *storage.Run) { r.EventLogSchemaVersion = 1 },
	} {
		run, _ := full(t)
		spoil(&run)
		_, _, err := storage.Salvage(nil, &run, 0)
		invalid, ok := errors.AsType[*storage.InvalidMemberError](err)
		require.True(t, ok, want)
		assert.Equal(t, want, invalid.Member)
	}
}

func TestAWriteMustNameItsSubject(t *testing.T) {
	run, _ := full(t)
	run.Owner = storage.Owner{}
	_, missing := storage.Encode(&run)
	require.ErrorContains(t, missing, "subject is missing")
	implied, err := run.MarshalJSON()
	require.NoError(t, err)
	run.Owner.Subject = storage.LegacySubject()
	named, err := run.MarshalJSON()
	require.NoError(t, err)
	assert.Equal(t, string(named), string(implied))
	_, advice, _ := strings.Cut(missing.Error(), "in JSON {")
	assert.Contains(t, string(named), ","+advice)
}

func TestUnmarshalNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`[]`:                                   "expected an object, found an array",
		`{"RunId":"x"}`:                        `unknown member "RunId"`,
		`{"owner":{"subject":{"name":"x"}}}`:   `owner: subject: unknown member "name"`,
		`{"status":"failed","st\u0061tus":""}`: `member "status" comes twice`,
		`{"inputs":null}`:                      "inputs: expected an object, found null",
		`{"currentNodeId":""}`:                 "currentNodeId: is empty",
		`{"engineVersion":1.5}`:                `engineVersion: "1.5" is not a 64-bit integer`,
		`{"tags":["a",1]}`:                     "tags: element 1: expected a string",
		`{"createdAt":"2026-01-02T03:04:05"}`:  "it has no time zone",
		`{"runId":"0123456789abcdef"}`:         "names no tenant",
	} {
		assert.ErrorContains(t, new(storage.Run).UnmarshalJSON([]byte(text)), want, text)
	}
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	run, _ := full(t)
	encoded, err := storage.Encode(&run)
	require.NoError(t, err)
	for i := range 8 * len(encoded) {
		encoded[i/8] ^= 1 << (i % 8)
		_, err := storage.Decode(encoded)
		require.ErrorContains(t, err, "damaged", "bit %d", i)
		encoded[i/8] ^= 1 << (i % 8)
		_, err = storage.Decode(encoded[:i/8])
		require.ErrorContains(t, err, "damaged", "length %d", i/8)
	}
}

// FuzzUnmarshal covers the lines of an import.
func FuzzUnmarshal(f *testing.F) {
	_, item := full(f)
	f.Add(item)
	f.Add([]byte(`{"extensions":{"a.b":{},"listruns.omitted":{"members":["inputs"]}}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		var run storage.Run
		if run.UnmarshalJSON(line) != nil {
			return
		}
		require.True(t, json.Valid(line))
		encoded, err := storage.Encode(&run)
		if err != nil {
			return
		}
		decoded, err := storage.Decode(encoded)
		require.NoError(t, err)
		again, err := storage.Encode(&decoded)
		require.NoError(t, err)
		require.Equal(t, encoded, again)
	})
}

// mended returns a copy of encoded with the right checksum, to reach the code
// behind that.
func mended(encoded []byte) []byte {
	if encoded = bytes.Clone(encoded); len(encoded) >= 5 {
		binary.LittleEndian.PutUint32(encoded[1:], crc32.Checksum(encoded[5:], crc32.MakeTable(crc32.Castagnoli)))
	}
	return encoded
}

func TestDecodeRefusesATimeThatJSONCannotHold(t *testing.T) {
	run, _ := full(t)
	encoded, err := storage.Encode(&run)
	require.NoError(t, err)
	for _, year := range []int{-1, 10000} {
		binary.LittleEndian.PutUint64(encoded[5:], uint64(time.Date(year, 6, 1, 0, 0, 0, 0, time.UTC).Unix()))
		_, err := storage.Decode(mended(encoded))
		assert.ErrorContains(t, err, "damaged")
	}
}

func FuzzDecode(f *testing.F) {
	run, _ := full(f)
	for _, drop := range []storage.Members{0, storage.AllMembers} {
		run.Inputs = []byte("unusable")
		encoded, _, err := storage.Salvage(nil, &run, drop)
		require.NoError(f, err)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var rec record.Record
		if rec.Parse(mended(encoded)) == nil {
			rec.Facts(new(filter.Facts), ^filter.Fields(0), 0)
			require.NoError(t, new(record.Record).Parse(rec.Trim(nil, 1<<record.Error, 1<<record.Inputs)))
		}
		if run, err := storage.Decode(mended(encoded)); err == nil {
			require.NoError(t, run.ID.Validate())
			require.Equal(t, run.ID.Tenant, run.Owner.Tenant)
		}
	})
}
