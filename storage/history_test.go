package storage_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storage"
)

const admissionLine = `{"projectId":"acme","packageName":"reports","workflowId":"daily","runId":"run-1","status":"cancelled",` +
	`"version":1,"eventSequence":0,"stepCount":128,"admittedAtMs":9007199254740991,"queuedAtMs":0,"startedAtMs":null,` +
	`"finishedAtMs":7,"cancelRequestedAtMs":6,"cancelReason":"timeout"}`

func TestAdmissionJSON(t *testing.T) {
	for _, same := range [][2]string{
		{"", ""}, {`"startedAtMs":null,`, ""}, {`:7,`, ` : 7.0 , `}, {`"runId":"run-1"`, `"run\u0049d":"run\u002d1"`},
	} {
		var a storage.Admission
		require.NoError(t, a.UnmarshalJSON([]byte(strings.Replace(admissionLine, same[0], same[1], 1))))
		text, err := json.Marshal(a)
		require.NoError(t, err)
		assert.Equal(t, admissionLine, string(text))
	}
	for _, c := range [][3]string{
		{admissionLine, "null", "expected an object"},
		{"}", "", "ends early"},
		{`"eventSequence":0,`, "", "eventSequence is missing"},
		{`"eventSequence":0`, `"eventSequence":null`, "eventSequence: expected a number"},
		{`"runId"`, `"RunId"`, `unknown member "RunId"`},
		{`"version":1`, `"version":1,"version":2`, `"version" comes twice`},
		{`"version":1`, `"version":"1"`, "version: expected a number"},
		{`"version":1`, `"version":1.5`, `version: "1.5" is not a 64-bit integer`},
		{`"version":1`, `"version":0`, "version is 0"},
		{"128", "129", "stepCount is 129"},
		{"991", "992", "admittedAtMs is 9007199254740992"},
		{":7", ":-1", "finishedAtMs is -1"},
		{`"run-1"`, "1", "runId: expected a string"},
		{`"run-1"`, `"run 1"`, `runId "run 1" is not`},
		{`"cancelled"`, `"completed"`, `status "completed" is not one of created,`},
		{`"timeout"`, `"secret"`, "cancelReason is not one of"},
		{`"timeout"`, "null", "both be set, or neither"},
		{":6", ":null", "both be set, or neither"},
		{`"reports"`, `"reports-"`, "packageName"},
	} {
		err := new(storage.Admission).UnmarshalJSON([]byte(strings.Replace(admissionLine, c[0], c[1], 1)))
		require.ErrorContains(t, err, c[2])
		assert.NotContains(t, err.Error(), "secret")
	}
}

func FuzzAdmissionJSON(f *testing.F) {
	f.Add(admissionLine)
	f.Add(`{"version":1.0,"\ud800":[{}],"cancelReason":null}`)
	f.Fuzz(func(t *testing.T, line string) {
		var a, again storage.Admission
		if a.UnmarshalJSON([]byte(line)) != nil {
			return
		}
		text, err := json.Marshal(a)
		require.NoError(t, err)
		require.NoError(t, again.UnmarshalJSON(text))
		require.Equal(t, a, again)

		// encoding/json reads the same values, apart from nulls that were left out.
		var given, written map[string]any
		require.NoError(t, json.Unmarshal([]byte(line), &given))
		require.NoError(t, json.Unmarshal(text, &written))
		for key, value := range written {
			require.Equal(t, value, given[key], key)
		}
	})
}

func TestFenceWindow(t *testing.T) {
	now, first := time.Now(), storage.Versioned{Version: 1, Active: true}
	fence := storage.Fence{CredentialVersion: 1, ProjectVersion: 1, BindingVersion: 1}
	a := storage.Authority{Credential: first, IdentityActive: true, Project: first, Binding: first, NotBefore: now, ExpiresAt: now.Add(1)}
	assert.NoError(t, fence.Check(a, now))
	assert.ErrorIs(t, fence.Check(a, now.Add(-1)), storage.ErrFenceChanged)
	assert.ErrorIs(t, fence.Check(a, now.Add(1)), storage.ErrFenceChanged)
	assert.ErrorIs(t, storage.Fence{}.Check(storage.Authority{}, now), storage.ErrFenceChanged)
}
