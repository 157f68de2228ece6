package filter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/jsonscan"
)

// A Field names what a [Test] looks at: one of the constants, a path such as
// "inputs.order.id" or "metadata.team", or a label such as "region". A label whose
// name would mean something else is written with a prefix, as "label.status".
type Field string

// The fields that have a name of their own.
const (
	FieldText     Field = "" // all that a [Text] is looked for in
	FieldStatus   Field = "status"
	FieldWorkflow Field = "workflow"
	FieldID       Field = "id"
	FieldMessage  Field = "message"
	FieldCause    Field = "cause"
	FieldCreated  Field = "created"
	FieldStarted  Field = "started"
	FieldFinished Field = "finished"
	FieldDuration Field = "duration"
)

// The prefixes of the other fields.
const (
	FieldInputs   Field = "inputs."   // then keys, with dots between them
	FieldMetadata Field = "metadata." // likewise
	FieldLabel    Field = "label."    // then a name
)

// A Type says which values a field has, and so which tests it takes.
type Type uint8

// The types.
const (
	TypeText     Type = iota // compared byte for byte; by < and >, as a decimal number
	TypeStatus               // text, but never a number
	TypeTime                 // RFC 3339, a date, or a time ago such as -90m
	TypeDuration             // such as 90s, 1h30m or 2d
)

// A FieldInfo describes a field, or all the fields of one prefix.
type FieldInfo struct {
	Name    Field
	Type    Type
	Members []string // the optional members of a run that it reads; those of a label depend on its name
	About   string   // a few words for a list of suggestions
	Example string   // a test
}

// A field is a row of the table.
type field struct {
	FieldInfo

	// meets reports whether one of the run's values meets t. key is what follows a prefix.
	meets func(run *Facts, key string, t Test) bool
}

// table holds every field. Its order is that of the normal form.
var table = []field{
	{
		FieldInfo{FieldStatus, TypeStatus, nil, "the run's status", "status:failed"},
		func(run *Facts, _ string, t Test) bool { return t.onStatus(run.Status) },
	},
	{
		FieldInfo{FieldWorkflow, TypeText, nil, "the workflow's id or name", "workflow:nightly-*"},
		func(run *Facts, _ string, t Test) bool {
			return t.onText(run.WorkflowID) || t.onText(cmp.Or(run.WorkflowName, run.WorkflowID))
		},
	},
	{
		FieldInfo{FieldID, TypeText, nil, "the run's id", "id:1042"},
		func(run *Facts, _ string, t Test) bool { return t.onID(run.ID) },
	},
	{
		FieldInfo{FieldMessage, TypeText, []string{"error"}, "the error's message", "message:*timeout*"},
		func(run *Facts, _ string, t Test) bool { return run.Message != "" && t.onText(run.Message) },
	},
	{
		FieldInfo{FieldCause, TypeText, []string{"error"}, "the error's headline, with # for ids, numbers and times", `cause:"order # not found"`},
		func(run *Facts, _ string, t Test) bool {
			headline := cause.Of(run.Message)
			return headline != "" && t.onText(headline)
		},
	},
	{
		FieldInfo{FieldCreated, TypeTime, nil, "when the run was created", "created:2026-01-02"},
		func(run *Facts, _ string, t Test) bool { return t.onTime(run.CreatedAt) },
	},
	{
		FieldInfo{FieldStarted, TypeTime, []string{"startedAt"}, "when it started", "started:<-1h"},
		func(run *Facts, _ string, t Test) bool { return t.onTime(run.StartedAt) },
	},
	{
		FieldInfo{FieldFinished, TypeTime, []string{"completedAt"}, "when it finished", "finished:>-90m"},
		func(run *Facts, _ string, t Test) bool { return t.onTime(run.CompletedAt) },
	},
	{
		FieldInfo{FieldDuration, TypeDuration, []string{"startedAt", "completedAt"}, "how long it took", "duration:>5m"},
		func(run *Facts, _ string, t Test) bool {
			d, ok := DurationOf(run.Status, run.CreatedAt, run.StartedAt, run.CompletedAt)
			return ok && t.onDuration(d)
		},
	},
	{
		FieldInfo{FieldInputs, TypeText, []string{"inputs"}, "a value in its inputs", "inputs.order.total:>100"},
		func(run *Facts, path string, t Test) bool { return t.onJSON(valueAt(run.Inputs, path)) },
	},
	{
		FieldInfo{FieldMetadata, TypeText, []string{"metadata"}, "a value in its metadata", "metadata.team:payments"},
		func(run *Facts, path string, t Test) bool { return t.onJSON(valueAt(run.Metadata, path)) },
	},
	{
		FieldInfo{FieldLabel, TypeText, nil, "a label", "tag:canary"},
		func(run *Facts, name string, t Test) bool {
			return slices.ContainsFunc(run.Labels, func(p Pair) bool { return p.Name == name && t.onText(p.Value) })
		},
	},
	{
		FieldInfo{FieldText, TypeText, nil, "text in its id, workflow, labels or error", `"card declined"`},
		func(run *Facts, _ string, t Test) bool { return Text(t.Value).Match(run) },
	},
}

// KnownFields describes every field, for help and suggestions.
func KnownFields() []FieldInfo {
	infos := make([]FieldInfo, len(table))
	for i, row := range table {
		infos[i] = row.FieldInfo
		infos[i].Members = slices.Clone(row.Members)
	}
	return infos
}

// LabelField returns the field of a label, with the prefix only where that is needed.
func LabelField(name string) Field {
	info, key := Field(name).Info()
	if info.Name == FieldLabel && key == name {
		return Field(name)
	}
	return FieldLabel + Field(name)
}

// Info describes f. For a field with a prefix, key is what follows that: the path, or
// the label's name. The caller must not change info.Members.
func (f Field) Info() (info FieldInfo, key string) {
	row, key := f.row()
	return table[row].FieldInfo, key
}

func (f Field) row() (row int, key string) {
	labels := 0
	for i := range table {
		name := table[i].Name
		if f == name || name.isPrefix() && strings.HasPrefix(string(f), string(name)) {
			return i, string(f[len(name):])
		}
		if name == FieldLabel {
			labels = i
		}
	}
	return labels, string(f)
}

func (f Field) isPrefix() bool { return strings.HasSuffix(string(f), ".") }

func (f Field) validate() error {
	info, key := f.Info()
	switch {
	case info.Name == FieldLabel && ident.CheckLabelName(key) != nil:
		return fmt.Errorf("a field such as status, or a label's name, which is 1 to 63 of A-Z a-z 0-9 . _ / -, not %s", ident.Quote(key))
	case info.Name.isPrefix() && info.Name != FieldLabel && !validPath(key):
		return fmt.Errorf(`keys after %s, with dots between them and without spaces or any of :"()`, info.Name)
	}
	return nil
}

func validPath(path string) bool {
	special := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`:"()`, r) }
	return isText(path) && !strings.ContainsFunc(path, special) && !slices.Contains(strings.Split(path, "."), "")
}

// valueAt returns the value at a path in a compact JSON object, or nil.
func valueAt(json []byte, path string) []byte {
	for key := range strings.SplitSeq(path, ".") {
		if len(json) == 0 || json[0] != '{' {
			return nil
		}
		var found []byte
		for quoted, value := range jsonscan.Members(json) {
			if string(jsonscan.Unquote(quoted)) == key {
				found = value // of two with one key, JSON's readers keep the last
			}
		}
		json = found
	}
	return json
}
