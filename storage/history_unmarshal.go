package storage

import "errors"

// UnmarshalJSON reads one object with the keys of [Target] and [Entry], and
// validates it. Those that can be null may be left out. Unlike encoding/json,
// it refuses a key that is unknown, repeated or in another letter case.
func (a *Admission) UnmarshalJSON(data []byte) error {
	v, err := parseValue(data)
	if err != nil {
		return err
	}
	// Validate would take a zero in these two for a value.
	*a = Admission{Entry: Entry{EventSequence: -1, AdmittedAtMs: -1}}
	if err := v.members(a.decodeMember); err != nil {
		return err
	}
	switch {
	case a.EventSequence == -1:
		return errors.New("eventSequence is missing or negative")
	case a.AdmittedAtMs == -1:
		return errors.New("admittedAtMs is missing or negative")
	}
	return a.Validate()
}

func (a *Admission) decodeMember(key []byte, v value) error {
	optional := func(dst **int64) error {
		if v.isNull() {
			return nil
		}
		return v.integer(alloc(dst))
	}
	switch string(key) {
	case "projectId":
		return v.word(&a.ProjectID)
	case "packageName":
		return v.word(&a.PackageName)
	case "workflowId":
		return v.word(&a.WorkflowID)
	case "runId":
		return v.word(&a.RunID)
	case "status":
		return v.word((*string)(&a.Status))
	case "version":
		return v.integer(&a.Version)
	case "eventSequence":
		return v.integer(&a.EventSequence)
	case "stepCount":
		return v.integer(&a.StepCount)
	case "admittedAtMs":
		return v.integer(&a.AdmittedAtMs)
	case "queuedAtMs":
		return optional(&a.QueuedAtMs)
	case "startedAtMs":
		return optional(&a.StartedAtMs)
	case "finishedAtMs":
		return optional(&a.FinishedAtMs)
	case "cancelRequestedAtMs":
		return optional(&a.CancelRequestedAtMs)
	case "cancelReason":
		if v.isNull() {
			return nil
		}
		return v.word((*string)(&a.CancelReason))
	}
	return errUnknown
}
