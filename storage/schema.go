package storage

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/rfc3339"
	"github.com/listruns/listruns/tenant"
)

// This file is the snapshot schema: each function writes one of its objects
// and applies that object's rules.

const (
	maxActors = 4
	anyLength = MaxRunSize
)

// required writes the required members. On failure it names the bad one.
func (e *encoder) required(r *Run) (member string, err error) {
	if err := r.ID.Validate(); err != nil {
		return "runId", err
	}
	if r.CreatedAt.IsZero() {
		return "createdAt", errors.New("is missing, or the zero time")
	}
	if !rfc3339.Writable(r.CreatedAt) {
		return "createdAt", errYear
	}
	if len(r.TieKey) > MaxTieKeyLen {
		return "tie key", fmt.Errorf("is longer than %d bytes", MaxTieKeyLen)
	}
	if !ident.Valid(r.WorkflowID, ident.Name) {
		return "workflowId", fmt.Errorf("%s is not %s", ident.Quote(r.WorkflowID), ident.NameRule)
	}
	if !filter.AllStatuses.Has(r.Status) {
		return "status", fmt.Errorf("%s is not one of %s", ident.Quote(r.Status), filter.AllStatuses)
	}
	e.AppendKeys(string(r.ID.Tenant), r.ID.Opaque, r.WorkflowID, string(r.Status))
	e.owner(&r.Owner, r.ID.Tenant)
	if e.err != nil {
		return "owner", e.err
	}
	version := cmp.Or(r.EventLogSchemaVersion, 3)
	if version < 2 {
		return "eventLogSchemaVersion", errors.New("is less than 2")
	}
	e.Buf = strconv.AppendInt(append(e.Buf, `,"eventLogSchemaVersion":`...), version, 10)
	return "", nil
}

// owner goes on where AppendKeys stopped: inside the subject.
func (e *encoder) owner(o *Owner, t tenant.ID) {
	e.depth += 2
	for _, named := range [...]tenant.ID{o.Tenant, o.Subject.Tenant} {
		if named != "" && named != t {
			e.failf("tenant", "%s is not the run's tenant: %w", ident.Quote(named), tenant.ErrMismatch)
		}
	}
	subject := cmp.Or(o.Subject, LegacySubject())
	e.subject(&subject, t, 0)
	e.close()
	e.id("workspace", o.Workspace, ident.Plain, ident.PlainRule)
	e.close()
}

// subject writes the members of s that follow its tenant.
func (e *encoder) subject(s *Subject, t tenant.ID, actors int) {
	if name, err := s.problem(); err != nil {
		e.fail(name, err)
		return
	}
	e.text("issuer", s.Issuer, anyLength)
	e.text("subjectId", s.ID, anyLength)
	e.word("lane", s.Lane)
	e.word("kind", s.Kind)
	e.enum("keyClass", s.KeyClass, "opaque-idp", "configured-immutable")
	switch {
	case s.Actor == nil:
	case actors == maxActors:
		e.failf("actor", "is nested more than %d deep", maxActors)
	default:
		of, err := tenant.Parse(string(cmp.Or(s.Actor.Tenant, t)))
		if err != nil {
			e.fail("actor", err)
			return
		}
		e.open("actor")
		e.text("tenant", string(of), anyLength)
		e.subject(s.Actor, t, actors+1)
		e.close()
	}
}

var (
	lanes = []string{LaneAPIKey, LaneOAuth2, LaneOIDC, LaneMTLS, LaneSAML, LaneSCIM, LaneLDAP, LaneWorkload, LaneSession, LaneAnonymous}
	kinds = []string{KindUser, KindAgent, KindAnonymous, KindWorkload}
)

// problem returns the first of s's own members that breaks a rule, and why.
func (s *Subject) problem() (name string, err error) {
	const maxIssuer, maxID = 1024, 256
	switch {
	case s.Issuer == "":
		return "issuer", errMissing
	case s.ID == "":
		return "subjectId", errMissing
	case s.Lane == "":
		return "lane", errMissing
	case s.Kind == "":
		return "kind", errMissing
	case isLonger(s.Issuer, maxIssuer):
		return "issuer", errLonger(maxIssuer)
	case isLonger(s.ID, maxID):
		return "subjectId", errLonger(maxID)
	case !slices.Contains(lanes, s.Lane):
		return "lane", errNotOneOf(s.Lane, lanes)
	case !slices.Contains(kinds, s.Kind):
		return "kind", errNotOneOf(s.Kind, kinds)
	case !isWord(s.Issuer):
		return "issuer", errors.New("holds a space, or is not UTF-8")
	case !isWord(s.ID) || strings.Contains(s.ID, "/"):
		return "subjectId", errors.New("holds a space or a slash, or is not UTF-8")
	case (s.Kind == KindAnonymous) != (s.Lane == LaneAnonymous):
		return "kind", errors.New("must be anonymous exactly when the lane is")
	case (s.KeyClass != "") != (s.Lane == LaneSAML || s.Lane == LaneSCIM):
		return "keyClass", errors.New("must be set exactly when the lane is saml or scim")
	}
	return "", nil
}

// isWord reports whether s is UTF-8 without \s of the schema's ECMAScript patterns.
func isWord(s string) bool {
	for i := range len(s) {
		if s[i]-'!' > '~'-'!' {
			return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
		}
	}
	return true
}

// optional writes one of the fields that r uses.
func (e *encoder) optional(r *Run, id int) {
	name := record.Names[id]
	switch field := memberFields.Pointer(r, id).(type) {
	case *string:
		e.optionalText(r, id, *field)
	case *time.Time:
		e.time(name, *field)
	case **Agent:
		e.agent(name, *field)
	case **RunError:
		e.runError(name, *field)
	case **int64:
		e.count(name, *field)
	case *[]string:
		e.tags(name, *field)
	case **Metrics:
		e.metrics(name, *field)
	case *tenant.RunID:
		e.parent(name, r)
	case *filter.Labels:
		e.labels(name, *field)
	case *json.RawMessage:
		object := e.object(name, *field)
		if id == record.Extensions {
			e.extensions(name, object)
		}
	default:
		e.failf(name, "is a %T, which encoder.optional does not write", field)
	}
}

func (e *encoder) optionalText(r *Run, id int, s string) {
	switch name := record.Names[id]; id {
	case record.CompensationStatus:
		e.enum(name, s, "none", "pending", "running", "completed", "partial", "failed", "manual")
	case record.CurrentNodeID:
		e.id(name, s, ident.Name, ident.NameRule)
	case record.WorkflowName:
		if s != r.WorkflowID {
			e.text(name, s, 1024)
		}
	default:
		e.text(name, s, anyLength)
	}
}

var errTooManyLabels = fmt.Errorf("has more than %d values", MaxLabelValues)

// labels writes names and values sorted and without repeats, and no name that
// has no value.
func (e *encoder) labels(member string, labels filter.Labels) {
	from, count := len(e.Buf), 0
	e.key(member)
	e.Buf = append(e.Buf, '{')
	names, values := make([]string, 0, 8), make([]string, 0, 8) // on the stack
	for name := range labels {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range names {
		values = append(values[:0], labels[name]...)
		if len(values) == 0 {
			continue
		}
		err := ident.CheckLabelName(name)
		if _, derived := record.Derived[name]; derived {
			err = fmt.Errorf("%q is derived from another member, and cannot be set", name)
		}
		for i, value := range values {
			values[i] = repaired(value)
			if invalid := ident.CheckLabelValue(values[i]); invalid != nil && err == nil {
				err = fmt.Errorf("%s: %w", name, invalid)
			}
		}
		slices.Sort(values)
		values = slices.Compact(values)
		count += len(values)
		if count > MaxLabelValues {
			err = errTooManyLabels
		}
		if err != nil {
			e.fail(member, err)
			return
		}
		e.tags(name, values)
	}
	e.Buf = append(e.Buf, '}')
	if count == 0 {
		e.Buf = e.Buf[:from]
	}
}

func (e *encoder) agent(name string, a *Agent) {
	e.open(name)
	e.require("agentId", a.ID)
	e.id("agentId", a.ID, ident.Name, ident.NameRule)
	e.text("name", a.Name, 256)
	e.enum("modelClass", a.ModelClass, "reasoning", "tool-using", "chat", "code", "vision", "multimodal", "embedding", "classification", "retrieval")
	e.text("memoryRef", a.MemoryRef, 256)
	e.text("version", a.Version, 64)
	e.text("channel", a.Channel, 64)
	e.text("sourceManifestId", a.SourceManifestID, 256)
	if a.Version != "" && a.Channel != "" {
		e.failf("channel", "cannot be set together with version")
	}
	e.close()
}

func (e *encoder) runError(name string, re *RunError) {
	e.open(name)
	e.require("code", re.Code)
	e.text("code", re.Code, anyLength)
	e.text("message", cmp.Or(re.Message, re.Code), anyLength) // the schema allows no empty one
	e.object("details", re.Details)
	e.close()
}

func (e *encoder) tags(name string, tags []string) {
	if len(tags) > record.MaxTags {
		e.failf(name, "has %d elements, more than %d", len(tags), record.MaxTags)
		return
	}
	e.key(name)
	e.Buf = append(e.Buf, '[')
	for i, tag := range tags {
		if i > 0 {
			e.Buf = append(e.Buf, ',')
		}
		if err := e.quote(tag, 256); err != nil {
			e.failf(name, "element %d %v", i, err)
		}
	}
	e.Buf = append(e.Buf, ']')
}

func (e *encoder) metrics(name string, m *Metrics) {
	e.open(name)
	if c := m.Cost; c != nil {
		e.open("openwopCost")
		e.amount("usd", string(c.USD))
		if c.Tokens != nil {
			e.open("tokens")
			e.count("input", c.Tokens.Input)
			e.count("output", c.Tokens.Output)
			e.close()
		}
		e.text("model", c.Model, anyLength)
		e.text("provider", c.Provider, anyLength)
		e.count("duration_ms", c.DurationMs)
		e.close()
	}
	e.close()
}

func (e *encoder) parent(name string, r *Run) {
	if err := cmp.Or(r.ParentRunID.Validate(), r.ID.Tenant.Check(r.ParentRunID)); err != nil {
		e.fail(name, err)
		return
	}
	e.text(name, r.ParentRunID.String(), anyLength)
}

// extensions checks the keys of an object that has been written.
func (e *encoder) extensions(name string, object []byte) {
	for quoted, value := range jsonscan.Members(object) {
		key := jsonscan.Unquote(quoted)
		vendor, feature, _ := strings.Cut(string(key), ".")
		switch {
		case !isKebab(vendor) || !isKebab(feature):
			e.failf(name, "key %s is not lower case like vendor-name.feature-name", ident.Quote(key))
		case string(key) == record.Mark:
			e.failf(name, "key %q is reserved", record.Mark)
		case value[0] != '{':
			e.failf(name, "the value of %s is not an object", ident.Quote(key))
		}
	}
}

// isKebab reports whether s matches [a-z][a-z0-9]*(-[a-z0-9]+)*.
func isKebab(s string) bool {
	return s != "" && s[0] >= 'a' && !strings.HasSuffix(s, "-") && !strings.Contains(s, "--") &&
		strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}
