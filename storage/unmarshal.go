package storage

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/tenant"
)

// UnmarshalJSON replaces r with a snapshot, or with a browse item, which also
// has createdAt, labels and workflowName. It refuses whatever a Run could not hold
// faithfully: an unknown or repeated member, or a value of the wrong type, null
// included. The rest of the schema is checked by [Encode]. Broken text becomes
// U+FFFD, unless it is in an id.
func (r *Run) UnmarshalJSON(data []byte) error { return r.unmarshal(data, false) }

// UnmarshalLenient is [Run.UnmarshalJSON] for a reader of another host's runs:
// it passes over members that are unknown or null.
func (r *Run) UnmarshalLenient(data []byte) error { return r.unmarshal(data, true) }

func (r *Run) unmarshal(data []byte, lenient bool) error {
	v, err := parseValue(data)
	if err != nil {
		return err
	}
	*r, v.lenient = Run{}, lenient
	if err := v.members(r.decodeMember); err != nil {
		return err
	}
	// No other id may hold U+FFFD at all.
	for s := &r.Owner.Subject; s != nil && !lenient; s = s.Actor {
		for _, id := range [...]string{s.Issuer, s.ID} {
			if strings.Contains(id, "\uFFFD") && !bytes.Contains(data, jsonscan.AppendString(nil, id)) {
				return errors.New("owner: subject: an issuer or subjectId is not valid Unicode")
			}
		}
	}
	return nil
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
	return r.decodeOptional(i, v)
}

func (r *Run) decodeOptional(id int, v value) error {
	switch field := memberFields.Pointer(r, id).(type) {
	case *string:
		return v.word(field)
	case *time.Time:
		return v.time(field)
	case **Agent:
		return v.members(alloc(field).decodeMember)
	case **RunError:
		return v.members(alloc(field).decodeMember)
	case **int64:
		return v.integer(alloc(field))
	case *[]string:
		return v.texts(field)
	case **Metrics:
		return v.members(alloc(field).decodeMember)
	case *tenant.RunID:
		return v.runID(field)
	case *filter.Labels:
		return r.decodeLabels(v)
	case *json.RawMessage:
		if err := v.object(field); err != nil || id != record.Extensions {
			return err
		}
		return r.decodeExtensions(v)
	default:
		return fmt.Errorf("is a %T, which Run.decodeOptional does not read", field)
	}
}

func (r *Run) decodeLabels(v value) error {
	return v.members(func(name []byte, v value) error {
		if len(r.Labels) == MaxLabelValues {
			return errTooManyLabels
		} else if r.Labels == nil {
			r.Labels = filter.Labels{}
		}
		var values []string
		err := v.texts(&values)
		r.Labels[string(name)] = values
		return err
	})
}

// decodeExtensions moves the mark to r.Omitted and r.Damaged.
func (r *Run) decodeExtensions(v value) error {
	var others json.RawMessage
	for key, ext := range jsonscan.Members(v.json) {
		if string(key) != `"`+record.Mark+`"` {
			others = append(append(append(append(others, ','), key...), ':'), ext...)
		} else if err := (value{ext, v.lenient}).members(r.decodeMark); err != nil {
			return err
		}
	}
	if r.Omitted != 0 || r.Damaged {
		r.Extensions = nil
		if others != nil {
			others[0] = '{'
			r.Extensions = append(others, '}')
		}
	}
	return nil
}

func (r *Run) decodeMark(key []byte, v value) error {
	switch string(key) {
	case "damaged":
		r.Damaged = string(v.json) == "true"
		return v.expect("a boolean")
	case "members":
		var names []string
		err := v.texts(&names)
		for _, name := range names {
			if id := slices.Index(record.Names[:], name); id >= 0 {
				r.Omitted |= 1 << id
			} else if !v.lenient {
				return errors.New(ident.Quote(name) + " is no optional member")
			}
		}
		return err
	}
	return errUnknown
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
		return v.text(&e.Message)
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
