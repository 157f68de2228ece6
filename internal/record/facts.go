package record

import (
	"bytes"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/jsonscan"
)

// Derived holds the member that each derived label comes from. The owner is required.
var Derived = map[string]uint32{
	filter.LabelTag: 1 << Tags, filter.LabelParent: 1 << ParentRunID, filter.LabelError: 1 << Error,
	filter.LabelSubject: 0, filter.LabelWorkspace: 0,
}

// LabelMember returns the optional member, if any, that holds a label.
func LabelMember(name string) uint32 {
	if member, ok := Derived[name]; ok {
		return member
	}
	return 1 << Labels
}

const (
	// textMembers are the members that a search looks in.
	textMembers uint32 = 1<<Error | 1<<Tags | 1<<ParentRunID | 1<<Labels | 1<<WorkflowName

	// FactMembers are the members that any fact comes from.
	FactMembers = textMembers | 1<<StartedAt | 1<<CompletedAt | 1<<Inputs | 1<<Metadata
)

// FieldMembers returns the optional members that a test of a field looks at.
func FieldMembers(field filter.Field) (members uint32) {
	info, key := field.Info()
	switch info.Name {
	case filter.FieldText:
		return textMembers
	case filter.FieldLabel:
		return LabelMember(key)
	}
	for _, name := range info.Members {
		members |= Named(name)
	}
	return members
}

// Needs returns the optional members that terms look at.
func Needs(terms filter.Terms) (members uint32) {
	for _, t := range terms {
		switch t := t.(type) {
		case filter.Label:
			members |= LabelMember(t.Name)
		case filter.Text:
			members |= textMembers
		case filter.Finished:
			members |= 1 << CompletedAt
		case filter.Expr:
			for test := range filter.Tests(t) {
				members |= FieldMembers(test.Field)
			}
		}
	}
	return members
}

// Facts sets those of f's fields that terms of some kinds look at, as if the
// record lacked the members in drop. ^filter.Fields(0) sets them all. It reuses
// the memory of f.Labels. Only f.Inputs and f.Metadata share memory with the record.
func (r *Record) Facts(f *filter.Facts, kinds filter.Fields, drop uint32) {
	f.CreatedAt = r.CreatedAt
	// Neighbours often have the same, which then needs no new string.
	if string(f.Status) != string(r.Status) {
		f.Status = r.KnownStatus()
	}
	f.WorkflowID = Share(f.WorkflowID, r.Workflow)
	if kinds&^(filter.ByWorkflow|filter.ByStatus|filter.ByCreated) == 0 {
		return
	}
	f.WorkflowName = Share(f.WorkflowName, jsonscan.Unquote(r.Member(WorkflowName)))
	if kinds&filter.ByExpr != 0 {
		kinds = ^filter.Fields(0)
		f.StartedAt = parseTime(r.memberUnless(StartedAt, drop))
		f.Inputs, f.Metadata = r.memberUnless(Inputs, drop), r.memberUnless(Metadata, drop)
	}
	if kinds&(filter.ByID|filter.ByText) != 0 {
		f.ID = string(r.Opaque)
	}
	if kinds&filter.ByFinished != 0 {
		f.CompletedAt = r.CompletedAt()
	}
	if kinds&(filter.ByLabel|filter.ByText) != 0 {
		r.labels(f, kinds&filter.ByText != 0, drop)
	}
}

// Share returns text as a string, which is s if they are equal.
func Share(s string, text []byte) string {
	if s == string(text) {
		return s
	}
	return string(text)
}

// PlainOwner returns the issuer, id, lane and kind of the subject, still quoted, if
// the owner has nothing else and none of them is empty or has an escape. Nearly every
// owner is like that, and reading it as any JSON takes five times as long.
func (r *Record) PlainOwner() (subject [4][]byte, ok bool) {
	owner, _ := r.Required()
	rest := owner[min(len(owner), len(`{"tenant":"`+beforeSubject+`"`)+2*len(r.Tenant)):]
	if bytes.IndexByte(rest, '\\') >= 0 {
		return subject, false
	}
	for i, key := range [...]string{`,"issuer":"`, `,"subjectId":"`, `,"lane":"`, `,"kind":"`} {
		if len(rest) < len(key) || string(rest[:len(key)]) != key {
			return subject, false
		}
		length := bytes.IndexByte(rest[len(key):], '"')
		if length < 1 {
			return subject, false
		}
		subject[i], rest = cut(rest, len(key)-1, length+2)
	}
	return subject, string(rest) == "}}"
}

// KnownStatus returns the status, or "" if it is none.
func (r *Record) KnownStatus() filter.Status {
	for s := range filter.Statuses(filter.Status(r.Status)).All() {
		return s
	}
	return ""
}

// CompletedAt returns the finish time, or the zero time.
func (r *Record) CompletedAt() time.Time { return parseTime(r.Member(CompletedAt)) }

// Duration returns how long the run took, if it has a duration.
func (r *Record) Duration() (d time.Duration, ok bool) {
	return filter.DurationOf(r.KnownStatus(), r.CreatedAt, parseTime(r.Member(StartedAt)), r.CompletedAt())
}

func parseTime(json []byte) (t time.Time) {
	if len(json) > 0 {
		_ = t.UnmarshalJSON(json) // the encoder wrote it
	}
	return t
}

// memberUnless is [Record.Member] for a record that lacks the members in drop.
func (r *Record) memberUnless(id int, drop uint32) []byte {
	if drop&(1<<id) != 0 {
		return nil
	}
	return r.Member(id)
}

// labels sets f.Labels, and f.Message if that is wanted. What cannot be a
// label's value, such as an empty tag, is none.
func (r *Record) labels(f *filter.Facts, withMessage bool, drop uint32) {
	before := f.Labels
	f.Labels, f.Message = f.Labels[:0], ""
	// The run before often had the same in the same place, which then needs no new string.
	same := func() (p filter.Pair) {
		if len(f.Labels) < len(before) {
			p = before[len(f.Labels)]
		}
		return p
	}
	add := func(name string, quoted []byte) {
		if len(quoted) <= len(`""`) {
			return
		}
		p := filter.Pair{Name: name, Value: Share(same().Value, jsonscan.Unquote(quoted))}
		if (name == filter.LabelParent || ident.CheckLabelValue(p.Value) == nil) && !slices.Contains(f.Labels, p) {
			f.Labels = append(f.Labels, p)
		}
	}
	member := func(id int) []byte { return r.memberUnless(id, drop) }
	switch subject, plain := r.PlainOwner(); {
	case r.omitted&Damaged != 0: // its owner is made up
	case plain:
		add(filter.LabelSubject, subject[1])
	default:
		owner, _ := r.Required()
		for key, value := range jsonscan.Members(owner) {
			if string(key) == `"subject"` {
				add(filter.LabelSubject, lookUp(value, `"subjectId"`))
			} else if string(key) == `"workspace"` {
				add(filter.LabelWorkspace, value)
			}
		}
	}
	for tag := range jsonscan.Elements(member(Tags)) {
		add(filter.LabelTag, tag)
	}
	add(filter.LabelParent, member(ParentRunID))
	add(filter.LabelError, lookUp(member(Error), `"code"`))
	if withMessage {
		f.Message = string(jsonscan.Unquote(lookUp(member(Error), `"message"`)))
	}
	for key, values := range jsonscan.Members(member(Labels)) {
		name := Share(same().Name, jsonscan.Unquote(key))
		for value := range jsonscan.Elements(values) {
			add(name, value)
		}
	}
}

func lookUp(object []byte, quotedKey string) []byte {
	for key, value := range jsonscan.Members(object) {
		if string(key) == quotedKey {
			return value
		}
	}
	return nil
}
