package storage

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/internal/record"
)

// UnmarshalJSON replaces r with a snapshot, or with a browse item, which also
// has createdAt. It refuses whatever a Run could not hold faithfully: an
// unknown or repeated member, or a value of the wrong type, null included. The
// rest of the schema is checked by [Encode].
func (r *Run) UnmarshalJSON(data []byte) error {
	data, err := jsonscan.Compact(make([]byte, 0, len(data)), data, MaxRunDepth)
	if err != nil {
		return err
	}
	*r = Run{}
	return value(data).members(r.decodeMember)
}

func (r *Run) decodeMember(key []byte, v value) error {
	switch string(key) {
	case "runId":
		return v.runID(&r.ID)
	case "createdAt":
		return v.time(&r.CreatedAt)
	case "workflowId":
		return v.word(&r.WorkflowID)
	case "status":
		return v.word((*string)(&r.Status))
	case "owner":
		return v.members(r.Owner.decodeMember)
	case "eventLogSchemaVersion":
		err := v.integer(&r.EventLogSchemaVersion)
		if err == nil && r.EventLogSchemaVersion == 0 {
			return errors.New("is less than 2")
		}
		return err
	}
	i := slices.Index(record.Names[:], string(key))
	if i < 0 {
		return errUnknown
	}
	return r.decodeOptional(1<<i, v)
}

func (r *Run) decodeOptional(m Members, v value) error {
	switch m {
	case MemberCompensationStatus:
		return v.word(&r.CompensationStatus)
	case MemberCurrentNodeID:
		return v.word(&r.CurrentNodeID)
	case MemberStartedAt:
		return v.time(&r.StartedAt)
	case MemberCompletedAt:
		return v.time(&r.CompletedAt)
	case MemberAgent:
		return v.members(alloc(&r.Agent).decodeMember)
	case MemberRunOrchestrator:
		return v.members(alloc(&r.RunOrchestrator).decodeMember)
	case MemberError:
		return v.members(alloc(&r.Error).decodeMember)
	case MemberEngineVersion:
		return v.integer(alloc(&r.EngineVersion))
	case MemberTags:
		return v.texts(&r.Tags)
	case MemberMetrics:
		return v.members(alloc(&r.Metrics).decodeMember)
	case MemberParentRunID:
		return v.runID(&r.ParentRunID)
	case MemberExtensions:
		return r.decodeExtensions(v)
	default:
		return v.object(r.freeForm(m))
	}
}

// decodeExtensions moves the mark of omitted members to r.Omitted.
func (r *Run) decodeExtensions(v value) error {
	if err := v.object(&r.Extensions); err != nil {
		return err
	}
	var others json.RawMessage
	for key, ext := range jsonscan.Members(v) {
		if string(key) != `"`+record.Mark+`"` {
			others = append(append(append(append(others, ','), key...), ':'), ext...)
		} else if err := value(ext).members(r.Omitted.decodeMark); err != nil {
			return err
		}
	}
	if r.Omitted != 0 {
		if r.Extensions = nil; others != nil {
			others[0] = '{'
			r.Extensions = append(others, '}')
		}
	}
	return nil
}

func (m *Members) decodeMark(key []byte, v value) (err error) {
	if string(key) != "members" {
		return errUnknown
	}
	var names []string
	if err = v.texts(&names); err == nil {
		*m, err = ParseMembers(names...)
	}
	return err
}

func (o *Owner) decodeMember(key []byte, v value) error {
	switch string(key) {
	case "tenant":
		return v.word((*string)(&o.Tenant))
	case "workspace":
		return v.word(&o.Workspace)
	case "subject":
		return v.members(o.Subject.decodeMember)
	}
	return errUnknown
}

func (s *Subject) decodeMember(key []byte, v value) error {
	switch string(key) {
	case "issuer":
		return v.word(&s.Issuer)
	case "subjectId":
		return v.word(&s.ID)
	case "tenant":
		return v.word((*string)(&s.Tenant))
	case "lane":
		return v.word(&s.Lane)
	case "kind":
		return v.word(&s.Kind)
	case "keyClass":
		return v.word(&s.KeyClass)
	case "actor":
		return v.members(alloc(&s.Actor).decodeMember)
	}
	return errUnknown
}

func (a *Agent) decodeMember(key []byte, v value) error {
	switch string(key) {
	case "agentId":
		return v.word(&a.ID)
	case "name":
		return v.text(&a.Name)
	case "modelClass":
		return v.word(&a.ModelClass)
	case "memoryRef":
		return v.word(&a.MemoryRef)
	case "version":
		return v.text(&a.Version)
	case "channel":
		return v.word(&a.Channel)
	case "sourceManifestId":
		return v.text(&a.SourceManifestID)
	}
	return errUnknown
}

func (e *RunError) decodeMember(key []byte, v value) error {
	switch string(key) {
	case "code":
		return v.word(&e.Code)
	case "message":
		return v.word(&e.Message)
	case "details":
		return v.object(&e.Details)
	}
	return errUnknown
}

func (m *Metrics) decodeMember(key []byte, v value) error {
	if string(key) == "openwopCost" {
		return v.members(alloc(&m.Cost).decodeMember)
	}
	return errUnknown
}

func (c *Cost) decodeMember(key []byte, v value) error {
	switch string(key) {
	case "usd":
		return v.number(&c.USD)
	case "tokens":
		return v.members(alloc(&c.Tokens).decodeMember)
	case "model":
		return v.text(&c.Model)
	case "provider":
		return v.text(&c.Provider)
	case "duration_ms":
		return v.integer(alloc(&c.DurationMs))
	}
	return errUnknown
}

func (t *Tokens) decodeMember(key []byte, v value) error {
	switch string(key) {
	case "input":
		return v.integer(alloc(&t.Input))
	case "output":
		return v.integer(alloc(&t.Output))
	}
	return errUnknown
}

// alloc points *p at a new zero value and returns it.
func alloc[T any](p **T) *T {
	*p = new(T)
	return *p
}
