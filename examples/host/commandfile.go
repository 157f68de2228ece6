package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
)

const commandSchemaVersion = 1

// A commandFile is what the local command is to do.
type commandFile struct {
	databasePath, credentialFilePath string
	timeout                          time.Duration
	request                          history.Request
}

var uuidV4 = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)

// parseCommandFile checks what only the file has. The target, the limit and the
// cursor are left to the engine, so that they fail as they do over HTTP.
func parseCommandFile(text []byte) (*commandFile, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("not UTF-8")
	}
	var (
		c                  commandFile
		req                = &c.request
		version            int
		operation, ignored string
		busyMs, limit      *int
		after              *cursorMember
	)
	err := json.Unmarshal(text, &members{
		"schemaVersion": &version,
		"operation":     &operation,
		"options": &members{
			"databasePath": &c.databasePath, "credentialFilePath": &c.credentialFilePath, "busyTimeoutMs": optional{&busyMs},
			"deploymentRoot": optional{&ignored}, "ownerPepperKeyringDirectory": optional{&ignored}, "profile": optional{&ignored},
		},
		"request": &members{
			"projectId": &req.Target.ProjectID, "packageName": &req.Target.PackageName, "workflowId": &req.Target.WorkflowID,
			"limit": optional{&limit}, "after": optional{&after},
			"requestId": &req.RequestID, "auditEventId": &req.EventID, "failureAuditEventId": &req.DenialEventID,
		},
	})
	switch {
	case err != nil:
		return nil, err
	case version != commandSchemaVersion || operation != history.Operation:
		return nil, fmt.Errorf("schemaVersion must be %d and operation %q", commandSchemaVersion, history.Operation)
	case c.databasePath == "" || c.credentialFilePath == "":
		return nil, errors.New("options: databasePath and credentialFilePath must not be empty")
	case busyMs != nil && (*busyMs < 0 || *busyMs > 3_600_000):
		return nil, errors.New("options: busyTimeoutMs must be from 0 to 3600000")
	case !isProjectID(req.RequestID):
		return nil, errors.New("request: requestId must be " + projectIDRule)
	case !uuidV4.MatchString(req.EventID) || !uuidV4.MatchString(req.DenialEventID) || req.EventID == req.DenialEventID:
		return nil, errors.New("request: auditEventId and failureAuditEventId must be two different UUIDs of version 4, in lower case")
	}
	if busyMs != nil {
		// The engine's one deadline covers the wait for the lock, and the work.
		c.timeout = time.Duration(*busyMs)*time.Millisecond + time.Second
	}
	if limit != nil {
		if req.Limit = *limit; req.Limit == 0 {
			req.Limit = -1 // as invalid, where zero would ask for the default
		}
	}
	req.After = (*storage.EntryPosition)(after)
	return &c, nil
}

// A cursorMember leaves a missing half invalid, for the engine to refuse.
type cursorMember storage.EntryPosition

func (p *cursorMember) UnmarshalJSON(text []byte) error {
	p.AdmittedAtMs = -1
	return json.Unmarshal(text, &members{"admittedAtMs": optional{&p.AdmittedAtMs}, "runId": optional{&p.RunID}})
}

// members says where each key of an object goes. Unlike a struct, it refuses
// keys that are missing, repeated or in another letter case.
type members map[string]any

// optional marks a member that may be null or left out.
type optional struct{ into any }

func (m members) UnmarshalJSON(text []byte) error {
	d := json.NewDecoder(bytes.NewReader(text))
	if token, _ := d.Token(); token != json.Delim('{') {
		return errors.New("not a JSON object")
	}
	for d.More() {
		// encoding/json has checked the syntax before it calls this method.
		token, _ := d.Token()
		key, _ := token.(string)
		var value json.RawMessage
		_ = d.Decode(&value)

		into, known := m[key]
		if !known {
			return fmt.Errorf("the key %q is unknown or repeated", key)
		}
		delete(m, key)
		if o, ok := into.(optional); ok {
			into = o.into
		} else if string(value) == "null" {
			return errors.New(key + " is null")
		}
		if err := json.Unmarshal(value, into); err != nil {
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				return fmt.Errorf("%s: expected %s, not %s", key, wrong.Type, wrong.Value)
			}
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if _, ok := m[key].(optional); !ok {
			return errors.New(key + " is missing")
		}
	}
	return nil
}
