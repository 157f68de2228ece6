package storage

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/jsonscan"
)

// An admissionMember is a key, and the *string, *int64 or **int64 that it fills.
type admissionMember struct {
	key      string
	into     any
	optional bool // may be null or left out
	seen     bool
}

// UnmarshalJSON reads one object with the keys of [Target] and [Entry], and
// validates it. Those that can be null may be left out. Unlike encoding/json,
// it refuses a key that is unknown, repeated or in another letter case.
func (a *Admission) UnmarshalJSON(data []byte) error {
	object, err := jsonscan.Compact(nil, data, 256)
	if err != nil {
		return err
	}
	if object[0] != '{' {
		return errors.New("not a JSON object")
	}
	*a = Admission{}
	members := []admissionMember{
		{key: "projectId", into: &a.ProjectID},
		{key: "packageName", into: &a.PackageName},
		{key: "workflowId", into: &a.WorkflowID},
		{key: "runId", into: &a.RunID},
		{key: "status", into: (*string)(&a.Status)},
		{key: "version", into: &a.Version},
		{key: "eventSequence", into: &a.EventSequence},
		{key: "stepCount", into: &a.StepCount},
		{key: "admittedAtMs", into: &a.AdmittedAtMs},
		{key: "queuedAtMs", into: &a.QueuedAtMs, optional: true},
		{key: "startedAtMs", into: &a.StartedAtMs, optional: true},
		{key: "finishedAtMs", into: &a.FinishedAtMs, optional: true},
		{key: "cancelRequestedAtMs", into: &a.CancelRequestedAtMs, optional: true},
		{key: "cancelReason", into: (*string)(&a.CancelReason), optional: true},
	}
	for quoted, value := range jsonscan.Members(object) {
		key, _ := jsonscan.Unquote(quoted) // one that cannot be read is unknown
		i := slices.IndexFunc(members, func(m admissionMember) bool { return m.key == string(key) })
		if i < 0 {
			return fmt.Errorf("%s is not a member of a history entry", ident.Quote(key))
		}
		if err := members[i].set(value); err != nil {
			return fmt.Errorf("%s %w", key, err)
		}
	}
	for _, m := range members {
		if !m.seen && !m.optional {
			return fmt.Errorf("%s is missing", m.key)
		}
	}
	return a.Validate()
}

func (m *admissionMember) set(value []byte) error {
	if m.seen {
		return errors.New("is given twice")
	}
	m.seen = true
	if m.optional && string(value) == "null" {
		return nil
	}
	if into, ok := m.into.(*string); ok {
		if value[0] != '"' || len(value) == len(`""`) {
			return errors.New("must be a string that is not empty")
		}
		text, err := jsonscan.Unquote(value)
		*into = string(text)
		return err
	}
	// Data frames write the numbers of a column that has nulls as 5.0.
	whole, fraction, _ := bytes.Cut(value, []byte("."))
	n, err := strconv.ParseInt(string(whole), 10, 64)
	if err != nil || len(bytes.Trim(fraction, "0")) > 0 {
		return errors.New("must be " + ident.NumberRule + ", in digits")
	}
	if into, ok := m.into.(*int64); ok {
		*into = n
	} else {
		*m.into.(**int64) = &n
	}
	return nil
}
