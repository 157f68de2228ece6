package main

import (
	"encoding/json"
	"testing"
)

// FuzzCommandFile checks that encoding/json reads the same request from any file
// that is accepted.
func FuzzCommandFile(f *testing.F) {
	const head = `{"schemaVersion":1,"operation":"workflow.run.list","options":{"databasePath":"db","credentialFilePath":"key"`
	const ids = `"requestId":"r","auditEventId":"11111111-1111-4111-8111-111111111111","failureAuditEventId":"22222222-2222-4222-8222-222222222222"`
	for _, seed := range []string{
		head + `},"request":{"projectId":"a","packageName":"b","workflowId":"c","limit":32,"after":null,` + ids + `}}`,
		head + `,"busyTimeoutMs":100},"request":{"projectId":"","packageName":"","workflowId":"","after":{"admittedAtMs":1,"runId":"x"},` + ids + `}}`,
	} {
		if _, err := parseCommandFile([]byte(seed)); err != nil {
			f.Fatal(err)
		}
		f.Add([]byte(seed))
	}
	f.Add([]byte(head + `},"request":null,"Request":[]}`))
	f.Add([]byte("null"))
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := parseCommandFile(text)
		if err != nil {
			return
		}
		var want struct {
			Options struct{ DatabasePath string }
			Request struct {
				ProjectID, AuditEventID string
				Limit                   int
				After                   *struct{ RunID string }
			}
		}
		if err := json.Unmarshal(text, &want); err != nil {
			t.Fatal(err)
		}
		got, r := c.request, want.Request
		if c.databasePath != want.Options.DatabasePath || got.Target.ProjectID != r.ProjectID || got.EventID != r.AuditEventID ||
			r.Limit != 0 && got.Limit != r.Limit || (got.After == nil) != (r.After == nil) || r.After != nil && got.After.RunID != r.After.RunID {
			t.Errorf("got %+v, want %+v", c, want)
		}
	})
}
