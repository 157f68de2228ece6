package filter

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/listruns/listruns/internal/ident"
)

// Labels are names, each with any number of values. A name is 1 to 63 of
// A-Z a-z 0-9 . _ / -, starting with a letter or digit. A value is 1 to 256
// characters other than NUL, and is compared exactly.
type Labels map[string][]string

// The derived labels come from a run's members, and cannot be set.
const (
	LabelTag       = "tag"       // each of the tags
	LabelParent    = "parent"    // the parent's id, as tenant/opaque
	LabelSubject   = "subject"   // the id of the owner's subject
	LabelWorkspace = "workspace" // the owner's workspace
	LabelError     = "error"     // the error's code
)

// A Label selects runs by one label. A run matches if it meets any of Values,
// Any and None.
type Label struct {
	Name   string
	Values []string // it has one of these
	Any    bool     // it has some value
	None   bool     // it has no value
}

// Fields implements [Term].
func (Label) Fields() Fields { return ByLabel }

// Match implements [Term].
func (l Label) Match(run *Facts) bool {
	has := false
	for _, p := range run.Labels {
		if p.Name == l.Name {
			has = true
			if l.Any || slices.Contains(l.Values, p.Value) {
				return true
			}
		}
	}
	return l.None && !has
}

// Validate implements [Term].
func (l Label) Validate() error {
	err := ident.CheckLabelName(l.Name)
	if err == nil && len(l.Values) == 0 && !l.Any && !l.None {
		return fmt.Errorf("label %q needs Values, Any or None", l.Name)
	}
	for _, v := range l.Values {
		if l.Name == LabelParent {
			const longestRunID = len("anon:/") + 2*ident.MaxLen
			err = cmp.Or(err, ident.CheckText("label value", v, longestRunID))
		} else {
			err = cmp.Or(err, ident.CheckLabelValue(v))
		}
	}
	return err
}

func (l Label) normalize() Term {
	switch {
	case l.Any && l.None:
		return nil
	case l.Any:
		l.Values = nil
	}
	l.Values = distinct(l.Values)
	return l
}
